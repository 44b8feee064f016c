"""Dropout, weight decay, clipping, schedules and validation."""

import copy
import itertools
import math
import random
import statistics

import numpy as np
import pytest
from eager_training import train_eagerly

from tinygrad221 import MLP, SGD, Adam, Value, fit, jit, nn
from tinygrad221.compiler.noise import uniform
from tinygrad221.optim import clip_gradients
from tinygrad221.training import DivergenceError, predict


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def table(rows, seed=1):
    draw = np.random.default_rng(seed)
    return draw.normal(size=(rows, 3)), draw.integers(3, size=rows)


def weights(net):
    return [p.data for p in net.parameters()]


@pytest.mark.parametrize(("rows", "batch"), [(7, 1), (11, 4), (300, None)])
@pytest.mark.parametrize("make", [SGD, Adam])
def test_decay_clip_and_schedule_equal_a_loop_and_carry_on(make, rows, batch):
    net, (X, y) = MLP(3, [20, 3], "tanh", "softmax"), table(rows)
    twin, options = copy.deepcopy(net), {"clip": 1.5, "schedule": lambda k: min(1, (k + 1) / 3)}
    ours, theirs = (make(x.parameters(), 0.05, weight_decay=0.1) for x in (net, twin))
    losses = []
    for _ in range(2):
        more = {"loss": "cross-entropy", "optimizer": ours, "epochs": 2, "batch_size": batch}
        losses += fit(net, X, y, **more, **options).losses
    expected = train_eagerly(
        lambda x, t: twin.loss(x, t, "cross-entropy"), X, y, theirs, 4, batch, **options
    )
    assert losses == pytest.approx(expected, rel=1e-10)
    assert weights(net) == pytest.approx(weights(twin), rel=1e-9)
    assert ours.lr == 0.05


@pytest.mark.parametrize(
    ("clip", "moved"), [(1, [-0.6, -0.8]), (5, [-3, -4]), (math.inf, [-3, -4])]
)
def test_clipping_by_hand(clip, moved):
    a, b = Value(0.0), Value(0.0)
    model = lambda x: 3 * a + 4 * b  # noqa: E731
    fit(model, [1, 1], None, loss="output", optimizer=SGD([a, b], 1), epochs=1, clip=clip)
    assert [a.data, b.data] == pytest.approx(moved, rel=1e-15)
    model(1).backward()
    assert clip_gradients([a, b, a], clip) == 5
    assert [-a.grad, -b.grad] == pytest.approx(moved, rel=1e-15)


def test_a_norm_that_overflows_does_not_pass_for_a_step_of_nothing():
    w = Value(0.0)
    with pytest.raises(DivergenceError):
        fit(lambda x: w * x, [1e200], None, loss="output", optimizer=SGD([w], 1), epochs=1, clip=1)


def test_a_parameter_without_a_gradient_is_stepped_as_if_it_were_0():
    used, idle = Value(1.0), Value(1.0)
    optimizer = SGD([used, idle], lr=0.5, weight_decay=1)
    fit(lambda x: used * x, [1], None, loss="output", optimizer=optimizer, epochs=1)
    optimizer.step()
    assert idle.data == 0.25


def test_eager_dropout_keeps_the_mean_and_follows_the_seed():
    ones = [Value(1.0) for _ in range(4000)]
    dropped = nn.dropout(ones, 0.2)
    sum(dropped).backward()
    numbers = [x.data for x in dropped]
    assert set(numbers) == {0, 1.25} and numbers == [x.grad for x in ones]
    assert statistics.mean(numbers) == pytest.approx(1, abs=0.03)
    random.seed(0)
    assert nn.dropout([1.0] * 4000, 0.2) == numbers
    assert nn.dropout(ones, 0) == ones and nn.dropout([[1, 2]], 1) == [[0, 0]]
    with nn.no_dropout():
        assert nn.dropout(ones, 0.9) == ones
    with pytest.raises(ValueError, match="from 0 to 1"):
        nn.dropout(ones, 20)


def with_dropout(net):
    return lambda x: net.layers[1](nn.dropout(net.layers[0](x), 0.3))


@pytest.mark.parametrize(("rows", "batch"), [(7, 1), (11, 4), (300, None)])
def test_compiled_dropout_equals_a_loop_that_draws_the_same(rows, batch):
    net, (X, y) = MLP(3, [20, 1], "tanh"), table(rows)
    twin, options = copy.deepcopy(net), {"epochs": 3, "batch_size": batch, "seed": 5}
    history = fit(
        with_dropout(net), X, y, loss="squared", optimizer=SGD(net.parameters(), 0.01), **options
    )
    keys = itertools.count(random.Random(5).getrandbits(50))

    def row_loss(x, target):
        key = next(keys)
        with nn.drawing_from((uniform(key, k) for k in range(20)).__next__):
            return (with_dropout(twin)(x) - target) ** 2

    losses = train_eagerly(row_loss, X, y, SGD(twin.parameters(), 0.01), 3, batch)
    assert history.losses == pytest.approx(losses, rel=1e-10)
    assert weights(net) == pytest.approx(weights(twin), rel=1e-9)


@pytest.mark.parametrize("lengths", [[8] * 50, [3, 13] * 25])
def test_compiled_dropout_is_independent_across_values_rows_and_epochs(lengths):
    w, X = Value(1.0), [[1.0] * n for n in lengths]
    options = {"loss": "output", "optimizer": SGD([w], 0), "epochs": 4000}

    def run(**more):
        return fit(lambda x: w * sum(nn.dropout(x, 0.2)), X, None, **options, **more).losses

    losses = run()
    assert statistics.mean(losses) == pytest.approx(8, abs=0.02)
    assert statistics.variance(losses) == pytest.approx(8 * (0.2 / 0.8) / 50, rel=0.1)
    assert run(seed=1) == run(seed=1) != run(seed=2)
    random.seed(0)
    assert run() == losses != run()


def test_dropout_is_off_in_predict_and_validation_and_refused_by_jit():
    net, (X, y) = MLP(3, [20, 1], "tanh"), table(30)
    model, optimizer = with_dropout(net), SGD(net.parameters(), 0.01)
    history = fit(model, X, y, loss="squared", optimizer=optimizer, epochs=2, validation=(X, y))
    outputs = [net(x).data for x in X]
    assert predict(model, X) == pytest.approx(outputs)
    assert history.validation_losses[-1] == pytest.approx(np.mean((outputs - y) ** 2))
    compiled = jit(model)
    with nn.no_dropout():
        assert compiled(X[0]) == pytest.approx(outputs[0])
    with pytest.raises(TypeError, match="random number"):
        compiled(X[0])


@pytest.mark.parametrize("batch", [1, None])
def test_validation_is_the_loss_after_each_epoch_and_changes_nothing(batch):
    net, (X, y), held = MLP(3, [5, 3], "tanh", "softmax"), table(10), table(131, seed=2)
    twin, expected = copy.deepcopy(net), []
    options = {"loss": "cross-entropy", "batch_size": batch}
    history = fit(
        net, X, y, optimizer=SGD(net.parameters(), 0.3), epochs=4, validation=held, **options
    )
    for _ in range(4):
        fit(twin, X, y, optimizer=SGD(twin.parameters(), 0.3), epochs=1, **options)
        rows = zip(*held, strict=True)
        expected.append(statistics.mean(twin.loss(x, t, "cross-entropy").data for x, t in rows))
    assert history.validation_losses == pytest.approx(expected, rel=1e-12)
    assert weights(net) == weights(twin)


@pytest.mark.parametrize(
    ("epochs", "patience", "done", "kept"),
    [(100, 3, 8, 5), (100, 1, 6, 5), (7, 3, 7, 5), (4, 3, 4, 4), (7, None, 7, 7), (0, 3, 0, 0)],
)
def test_patience_stops_and_keeps_the_best_epoch(epochs, patience, done, kept):
    w = Value(0.0)  # it climbs by 1 in each epoch, past the 5 that validation wants
    optimizer = SGD([w], lr=1)
    options = {"loss": "absolute", "optimizer": optimizer, "epochs": epochs, "patience": patience}
    history = fit(lambda x: w * x, [1], [1000], validation=([1], [5]), **options)
    assert history.validation_losses == [abs(k - 5) for k in range(1, done + 1)]
    assert (len(history.losses), w.data, optimizer.steps) == (done, kept, kept)
    assert history.best_epoch == (min(done, 5) or None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patience": 2}, "pass validation"),
        ({"patience": 0, "validation": ([1], [1])}, "patience must be"),
        ({"validation": 0.2}, "must be a pair"),
        ({"validation": ([1, 2], [1])}, "validation X has 2 rows but validation y has 1"),
        ({"clip": 0}, "clip must be"),
        ({"clip": math.nan}, "clip must be"),
        ({"schedule": 0.5}, "must be a function"),
        ({"schedule": lambda step: 1 - step}, r"schedule\(2\) is -1"),
    ],
)
def test_bad_options(change, message):
    w = Value(1.0)
    with pytest.raises((TypeError, ValueError), match=message):
        fit(lambda x: w * x, [1], [1], loss="squared", optimizer=SGD([w], 1), epochs=3, **change)


def test_a_schedule_is_held_only_to_the_steps_that_are_taken():
    w = Value(0.0)
    options = {"loss": "squared", "optimizer": SGD([w], 0.01), "epochs": 1000, "patience": 2}
    options["schedule"] = lambda step: 1 - step / 50
    assert len(fit(lambda x: w * x, [1], [1], validation=([1], [-1]), **options).losses) == 3
    with pytest.raises(ValueError, match=r"schedule\(51\)"):
        fit(lambda x: w * x, [1], [1], validation=([1], [1]), **options | {"patience": 5})


@pytest.mark.parametrize("shape", [[16, 2], [2, 16, 16, 2], [30, 8, 2]])
def test_two_classes_online(shape):
    net, x = MLP(shape[0], shape[1:], output="softmax"), [0.5] * shape[0]
    expected = net.loss(x, 1, "cross-entropy").data
    optimizer = SGD(net.parameters(), 0)
    history = fit(
        net, [x, x], [1, 1], loss="cross-entropy", optimizer=optimizer, epochs=1, batch_size=1
    )
    assert history.losses == pytest.approx([expected])
