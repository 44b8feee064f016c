"""Looking inside any Python object, and putting something else there."""

import functools
import gc
import io
import numbers
import pickle
import site
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto
from types import (
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any, NamedTuple, TypeGuard, TypeVar

import numpy as np

from tinygrad221.engine import Value

# Their code holds none of a user's numbers. `os` is left out, since it holds the environment.
_LIBRARIES = sys.stdlib_module_names - {"os"} | {
    "tinygrad221", "numpy", "pandas", "scipy", "sklearn", "sympy", "mpmath", "torch", "jax",
}  # fmt: skip
_CONSTANTS = (numbers.Number, np.bool_, str, bytes, range, NoneType, CodeType, type(...))
_CONTAINERS: tuple[type, ...] = (
    dict, list, tuple, set, frozenset, deque, slice, SimpleNamespace, MappingProxyType, CellType,
    BaseException, type({}.keys()), type({}.values()), type({}.items()),
)  # fmt: skip
_SHARE_THEIR_PARTS = *_CONTAINERS, type, FunctionType, MethodType, functools.partial, np.ndarray
_WRITTEN_IN_C = 1 << 8  # the flag of a class that Python code cannot alter
_INSTALLED = *site.getsitepackages(), site.getusersitepackages()
MISSING: Any = object()
_T = TypeVar("_T")


def is_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def is_installed(scope: dict[str, Any]) -> bool:
    return str(scope.get("__file__")).startswith(_INSTALLED)


def is_ours(module: object) -> bool:
    return str(module).partition(".")[0] == "tinygrad221"


def is_library_function(x: object) -> TypeGuard[FunctionType]:
    """By its globals, since `functools.wraps` gives a wrapper the module of what it wraps."""
    return type(x) is FunctionType and is_library(x.__globals__.get("__name__"))


def _by_class(function: Callable[[type], _T]) -> Callable[[type], _T]:
    return functools.lru_cache(maxsize=1024)(function)


class Nature(Enum):
    """How to tell that an object has changed."""

    CONSTANT = auto()  # it cannot
    OPEN = auto()  # it holds other objects than before
    SEALED = auto()  # its bytes differ, as an array's do


@_by_class
def nature_of(kind: type) -> Nature:
    home = str(kind.__module__)
    if home.startswith(__package__) or kind.__name__ in ("_abc_data", "_lru_list_elem"):
        return Nature.CONSTANT  # the workings of caches, which mean nothing
    if issubclass(kind, _CONSTANTS) and is_library(home):
        return Nature.CONSTANT
    if issubclass(kind, (Value, ModuleType, *_CONSTANTS, *_CONTAINERS)):
        return Nature.OPEN
    if any(vars(base).keys() & {"__call__", "__get__"} for base in kind.__mro__):
        return Nature.OPEN
    for base in kind.__mro__[:-1]:
        has_own_pickling = vars(base).keys() & {"__reduce__", "__reduce_ex__", "__getstate__"}
        if base.__flags__ & _WRITTEN_IN_C or (has_own_pickling and is_library(base.__module__)):
            return Nature.SEALED
    return Nature.OPEN


class Attribute(NamedTuple):
    """The key of a part that `setattr` can replace. Other keys are those of items."""

    name: str


class Fixed(NamedTuple):
    """The key of a part that cannot be replaced, such as a tuple's."""

    position: int


_CLASS, _DICT = Fixed(0), Fixed(1)


def contents(holder: Any) -> dict[Any, Any]:
    """The objects that `holder` holds, by key. None of the user's properties is run."""
    kind = type(holder)
    if kind is dict:
        return holder.copy()  # type: ignore[no-any-return]
    if kind is list:
        return dict(enumerate(holder))
    if issubclass(kind, type):
        return {Attribute(k): x for k, x in vars(holder).items()} | {Fixed(0): holder.__mro__}
    if kind is FunctionType:
        fixed = holder.__code__, holder.__kwdefaults__, vars(holder), *(holder.__closure__ or ())
        return dict(enumerate(holder.__defaults__ or ())) | _fixed(fixed)
    if kind is functools.partial:
        return dict(enumerate(holder.args)) | _fixed([holder.func, holder.keywords])
    if kind is CellType:
        return {Attribute("cell_contents"): x for x in gc.get_referents(holder)}
    if is_array_of_objects(holder):
        return dict(np.ndenumerate(holder))
    if issubclass(kind, weakref.ref):
        # Not `holder()`, for which a WeakMethod would make a new object each time.
        return _fixed([weakref.ref.__call__(holder), *attributes(holder).values()])
    if issubclass(kind, dict | list):
        items = dict(holder.items() if isinstance(holder, dict) else enumerate(holder))
        return items | attributes(holder)
    if _extends_c(kind):
        return _fixed([*attributes(holder).values(), *gc.get_referents(holder)])
    return attributes(holder)


@_by_class
def _extends_c(kind: type) -> bool:
    return any(base.__flags__ & _WRITTEN_IN_C for base in kind.__mro__[:-1])


def is_plain_instance(holder: Any) -> bool:
    """Whether it has a `__dict__`, and no methods in C, which would read that unseen."""
    kind = type(holder)
    return bool(kind.__dictoffset__) and not _extends_c(kind)


def keeps_to_itself(holder: Any) -> bool:
    """Whether its code is C that trusts what its own lists and dicts hold, as `lru_cache` does."""
    return _extends_c(type(holder)) and not issubclass(type(holder), _SHARE_THEIR_PARTS)


def is_array_of_objects(holder: Any) -> bool:
    return issubclass(type(holder), np.ndarray) and holder.dtype == object


def attributes(holder: Any) -> dict[Any, Any]:
    """An instance's class, its `__dict__`, and whatever is in its `__slots__`."""
    found: dict[Any, Any] = {_CLASS: type(holder)}
    if type(holder).__dictoffset__:
        found[_DICT] = object.__getattribute__(holder, "__dict__")
    for name in slot_names(type(holder)):
        with suppress(AttributeError):
            found[Attribute(name)] = object.__getattribute__(holder, name)
    return found


@_by_class
def slot_names(kind: type) -> list[str]:
    members = (vars(base).items() for base in kind.__mro__ if "__slots__" in vars(base))
    return [name for items in members for name, x in items if type(x) is MemberDescriptorType]


def _fixed(parts: Any) -> dict[Any, Any]:
    return {Fixed(position): part for position, part in enumerate(parts)}


class Location(NamedTuple):
    """Where an object is kept."""

    holder: Any
    key: Any

    def put(self, part: Any) -> None:
        holder, key = self
        if isinstance(key, Attribute):
            owner: Any = type if isinstance(holder, type) else object  # not the user's __setattr__
            owner.__setattr__(holder, key.name, part)
        elif isinstance(holder, FunctionType):
            holder.__defaults__ = _with(holder.__defaults__, key, part)
        elif isinstance(holder, functools.partial):
            args = _with(holder.args, key, part)
            holder.__setstate__((holder.func, args, holder.keywords, vars(holder)))  # type: ignore[attr-defined]
        else:
            holder[key] = part


def _with(items: Any, position: int, item: Any) -> tuple[Any, ...]:
    return (*items[:position], item, *items[position + 1 :])


def unseal(sealed: Any) -> tuple[object, list[Any]]:
    """The object's state, to compare, and the user's objects within. None if it will not say."""
    if type(sealed) is np.ndarray:
        return (sealed.shape, sealed.dtype, sealed.tobytes()), []
    if isinstance(sealed, Iterator):
        return None, []
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(sealed)
    except (pickle.PickleError, TypeError, ValueError, AttributeError, RuntimeError):
        with suppress(TypeError, ValueError), memoryview(sealed) as view:
            return view.tobytes(), []
        return None, []
    return file.getvalue(), pickler.parts


class _Pickler(pickle.Pickler):
    """Pickles what libraries made, and only lists the rest, which can be watched part by part."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.fast = True  # or equal states would differ in which of their parts are shared
        self.parts: list[Any] = []

    def reducer_override(self, part: Any) -> Any:
        is_code = isinstance(part, type | FunctionType)
        is_users = not is_library((part if is_code else type(part)).__module__)
        if isinstance(part, Value) or (is_users and nature_of(type(part)) is Nature.OPEN):
            self.parts.append(part)
            return int, (id(part),)
        return NotImplemented
