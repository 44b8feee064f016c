"""A gradient that you worked out yourself, held against the true one."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad221.derivatives import floats
from tinygrad221.derivatives.differences import Estimate, Verdict, tally
from tinygrad221.derivatives.trees import Tree, describe, flatten, is_array, names_of
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Numeral, Paragraph, Table
from tinygrad221.text.phrases import first_few

_ROWS_SHOWN, _NAMED = 20, 5
_ROUNDINGS = 80  # of an array's largest entry, that your code may lose


class Entry(NamedTuple):
    name: str
    yours: float
    true: float
    verdict: Verdict


class Fault(NamedTuple):
    argument: str
    kind: str  # "transposed", "sign", "factor" or "other"
    sentence: str


@dataclass(frozen=True, repr=False)
class YourGradient(Printable):
    """True if it has no `faults`. Print it to read what differs, and how."""

    rows: list[Entry]
    faults: list[Fault]

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    @property
    def mistakes(self) -> list[str]:
        return list(dict.fromkeys(fault.kind for fault in self.faults))

    def blocks(self) -> Iterator[Block]:
        wrong = [row for row in self.rows if row.verdict == "DISAGREE"]
        shown = (self.rows if len(self.rows) <= _ROWS_SHOWN else wrong)[:_ROWS_SHOWN]
        cells = [[x, Numeral(f"{a:.10g}"), Numeral(f"{b:.10g}"), says] for x, a, b, says in shown]
        yield from [Table(["argument", "yours", "true", "verdict"], cells)] if cells else ()
        yield Paragraph(tally([row.verdict for row in self.rows]))
        yield from (Paragraph(fault.sentence) for fault in self.faults)


def judge(args: Mapping[str, tuple[Tree, Tree]], truths: Sequence[Estimate]) -> YourGradient:
    """Each argument with your gradient for it, by its name. `truths` has one for each number."""
    rows, faults, remaining = list[Entry](), list[Fault](), iter(truths)
    for name, like, held in (part for key, pair in args.items() for part in _parts(key, *pair)):
        kind = floats.named_in(getattr(held, "dtype", "")) or floats.FLOAT64
        given = held.tolist() if hasattr(held, "tolist") else held
        true = [next(remaining) for _ in flatten(like)]
        is_turned = len(_shape(like)) == 2 and _shape(given) == _shape(like)[::-1] != _shape(like)
        numbers = _transposed(given) if is_turned else flatten(given)
        if len(numbers) != len(true) or not (is_turned or _squeezed(given) == _squeezed(like)):
            raise ValueError(
                f"Your gradient for {name} has the shape {_shape(given)}, not {_shape(like)}."
            )
        largest = max((abs(x.slope) for x in true if math.isfinite(x.slope)), default=0)
        slack = largest * kind.epsilon * _ROUNDINGS
        true = [x._replace(doubt=x.doubt + slack) for x in true]
        triples = zip(names_of(name, like), map(_number, numbers), true, strict=True)
        rows += (entries := [Entry(x, g, e.slope, e.verdict(g)) for x, g, e in triples])
        if is_turned:
            shapes = f"the shape {_shape(given)}, where {_shape(like)} belongs"
            faults.append(
                Fault(name, "transposed", f"{name}: yours is transposed. It has {shapes}.")
            )
        if any(entry.verdict == "DISAGREE" for entry in entries):
            is_square = len(_shape(given)) == 2 and len(set(_shape(given))) == 1
            faults.append(_fault(name, entries, true, _transposed(given) if is_square else []))
    if not faults and all(row.verdict != "agree" for row in rows):
        faults.append(Fault("", "other", "No entry could be judged here. Try another point."))
    return YourGradient(rows, faults)


def _fault(name: str, entries: list[Entry], true: list[Estimate], turned: list[Any]) -> Fault:
    wrong = [(x, e) for x, e in zip(entries, true, strict=True) if x.verdict == "DISAGREE"]
    listed = "".join(first_few([x.name for x, _ in wrong], _NAMED))
    is_whole = all(x.verdict != "agree" or not x.true for x in entries)
    where = name if is_whole else listed
    if turned and _agree(map(_number, turned), true):
        return Fault(name, "transposed", f"{name}: yours is the transpose of the true gradient.")
    yours, due = [x.yours for x, _ in wrong], [e for _, e in wrong]
    if _agree((-x for x in yours), due):
        return Fault(name, "sign", f"{where}: yours has the opposite sign.")
    if not any(yours):
        return Fault(name, "other", f"{where}: yours is 0, but the function depends on it.")
    factor = statistics.median([x.yours / x.true for x, _ in wrong if x.true] or [0])
    # Any one number is some multiple of another, so there the factor must be a round one.
    if factor and (wrong[1:] or _is_round(factor)) and _agree((x / factor for x in yours), due):
        return Fault(name, "factor", f"{where}: yours is {factor:.6g} times the true gradient.")
    return Fault(name, "other", f"{listed}: yours differs, by no sign, factor or transposition.")


def _agree(numbers: Iterable[float], true: Iterable[Estimate]) -> bool:
    return all(e.verdict(x) != "DISAGREE" for x, e in zip(numbers, true, strict=True))


def _is_round(factor: float) -> bool:
    return any(math.isclose(x, round(x, 0), rel_tol=1e-5) for x in (factor, 1 / factor))


def _parts(name: str, like: Tree, given: Tree) -> Iterator[tuple[str, Tree, Tree]]:
    """Each number or whole array of the arguments, with its name and your gradient for it."""
    if isinstance(like, dict):
        keys: Any = like.keys()
        fits = isinstance(given, dict) and given.keys() == keys
    elif isinstance(like, list | tuple) and not _is_plain(like):
        keys = range(len(like))
        fits = isinstance(given, list | tuple) and len(given) == len(like)
    else:
        yield name, like, given
        return
    if not fits:
        raise ValueError(f"{name} is {describe(like)}, but your gradient is {describe(given)}.")
    for key in keys:
        yield from _parts(f"{name}[{key!r}]", like[key], given[key])


def _is_plain(items: Sequence[Any]) -> bool:
    """A list of numbers, or of equal rows of numbers."""
    if any(is_array(x) or isinstance(x, dict) for x in items) or len(set(map(_shape, items))) > 1:
        return False
    return all(_is_plain(x) for x in items if isinstance(x, list | tuple))


def _shape(tree: Tree) -> tuple[int, ...]:
    if isinstance(tree, list | tuple):
        return (len(tree), *(_shape(tree[0]) if tree else ()))
    return tuple(getattr(tree, "shape", ()))


def _squeezed(tree: Tree) -> list[int]:
    return [size for size in _shape(tree) if size != 1]


def _transposed(tree: Tree) -> list[Any]:
    return flatten([*zip(*tree, strict=True)])


def _number(x: Any) -> float:
    return float(getattr(x, "_number", x))
