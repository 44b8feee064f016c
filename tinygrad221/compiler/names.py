"""The names that a piece of code mentions, read from its bytecode."""

import dis
import functools
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

Code: TypeAlias = tuple[CodeType, dict[str, Any]]  # with its globals


class Names(NamedTuple):
    variables: frozenset[str]  # global ones
    attributes: frozenset[str]  # strings too, for `getattr`
    imports: frozenset[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    def used_by(*words: str) -> frozenset[str]:
        steps = (step for step in instructions if any(word in step.opname for word in words))
        return frozenset(step.argval for step in steps if isinstance(step.argval, str))

    instructions = list(dis.get_instructions(code))
    imports = frozenset(part for name in used_by("IMPORT") for part in name.split("."))
    variables = used_by("GLOBAL", "LOAD_NAME", "STORE_NAME")
    return Names(variables, used_by("ATTR", "METHOD", "CONST") | imports, imports)
