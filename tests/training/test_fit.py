import copy
import math
import pickle
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from eager_training import train_eagerly

from tinygrad221 import MLP, SGD, Adam, Value, dot, fit, grad
from tinygrad221.losses import softmax
from tinygrad221.nn import Layer, Module
from tinygrad221.training import DivergenceError, History, predict

OPTIMIZERS = {
    "sgd": lambda net: SGD(net.parameters(), 0.05),
    "momentum": lambda net: SGD(net.parameters(), 0.05, momentum=0.9),
    "adam": lambda net: Adam(net.parameters(), 0.01),
}


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def table(rows, inputs, outputs):
    draw = np.random.default_rng(1)
    return draw.normal(size=(rows, inputs)), draw.uniform(size=(rows, outputs))


def weights(net):
    return [p.data for p in net.parameters()]


@pytest.mark.parametrize(
    ("shape", "activation", "output", "loss", "optimizer", "rows", "batch"),
    [
        ([2, 2, 1], "sigmoid", "sigmoid", "half-squared", "sgd", 4, None),
        ([2, 2, 1], "sigmoid", "sigmoid", "binary-cross-entropy", "momentum", 5, 1),
        ([3, 5, 2], "tanh", "linear", "squared", "adam", 13, 5),
        ([3, 19, 11, 3], "relu", "softmax", "cross-entropy", "adam", 7, 1),
        ([3, 19, 11, 3], "leaky-relu", "softmax", "mean-squared", "momentum", 9, 2),
        ([1, 1, 1], "tanh", "tanh", "absolute", "sgd", 1, 10),
        ([9, 21, 2], "tanh", "sigmoid", "binary-cross-entropy", "adam", 333, None),  # two threads
        ([9, 21, 2], "relu", "softmax", "cross-entropy", "sgd", 333, 150),  # and a short last batch
    ],
)
def test_fit_equals_an_eager_loop(shape, activation, output, loss, optimizer, rows, batch):
    net = MLP(shape[0], shape[1:], activation, output)
    twin, (X, y), make = copy.deepcopy(net), table(rows, shape[0], shape[-1]), OPTIMIZERS[optimizer]
    history = fit(net, X, y, loss=loss, optimizer=make(net), epochs=2, batch_size=batch)
    losses = train_eagerly(lambda x, t: twin.loss(x, t, loss), X, y, make(twin), 2, batch)
    assert history.losses == pytest.approx(losses, rel=1e-11)
    assert weights(net) == pytest.approx(weights(twin), rel=1e-9, abs=1e-11)
    assert predict(net, X).ravel() == pytest.approx(
        [a.data for x in X for a in twin.trace(x)[-1].a]
    )


def test_momentum_may_be_turned_on_later():
    w = Value(0.0)
    optimizer = SGD([w], lr=1)
    optimizer.momentum = 0.5
    fit(lambda x: w * x, [1], None, loss="output", optimizer=optimizer, epochs=3)
    assert w.data == -(1 + 1.5 + 1.75)


def test_dropout_is_refused_rather_than_frozen():
    w = Value(1.0)
    with pytest.raises(TypeError, match="random number"):
        predict(lambda x: w * x * (random.random() < 0.5), [1, 2])


def test_predict_shares_a_long_table_between_threads():
    generator = np.random.default_rng(0)
    X, W = generator.normal(size=(100_003, 40)), generator.normal(size=(30, 40))
    net = MLP.from_weights([W], activation="tanh", output="tanh")
    np.testing.assert_allclose(predict(net, X), np.tanh(X @ W.T), atol=1e-13)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_state_rate_and_weights_carry_on_between_fit_and_eager_steps(name):
    net, (X, y) = MLP(2, [3, 1], "tanh"), table(6, 2, 1)
    twin = copy.deepcopy(net)
    mixed, eager = OPTIMIZERS[name](net), OPTIMIZERS[name](twin)
    for compiled in (True, False, True, True):
        if compiled:
            fit(net, X, y, loss="half-squared", optimizer=mixed, epochs=2)
        else:
            train_eagerly(net.loss, X, y, mixed, 2)
        train_eagerly(twin.loss, X, y, eager, 2)
        for model, optimizer in (net, mixed), (twin, eager):
            optimizer.lr /= 2
            model.parameters()[0].data += 0.1
    assert weights(net) == pytest.approx(weights(twin), rel=1e-11)
    assert mixed.steps == 8


def test_a_second_fit_sees_every_change():
    w, scale = Value(1.0), 2

    def gradient(**options):
        optimizer = SGD([w], lr=0, **options)
        fit(lambda x: w * x * scale, [1], None, loss="output", optimizer=optimizer, epochs=2)
        return optimizer.state[0][0]

    assert (gradient(momentum=1), gradient(momentum=0.5)) == (4, 3)
    scale = 3
    assert gradient(momentum=1) == 6
    scale = Value(4.0)
    assert gradient(momentum=1) == 8
    scale = Value(5.0)
    assert gradient(momentum=1) == 10


def test_a_parameter_may_be_the_result_of_an_operation():
    w = Value(10.0) * 0.1

    def model(x):
        return w * x

    for _ in range(2):
        fit(model, [1], [3], loss="half-squared", optimizer=SGD([w], 0.5), epochs=1)
    assert predict(model, [1, 2]).tolist() == [2.5, 5]


class Residual(Module):
    """A skip connection, a user's own loop, and a weight that is used twice."""

    def __init__(self):
        self.layer, self.w = Layer(2, 2, activation="tanh"), [Value(0.3), Value(-0.2)]

    def __call__(self, x):
        return (
            sum(w * (h + xi) for w, h, xi in zip(self.w, self.layer(x), x, strict=True)) * self.w[0]
        )

    def parameters(self):
        return self.layer.parameters() + self.w


@pytest.mark.parametrize("batch", [1, None])
def test_any_module_with_any_loss_and_frozen_weights(batch):
    def hinge(model):
        return lambda score, t: (1 - t * score).relu() + 0.1 * sum(w * w for w in model.w)

    net, (X, y) = Residual(), table(10, 2, 1)
    twin, y = copy.deepcopy(net), np.sign(y.ravel() - 0.5)
    optimizer = SGD(net.parameters()[2:], 0.1)
    fit(net, X.tolist(), list(y), loss=hinge(net), optimizer=optimizer, epochs=3, batch_size=batch)
    optimizer = SGD(twin.parameters()[2:], 0.1)
    train_eagerly(lambda x, t: hinge(twin)(twin(x), t), X, y, optimizer, 3, batch)
    assert weights(net) == pytest.approx(weights(twin), rel=1e-12)


@pytest.mark.parametrize(
    ("output", "loss", "rows", "y"),
    [
        ("linear", "cross-entropy", [[1000], [-1000]], [1]),
        ("softmax", "cross-entropy", [[1000], [-1000]], [[0, 1]]),
        ("linear", "binary-cross-entropy", [[2000]], [0]),
        ("sigmoid", "binary-cross-entropy", [[2000]], [[False]]),
    ],
)
def test_cross_entropies_read_the_logits(output, loss, rows, y):
    net = MLP.from_weights([rows], activation="linear", output=output)
    history = fit(net, [[1]], y, loss=loss, optimizer=SGD(net.parameters(), 1), epochs=1)
    assert history.losses == [2000]
    assert weights(net) == [w - math.copysign(1, w) for (w,) in rows]


def test_a_softmax_of_ones_own_is_told_from_its_lookalikes():
    w = Value(1.0)

    def first_loss(share):
        def model(x):
            exps = [(w * x).exp(), (2 * w * x).exp()]
            return [share(e, sum(exps)) for e in exps]

        options = {"loss": "cross-entropy", "optimizer": SGD([w], 0), "epochs": 1}
        return fit(model, [1], [0], **options).losses[0]

    assert first_loss(lambda e, total: e / total) == pytest.approx(math.log(1 + math.e))
    assert first_loss(lambda e, total: e * total**-1) == pytest.approx(math.log(1 + math.e))
    with pytest.raises(ValueError, match="needs a softmax"):
        first_loss(lambda e, total: e / (1 + e))


def learn(model, weights, y, loss):
    """Every row has the same input, so the best answer is the mean target."""
    X = [1.0] * len(y)
    return fit(model, X, y, loss=loss, optimizer=Adam(weights, 0.05), epochs=600).losses


PROBABILITIES = {
    "mean": lambda a, b: (a.sigmoid() + b.sigmoid()) / 2,
    "tanh": lambda a, b: (a.tanh() + 1) / 2,
    "probit": lambda a, b: (1 + (a / 2**0.5).erf()) / 2,
    "arctangent": lambda a, b: a.atan() / math.pi + 0.5,
    "log-log": lambda a, b: -(-a.exp()).expm1(),
    "written out": lambda a, b: 1 / (1 + (-a).exp()),
    "power": lambda a, b: ((-a).exp() + 1) ** -1,
    "share": lambda a, b: (e := a.exp()) / (1 + e),
    "product": lambda a, b: a.sigmoid() * b.sigmoid(),
    "complement": lambda a, b: 1 - a.sigmoid(),
    "smoothed": lambda a, b: 0.05 + 0.9 * a.sigmoid(),
    "clipped": lambda a, b: (a + 0.2).max(0.01).min(0.99),
    "bell": lambda a, b: (-(a**2)).exp(),
    "frozen mix": lambda a, b: dot([Value(0.25), Value(0.75)], [a.sigmoid(), b.sigmoid()]),
    "one of a softmax": lambda a, b: softmax([a, b])[1],
}
LOGITS = {
    "weight": lambda a, b: a,
    "layer": lambda a, b: a * b.sigmoid() + b,
    "scaled": lambda a, b: -(a + b) / 2,
    "residual": lambda a, b: a + b.tanh(),
}
UNCERTAIN = {
    "learnt mix": lambda a, b: a * b.sigmoid() + (1 - a) * (-b).sigmoid(),
    "learnt step": lambda a, b: b.sigmoid() + a * (b.tanh().sigmoid() - b.sigmoid()),
    "gated mix": lambda a, b: a.sigmoid() * b.sigmoid() + (1 - a.sigmoid()) * (-b).sigmoid(),
    "softsign": lambda a, b: a / (1 + abs(a)) / 2 + 0.5,
    "hard sigmoid": lambda a, b: a.relu() - (a - 1).relu(),
    "sum": lambda a, b: a.sigmoid() + b.sigmoid(),
    "tanh alone": lambda a, b: a.tanh(),
}


@pytest.mark.parametrize("name", [*PROBABILITIES, *LOGITS])
def test_binary_cross_entropy_learns_the_share_of_positives(name):
    a, b, output = Value(0.3), Value(0.4), (PROBABILITIES | LOGITS)[name]

    def probability():
        return (output(a, b).sigmoid() if name in LOGITS else output(a, b)).data

    p = probability()
    losses = learn(lambda x: output(a, b), [a, b], [1, 1, 1, 0, 0], "binary-cross-entropy")
    assert losses[0] == pytest.approx(-0.6 * math.log(p) - 0.4 * math.log(1 - p))
    assert probability() == pytest.approx(0.6, abs=1e-4)


@pytest.mark.parametrize("name", UNCERTAIN)
def test_an_output_that_could_be_either_is_not_guessed(name):
    a, b = Value(0.3), Value(0.4)
    with pytest.raises(ValueError, match=r"If these are logits.*If they are probabilities"):
        learn(lambda x: UNCERTAIN[name](a * x, b), [a, b], [1, 0], "binary-cross-entropy")


def test_a_linear_last_layer_gives_logits_even_if_it_is_frozen_to_a_mean():
    net = MLP.from_weights([[[1], [2]], [[0.5, 0.5]]], activation="sigmoid", output="linear")
    first = -net([1.0]).sigmoid().log().data
    losses = learn(net, net.layers[0].parameters(), [1], "binary-cross-entropy")
    assert losses[0] == pytest.approx(first)


def test_a_last_layer_of_ones_own_is_not_taken_for_a_linear_one():
    net, shares = MLP(1, [2], output="sigmoid"), [Value(0.5), Value(0.5)]
    trained = net.parameters()
    net.layers.append(lambda x: dot(shares, x))
    first = -math.log(net([1.0]).data)
    assert learn(net, trained, [1], "binary-cross-entropy")[0] == pytest.approx(first)


def test_a_probability_of_exactly_1_is_an_error_only_where_it_is_wrong():
    w = Value(50.0)
    model = lambda x: ((w * x).tanh() + 1) / 2  # noqa: E731
    assert learn(model, [w], [1], "binary-cross-entropy")[0] == 0
    with pytest.raises(ValueError, match=r"log\(0"):
        learn(model, [w], [1, 0], "binary-cross-entropy")


def test_cross_entropy_tells_a_mean_of_softmaxes_from_logits():
    a, b, y = Value(0.3), Value(0.4), [1, 1, 1, 0, 0]

    def mixed(x, share=0.5):
        pairs = zip(softmax([a * x, b]), softmax([b, 2 * a]), strict=True)
        return [share * p + (1 - share) * q for p, q in pairs]

    def distances(x):
        return [-((x - a) ** 2), -((x - b) ** 2)]

    with pytest.raises(ValueError, match="not certain"):
        learn(lambda x: mixed(x, share=a), [a, b], y, "cross-entropy")
    learn(mixed, [a, b], y, "cross-entropy")
    assert mixed(1)[1].data == pytest.approx(0.6, abs=1e-4)
    learn(distances, [a, b], y, "cross-entropy")
    assert softmax(distances(1))[1].data == pytest.approx(0.6, abs=1e-4)


UNDEFINED = {
    "log": (lambda x: x.log(), 0),
    "hidden by a gate": (lambda x: x.log().relu(), 0),
    "hidden by exp": (lambda x: x.log().exp(), 0),
    "division": (lambda x: (1 / x).tanh(), 0),
    "under grad": (grad(lambda x: x.log()), -1),
    "root": (lambda x: x.sqrt(), -1),
    "power": (lambda x: (x**-2).sigmoid(), 0),
    "overflow": (lambda x: 1 / (1 + x.exp()), 1000),
}


@pytest.mark.parametrize("name", UNDEFINED)
@pytest.mark.parametrize("batch", [1, 7, None])
def test_an_undefined_operation_in_a_later_row_raises_as_in_python(name, batch):
    (f, bad), w = UNDEFINED[name], Value(1.0)
    X = [2.0] * 300 + [bad, 3.0]
    with pytest.raises((ArithmeticError, ValueError)) as python:
        f(Value(float(bad)))
    with pytest.raises(python.type) as compiled:
        predict(f, X)
    assert str(compiled.value) == str(python.value) and "row 300" in compiled.value.__notes__[0]
    options = {"loss": "output", "optimizer": SGD([w], 0.1), "batch_size": batch, "shuffle": True}
    with pytest.raises(python.type) as compiled:
        fit(lambda x: w * f(x), X, None, epochs=2, **options)
    assert name == "overflow" or str(compiled.value) == str(python.value)
    assert w.data == 1


def test_the_error_is_the_one_that_the_weights_of_that_step_give():
    def error_of(train):
        w = Value(1.0)
        with pytest.raises(ValueError) as caught:
            train(lambda x: x * w + 0 * w.log(), SGD([w], 0.125))
        return str(caught.value)

    X, options = np.array([1.0, 0.5, 1.5]), {"loss": "output", "epochs": 9, "batch_size": 2}
    assert error_of(lambda f, sgd: fit(f, X, None, optimizer=sgd, **options)) == error_of(
        lambda f, sgd: train_eagerly(lambda x, _: f(x), X, X, sgd, 9, 2)
    )


def test_a_steep_node_that_the_loss_does_not_use_does_no_harm():
    w = Value(0.0)
    fit(lambda x: [w.sqrt(), w * x][1], [2], None, loss="output", optimizer=SGD([w], 1), epochs=1)
    assert w.data == -2


@pytest.mark.parametrize("row", [0, 299])
@pytest.mark.parametrize("number", [math.nan, -math.inf])
def test_predict_names_a_number_that_is_not_finite_even_if_it_is_unused(number, row):
    X = np.ones((300, 2))
    X[row, 1] = number
    with pytest.raises(ValueError, match=rf"X\[{row}, 1\] is {number}"):
        predict(lambda x: x[0].tanh(), X)


def test_an_infinity_that_python_allows_is_predicted():
    f = lambda x: (x * 1e308).log()  # noqa: E731
    assert predict(f, [1, 10]).tolist() == [pytest.approx(f(Value(1.0)).data), math.inf]


def test_a_penalty_computed_beforehand_is_refused():
    net = MLP(1, [1])
    penalty, optimizer = sum(p * p for p in net.parameters()), SGD(net.parameters(), 0.1)
    with pytest.raises(ValueError, match="beforehand"):
        fit(net, [1], [2], loss=lambda o, t: (o - t) ** 2 + penalty, optimizer=optimizer, epochs=1)


def test_xor_is_learnt():
    net, X = MLP(2, [4, 1], "tanh", "sigmoid"), [[0, 0], [0, 1], [1, 0], [1, 1]]
    optimizer = Adam(net.parameters(), 0.05)
    fit(net, X, [0, 1, 1, 0], loss="binary-cross-entropy", optimizer=optimizer, epochs=500)
    assert [net(x).data for x in X] == pytest.approx([0, 1, 1, 0], abs=0.01)


def test_shuffling_takes_every_row_once_and_a_seed_repeats_it():
    def run(**options):
        w = Value(0.0)
        optimizer = SGD([w], lr=0, momentum=0.5)  # its state tells the order of the rows
        options |= {"loss": "output", "optimizer": optimizer, "epochs": 3, "batch_size": 1}
        assert fit(lambda x: w * x + x, range(9), None, **options).losses == [4, 4, 4]
        return optimizer.state[0][0]

    assert run(shuffle=True, seed=1) == run(shuffle=True, seed=1) != run(shuffle=True, seed=2)
    first, second = run(shuffle=True), run(shuffle=True)
    random.seed(0)
    assert run(shuffle=True) == first != second != run()


def test_two_threads_give_the_same_digits_every_time():
    net, (X, y), found = MLP(4, [16, 1], "tanh"), table(1000, 4, 1), set()
    for twin in [copy.deepcopy(net) for _ in range(4)]:
        fit(twin, X, y, loss="squared", optimizer=SGD(twin.parameters(), 0.01), epochs=300)
        found.add(tuple(weights(twin)))
    assert len(found) == 1


def test_divergence_names_the_epoch_and_keeps_finite_weights():
    w = Value(1.0)  # each epoch multiplies it by -1024, so w² overflows when w is 2**520
    optimizer = SGD([w], lr=1025)
    with pytest.raises(DivergenceError, match=r"epoch 53.*learning rate below 1025") as caught:
        fit(lambda x: w * x, [1], [0], loss="half-squared", optimizer=optimizer, epochs=1000)
    assert (w.data, optimizer.steps, len(caught.value.history.losses)) == (2.0**520, 52, 52)


def inverse_or_zero(w, x):
    try:
        return w / (x - 1e200)
    except ZeroDivisionError:
        return 0 * w


@pytest.mark.parametrize("batch", [1, 2, None])
@pytest.mark.parametrize("f", [lambda w, x: (w * (x * x)).min(1), inverse_or_zero])
def test_a_row_that_only_python_gets_past_is_not_called_divergence(f, batch):
    w, X = Value(0.5), [1, 1, 1, 1e200, 1]
    options = {"loss": "output", "optimizer": SGD([w], 0.01), "epochs": 2, "batch_size": batch}
    with pytest.raises(DivergenceError, match=r"stopped in epoch 1: in row 3 .* loop of your own"):
        fit(lambda x: f(w, x), X, None, **options)
    assert w.data == 0.5
    with pytest.raises(DivergenceError, match="diverged in epoch 1"):
        fit(lambda x: w * (x * x), X, None, **options)


def test_a_step_that_overflows_is_divergence():
    w = Value(1.0)
    with pytest.raises(DivergenceError, match="diverged in epoch 1"):
        fit(lambda x: w * x, [1e200], None, loss="output", optimizer=SGD([w], 1e200), epochs=1)


@pytest.mark.parametrize("batch", [1, None])
def test_ctrl_c_stops_at_a_whole_epoch(batch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    w = Value(0.0)
    optimizer, X = SGD([w], lr=1), np.ones(5000)
    options = {"loss": "output", "optimizer": optimizer, "batch_size": batch}
    fit(lambda x: w * x, X, None, epochs=1, **options)
    threads = threading.active_count()
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        fit(lambda x: w * x, X, None, epochs=10**12, **options)
    timer.join()
    assert w.data == pytest.approx(-optimizer.steps)
    assert optimizer.steps % (5000 if batch else 1) == 0
    assert threading.active_count() == threads


def test_a_divergence_can_be_pickled():
    error = pickle.loads(pickle.dumps(DivergenceError(History([1.0, 9.0]), lr=0.5)))
    assert error.epoch == 3 and "below 0.5" in str(error)


def test_progress_goes_to_standard_error(capsys):
    w = Value(1.0)
    options = {"loss": "squared", "optimizer": SGD([w], 0.1), "epochs": 7}
    fit(lambda x: w * x, [1], [0], **options)
    assert capsys.readouterr() == ("", "")
    fit(lambda x: w * x, [1], [0], progress=True, **options)
    out, err = capsys.readouterr()
    assert not out and "7/7" in err


def test_the_progress_bar_leaves_a_seeded_run_alone():
    script = """if True:
        import random
        from tinygrad221 import SGD, Value, fit
        random.seed(0)
        w = Value(1.0)
        fit(lambda x: w * x, [1], [0], loss="squared", optimizer=SGD([w], 0.1), epochs=3,
            progress=True)
        print(random.random())
    """  # in a new process, since rich also draws when it is imported
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(run.stdout) == random.Random(0).random()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, 2], [3]]}, "Expected 2 inputs, got 1.\n.*row 1 of X"),
        ({"X": [[1, 2], [3, [4]]]}, "X must hold plain numbers"),
        ({"X": [[1, 2], [3, math.nan]]}, r"X\[1, 1\] is nan"),
        ({"X": [[1, 2, 3]] * 2}, "Expected 2 inputs, got 3"),
        ({"X": iter([[1, 2], [3]])}, "X must hold plain numbers"),
        ({"X": [], "y": []}, "X has no rows"),
        ({"y": [0]}, "X has 2 rows but y has 1"),
        ({"y": [0, 3]}, r"y\[1\] is 3.0, which is not a class from 0 to 2"),
        ({"y": [[0, 1]] * 2}, "2 targets for 3 outputs"),
        ({"y": [[0, 1, -1]] * 2}, "not a target from 0 to 1"),
        ({"loss": "mse"}, "Unknown loss"),
        ({"loss": "binary-cross-entropy"}, "needs a sigmoid output"),
        ({"model": MLP(2, [3], output="relu")}, "last layer is 3 × relu"),
        ({"model": MLP(2, [1])}, "last layer is 1 × linear"),
        ({"loss": lambda outputs, t: outputs}, "one number, not 3"),
        ({"loss": lambda outputs, t: outputs[0] if t else outputs[1]}, "branching"),
        ({"optimizer": SGD([Value(1)], 0.1)}, "none of the optimiser's parameters"),
        ({"optimizer": "adam"}, "needs an optimiser"),
        ({"epochs": -1}, "epochs must be"),
        ({"batch_size": 0}, "batch_size must be"),
    ],
)
def test_bad_arguments(change, message):
    net = MLP(2, [3], output="softmax")
    good = {"model": net, "X": [[1, 2], [3, 4]], "y": [0, 2], "loss": "cross-entropy", "epochs": 1}
    with pytest.raises((TypeError, ValueError), match=message):
        fit(**{**good, "optimizer": SGD(net.parameters(), 0.1), **change})
