import csv
import io
import math
import random

import numpy as np
import pytest

from tinygrad221 import MLP
from tinygrad221.nn import Layer
from tinygrad221.training import predict
from tinygrad221.training.models import Model


@pytest.mark.parametrize(
    ("widths", "activation", "output"),
    [
        ([1], "relu", "linear"),
        ([4, 1], "tanh", "sigmoid"),
        ([4, 3, 2], "leaky-relu", "softmax"),
        ([4, 3], "relu", "softmax"),
        ([4, 3], "sigmoid", "tanh"),
    ],
)
def test_a_network_comes_back_whole(widths, activation, output, tmp_path):
    net, path = MLP(2, widths, activation, output, slope=0.2), tmp_path / "net.safetensors"
    for parameter in net.parameters():
        parameter.data = random.uniform(-1, 1)
    net.save(path)
    twin = MLP.load(path)
    assert [(k, p.data) for k, p in twin.named_parameters()] == [
        (k, p.data) for k, p in net.named_parameters()
    ]
    assert [a.data for a in twin.trace([1, -2])[-1].a] == [a.data for a in net.trace([1, -2])[-1].a]


@pytest.mark.parametrize("target", ["price", "kind"])
def test_a_trained_model_takes_the_tables_own_numbers(target, tmp_path, command):
    data, path = tmp_path / "data.csv", tmp_path / "model.safetensors"
    X = np.random.default_rng(0).normal([500, -3], [40, 0.1], size=(40, 2))
    rows = [f"{a},{b},{a * b if target == 'price' else 'ABC'[int(a) % 3]}" for a, b in X]
    data.write_text("\n".join([f"a,b,{target}", *rows]))
    assert command("train", data, "-o", path, "--epochs", 5)[0] == 0
    assert predict(MLP.load(path), X) == pytest.approx(Model.load(path).predict(X), rel=1e-11)


def test_the_predict_command_reads_a_saved_network(tmp_path, command):
    data, path = tmp_path / "data.csv", tmp_path / "net.safetensors"
    MLP.from_weights([[[1, 2], [3, 4]]], activation="relu", output="linear").save(path)
    data.write_text("x2,x1\n10,1\n")
    (row,) = csv.DictReader(io.StringIO(command("predict", path, data)[1]))
    assert (row["predicted_y1"], row["predicted_y2"]) == ("21.0", "43.0")


def test_what_a_file_cannot_hold_is_not_saved(tmp_path):
    class Doubled(MLP):
        def __call__(self, x):
            return 2 * super().__call__(x)

    mixed, extended, broken = MLP(2, [2, 2, 1]), MLP(2, [1]), MLP(2, [1])
    mixed.layers[1] = Layer(2, 2, activation="tanh")
    extended.layers.append(abs)
    broken.parameters()[0].data = math.nan
    for net in Doubled(2, [1]), mixed, extended, broken:
        with pytest.raises(ValueError, match=r"plain layers|not finite"):
            net.save(tmp_path / "net.safetensors")
    assert not list(tmp_path.iterdir())
