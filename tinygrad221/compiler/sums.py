"""Reading a graph as the compiler wants it: with each chain of additions as one `dot`."""

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

from tinygrad221 import maths, rules
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.engine import Operation, Value, record
from tinygrad221.maths import Number
from tinygrad221.recording import graph
from tinygrad221.rules import Rule

_add = functools.partial(record, Operation("+", rules.add))


class Call(NamedTuple):
    """How a node is made. Each operand is one number, or all the terms of a sum or a choice."""

    node: Value
    rule: Rule
    operands: Sequence[Sequence[Number]]


def calls(outputs: Sequence[Value], given: set[Value]) -> list[Call]:
    """The work that leads from leaves and `given` nodes to `outputs`, in order."""
    ends: set[Value] = set()
    while True:
        found, wanted_too = _walk(outputs, given, ends)
        if not wanted_too:
            return found
        ends |= wanted_too


def _walk(
    outputs: Sequence[Value], given: set[Value], ends: set[Value]
) -> tuple[list[Call], set[Value]]:
    """No chain runs past `ends`. Also gives the links that turn out to have other uses."""
    order: list[Call] = []
    seen: set[Any] = set(given)
    links: set[Value] = set()
    ends = ends | given
    waiting: list[Any] = [*reversed(outputs)]
    while waiting:
        node = waiting.pop()
        if type(node) is Call:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            if not isinstance(node, Value) or node in links or is_leaf(node):
                continue
            call = _as_sum(node, given, ends, links) or _as_it_is(node)
            ends.add(node)
            waiting.append(call)
            for operand in reversed(call.operands):
                if not seen.issuperset(operand):
                    waiting += reversed(operand)
    return order, links & seen


def is_leaf(node: Value) -> bool:
    return node._first is None and not node._operation.closure


def rule_of(node: Value) -> Rule:
    if node._operation.rule is None:
        raise TypeError(
            f"The operation {node._op!r} has only a _backward closure, which cannot be compiled. "
            "Declare it with primitive()."
        )
    return node._operation.rule


def _as_it_is(node: Value) -> Call:
    rule, operands = rule_of(node), graph.operands(node)
    if rule is rules.dot:
        count = len(operands) // 2
        parts = operands[:count] or (0,), operands[count:-1] or (0,), operands[-1:]
        return Call(node, rule, parts)
    if rule is TAKE.rule:
        return Call(node, rule, (operands[:1], operands[1:]))
    if rule is rules.shift or rule == maths.log_of_sum.rule:
        return Call(node, rule, (operands,))
    return Call(node, rule, [(x,) for x in operands])


def _as_sum(node: Value, given: set[Value], ends: set[Value], links: set[Value]) -> Call | None:
    """((a + b) + c) + d, as `sum` builds it. A short sum that was written out stays as it is."""
    add, multiply = rules.add, rules.multiply
    if node._operation.rule is not add:
        return None
    chain, start = [node], node._first
    while isinstance(start, Value) and start._operation.rule is add and start not in ends:
        chain.append(start)
        start = start._first
    from_zero = is_zero(start)
    terms = ([] if from_zero else [start]) + [x._second for x in reversed(chain)]
    products = [x for x in terms if isinstance(x, Value) and x._operation.rule is multiply]
    products, weights, inputs = _most_alike(products, given)
    if products and (from_zero if len(terms) == 1 else len(products) > 1 and len(chain) > 1):
        bias: Number = 0
        if len(products) < len(terms):
            bias = functools.reduce(_add, filterfalse(set(products).__contains__, terms))
        operands: Any = weights, inputs, [bias]
    elif len(terms) == 2 and _lacks_a_bias(start) and start not in ends:  # dot(w, x) + b
        operands = *_as_it_is(start).operands[:2], terms[1:]
        chain.append(start)
    elif from_zero or len(terms) > 3:
        operands = [1] * len(terms), terms, [0]
    else:
        return None
    links.update(chain[1:])
    ends.update(chain)
    return Call(node, rules.dot, operands)


def _lacks_a_bias(x: Number) -> bool:
    return (
        isinstance(x, Value) and x._operation.rule is rules.dot and is_zero(graph.operands(x)[-1])
    )


def is_zero(x: Number) -> bool:
    return not isinstance(x, Value) and x == 0


def _most_alike(products: list[Value], given: set[Value]) -> tuple[list[Value], ...]:
    """The most that one loop can read, such as all weight × input, and their two factors."""
    firsts, seconds = [x._first for x in products], [x._second for x in products]
    if given.isdisjoint(products) and _are_alike(firsts, given) and _are_alike(seconds, given):
        return products, firsts, seconds
    kinds = {x: (x._first in given, x._second in given) for x in products if x not in given}
    usual = [kind for kind, _ in Counter(kinds.values()).most_common(1)]
    return _most_alike([x for x in products if kinds.get(x) in usual], given)


def _are_alike(factors: list[Value], given: set[Value]) -> bool:
    return given.issuperset(factors) or given.isdisjoint(factors)
