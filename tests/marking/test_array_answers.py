"""Whole arrays as answers, held against backprop that is written here in NumPy."""

import json

import numpy as np
import pytest

from tinygrad221 import MLP, Problem, check
from tinygrad221.errors import InputError


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def given(shape=(3, 4, 2), samples=1, seed=0):
    draw = np.random.default_rng(seed).uniform
    sizes = {"W1": shape[1::-1], "b1": (shape[1], 1), "W2": shape[:0:-1], "b2": (shape[2], 1)}
    arrays = {name: draw(-1, 1, size).round(2) for name, size in sizes.items()}
    return arrays | {
        "X": draw(-1, 1, (shape[0], samples)).round(2),
        "Y": draw(0, 1, (shape[2], samples)).round(),
    }


def problem(g, **keys):
    layers = [{"activation": "sigmoid", "weights": g[f"W{k}"], "biases": g[f"b{k}"]} for k in "12"]
    return Problem(
        inputs=g["X"].T, targets=g["Y"].T, batch="mean", learning_rate=0.5, layers=layers, **keys
    )


def backprop(g, bug="", dtype=float, l2=0):
    W1, b1, W2, b2, X, Y = (array.astype(dtype) for array in g.values())
    m = 1 if bug == "sum-for-mean" else X.shape[1]
    f = (lambda z: sigmoid(-z)) if bug == "sigmoid-sign" else sigmoid
    Z1 = W1 @ X + b1
    A1 = f(Z1)
    A2 = f(W2 @ A1 + b2)
    dZ2 = (A2 - Y) * A2 * (1 - A2) * (2 if bug == "forgot-half" else 1)
    slope = {
        "dropped-slope": 1,
        "slope-of-z": Z1 * (1 - Z1),
        "activated-twice": sigmoid(A1) * (1 - sigmoid(A1)),
    }.get(bug, A1 * (1 - A1))
    dZ1 = (W2[:1].T @ dZ2[:1] if bug == "missed-path" else W2.T @ dZ2) * slope
    decay = 0 if bug == "no-penalty" else l2
    return {
        "dZ2": dZ2, "dW2": dZ2 @ A1.T / m + decay * W2, "db2": dZ2.sum(1, keepdims=True) / m,
        "dZ1": dZ1, "dW1": dZ1 @ X.T / m + decay * W1, "db1": dZ1.sum(1, keepdims=True) / m,
    }  # fmt: skip


def gradients(arrays):
    return {name: array for name, array in arrays.items() if "Z" not in name}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("samples", [1, 4, 5])
@pytest.mark.parametrize("seed", range(4))
def test_right_code_is_right(dtype, samples, seed):
    g = given(samples=samples, seed=seed)
    marking = check(problem(g), backprop(g, dtype=dtype))
    assert {line.verdict for line in marking.lines} == {"right"}
    assert marking.score == marking.out_of == 26 + 6 * samples


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "bug",
    ["dropped-slope", "slope-of-z", "activated-twice", "forgot-half", "sum-for-mean",
     "sigmoid-sign", "missed-path", "no-penalty"],
)  # fmt: skip
def test_the_mistake_in_the_code_is_named(bug, dtype):
    g = given(samples=5)
    marking = check(problem(g, l2=0.1), gradients(backprop(g, bug, dtype, l2=0.1)))
    assert (marking.ok, marking.mistakes) == (False, [bug])
    assert "As it should be" in str(marking)


def test_the_mistake_is_named_behind_a_large_batch():
    g = given((6, 10, 2), samples=30)
    assert check(problem(g), gradients(backprop(g, "dropped-slope"))).mistakes == ["dropped-slope"]


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_an_error_beyond_the_types_own_is_wrong(dtype, error):
    g = given()
    dW2 = backprop(g, dtype=dtype)["dW2"]
    dW2[1, 2] *= 1 + error
    assert check(problem(g), {"dW2": dW2}).first_wrong == "dL/dv_h3o2"


def test_a_short_number_among_computed_ones_is_held_to_their_digits():
    g = given()
    dW2 = backprop(g)["dW2"]
    assert check(problem(g), {"dW2": dW2.round(4)}).ok
    dW2[0, 0] = dW2[0, 0].round(3)
    assert not check(problem(g), {"dW2": dW2}).ok


def test_a_transposed_shape_is_named():
    g = given()
    marking = check(problem(g), {"dW1": backprop(g)["dW1"].T, "db1": backprop(g)["db1"].T})
    assert (marking.ok, marking.mistakes, marking.score) == (False, ["transposed"], 4)
    assert "Transposed back, its numbers hold" in " ".join(str(marking).split())
    assert json.loads(marking.render("json"))["first_wrong"] == "dL/dw_x1h1"
    both = check(problem(g), {"dW1": backprop(g, "dropped-slope")["dW1"].T})
    assert both.mistakes == ["transposed", "dropped-slope"]


def test_a_transposed_square_is_named():
    g = given((3, 3, 2))
    assert check(problem(g), {"dW1": backprop(g)["dW1"].T}).mistakes == ["transposed"]


def test_matrices_follow_weight_rows():
    g = given()
    turned = problem(g | {"W1": g["W1"].T, "W2": g["W2"].T}, weight_rows="inputs")
    assert check(turned, {"dW1": backprop(g)["dW1"].T}).ok
    assert check(turned, {"dW1": backprop(g)["dW1"]}).mistakes == ["transposed"]


@pytest.mark.parametrize("samples", [4, 5])
def test_a_sample_may_be_a_row_or_a_column_and_carry_its_share_of_the_mean(samples):
    g = given(samples=samples)
    dZ1, dW1 = backprop(g)["dZ1"], backprop(g)["dW1"]
    assert check(problem(g), {"dZ1": dZ1.T}).ok
    shares = check(problem(g), {"dZ1": dZ1 / samples, "dW1": dW1})
    assert {line.verdict for line in shares.lines} == {"convention", "right"}
    assert not check(problem(g), {"dZ1": dZ1 / samples, "dW1": dW1 / samples}).ok
    assert not check(problem(g), {"dZ1": dZ1 / 3}).ok


def test_dz_is_the_derivative_whatever_the_sign_of_delta():
    g = given()
    marking = check(problem(g, delta_sign="y - y_hat"), {"dZ1": backprop(g)["dZ1"]})
    assert {line.verdict for line in marking.lines} == {"right"}


W = [[-0.0115, -0.0019], [0.0082, 0.0014]]


@pytest.mark.parametrize(
    "text",
    [
        f"dW1 = {W}",
        f"dL/dW1: {np.array(W)}",
        f"∂L/∂W^[1] = {np.array(W)!r}",
        f"dW1 {np.array(W)}",
        f"dW1 =\n{np.array(W)}\n",
        f"dw1 = {np.array(W, dtype=np.float32)!r}  # mine",
        f"W1.grad = tensor({W}, grad_fn=<MmBackward0>)",
        "dW1 = [-0.0115 -0.0019; 0.0082 0.0014]",
        "dW1 = [-0,0115 -0,0019; 0,0082 0,0014]",
        "dW1 = [[-0.0115,-0.0019],[0.0082,0.0014]]",
        "dW1 = [[−1.15e-2, −1.9e-3],\n       [8.2e-3, 1.4e-3]]",
        "dW1 = [-0.0115  -0.0019]\n      [ 0.0082   0.0014]",
        "dW1 = delta1 x^T = [[-0.0115, 0.0082], [-0.0019, 0.0014]]^T",
        "dW1[1,1] = -0.0115\ndW1[1, 2] = -0.0019\ndW1[2][1] = 0.0082; dL/dW1[2,2] = 0.0014",
    ],
)
def test_arrays_as_people_write_them(text):
    marking = check("two-two-one", f"y_hat = 0.5558\n{text}\ndb2 = -0.1097")
    names = ["y_hat", *(f"dL/dw_x{i}h{j}" for j in "12" for i in "12"), "dL/db_o"]
    assert [(x.name, x.verdict) for x in marking.lines] == [(name, "right") for name in names]
    assert not check("two-two-one", text.replace("82", "92").replace("8.2", "9.2")).ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dW1 = [0.1, 0.2, 0.3]", "dW1 is a 2×2 matrix, but this is a vector of 3"),
        ("dW1 = 0.1", "dW1 is a 2×2 matrix, but this is one number"),
        ("y_hat = [0.1, 0.2]", "y_hat is one number, but this is a vector of 2"),
        ("dW1 = [[0.1, 0.2], [0.3]]", "all of one length"),
        ("dW1 = [[0.1 ... 0.2]\n [0.3 ... 0.4]]", "is left out"),
        ("dW1 = [[0.1, nan], [0.3, 0.4]]", "'nan' is not a number"),
        ("dW7 = [0.1, 0.2]", "'dW7' is not a quantity"),
        ("dW1[0,1] = 0.2", "is not a quantity"),
    ],
)
def test_an_array_that_cannot_be_read(text, message):
    with pytest.raises(InputError, match=message):
        check("two-two-one", text)


def test_an_array_can_be_asked_for():
    asking = Problem.load("two-two-one").with_keys(ask=["dW1", "y_hat"])
    marking = check(asking, {"dW1": W})
    assert (marking.score, marking.out_of, marking.ok) == (4, 5, False)


def test_the_books_names_win():
    named = Problem.load("two-two-one").with_keys(names={"a_h1": "z1"})
    assert [line.name for line in check(named, "z1 = 0.5275").lines] == ["a_h1"]


def test_the_arrays_of_a_formula():
    dW = [[-9, 0], [3, 0]]
    assert check("upstream", {"u": [15, 3], "dW": dW, "dL/dz": (-14, 0), "a_1": 3}).ok
    assert check("upstream", {"dW": np.array(dW).T}).mistakes == ["transposed"]


def test_a_network_is_a_problem():
    net = MLP.from_weights([[[0.5, -1]]], [[0.25]], activation="linear", output="linear")
    asked = Problem.from_network(net, np.array([2, 3]), [1], loss="squared", learning_rate=0.125)
    assert check(asked, {"y_hat": net([2, 3]), "dW1": [-11, -16.5], "W1_new": [1.875, 1.0625]}).ok


def test_several_answers_on_a_line():
    marking = check("two-two-one", "y_hat = 0.5558, z1 = [0.11, -0.04], a1 = [0.5275, 0.4900]")
    assert (marking.ok, marking.score) == (True, 5)
    assert not check("two-two-one", "delta1 = [5, 5] db1 = [-0.0191, 0.0137]").ok
    assert check("two-two-one", "delta1 = -[0.0191, -0.0137]; L = tensor(0.0986)").score == 3


def test_layers_counted_as_nielsen_does():
    g = given((2, 2, 2))
    counted = problem(g, names={"W1": "W2", "W2": "W3"})
    assert check(counted, {"dW2": backprop(g)["dW1"], "dW3": backprop(g)["dW2"]}).ok
    assert not check(counted, {"dW2": backprop(g)["dW2"]}).ok
    with pytest.raises(InputError, match="W1 and W2 would both be called W2"):
        problem(g, names={"W1": "W2"})


@pytest.mark.parametrize("seed", range(12))
def test_float32_that_does_not_say_so(seed):
    g = given((3, 3, 2), seed=seed)
    arrays = backprop(g, dtype=np.float32)
    assert check(problem(g), "\n".join(f"{name} = {x}" for name, x in arrays.items())).ok
    assert check(problem(g), {name: x.tolist() for name, x in arrays.items()}).ok
    assert not check(problem(g), f"dW2 = {arrays['dW2'] * 1.01}").ok


def test_zeros_from_a_program_are_wrong():
    marking = check(problem(given(samples=3)), {"dW1": np.zeros((4, 3)), "db2": np.zeros(2)})
    assert {line.verdict for line in marking.lines} == {"wrong"}
    assert marking.mistakes == ["slip"]


def test_a_single_dz_is_the_derivative_too():
    turned = Problem.load("two-two-one").with_keys(delta_sign="y - y_hat")
    for name in ("dZ2[1]", "dL/dz_o", "dZ2"):
        marking = check(turned, f"{name} = -0.1097\ndelta_h1 = 0.0191")
        assert {line.verdict for line in marking.lines} == {"right"}
    assert check("mazur", "dE_total/dnet_o1 = 0.1385").ok


def test_a_loss_from_numpy_and_an_array_with_a_nan():
    assert check("two-two-one", {"cost": np.float64(0.09864625495905742)}).ok
    with pytest.raises(InputError, match="db1: 'nan' is not a number"):
        check("two-two-one", {"db1": np.array([np.nan, 1])})


def test_a_network_with_a_row_for_each_input():
    net = MLP(2, [2, 3], "tanh")
    asked = Problem.from_network(net, [0.5, -1], weight_rows="inputs")
    assert check(asked, {"a2": net([0.5, -1])}).ok
