"""The same training run in tinygrad221 and in each peer's best form, all in float64.

Each contender takes a `Case` and returns a function that trains from the case's first weights
and gives the last ones, flattened layer by layer as weights then biases.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

LR = 0.01


class Case(NamedTuple):
    shape: tuple[int, ...]
    activation: str
    output: str  # "softmax" is trained on cross-entropy, the others on half the squared error
    rows: int
    online: bool
    epochs: int

    @property
    def name(self) -> str:
        return f"{'-'.join(map(str, self.shape))} {self.activation}"

    def numbers(self):
        """Inputs, targets, and each layer's weights (a row for each neuron) and biases."""
        random = np.random.default_rng(0)
        X = random.normal(size=(self.rows, self.shape[0]))
        y = random.uniform(size=(self.rows, self.shape[-1]))
        if self.output == "softmax":
            y = np.eye(self.shape[-1])[y.argmax(axis=1)]
        layers = [
            (random.normal(size=(m, n)) / n**0.5, random.normal(size=m) / 10)
            for n, m in pairwise(self.shape)
        ]
        return X, y, layers


def _flat(layers) -> np.ndarray:
    return np.concatenate([np.ravel(part) for layer in layers for part in layer])


def _summed_loss(case: Case, functions: dict, layers, X, y):
    """The peers' model. `functions` holds a library's activations, `linear` and `sum`."""
    for weights, biases in layers[:-1]:
        X = functions[case.activation](functions["linear"](X, weights, biases))
    z = functions["linear"](X, *layers[-1])
    if case.output == "softmax":
        return -functions["sum"](y * functions["log_softmax"](z))
    error = (z if case.output == "linear" else functions[case.output](z)) - y
    return functions["sum"](error * error) / 2


def with_tinygrad221(case: Case) -> Callable[[], np.ndarray]:
    """All of `fit` is timed, so unlike the peers it also traces the model again in every run."""
    from tinygrad221 import MLP, SGD, fit

    X, y, layers = case.numbers()
    net = MLP.from_weights(
        *zip(*layers, strict=True), activation=case.activation, output=case.output
    )
    first = [(parameter, parameter.data) for parameter in net.parameters()]
    options = {
        "loss": "cross-entropy" if case.output == "softmax" else "half-squared",
        "batch_size": 1 if case.online else None,
        "epochs": case.epochs,
        "progress": False,
    }

    def train():
        for parameter, data in first:
            parameter.data = data
        fit(net, X, y, optimizer=SGD(net.parameters(), LR), **options)
        return _flat(
            ([[w.data for w in n.w] for n in layer.neurons], [n.b.data for n in layer.neurons])
            for layer in net.layers
        )

    return train


def with_jax(case: Case) -> Callable[[], np.ndarray]:
    """The whole run is one jitted call: `scan` over rows, inside a loop over epochs."""
    import jax

    jax.config.update("jax_enable_x64", True)
    X, y, first = jax.device_put(case.numbers())
    functions = {
        "linear": lambda x, weights, biases: x @ weights.T + biases,
        "sum": jax.numpy.sum,
        **{name: getattr(jax.nn, name) for name in ("sigmoid", "tanh", "relu", "log_softmax")},
    }
    rate = LR if case.online else LR / case.rows

    def step(layers, batch):
        grads = jax.grad(lambda layers: _summed_loss(case, functions, layers, *batch))(layers)
        return jax.tree.map(lambda w, g: w - rate * g, layers, grads), None

    @jax.jit
    def train(layers, data):
        def epoch(_, layers):
            return (jax.lax.scan(step, layers, data) if case.online else step(layers, data))[0]

        return jax.lax.fori_loop(0, case.epochs, epoch, layers)

    return lambda: _flat(train(first, (X, y)))


def with_pytorch(case: Case) -> Callable[[], np.ndarray]:
    """Functional, without the overhead of `nn.Module` and `optim`."""
    import torch

    X, y, first = case.numbers()
    X, y = torch.from_numpy(X), torch.from_numpy(y)
    functions = {
        "linear": torch.nn.functional.linear,
        "log_softmax": lambda z: torch.log_softmax(z, -1),
        **{name: getattr(torch, name) for name in ("sigmoid", "tanh", "relu", "sum")},
    }
    batches = list(zip(X, y, strict=True)) if case.online else [(X, y)]
    rate = LR if case.online else LR / case.rows

    def train():
        layers = [[torch.tensor(part, requires_grad=True) for part in layer] for layer in first]
        parameters = [part for layer in layers for part in layer]
        for batch in batches * case.epochs:
            grads = torch.autograd.grad(_summed_loss(case, functions, layers, *batch), parameters)
            with torch.no_grad():
                torch._foreach_add_(parameters, grads, alpha=-rate)
        return _flat([[part.detach() for part in parameters]])

    return train


def with_casadi(case: Case) -> Callable[[], np.ndarray]:
    """One row's gradient as a scalar (SX) graph, mapped or folded over the rows in C++."""
    import casadi

    X, y, first = case.numbers()
    functions = {
        "linear": lambda x, weights, biases: weights.T @ x + biases,
        "sum": casadi.sum1,
        "sigmoid": lambda z: 1 / (1 + casadi.exp(-z)),
        "tanh": casadi.tanh,
        "relu": lambda z: casadi.fmax(z, 0),
        "log_softmax": lambda z: z - casadi.logsumexp(z),
    }
    symbol = casadi.SX.sym
    layers = [(symbol("w", n, m), symbol("b", m)) for n, m in pairwise(case.shape)]
    w = casadi.vertcat(*(casadi.vec(part) for layer in layers for part in layer))
    row = symbol("row", case.shape[0] + case.shape[-1])
    loss = _summed_loss(case, functions, layers, row[: case.shape[0]], row[case.shape[0] :])
    grad, data = casadi.gradient(loss, w), casadi.DM(np.hstack([X, y]).T)
    weights = casadi.MX.sym("weights", w.numel())
    if case.online:
        after = casadi.Function("step", [w, row], [w - LR * grad]).fold(case.rows)(weights, data)
    else:
        total = casadi.Function("grad", [w, row], [grad]).map(case.rows, [True, False], [True])
        after = weights - LR / case.rows * total(weights, data)
    epoch = casadi.Function("epoch", [weights], [after])

    def train():
        weights = casadi.DM(_flat(first))
        for _ in range(case.epochs):
            weights = epoch(weights)
        return weights.full().ravel()

    return train


CONTENDERS = {
    "tinygrad221": with_tinygrad221,
    "JAX": with_jax,
    "PyTorch": with_pytorch,
    "CasADi": with_casadi,
}
