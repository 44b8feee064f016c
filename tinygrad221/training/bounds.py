"""Interval arithmetic: how low and how high a node can go, whatever its variables are."""

import math
from collections.abc import Collection, Sequence
from typing import TypeAlias

from tinygrad221 import maths, rules
from tinygrad221.compiler.tapes import needed
from tinygrad221.engine import Value
from tinygrad221.maths import Number
from tinygrad221.recording import graph

Bounds: TypeAlias = tuple[float, float]
_ANYTHING = -math.inf, math.inf
_ROUNDING = 1e-12  # ten times 0.1 is not quite 1
_RANGES = {maths.sin.rule: (-1, 1), maths.cos.rule: (-1, 1)}
_RISING = {
    rules.identity, rules.add, rules.relu, maths.exp.rule, maths.sqrt.rule, maths.tanh.rule,
    maths.sigmoid.rule, maths.softplus.rule, maths.maximum.rule, maths.minimum.rule,
    maths.erf.rule, maths.atan.rule, maths.expm1.rule,
}  # fmt: skip


def are_probabilities(
    outputs: Sequence[Value], variables: Collection[Value], given: Collection[Value]
) -> bool:
    """Whether each output is sure to lie between 0 and 1."""
    known: dict[Value, Bounds] = dict.fromkeys(variables, _ANYTHING)

    def bounds(x: Value | Number) -> Bounds:
        number = x._number if isinstance(x, Value) else x
        return known.get(x, (number, number))

    for node in needed(outputs, given):
        try:
            low, high = _bounds_of(node, [bounds(x) for x in graph.operands(node)])
        except (ArithmeticError, ValueError):
            low, high = _ANYTHING
        if (share := _share(node)) and all(bounds(x)[0] >= 0 for x in share):
            low, high = 0, 1
        known[node] = (low, high) if low <= high else _ANYTHING  # inf - inf is NaN
    return all(low >= -_ROUNDING and high <= 1 + _ROUNDING for low, high in map(bounds, outputs))


def _bounds_of(node: Value, operands: list[Bounds]) -> Bounds:
    rule, (first, *others) = node._operation.rule, operands
    lows, highs = zip(*operands, strict=True)
    if rule in _RISING:
        return rule(*lows)[0], rule(*highs)[0]
    if rule is rules.negate:
        return -first[1], -first[0]
    if rule is rules.subtract:
        return first[0] - highs[1], first[1] - lows[1]
    if rule is rules.multiply:
        return _product(first, others[0])
    if rule is rules.divide:
        return _product(first, _power(others[0], -1))
    if rule is rules.fixed_power:
        return _power(first, lows[1])
    if rule is rules.absolute:
        return _size(first)
    if rule is rules.dot:
        count = len(operands) // 2
        terms = [*map(_product, operands[:count], operands[count:-1]), operands[-1]]
        return sum(low for low, _ in terms), sum(high for _, high in terms)
    return _RANGES.get(rule, _ANYTHING)  # type: ignore[arg-type]


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0 for x in a for y in b]  # inf is approached, never reached
    return min(corners), max(corners)


def _size(a: Bounds) -> Bounds:
    return max(a[0], -a[1], 0), max(-a[0], a[1])


def _power(a: Bounds, n: float) -> Bounds:
    low, high = _size(a) if n % 2 == 0 else a
    if low < 0:
        return _ANYTHING
    ends = math.pow(low, n), math.pow(high, n)
    return min(ends), max(ends)


def _share(node: Value) -> list[Number]:
    """All the terms, if the node is one of them over their sum: a / (a + b), or a × (a + b)⁻¹."""
    rule, operands = node._operation.rule, graph.operands(node)
    if rule not in (rules.divide, rules.multiply):
        return []
    part, whole = operands
    if rule is rules.multiply:
        if _rule(whole) is not rules.fixed_power or graph.operands(whole)[1] != -1:
            return []
        whole = graph.operands(whole)[0]
    terms, waiting = [], [whole]
    while waiting:
        term = waiting.pop()
        if term is not part and _rule(term) is rules.add:
            waiting += graph.operands(term)
        else:
            terms.append(term)
    return terms if any(term is part for term in terms) else []


def _rule(x: Value | Number) -> object:
    return x._operation.rule if isinstance(x, Value) else None
