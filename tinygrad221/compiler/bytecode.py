"""What can be told about code without running it."""

import dis
import functools
import itertools
import re
from collections.abc import Collection
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import maths

Code: TypeAlias = tuple[CodeType, dict[str, Any]]  # with its globals

_ENDS_A_STATEMENT = re.compile("JUMP|POP_TOP|STORE|DELETE|RETURN|RAISE|YIELD|FOR_ITER")
_CHANGE_NOTHING = "print", "len", "round", "sum", "min", "max", "str", "format", "mean", "time"
_TELL = frozenset({"print", "write", "debug", "info", "warning", "error"})
_MATCH_TEXT = frozenset({
    "get", "pop", "setdefault", "getattr", "hasattr", "KeyError", "LookupError", "count", "index",
    "find", "startswith", "endswith", "match", "fullmatch", "search", "findall", "isdisjoint",
})  # fmt: skip
_CONVERT = frozenset({
    "Value", "float", "list", "tuple", "map", "range", "len", "enumerate", "zip", "append",
    "array", "asarray", "tolist", "data", "math", "np", "numpy", "maths", "isinstance", "hasattr",
    "type", "__name__", "int", "numbers", "Real", "Number", "ndarray", "Exception", "ravel",
    "flatten", "reshape", "shape", "ndim", "item",
}) | maths.FUNCTIONS.keys() - {"sign", "maximum", "minimum", "mod", "remainder"}  # fmt: skip
_ANSWERS = re.compile("CALL|IS_OP|MATCH|WITH_EXCEPT|CHECK_EXC")  # a jump after these is on a type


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
    end = frame.f_lasti + 1  # where the branches have all met again
    exits: set[object] = set()  # Python may give each its own copy of a return, or of a loop's end
    statement = []
    for step in dis.get_instructions(frame.f_code):
        statement.append(step)
        if not _ENDS_A_STATEMENT.search(step.opname):
            continue
        start = statement[0].offset
        if start >= end and not exits:
            break
        if step.offset >= frame.f_lasti:
            if start > frame.f_lasti and _may_change_something(statement):
                return False
            is_bare = len(statement) == 1  # any other plain jump takes a value along
            if re.match("POP_JUMP_(?!BACKWARD)", step.opname) or (
                step.opname == "JUMP_FORWARD" and is_bare
            ):
                end = max(end, step.argval)
            elif start > frame.f_lasti and re.match("RETURN|JUMP_BACKWARD", step.opname):
                exits.add(tuple((x.opname, repr(x.argval)) for x in statement))
                if start >= end:
                    break
            elif step.opname != "POP_TOP" or "print" not in _names(statement):
                return False
        statement = []
    return len(exits) < 2


def is_in_a_message(frame: FrameType) -> bool:
    """Whether the frame is in a statement that prints, writes or logs."""
    statement: list[dis.Instruction] = []
    for step in dis.get_instructions(frame.f_code):
        if step.offset > frame.f_lasti:
            break
        statement = [] if _ENDS_A_STATEMENT.search(step.opname) else [*statement, step]
    return not _TELL.isdisjoint(_names(statement))


def may_match_text(code: CodeType) -> bool:
    """Whether it looks anything up, or compares it with what could be the text of a number."""
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        is_no_numeral = "CONST" in before.opname and not re.search(r"'[^']*\d", before.argrepr)
        if (step.opname == "CONTAINS_OP" or step.argval in ("==", "!=")) and not is_no_numeral:
            return True
    return not _MATCH_TEXT.isdisjoint(code.co_names)


def is_smooth(code: CodeType, offsets: Collection[int], helpers: Collection[str]) -> bool:
    """Whether these instructions only convert numbers, apply smooth functions or call `helpers`."""
    steps = (x for x in dis.get_instructions(code) if x.opname not in ("TO_BOOL", "EXTENDED_ARG"))
    pairs = list(itertools.pairwise(steps))
    inside = [(a, b) for a, b in pairs if any(a.offset < k <= b.offset for k in offsets)]
    # An index that also served on the common path, as in isinstance(x[i], Value), is no input.
    indices = [a.argval for a, b in pairs if _is_a_subscript(b) and (a, b) not in inside]
    return not any(_may_decide(step, before, [*helpers, *indices]) for before, step in inside)


def _is_a_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or step.argrepr == "[]"


def _may_decide(step: dis.Instruction, before: dis.Instruction, known: Collection[str]) -> bool:
    if step.opcode in dis.hasname:
        name = step.argval
        return not (name in _CONVERT or name in known or name.endswith("Error"))
    if re.search("IF_(TRUE|FALSE)|_NOT$", step.opname):
        return not _ANSWERS.match(before.opname)
    if _is_a_subscript(step):
        return "CONST" not in before.opname and before.argval not in known
    return step.opname in ("COMPARE_OP", "CONTAINS_OP") or step.argrepr.startswith(("%", "//"))


def _may_change_something(statement: list[dis.Instruction]) -> bool:
    """A branch that is not taken goes unseen, so `print(scheduler.step())` cannot be let pass."""
    calls = sum(step.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") for step in statement)
    return calls > sum(name in _CHANGE_NOTHING for name in _names(statement))


def _names(statement: list[dis.Instruction]) -> list[str]:
    return [step.argval for step in statement if step.opcode in dis.hasname]
