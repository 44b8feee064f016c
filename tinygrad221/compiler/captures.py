"""All that a function can reach, remembered, so that any change to it is noticed."""

import functools
import gc
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np

from tinygrad221.compiler.bytecode import Code, mentions_in
from tinygrad221.compiler.holders import (
    MISSING,
    Attribute,
    Fixed,
    Location,
    Nature,
    attributes,
    contents,
    is_array_of_objects,
    is_library,
    is_library_function,
    is_ours,
    is_plain_instance,
    keeps_to_itself,
    nature_of,
    slot_names,
    unseal,
)
from tinygrad221.compiler.stand_ins import StandIn
from tinygrad221.derivatives.primitives import Primitive
from tinygrad221.engine import Value
from tinygrad221.nn import MLP, Layer, Module, Neuron

_OF_NETWORKS = {MLP, Layer, Neuron, Module, Value, object, list, dict, int, bool, NoneType}
_BETWEEN = (MISSING,)  # parts one holder's contents from the next one's


class Change(NamedTuple):
    """What a place held before, and holds now."""

    place: Location
    before: Any
    now: Any


class Captures:
    """The state that `roots` lead to, together with the globals of the user's `code`.

    Modules and libraries' classes lead to all the rest of Python, and the `grad` of a `Value`
    changes in every step. So of these, only the attributes that the code mentions are followed.
    An object may hold a large table, so of its attributes only those in `names` are, if given.
    """

    def __init__(
        self, roots: Iterable[object], code: Iterable[Code] = (), names: set[str] | None = None
    ) -> None:
        self._names, self._postponed = names, list[Any]()
        self.values: set[Value] = set()
        self.unwatchable: list[Any] = []
        self._seen: dict[int, Any] = {}
        self._open: dict[int, tuple[Any, dict[Any, Any]]] = {}  # each holder, and its contents
        self._sealed: list[tuple[Any, object, dict[Any, Any]]] = []  # and its state
        self._named: list[tuple[Location, Callable[[], Any], Any]] = []  # how to read it, and what
        self._private: set[int] = set()  # holders in which nothing may be replaced
        self._waiting = list(roots)
        self._attributes: set[str] = set()
        self._computes_names = False
        for one in code:
            self._read_code(*one)
        while self._waiting:
            known = set(self.values)
            while self._waiting:
                self._visit(self._waiting.pop())
            self._watch_values(self.values - known)
            if any(type(x) is operator.attrgetter for x in self._seen.values()):  # it reads any
                self._waiting, self._postponed = self._waiting + self._postponed, []
        self._last_glance: list[Any] | None = None

    def _read_code(self, code: CodeType, scope: dict[str, Any]) -> None:
        names = mentions_in(code)
        self._attributes |= names.attributes
        self._computes_names |= not {"getattr", "vars", "__dict__", "eval"}.isdisjoint(
            names.variables | names.attributes
        )
        reads_any = not names.variables.isdisjoint({"globals", "eval", "exec"})
        self._watch_names(scope, names.variables.union(scope if reads_any else ()))
        if names.imports:
            package = (scope.get("__package__") or "").partition(".")[0]
            self._waiting += map(sys.modules.get, [package, *names.imports])

    def _visit(self, holder: Any) -> None:
        if id(holder) in self._seen:
            return
        self._seen[id(holder)] = holder
        kind = type(holder)
        nature = nature_of(kind)
        if issubclass(kind, Value):
            self.values.add(holder)
        elif issubclass(kind, ModuleType):
            self._waiting.append(vars(holder))
        elif kind is dict and ("__spec__" in holder or "__builtins__" in holder):  # a module's
            is_whole = self._computes_names and not is_library(holder.get("__name__"))
            self._watch_names(holder, self._attributes.union(holder if is_whole else ()))
        elif issubclass(kind, type) and is_library(holder.__module__):
            self._watch_library_class(holder)
        elif is_library_function(holder):  # such as grad(f), which never lets go of its f
            self._follow(gc.get_referents(*holder.__closure__ or ()))
        elif nature is Nature.OPEN and self._names is not None and is_plain_instance(holder):
            self._watch_instance(holder, self._names)
        elif nature is Nature.OPEN or is_array_of_objects(holder):
            self._open[id(holder)] = holder, (parts := contents(holder))
            self._follow(chain(parts.values(), parts if issubclass(kind, dict) else ()))
            if keeps_to_itself(holder):
                self._private.update(id(x) for x in parts.values() if type(x) in (dict, list))
        elif nature is Nature.SEALED:
            self._watch_sealed(holder)

    def _follow(self, parts: Iterable[Any]) -> None:
        """Most parts are numbers, names or weights, so those are spared a visit."""
        for part in parts:
            if (kind := type(part)) is Value:
                self.values.add(part)
            elif kind is not float and kind is not str:
                self._waiting.append(part)

    def _watch_instance(self, holder: Any, names: set[str]) -> None:
        own, parts = object.__getattribute__(holder, "__dict__"), contents(holder)
        self._open.update({id(holder): (holder, parts), id(own): (own, contents(own))})
        self._follow(x for x in parts.values() if x is not own)
        self._follow(x for name, x in own.items() if name in names or str(name).startswith("__"))
        self._postponed.append(own)

    def _watch_library_class(self, kind: Any) -> None:
        members = vars(kind)
        self._watch_attributes(kind, members.get, self._attributes & members.keys())
        self._waiting += kind.__bases__
        if is_ours(kind.__module__):  # learners put methods of their own into `Value` and `Neuron`
            self._open[id(kind)] = kind, contents(kind)
            functions = (x for x in members.values() if type(x) in (FunctionType, Primitive))
            self._follow(x for x in functions if not is_library_function(x))

    def _watch_sealed(self, holder: Any) -> None:
        state, inside = unseal(holder)
        if state is None:
            self.unwatchable.append(holder)
            return
        if not is_library(type(holder).__module__):
            inside += attributes(holder).values()
        self._sealed.append((holder, state, {Fixed(k): part for k, part in enumerate(inside)}))
        self._follow(inside)

    def _watch_names(self, scope: dict[str, Any], names: Iterable[str]) -> None:
        for name in names:
            if not (name.startswith("__") and name.endswith("__")):
                self._watch(Location(scope, name), functools.partial(scope.get, name, MISSING))

    def _watch_attributes(self, owner: Any, get: Callable[..., Any], names: Iterable[str]) -> None:
        for name in names:
            self._watch(Location(owner, Attribute(name)), functools.partial(get, name, MISSING))

    def _watch_values(self, values: set[Value]) -> None:
        self._waiting += set(map(type, values))
        for value in values if self._attributes else ():
            own = chain(vars(value), slot_names(type(value)))
            if names := self._attributes.intersection(own):
                self._watch_attributes(value, functools.partial(getattr, value), names)

    def _watch(self, place: Location, read: Callable[[], Any]) -> None:
        self._named.append((place, read, part := read()))
        self._waiting.append(part)

    def changes(self) -> tuple[list[Change], list[Any]]:
        """The places that hold something else now, and the objects that changed in other ways."""
        changes = [Change(place, before, read()) for place, read, before in self._named]
        altered = [holder for holder, state, _ in self._sealed if unseal(holder)[0] != state]
        for holder, before in self._open.values():
            now = contents(holder)
            if list(now) != list(before):
                altered.append(holder)
            elif any(map(operator.is_not, now.values(), before.values())):
                places = [Location(holder, key) for key in now if now[key] is not before[key]]
                if any(map(self._is_fixed, places)):
                    altered.append(holder)
                else:
                    changes += [Change(at, before[at.key], now[at.key]) for at in places]
        return [change for change in changes if change.now is not change.before], altered

    def places_of(self, objects: Iterable[Any]) -> Iterator[tuple[Location, Any]]:
        """Where each is kept. If it cannot be replaced there, where its holder is kept."""
        wanted, done = set(map(id, objects)), set()
        holders = [*self._open.values(), *((holder, parts) for holder, _, parts in self._sealed)]
        while wanted:
            found = [(place, part) for place, _, part in self._named if id(part) in wanted]
            for holder, parts in holders:
                found += [(Location(holder, k), x) for k, x in parts.items() if id(x) in wanted]
            yield from ((place, x) for place, x in found if not self._is_fixed(place))
            done |= wanted
            wanted = {id(place.holder) for place, _ in found if self._is_fixed(place)} - done

    def _is_fixed(self, place: Location) -> bool:
        return isinstance(place.key, Fixed) or id(place.holder) in self._private

    def is_plain_network(self) -> bool:
        """Whether only our own layers can be reached, which neither draw nor keep state."""
        kinds = {x if issubclass(type(x), type) else type(x) for x in self._seen.values()}
        return kinds <= _OF_NETWORKS

    def watches(self, holder: Any) -> bool:
        return id(holder) in self._open or id(holder) in self._owners

    @functools.cached_property
    def _owners(self) -> set[int]:
        return {id(place.holder) for place, _, _ in self._named}

    def unchanged(self) -> bool:
        """Whether all is as it was, apart from the places that held stand-ins."""
        for holder, state, _ in self._sealed:
            if unseal(holder)[0] != state:
                return False
        now, last = self._glance(), self._last_glance
        if last is not None and len(now) == len(last) and all(map(operator.is_, now, last)):
            return True
        changes, altered = self.changes()
        if altered or any(type(change.before) is not StandIn for change in changes):
            return False
        self._last_glance = now
        return True

    def _glance(self) -> list[Any]:
        """All contents in one list. That takes no loop in Python, so every call can afford it."""
        holders, iterables, readers = self._for_glances
        return [*gc.get_referents(*holders), *chain(*iterables), *map(operator.call, readers)]

    @functools.cached_property
    def _for_glances(self) -> tuple[list[Any], list[Any], list[Callable[[], Any]]]:
        holders = [holder for holder, _ in self._open.values() if type(holder) is not tuple]
        holders += gc.get_referents(*(vars(x) for x in holders if isinstance(x, type)))
        spaced = [x for holder in holders for x in (holder, _BETWEEN)]
        # The garbage collector is told neither of a dict's keys nor of an array's items.
        keys = [holder for holder in holders if issubclass(type(holder), dict) and holder]
        rows = [row for x in holders if is_array_of_objects(x) for row in _rows(x)]
        return spaced, keys + rows, [read for _, read, _ in self._named]


def _rows(array: Any) -> list[Any]:
    """Views with one axis each, which cover the array."""
    array = np.atleast_1d(array)
    return [array[index] for index in np.ndindex(array.shape[:-1])]
