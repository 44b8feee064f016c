"""Watching one run of a function, for what its graph does not show."""

import gc
import io
import os
import pickle
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from tinygrad221 import engine
from tinygrad221.compiler.bytecode import Code
from tinygrad221.compiler.holders import is_installed, is_library, is_ours
from tinygrad221.compiler.identity import without_identity
from tinygrad221.engine import Value
from tinygrad221.recording import copying
from tinygrad221.recording.guards import compiling, refuse

_RANDOM = "draws a random number"
_SHOWING = "Value.__repr__", "__format__", "_not_for_users.", "without_identity."
_WRITING = {kind + detail for kind in "wax" for detail in ("", "b", "t", "+")}
_CALENDARS = "datetime.now", "datetime.utcnow", "datetime.today", "date.today"


class Observer:
    """The user's `code` that ran, the nodes that it `made`, and what it took from `outside`."""

    def __init__(self) -> None:
        self.made: dict[int, Value] = {}
        self.outside = ""
        self.met_error = False  # such as log(0). If the run ends well, the user caught it.
        self.saw_a_type = False  # a node was shown as text, or a function chosen by its type
        self.clocks: list[Any] = []  # those that were read, and the modules that hold them
        self.copies: list[Value] = []  # made by `copy` or `pickle`, and so cut off from the graph
        self._ran: dict[tuple[int, int], Code] = {}
        self._partners: set[str] = set()  # the packages that worked with Values
        self._printing: FrameType | None = None

    @property
    def code(self) -> list[Code]:
        return [(code, scope) for code, scope in self._ran.values() if self._is_users(scope)]

    def _is_users(self, scope: dict[str, Any]) -> bool:
        """An installed package may hold a model, or merely draw a progress bar."""
        is_partner = _package(scope) in self._partners
        return not is_library(scope.get("__name__")) and (is_partner or not is_installed(scope))

    def ran_the_same_code(self, other: "Observer") -> bool:
        return {code for code, _ in self.code} == {code for code, _ in other.code}

    @contextmanager
    def observing(self, inputs: Sequence[Value]) -> Iterator[None]:
        """Within this, looking at a `Value`'s number is an error, so no branch can be baked in."""
        draws, token = _generator_states(), compiling.set(True)
        try:
            with without_identity(inputs), _profiling(self._notice):
                yield
        finally:
            compiling.reset(token)
        if _generator_states() != draws:
            self.outside = _RANDOM

    def _notice(self, frame: FrameType, event: str, subject: Any) -> None:
        if self._printing:
            if frame is self._printing and event == "return":
                self._printing = None
        elif event == "return":
            if issubclass(type(subject), Value):
                self.made[id(subject)] = subject
        elif event == "call":
            self._notice_code(frame)
        elif event == "c_call":
            self._notice_builtin(subject, frame)

    def _notice_builtin(self, builtin: Any, caller: FrameType) -> None:
        if builtin is os.urandom:
            self.outside = _RANDOM
        elif builtin is input or _reads_a_file(builtin, caller.f_code):
            self.outside = "reads a file"
        elif _is_a_clock(builtin) and self._is_users(caller.f_globals):  # and not, say, `logging`
            self.clocks += builtin, builtin.__self__

    def _notice_code(self, frame: FrameType) -> None:
        code, scope = frame.f_code, frame.f_globals
        computes = is_ours(scope.get("__name__")) and not code.co_qualname.startswith(_SHOWING)
        if computes and frame.f_back:
            self._partners.add(_package(frame.f_back.f_globals))
        if code.co_name in ("write", "flush") and _is_of_a_stream(frame):
            self._printing = frame
        elif not is_library(scope.get("__name__")):
            self._ran[id(code), id(scope)] = code, scope
        elif code is engine._undefined.__code__ or code is refuse.__code__:
            self.met_error = True
        elif code is random.Random.seed.__code__ and frame.f_locals["a"] is None:
            self.outside = _RANDOM
        elif _hands_over(frame) and frame.f_back and self._is_users(frame.f_back.f_globals):
            self.outside = "works in another thread or process, where no branch can be seen"
        elif code is copying.restore.__code__:
            self.copies.append(_first_argument(frame))
        elif code.co_qualname in ("Value.__repr__", "singledispatch.<locals>.dispatch"):
            self.saw_a_type = True


@contextmanager
def _profiling(notice: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    """Python tells `notice` of each call and return."""
    before: Any = sys.getprofile()
    collects = gc.isenabled()
    gc.disable()  # a collection runs strangers' code, at any moment
    sys.setprofile(notice)
    try:
        yield
    finally:
        sys.setprofile(before if callable(before) else None)
        if hasattr(before, "enable"):  # cProfile, which is not a function
            before.enable()
        if collects:
            gc.enable()


def _package(scope: dict[str, Any]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


def _hands_over(frame: FrameType) -> bool:
    is_a_pool = _package(frame.f_globals) in ("concurrent", "multiprocessing")
    return is_a_pool or frame.f_code.co_qualname == "Thread.start"


def _is_of_a_stream(frame: FrameType) -> bool:
    """In a notebook, `print` runs much Python, with clocks and state of its own."""
    first = _first_argument(frame)
    return first is sys.stdout or first is sys.stderr


def _first_argument(frame: FrameType) -> Any:
    return next(iter(frame.f_locals.values()), None)


def _generator_states() -> list[object]:
    """Those that a whole process shares, and that any library may draw from."""
    states: list[object] = [random.getstate()]
    if numpy_random := sys.modules.get("numpy.random"):
        states.append(pickle.dumps(numpy_random.get_state(legacy=False)))
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().tolist())
    return states


def _is_a_clock(builtin: Any) -> bool:
    is_of_time = builtin.__module__ == "time" and builtin is not time.sleep
    return is_of_time or builtin.__qualname__ in _CALENDARS


def _reads_a_file(builtin: Any, caller: CodeType) -> bool:
    if builtin is open:  # Python shows no arguments, but code that writes must name a mode
        return "mode" not in caller.co_varnames and _WRITING.isdisjoint(caller.co_consts)
    file = builtin.__self__
    return issubclass(type(file), io.IOBase) and getattr(file, "mode", "") in ("r", "rb", "rt")
