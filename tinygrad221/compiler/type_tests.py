"""`isinstance(k, int)` is false of a node, and Python lets no object notice that it was asked.

Often that is harmless, as in `x if isinstance(x, Value) else Value(x)`. So code that asks for
types is tried on plain numbers too. Where it takes another path for them, both paths must be
smooth: only then do equal results at a few points speak for all others.
"""

import dis
import io
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from types import CodeType, FrameType
from typing import Any, TypeAlias

import numpy as np

from tinygrad221.compiler.arguments import is_number, with_nodes
from tinygrad221.compiler.bytecode import is_smooth
from tinygrad221.compiler.observing import Observer
from tinygrad221.compiler.stand_ins import Needed
from tinygrad221.derivatives.trees import Tree, flatten, rebuild
from tinygrad221.engine import Value

Outcome: TypeAlias = list[float] | BaseException
Path: TypeAlias = Counter[tuple[CodeType, int]]  # how often each instruction ran

_QUESTIONS = frozenset({
    "isinstance", "type", "__class__", "hasattr", "getattr", "isscalar", "dtype",
    "AttributeError", "TypeError", "Exception",
})  # fmt: skip
_SHIFTS = 0, 1, -3, 40, -40  # at one point alone, two branches may happen to agree


def asks_for_types(observer: Observer) -> bool:
    return observer.saw_a_type or any(
        not _QUESTIONS.isdisjoint(code.co_names) or dis.opmap["MATCH_CLASS"] in code.co_code[::2]
        for code, _ in observer.code
    )


def require_blindness_to_types(
    f: Callable[..., Tree],
    arguments: Sequence[Tree],
    examples: Iterable[Sequence[Tree]],
    weights: Collection[Value],
    observer: Observer,
) -> None:
    """`f` must not tell `arguments`, as nodes, from the `examples` that plain Python would get.

    Unless it `asks`, only containers and booleans can matter: `2 * row` repeats a list, not an
    array, and no node `is True`.
    """
    asks = asks_for_types(observer)
    for example in examples if asks else itertools.islice(examples, 1):
        pairs = zip(flatten(arguments), flatten(example), strict=True)
        may_tell = asks or any(is_number(x) and isinstance(own, bool) for x, own in pairs)
        if not may_tell and _containers(example) == _containers(arguments):
            continue
        for shift in _SHIFTS if may_tell else [1]:
            traced, plain = _shifted(arguments, example, shift)
            with _nudged(weights, shift / 100):
                variants = _variants(plain, asks)
                agrees = _are_alike(f, with_nodes(traced)[0], variants, observer)
            if not agrees:
                raise TypeError(
                    "This code treats a plain number otherwise than a Value, or an array than a "
                    "list. That is branching on a type, which is not possible under jit. Only "
                    "convert, as in `x if isinstance(x, Value) else Value(x)`, or choose outside. "
                    "Rows of X arrive as lists: for an array, write np.array(x)."
                )


def _are_alike(
    f: Callable[..., Tree], nodes: Tree, variants: Iterable[Tree], observer: Observer
) -> bool:
    with _following(observer) as usual:
        expected = outcome(f, nodes)
    for variant in () if isinstance(expected, BaseException) else variants:
        with _following(observer) as path:
            found = outcome(f, variant)
        detour = path - usual
        if not isinstance(found, BaseException):  # or else it merely stopped short
            detour += usual - path
        if not (agree(expected, found) and _is_smooth(detour, usual + path)):
            return False
    return True


def _is_smooth(detour: Path, whole: Path) -> bool:
    codes = {code for code, _ in detour}
    helpers = {name for code, _ in whole for name in code.co_qualname.split(".")}
    return all(is_smooth(code, {k for c, k in detour if c is code}, helpers) for code in codes)


@contextmanager
def _following(observer: Observer) -> Iterator[Path]:
    path: Path = Counter()

    def enter(frame: FrameType, *_: Any) -> Any:
        if observer.is_users(frame.f_globals) and frame.f_code.co_name not in ("write", "flush"):
            frame.f_trace, frame.f_trace_opcodes = count, True
        return frame.f_trace

    def count(frame: FrameType, event: str, _: Any) -> Any:
        path[frame.f_code, frame.f_lasti] += event == "opcode"
        return count

    before = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports none unless asked beforehand
    sys.settrace(enter)
    try:
        yield path
    finally:
        sys.settrace(before)


def _containers(arguments: Sequence[Tree]) -> list[bool]:
    return [isinstance(x, np.ndarray) for x in arguments]


def _shifted(arguments: Sequence[Tree], example: Sequence[Tree], shift: int) -> tuple[Tree, Tree]:
    """Both at another point. The example keeps its own types."""
    traced, plain = flatten(arguments), flatten(example)
    for k, x in enumerate(plain):
        if is_number(traced[k]):
            plain[k] = _plus(x, shift * (1 + k % 3))
            traced[k] = float(plain[k])
    return rebuild(arguments, traced), rebuild(example, plain)


def _plus(x: Any, shift: int) -> Any:
    if isinstance(x, bool | np.bool_):
        return type(x)(x != shift % 2)
    if isinstance(x, float | np.floating):
        return x + 1.07 * shift  # among whole numbers, int(x) would pass for x
    return x + (np.int64(shift) if isinstance(x, np.generic) else shift)  # a uint8 would overflow


def _variants(plain: Sequence[Tree], asks: bool) -> Iterator[Sequence[Tree]]:
    """Many functions need nodes for some arguments, so each is also tried as the only plain one."""
    yield with_nodes(plain)[0]
    if asks:
        yield rebuild(plain, flatten(plain))  # a copy, in case `f` changes it
        for position in range(len(plain)) if plain[1:] else ():
            yield [x if k == position else with_nodes(x)[0] for k, x in enumerate(plain)]


def agree(a: Outcome, b: Outcome) -> bool:
    if isinstance(a, BaseException) or isinstance(b, BaseException):
        return True  # such as x.exp() on a float: there is nothing to disagree with
    return len(a) == len(b) and np.allclose(a, b, 1e-6, 1e-9, equal_nan=True)


@contextmanager
def _nudged(weights: Collection[Value], distance: float) -> Iterator[None]:
    """Weights often start at 0, where any two branches agree."""
    before = {weight: weight._number for weight in weights}
    try:
        for weight in weights:
            weight._number += distance
        yield
    finally:
        for weight, number in before.items():
            weight._number = number


def outcome(f: Callable[..., Tree], arguments: Sequence[Tree]) -> Outcome:
    try:
        with np.errstate(all="ignore"), redirect_stdout(io.StringIO()):
            parts = [x._number if isinstance(x, Value) else x for x in flatten(f(*arguments))]
        words = [float(hash(x)) for x in parts if isinstance(x, str)]
        return [float(x) for x in parts if is_number(x) or isinstance(x, bool)] + words
    except (Needed, Exception) as error:
        return error
