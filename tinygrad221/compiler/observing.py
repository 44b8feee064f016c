"""Watching one run of a function, for what its graph does not show."""

import cProfile
import functools
import io
import os
import pickle
import random
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from tinygrad221 import engine
from tinygrad221.compiler.bytecode import Code, is_in_a_message, may_match_text
from tinygrad221.compiler.holders import is_installed, is_library, is_ours
from tinygrad221.compiler.identity import without_identity
from tinygrad221.compiler.profiling import profiling
from tinygrad221.engine import Value
from tinygrad221.recording import copying, fast
from tinygrad221.recording.guards import compiling, refuse

_RANDOM = "draws a random number"
_SHOWING = "Value.__repr__", "__format__", "_not_for_users.", "without_identity."
_FILE = "reads a file"
_ONLY_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_READING = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect"})  # audit events
_PASS_TEXT_ON = "__repr__", "__str__", "__format__", "<listcomp>", "<genexpr>"
_READ_ANY = frozenset({
    "getattr", "vars", "__dict__", "__getattribute__", "__getstate__", "__match_args__", "dumps",
    "attrgetter", "methodcaller",
})  # fmt: skip
_OF_OPERATORS = vars(fast)
_CALENDARS = "datetime.now", "datetime.utcnow", "datetime.today", "date.today"


class Observer:
    """The user's `code` that ran, the nodes that it `made`, and what it took from `outside`."""

    def __init__(self) -> None:
        self.made: dict[int, Value] = {}
        self.outside = ""
        self.met_error = False  # such as log(0). If the run ends well, the user caught it.
        self.saw_a_type = False  # a node was shown as text, or a function chosen by its type
        self.kept_a_text = False  # that of an unknown number, and not just to print it
        self.clocks: list[Any] = []  # those that were read, and the modules that hold them
        self.copies: list[Value] = []  # made by `copy` or `pickle`, and so cut off from the graph
        self._ran: dict[tuple[int, int], Code] = {}
        self._partners: set[str] = set()  # the packages that worked with Values
        self._routine: set[tuple[int, int, int]] = set()  # calls that need only one look
        self._printing: FrameType | None = None

    @property
    def code(self) -> list[Code]:
        return [(code, scope) for code, scope in self._ran.values() if self.is_users(scope)]

    def attributes(self) -> set[str] | None:
        """Those that any code mentioned, a library's too. None if it may have read others."""
        names: set[str] = set()
        for code, scope in self._ran.values():
            own = {*code.co_names, *(x for x in code.co_consts if type(x) is str)}
            if own & _READ_ANY and _package(scope) not in ("tinygrad221", "numpy"):
                return None
            names |= own.union(*(re.findall(r"\.(\w+)", x) for x in own))  # as in "{0.k}"
        return names

    def is_users(self, scope: dict[str, Any]) -> bool:
        """An installed package may hold a model, or merely draw a progress bar."""
        if _package(scope).startswith("namedtuple_"):  # the code that Python writes for one
            return False
        is_partner = _package(scope) in self._partners
        return not is_library(scope.get("__name__")) and (is_partner or not is_installed(scope))

    def ran_the_same_code(self, other: "Observer") -> bool:
        mine, theirs = self.attributes(), other.attributes()
        if theirs is not None and (mine is None or not mine <= theirs):
            return False
        return {code for code, _ in self.code} == {code for code, _ in other.code}

    @contextmanager
    def observing(self, inputs: Sequence[Value]) -> Iterator[None]:
        _start_auditing()
        with self._guarding(inputs), profiling(self._notice):
            yield

    @contextmanager
    def glancing(self, inputs: Sequence[Value]) -> Iterator[set[object]]:
        """Five times as quick, since it only fills a set with the functions that were called."""
        callees: set[object] = set()
        profile = cProfile.Profile(subcalls=False)
        with self._guarding(inputs), profiling(None):
            with suppress(ValueError):  # from Python 3.12, if the user is profiling: none is listed
                profile.enable()
            try:
                yield callees
            finally:
                profile.disable()
        callees.update(entry.code for entry in profile.getstats())

    @contextmanager
    def _guarding(self, inputs: Sequence[Value]) -> Iterator[None]:
        """Within this, looking at a `Value`'s number is an error, so no branch can be baked in."""
        draws, token = _generator_states(), compiling.set(True)
        try:
            with without_identity(inputs):
                yield
        except IndexError as error:
            if "valid indices" in str(error):  # NumPy's words, in place of those of `__index__`
                error.add_note("For array[v] with a Value v, write take(array, v).")
            raise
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
            caller = frame.f_back and frame.f_back.f_globals
            if (key := (id(frame.f_code), id(frame.f_globals), id(caller))) not in self._routine:
                self._notice_code(frame)
                if frame.f_globals is _OF_OPERATORS or frame.f_code.co_name.endswith(
                    ("comp>", "expr>")
                ):
                    self._routine.add(key)
        elif event == "c_call" and frame.f_globals is not _OF_OPERATORS:
            self._notice_builtin(subject, frame)

    def _notice_builtin(self, builtin: Any, caller: FrameType) -> None:
        if builtin is os.urandom:
            self.outside = _RANDOM
        elif builtin is input or _reads_an_open_file(builtin):
            self.outside = _FILE
        elif _is_a_clock(builtin) and self.is_users(caller.f_globals):  # and not, say, `logging`
            self.clocks += builtin, builtin.__self__

    def _notice_code(self, frame: FrameType) -> None:
        code, scope = frame.f_code, frame.f_globals
        computes = is_ours(scope.get("__name__")) and not code.co_qualname.startswith(_SHOWING)
        if computes and frame.f_back:
            self._partners.add(_package(frame.f_back.f_globals))
        if code.co_name in ("write", "flush") and _is_of_a_stream(frame):
            self._printing = frame
            return
        self._ran[id(code), id(scope)] = code, scope
        if code is engine._undefined.__code__ or code is refuse.__code__:
            self.met_error = True
        elif code is random.Random.seed.__code__ and frame.f_locals["a"] is None:
            self.outside = _RANDOM
        elif _hands_over(frame) and frame.f_back and self.is_users(frame.f_back.f_globals):
            self.outside = "works in another thread or process, where no branch can be seen"
        elif code is copying.restore.__code__:
            self.copies.append(_first_argument(frame))
        elif code.co_qualname == "singledispatch.<locals>.dispatch":
            self.saw_a_type = True
        elif code.co_qualname in ("Value.__repr__", "StandIn.__repr__"):
            self.saw_a_type |= code.co_qualname == "Value.__repr__"
            self.kept_a_text |= not self._is_for_a_message(frame)

    def _is_for_a_message(self, frame: Any) -> bool:
        while frame.f_back and (
            not self.is_users(frame.f_globals) or frame.f_code.co_name in _PASS_TEXT_ON
        ):
            frame = frame.f_back
        return is_in_a_message(frame)

    def looked_up_a_text(self) -> bool:
        """Nothing shows where a text such as f"row {x}" goes, so any lookup may be by it."""
        lenient = any(code.co_name == "__missing__" for code, _ in self._ran.values())
        return self.kept_a_text and (lenient or any(may_match_text(code) for code, _ in self.code))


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


def _reads_an_open_file(builtin: Any) -> bool:
    file = builtin.__self__
    is_on_disk = issubclass(type(file), io.IOBase) and hasattr(file, "name")
    return is_on_disk and builtin.__name__.startswith("read")


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Python reports each file that is opened, also by a library's C code."""
    if event in _READING and not (event == "open" and arguments[2] & _ONLY_WRITING):
        observer = getattr(sys.getprofile(), "__self__", None)
        if type(observer) is Observer and not observer._printing:
            observer.outside = _FILE


@functools.cache
def _start_auditing() -> None:
    """A hook stays for good, so only a process that traces a user's own code gets one."""
    sys.addaudithook(_audit)
