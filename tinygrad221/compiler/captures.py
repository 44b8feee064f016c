"""What a function reaches from outside, so that its machine code never outlives a weight."""

import dis
import functools
import gc
import operator
import sys
import sysconfig
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tinygrad221.engine import Value
from tinygrad221.trees import is_array

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))
_CONTAINERS = (FunctionType, MethodType, functools.partial, CellType, list, tuple, dict)


class Captures:
    """The `values` that a function can reach, and a watch on all that leads to them.

    Plain numbers are compiled in, so the function's own variables are watched too, with all that
    their containers hold. In an object, only the attributes are, and the dicts and arrays among
    them: a list there may be a growing log.
    """

    def __init__(self, *roots: object) -> None:
        self._names: list[str] = []
        self._scopes: list[dict[str, Any]] = []  # the globals in which each name is looked up
        found, parents, near = self._walk(roots)
        self.values = {x for x in found.values() if isinstance(x, Value)}
        watched: set[int] = set()
        waiting = list(map(id, self.values))
        while waiting:
            new = parents.pop(waiting.pop(), set()) - watched
            watched |= new
            waiting += new
        watched |= near
        holders = [x for key, x in found.items() if key in watched or type(x) is CellType]
        self._holders = [x for x in holders if not isinstance(x, FunctionType | ModuleType | type)]
        self._remembered = self._contents()
        self._bytes = [
            (array, array.tobytes(), array.copy()) for array in holders if is_array(array)
        ]

    def _walk(self, roots: Sequence[Any]) -> tuple[dict[int, Any], dict[int, set[int]], set[int]]:
        """By `id`: all that can be reached, what holds each, and those near enough to watch."""
        found, near = {}, set()
        parents: dict[int, set[int]] = defaultdict(set)
        waiting = deque((root, 0) for root in roots)  # each with the objects that it lies within
        while waiting:
            holder, depth = waiting.popleft()
            if id(holder) in found:
                continue
            found[id(holder)] = holder
            if isinstance(holder, Value):
                continue
            if depth == 0 or (depth == 1 and (isinstance(holder, dict) or is_array(holder))):
                near.add(id(holder))
            is_open = isinstance(holder, dict if depth else _CONTAINERS)
            for part in self._parts(holder):
                parents[id(part)].add(id(holder))
                if is_open:
                    waiting.appendleft((part, depth))  # first, so that the nearest way counts
                else:
                    waiting.append((part, depth + 1))
        return found, parents, near

    def _parts(self, holder: Any) -> list[Any]:
        if type(holder).__module__ == "tinygrad221.compiler.functions":
            return []  # the workings of another compiled function, which change in every call
        if is_array(holder):
            return list(holder.flat) if holder.dtype == object else []
        if isinstance(holder, FunctionType):
            parts = [*(holder.__closure__ or ()), holder.__defaults__, holder.__kwdefaults__]
            return [*parts, *self._globals_of(holder)]
        if isinstance(holder, type | ModuleType):
            home = holder.__module__ if isinstance(holder, type) else holder.__name__
            if _is_library(home):
                return []
        return gc.get_referents(holder)  # the items of a container, the attributes of an object

    def _globals_of(self, function: FunctionType) -> Iterator[Any]:
        scope = function.__globals__
        if not _is_library(scope.get("__name__", "")):
            for name in set(_global_names(function.__code__)) & scope.keys():
                self._scopes.append(scope)
                self._names.append(name)
                yield scope[name]

    def _contents(self) -> list[Any]:
        contents = gc.get_referents(*self._holders)
        contents += map(dict.get, self._scopes, self._names)
        return contents

    def unchanged(self) -> bool:
        """Whether every holder still holds the very same objects."""
        for array, before, _ in self._bytes:  # the copy keeps an array's objects at their addresses
            if array.tobytes() != before:
                return False
        now = self._contents()
        return len(now) == len(self._remembered) and all(map(operator.is_, now, self._remembered))


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):  # a function or a comprehension within
            yield from _global_names(instruction.argval)


@functools.cache
def _is_library(module: str) -> bool:
    """The globals of installed code hold no weights, and lead to everything else in Python."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] in (*sys.stdlib_module_names, "tinygrad221") or (
        module != "__main__" and file.startswith(_LIBRARIES)
    )
