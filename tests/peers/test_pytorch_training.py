"""Optimisers, `fit` and model files against PyTorch."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from tinygrad221 import MLP, SGD, Adam, fit
from tinygrad221.training.datasets import load_dataset
from tinygrad221.training.tabular import learn


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (SGD, torch.optim.SGD, {"lr": 0.1}),
        (SGD, torch.optim.SGD, {"lr": 0.1, "momentum": 0.9}),
        (SGD, torch.optim.SGD, {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1}),
        (Adam, torch.optim.Adam, {}),
        (Adam, torch.optim.Adam, {"weight_decay": 0.1}),
        (Adam, torch.optim.Adam, {"lr": 0.05, "betas": (0.5, 0.9), "eps": 1e-3}),
    ],
)
def test_training_follows_pytorch_step_for_step(ours, theirs, options, compiled):
    torch.manual_seed(0)
    twin = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 4)).double()
    X, y = torch.randn(11, 3, dtype=torch.float64), torch.randint(4, (11,))
    weights, biases = ([getattr(twin[k], p).tolist() for k in (0, 2)] for p in ("weight", "bias"))
    net = MLP.from_weights(weights, biases, activation="tanh", output="softmax")
    optimizer, reference = ours(net.parameters(), **options), theirs(twin.parameters(), **options)
    rows = list(zip(X.tolist(), nn.functional.one_hot(y, 4).tolist(), strict=True))
    for _ in range(20):
        reference.zero_grad()
        nn.functional.cross_entropy(twin(X), y).backward()
        reference.step()
        if compiled:
            fit(net, X.tolist(), y.tolist(), loss="cross-entropy", optimizer=optimizer, epochs=1)
        else:
            optimizer.zero_grad()
            (sum(net.loss(*row, "cross-entropy") for row in rows) / len(rows)).backward()
            optimizer.step()
        expected = [torch.column_stack([twin[k].weight, twin[k].bias]).ravel() for k in (0, 2)]
        found = [p.data for p in net.parameters()]
        assert found == pytest.approx(torch.cat(expected).tolist(), rel=1e-11, abs=1e-13)


def test_a_saved_model_loads_into_a_sequential(tmp_path):
    data, path = load_dataset("moons"), tmp_path / "moons.safetensors"
    model = learn(data, hidden=[5, 3], epochs=20).model
    model.save(path)
    layers = nn.Linear(2, 5), nn.ReLU(), nn.Linear(5, 3), nn.ReLU(), nn.Linear(3, 1), nn.Sigmoid()
    twin = nn.Sequential(*layers).double()
    twin.load_state_dict(safetensors.torch.load_file(path))
    with safetensors.safe_open(path, "pt") as file:
        inputs = json.loads(file.metadata()["tinygrad221"])["inputs"]
    mean, scale = ([column[key] for column in inputs] for key in ("mean", "scale"))
    outputs = twin(torch.from_numpy((data.X - mean) / scale)).detach().numpy()
    np.testing.assert_allclose(outputs[:, 0], model.predict(data.X)[:, 1], rtol=1e-13)
