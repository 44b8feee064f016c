"""Random problems across every option of a problem file."""

from itertools import pairwise

from hypothesis import strategies as st

from tinygrad221.conventions import ACTIVATIONS, LOSSES, OUTPUT_FOR

numbers = st.integers(-15, 15).map(lambda k: k / 10)  # coarse, so that kinks are really hit
OWN_LOSSES = ["max(0, 1 - y*y_hat)", "ln(1 + exp(-y*y_hat))"]
OWN_ACTIVATIONS = ["bipolar-sigmoid", "z*sigmoid(z)", "z/(1 + abs(z))", "sigmoid(2z)"]
rules = st.sampled_from(
    [{}, {"momentum": 0.9}, *({"optimizer": name} for name in ("adam", "rmsprop", "adagrad"))]
)


def rows(count, width, items=numbers):
    return st.lists(st.lists(items, min_size=width, max_size=width), min_size=count, max_size=count)


@st.composite
def network_keys(draw):
    loss, by_input = draw(st.sampled_from([*LOSSES, *OWN_LOSSES])), draw(st.booleans())
    outputs = 1 if loss == "output" else draw(st.integers(1 + (loss == "cross-entropy"), 3))
    shape = [*draw(st.lists(st.integers(1, 3), min_size=1, max_size=3)), outputs]
    layers = []
    for inputs, width in pairwise(shape):
        layer = {
            "activation": draw(st.sampled_from([*ACTIVATIONS, *OWN_ACTIVATIONS])),
            "weights": draw(rows(inputs, width) if by_input else rows(width, inputs)),
        }
        offsets = draw(st.none() | numbers | rows(1, width).map(lambda row: row[0]))
        layers.append({**layer, draw(st.sampled_from(["biases", "thresholds"])): offsets})
    if output := OUTPUT_FOR.get(loss):
        layers[-1]["activation"] = output
    samples = draw(st.integers(1, 3))
    targets = draw(rows(samples, outputs, st.sampled_from([0, 0.25, 1])))
    return {
        "inputs": draw(rows(samples, shape[0])),
        "targets": None if loss == "output" else targets,
        "loss": loss,
        "layers": layers,
        "learning_rate": draw(st.sampled_from([0.01, 0.1])),
        **draw(rules),
        "l2": draw(st.sampled_from([0, 0.1])),
        "input_gradients": draw(st.booleans()),
        "steps": draw(st.integers(1, 2)),
        "batch": draw(st.sampled_from(["online", "mean", "sum"])),
        "weight_rows": "inputs" if by_input else "neurons",
        "train_biases": draw(st.booleans()),
        "delta_sign": draw(st.sampled_from(["y_hat - y", "y - y_hat"])),
    }


def _combined(parts):
    unary = st.sampled_from(
        ["-{}", "sin({})", "cos({})", "tanh({})", "sigmoid({})", "softplus({})", "relu({})",
         "leaky_relu({})", "abs({})", "({})^2", "exp(sin({}))", "ln(1+({})^2)", "sqrt(2+cos({}))",
         "tan(sin({}))", "asin(sin({})/2)", "acos(cos({})/2)", "atan({})", "sinh(sin({}))",
         "cosh(sin({}))", "asinh({})", "acosh(3+cos({}))", "atanh(sin({})/2)", "log1p(({})^2)",
         "expm1(sin({}))", "exp2(sin({}))", "log2(2+sin({}))", "log10(2+sin({}))", "erf({})",
         "sign({})", "radians({})", "degrees({}/50)", "(({}) % 0.7)"]
    )  # fmt: skip
    binary = st.sampled_from(
        ["({} + {})", "({} - {})", "{}*{}", "{}/(2+sin({}))", "max({}, {})", "min({}, {})",
         "(2+cos({}))^tanh({})", "logaddexp({}, {})", "hypot({}, 2+sin({}))",
         "atan2({}, 2+sin({}))", "clip({}, -0.5, {})"]
    )  # fmt: skip
    return st.builds(str.format, unary, parts) | st.builds(str.format, binary, parts, parts)


formulas = st.recursive(st.sampled_from(["a", "b", "a", "0.5", "2"]), _combined, max_leaves=8)


# Each gives a 2×2 matrix from 2×2 matrices, in which `v` is a vector of 2 and `k` one number.
_ON_MATRICES = [
    "({} @ {})", "({} + {})", "({} * {})", "({} - v)", "(k * {})", "tanh({})", "relu({})", "({}).T",
    "softmax({})", "({} - mean(A, axis=0))", "(B / (2 + sum(({})^2, axis=1)))", "(({} @ v) @ v.T)",
    "(v @ (v @ {}).T)", "((v @ v) * {})", "(sum({}) + B)", "(maxpool({}, 2) * A)", "conv(C, {})",
    "[({})[2], v]", "softmax({}, axis=0)", "(A - max({}, axis=1))", "(conv(concat(v, k), v) + {})",
    "(flatten({})[3] * B)", "(softmax({} @ v) + A)", "(A * conv(C, {}, 2))",
]  # fmt: skip
_matrices = st.recursive(
    st.sampled_from("AB"),
    lambda parts: st.builds(str.format, st.sampled_from(_ON_MATRICES), parts, parts),
    max_leaves=4,
)


@st.composite
def array_keys(draw):
    at = {"A": draw(rows(2, 2)), "B": draw(rows(2, 2)), "C": draw(rows(3, 3))}
    at |= {"v": draw(rows(1, 2))[0], "k": draw(numbers)}
    lines = [f"H = {draw(_matrices)}", f"Y = {draw(_matrices).replace('B', 'H')}"]
    ending = draw(st.sampled_from(["upstream", "lines", "one line"]))
    return {
        "formula": {"upstream": lines, "lines": [*lines, "mean(Y^2)"]}.get(
            ending, f"sum({lines[0][4:]})"
        ),
        "at": at,
        "upstream": draw(rows(2, 2)) if ending == "upstream" else None,
        "learning_rate": 0.1,
        **draw(rules),
    }
