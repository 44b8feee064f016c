"""Lookups, sums and rows of different lengths, each against a plain loop."""

import functools
import math
import random
import time

import numpy as np
import pytest
from eager_training import train_eagerly

from benchmarks import spellers
from tinygrad221 import MLP, SGD, Adam, Value, dot, fit, grad, hessian, jit, take
from tinygrad221.compiler import assembly
from tinygrad221.derivatives.trees import flatten
from tinygrad221.losses import log_softmax, softmax
from tinygrad221.training import predict


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


@pytest.fixture
def modules(monkeypatch):
    """The text of each module that is compiled."""
    texts, engine = [], assembly._engine
    monkeypatch.setattr(assembly, "_engine", lambda x, *how: texts.append(x) or engine(x, *how))
    return texts


def matrix(height, width):
    return [[Value(random.uniform(-1, 1)) for _ in range(width)] for _ in range(height)]


def flat(*matrices):
    return [w for rows in matrices for row in rows for w in row]


def words(lengths, tokens=5):
    return [random.choices(range(tokens), k=length) for length in lengths]


def assert_fit_equals_a_loop(f, weights, X, batch):
    first = [w.data for w in weights]
    optimizer = SGD(weights, 0.03, momentum=0.5)
    history = fit(f, X, None, loss="output", optimizer=optimizer, epochs=2, batch_size=batch)
    found = [w.data for w in weights]
    assert predict(f, X) == pytest.approx([f(x).data for x in X], rel=1e-9, abs=1e-12)
    for w, number in zip(weights, first, strict=True):
        w.data = number
    losses = train_eagerly(lambda x, _: f(x), X, X, SGD(weights, 0.03, momentum=0.5), 2, batch)
    assert history.losses == pytest.approx(losses, rel=1e-9, abs=1e-12)
    assert found == pytest.approx([w.data for w in weights], rel=1e-8, abs=1e-11)


def test_take_is_indexing():
    rows = matrix(3, 2)
    for index, place in (1, 1), (2.0, 2), (-1, 2), (np.int64(0), 0), (Value(1.0), 1), (True, 1):
        assert take(rows, index) is rows[place]
    assert take([5.0, 7.0], Value(1)).log().data == math.log(7)
    assert take("abc", 1.0) == "b"


@pytest.mark.parametrize("index", [3, -4, 0.5, math.nan, math.inf, 1e300])
def test_a_bad_index_is_an_error_everywhere(index):
    items = matrix(1, 3)[0]
    f = functools.partial(take, items)
    compiled = jit(f)
    assert compiled(2) == compiled(-1) == items[2].data
    for call in f, compiled, lambda k: f(Value(k)), jit(grad(lambda k: k * f(k))):
        with pytest.raises(IndexError, match=r"take\(3 items.*from -3 to 2"):
            call(index)


@pytest.mark.parametrize("batch", [1, 4, None])
@pytest.mark.parametrize("bad", [[5], [0, -6], [1.5]])
def test_a_bad_index_names_its_row_and_changes_no_weight(bad, batch):
    (items,), X = matrix(1, 5), [*words([1] * 20), bad, [1]]
    before = [w.data for w in items]

    def f(word):
        return sum(take(items, token).relu() for token in word)

    options = {"loss": "output", "optimizer": SGD(items, 0.1), "epochs": 3, "batch_size": batch}
    with pytest.raises(IndexError, match="row 20 of X"):
        fit(f, X, None, **options)
    with pytest.raises(IndexError, match="row 20 of validation X"):
        fit(f, X[:5], None, validation=(X, None), **options)
    with pytest.raises(IndexError, match="row 20 of X"):
        predict(f, X)
    assert [w.data for w in items] == before


def test_indexing_by_a_traced_number_names_take():
    for table in [1.0, 2.0], (1.0, 2.0), {0: 1.0, 1: 2.0}, np.array([1.0, 2.0]):
        assert predict(functools.partial(take, table), [1, 0]).tolist() == [2, 1]
        with pytest.raises((TypeError, IndexError), match=r"take\(\w+, "):
            predict(lambda k, table=table: table[k], [0, 1])


def test_catching_a_bad_index_is_branching():
    def f(k):
        try:
            return take([1.0, 2.0], k)
        except IndexError:
            return 0 * k

    with pytest.raises(TypeError, match="catches an error"):
        jit(f)(7)


def test_take_has_derivatives_of_any_order_and_keeps_arrays():
    def f(items, k):
        return take(items, k) ** 3

    assert grad(f)([1.0, 2.0, 3.0], 1) == [0, 12, 0]
    assert [jit(grad(f))([1.0, 2.0, 3.0], k) for k in (1, -1)] == [[0, 12, 0], [0, 0, 27]]
    assert jit(hessian(f))([1.0, 2.0], 1) == [[0, 0], [0, 12]]
    table = np.arange(6.0).reshape(3, 2)
    assert predict(lambda k: 2 * take(table, k), [2, 0]).tolist() == [[8, 10], [0, 2]]


@pytest.mark.parametrize("batch", [1, None])
def test_an_item_that_is_not_taken_may_be_infinitely_steep(batch):
    w = Value(1.0)
    X = [[1, 0.0], [0, 4.0], [1, 0.0]]
    assert_fit_equals_a_loop(lambda x: take([(w * x[1]).sqrt(), w * 1], x[0]), [w], X, batch)


SMALL = {
    "gpt": dict.fromkeys(("query", "key", "value", "mix"), (8, 8))
    | {"token": (5, 8), "place": (9, 8), "up": (11, 8), "down": (8, 11), "out": (5, 8)},
    "mlp": {"token": (5, 3), "in": (9, 9), "bias": (1, 9), "out": (5, 9)},
    "rnn": {"token": (5, 3), "in": (9, 12), "bias": (1, 9), "out": (5, 9)},
}


@pytest.mark.parametrize(
    ("model", "product", "lengths", "batch"),
    [
        ("gpt", "sum", [5, 2, 9, 3, 6, 4, 5], 1),
        ("gpt", "dot", [5] * 9, 8),
        ("mlp", "sum", [4] * 21, 16),
        ("mlp", "dot", [4] * 5, 1),
        ("rnn", "sum", [2, 7, 3, 6, 4, 5] * 8, 40),  # two threads
        ("rnn", "dot", [8] * 9, None),
    ],
)
def test_language_models(model, product, lengths, batch):
    loss, weights = spellers.Speller(model, SMALL[model], 1).in_values(spellers.PRODUCTS[product])
    assert_fit_equals_a_loop(loss, weights, words(lengths), batch)


def generated_model(draw):
    """A few layers over a sequence, of kinds that look back, look ahead, or ask for its length."""
    width = draw.choice([1, 2, 3, 9])
    E, A, B, (gain,) = (
        matrix(5, width),
        matrix(width, width),
        matrix(width, 2 * width),
        matrix(1, width),
    )
    product = draw.choice([dot, spellers.with_sum])

    def recur(xs):
        states = [xs[0]]
        for x in xs[1:]:
            states.append([product(row, states[-1] + x).tanh() for row in B])
        return states

    def attend(xs):
        shares = [softmax([product(x, other) / 4 for other in xs]) for x in xs]
        return [[product(own, column) for column in zip(*xs, strict=True)] for own in shares]

    def running_sums(xs):
        totals = [[0] * width]
        for x in xs:
            totals.append([a + b for a, b in zip(totals[-1], x, strict=True)])
        return [[a.sin() for a in x] for x in totals[1:]]

    layers = [
        recur,
        attend,
        running_sums,
        lambda xs: xs[::-1],
        lambda xs: xs[1:] if len(xs) % 2 == 0 else xs,
        lambda xs: [[product(row, x).relu() + a for row, a in zip(A, x, strict=True)] for x in xs],
        lambda xs: [[product(column, x) for column in zip(*A, strict=True)] for x in xs],
        lambda xs: [
            [product(r, x) + g * a + 1 for r, g, a in zip(A, gain, x, strict=True)] for x in xs
        ],
        lambda xs: [[a * x[0] + x[-1] for a in x] for x in xs],
        lambda xs: [
            [product(r, a + b).sigmoid() for r in B]
            for a, b in zip(xs, xs[1:] + xs[:1], strict=True)
        ],
        lambda xs: [[functools.reduce(Value.max, column) for column in zip(*xs, strict=True)]],
        lambda xs: [[(a * a + k + 1).sqrt() / len(xs) for a in x] for k, x in enumerate(xs)],
        lambda xs: [[product([0.5, gain[0], x[0]], [a, 2, a]) for a in x] for x in xs],
    ]
    chosen = draw.choices(layers, k=3)

    def model(word):
        xs = [take(E, token) for token in word]
        for layer in chosen:
            xs = layer(xs)
        logits = ([product(row, x) for row in E] for x in xs)
        return -sum(take(log_softmax(z), word[-1]) for z in logits) / len(xs)

    return model, flat(E, A, B, [gain])


@pytest.mark.parametrize("seed", range(24))
def test_generated_models(seed):
    draw = random.Random(seed)
    lengths = [draw.randint(1, 7) for _ in range(9)] if seed % 3 else [draw.randint(1, 6)] * 9
    assert_fit_equals_a_loop(*generated_model(draw), words(lengths), draw.choice([1, 4, None]))


def test_a_sum_of_products_compiles_to_the_code_of_a_dot(modules):
    W, V, (biases,) = matrix(9, 7), matrix(1, 9), matrix(1, 9)
    for neuron in (
        dot,
        lambda w, x, b: dot(w, x) + b,
        lambda w, x, b: sum((a * c for a, c in zip(w, x, strict=True)), b),
        lambda w, x, b: sum(a * c for a, c in zip(w, x, strict=True)) + b,
    ):

        def model(x, neuron=neuron):
            return neuron(V[0], [neuron(w, x, b).tanh() for w, b in zip(W, biases, strict=True)], 1)

        predict(model, np.ones((20, 7)))
    assert len(modules) == 4 and len(set(modules)) == 1


def test_the_code_does_not_grow_with_the_number_of_lengths(modules):
    loss, _ = spellers.Speller("rnn", SMALL["rnn"], 1).in_values(dot)
    for longest in 20, 40:
        predict(loss, words(range(2, longest)))
    assert len(modules[1]) < 1.1 * len(modules[0])


def test_targets_and_outputs_may_differ_in_length_too():
    net, X = MLP(2, [3, 1], "tanh"), [np.ones((n, 2)) / n for n in (3, 1, 2, 3)]
    y = [[0.5] * len(x) for x in X]

    def model(rows):
        return [net(row) for row in rows]

    outputs = [[a.data for a in model(x)] for x in X]
    for found, expected in zip(predict(model, X), outputs, strict=True):
        assert found == pytest.approx(expected)
    history = fit(model, X, y, loss="squared", optimizer=Adam(net.parameters()), epochs=1)
    assert history.losses == pytest.approx([sum((a - 0.5) ** 2 for x in outputs for a in x) / 4])


def test_sequences_are_classified_and_may_be_empty():
    E, X, y = matrix(5, 3), [[1, 2], [], [4], [0, 0, 3]], [2, 0, 1, 1]

    def model(word):
        return softmax([sum((take(E, t)[k] for t in word), E[0][k]) for k in range(3)])

    expected = -sum(math.log(model(x)[t].data) for x, t in zip(X, y, strict=True)) / 4
    options = {"loss": "cross-entropy", "optimizer": SGD(flat(E), 0.1), "epochs": 1}
    assert fit(model, X, y, **options).losses == pytest.approx([expected])
    assert predict(model, X).shape == (4, 3)
    with pytest.raises(ValueError, match=r"y\[3\] is 3.0"):
        fit(model, X, [2, 0, 1, 3], **options)
    with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
        predict(model, [[1, 2], [math.nan]])


@pytest.mark.parametrize("kind", ["state", "draw", "own draw", "clock", "branch"])
def test_what_only_a_longer_row_does_is_refused_too(kind):
    calls, generator = [0], random.Random(1)

    def model(x):
        if len(x) < 3:
            return sum(x)
        if kind == "state":
            calls[0] += 1
            return sum(x) + calls[0]
        if kind == "branch":
            return max(x)
        return (
            sum(x)
            + {"draw": random.random, "own draw": generator.random, "clock": time.time}[kind]()
        )

    with pytest.raises(TypeError):
        predict(model, [[1], [1, 2], [1, 2, 3]])


@pytest.mark.parametrize("items", [[5.0], [5.0, 5.0], [Value(5.0), 5], [[5, 5]], [{"a": 5}]])
def test_take_from_a_table_of_one_number(items):
    assert set(predict(lambda k: flatten(take(items, k)), [0, -1]).ravel()) == {5}


@pytest.mark.parametrize("seed", range(30))
def test_generated_sums_that_share_their_parts(seed):
    draw, (weights,) = random.Random(seed), matrix(1, 6)
    plan = [
        (
            draw.choice([0, 0, 1.5, None]),
            [draw.choices(range(k), k=3) for _ in range(draw.randint(1, 5))],
        )
        for k in range(9, 24)
    ]

    def model(x):
        nodes = [*weights, *x]
        for start, terms in plan:
            parts = [
                [nodes[-1 - a % 4], weights[a % 6] * nodes[b], dot(weights[:2], x[:2])][kind % 3]
                for a, b, kind in terms
            ]
            nodes.append(sum(parts[1:], parts[0]) if start is None else sum(parts, start))
        return sum(node.tanh() for node in nodes[-3:])

    X = [[draw.gauss(0, 0.1) for _ in range(3)] for _ in range(3)]
    assert_fit_equals_a_loop(model, weights, X, draw.choice([1, None]))


@pytest.mark.parametrize("target", [0, 1])
def test_an_empty_rows_zero_is_a_logit_like_the_others(target):
    w = [Value(0.3), Value(-0.2)]
    history = fit(
        lambda x: sum(a * b for a, b in zip(w, x, strict=False)), [[], [1, 2]], [target, 1],
        loss="binary-cross-entropy", optimizer=SGD(w, 0), epochs=1,
    )  # fmt: skip
    assert history.losses == pytest.approx([(math.log(2) + math.log1p(math.exp(0.1))) / 2])


def test_taken_weights_give_logits_but_taken_probabilities_do_not():
    def loss_of(table, model, y, loss):
        weights = [[Value(x) for x in row] for row in table]
        optimizer = SGD(flatten(weights), 0)
        return fit(
            lambda t: model(weights, t), [1], [y], loss=loss, optimizer=optimizer, epochs=1
        ).losses[0]

    def pair(E, t):
        return dot(take(E, t), take(E, 1 - t))

    assert loss_of([[1, 2], [3, 5]], take, 1, "cross-entropy") == pytest.approx(
        math.log1p(math.exp(-2))
    )
    assert loss_of([[1, 2], [3, -1]], pair, 1, "binary-cross-entropy") == pytest.approx(
        math.log1p(math.exp(-1))
    )
    with pytest.raises(ValueError, match="not certain"):
        loss_of([[0.5, 0.5], [0.2, 0.8]], take, 1, "cross-entropy")
