"""What can be told about code without running it."""

import dis
import functools
import math
import re
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias

Code: TypeAlias = tuple[CodeType, dict[str, Any]]  # with its globals

_ENDS_A_STATEMENT = re.compile("JUMP|POP_TOP|STORE|DELETE|RETURN|RAISE|YIELD|FOR_ITER")
_CHANGE_NOTHING = "print", "len", "round", "sum", "min", "max", "str", "format", "mean", "time"


class Mentions(NamedTuple):
    variables: frozenset[str]  # global ones
    attributes: frozenset[str]  # strings too, for `getattr`
    imports: frozenset[str]


@functools.lru_cache(maxsize=1024)
def mentions_in(code: CodeType) -> Mentions:
    def used_by(*words: str) -> frozenset[str]:
        steps = (step for step in instructions if any(word in step.opname for word in words))
        return frozenset(step.argval for step in steps if isinstance(step.argval, str))

    instructions = list(dis.get_instructions(code))
    imports = frozenset(part for name in used_by("IMPORT") for part in name.split("."))
    variables = used_by("GLOBAL", "LOAD_NAME", "STORE_NAME")
    return Mentions(variables, used_by("ATTR", "METHOD", "CONST") | imports, imports)


def only_prints(frame: FrameType) -> bool:
    """Whether the frame is in a `print`, or in the test of an `if` that does nothing else."""
    end: float = frame.f_lasti + 1  # where the branches have all met again
    statement = []
    for step in dis.get_instructions(frame.f_code):
        statement.append(step)
        if not _ENDS_A_STATEMENT.search(step.opname):
            continue
        if statement[0].offset >= end:
            break
        if step.offset >= frame.f_lasti:
            if statement[0].offset > frame.f_lasti and _may_change_something(statement):
                return False
            if re.match("(POP_)?JUMP_(?!BACKWARD|.*OR_POP)", step.opname):
                end = max(end, step.argval)
            elif "RETURN" in step.opname and all(x.argval is None for x in statement):
                end = math.inf  # at a function's end, each branch has its own `return None`
            elif step.opname != "POP_TOP" or "print" not in _names(statement):
                return False
        statement = []
    return True


def _may_change_something(statement: list[dis.Instruction]) -> bool:
    """A branch that is not taken goes unseen, so `print(scheduler.step())` cannot be let pass."""
    calls = sum(step.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") for step in statement)
    return calls > sum(name in _CHANGE_NOTHING for name in _names(statement))


def _names(statement: list[dis.Instruction]) -> list[str]:
    return [step.argval for step in statement if step.opcode in dis.hasname]
