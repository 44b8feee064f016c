"""Each fast path against the engine's plain one."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

from tinygrad221 import Value, dot
from tinygrad221.engine import DOT, record, topological_order
from tinygrad221.recording import fast, graph

NUMBERS = [0.5, -2.0, 0.0, 3, 10**400, 1e308, math.nan, Fraction(1, 3), sympy.Symbol("s")]


class Mine(Value):
    pass


def outcome(make, *operands):
    try:
        node = make(*operands)
    except (ArithmeticError, ValueError, TypeError) as error:
        return repr(error)
    if node is NotImplemented:
        return node
    sources = [id(x) if isinstance(x, Value) else repr(x) for x in graph.operands(node)]
    numbers = node.data, node.grad, node._reached, graph.operand_slopes(node)
    return type(node), node._operation, sources, repr(numbers)


@pytest.mark.parametrize("name", fast.METHODS)
def test_a_method_makes_the_same_node(name):
    quick, plain = fast.METHODS[name], fast.plain[name]
    assert getattr(Value, name) is quick is not plain
    numbers = [x for x in NUMBERS if "pow" not in name or x != 10**400]
    values = [*map(Value, numbers), Mine(1.5)]
    others = [(x,) for x in [*values, *numbers, np.float32(2), True, "2"]]
    for value in values:
        for rest in others if quick.__code__.co_argcount == 2 else [()]:
            assert outcome(quick, value, *rest) == outcome(plain, value, *rest), (value, rest)


@pytest.mark.parametrize("seed", range(40))
def test_dot_makes_the_same_node(seed):
    draw = random.Random(seed)
    pool = [*map(Value, NUMBERS), Mine(1.5), *NUMBERS[: seed % 3]]
    w, x = (draw.choices(pool, k=seed % 4) for _ in range(2))
    bias = draw.choice([0, np.float32(2), *pool])
    assert outcome(dot, w, x, bias) == outcome(record, DOT, *w, *x, bias)


def doubled(x):
    y = Value(2 * x.data, (x,), "doubled")
    y._backward = lambda: setattr(x, "grad", x.grad + 2 * y.grad)
    return y


STEPS = [
    lambda a, b: a + b, lambda a, b: 1 - a * b, lambda a, b: (a - 1).relu(), Value.max,
    lambda a, b: abs(a).sqrt(), lambda a, b: dot([a, 2, b], [b, a, 3], a), lambda a, b: doubled(b),
]  # fmt: skip


@pytest.mark.parametrize("seed", range(40))
def test_backward_gives_the_same_gradients(seed):
    def gradients(backward):
        draw, nodes = random.Random(seed), [Value(0.0), Value(0.7), Value(-1.3)]
        for _ in range(12):
            nodes.append(draw.choice(STEPS)(draw.choice(nodes[-3:]), draw.choice(nodes)))
        for root in nodes[-1], draw.choice(nodes), nodes[-1]:
            backward(root)
        return repr([node.grad for node in nodes])

    assert gradients(fast.backward) == gradients(fast.plain["backward"])


def test_the_order_lists_each_node_once_after_its_operands():
    a, b = Value(1.0), Value(2.0)
    top = dot([left := a * b, 3], [right := 2 - left, b], a)
    assert list(map(id, topological_order(top))) == list(map(id, [a, b, left, right, top]))
