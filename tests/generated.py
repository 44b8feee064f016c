"""Random problems across every option of a problem file."""

from itertools import pairwise

from hypothesis import strategies as st

from tinygrad221.conventions import ACTIVATIONS, LOSSES, OUTPUT_FOR

numbers = st.integers(-15, 15).map(lambda k: k / 10)  # coarse, so that kinks are really hit


def rows(count, width, items=numbers):
    return st.lists(st.lists(items, min_size=width, max_size=width), min_size=count, max_size=count)


@st.composite
def network_keys(draw):
    loss, by_input = draw(st.sampled_from(LOSSES)), draw(st.booleans())
    outputs = 1 if loss == "output" else draw(st.integers(1 + (loss == "cross-entropy"), 3))
    shape = [*draw(st.lists(st.integers(1, 3), min_size=1, max_size=3)), outputs]
    layers = []
    for inputs, width in pairwise(shape):
        layer = {
            "activation": draw(st.sampled_from(ACTIVATIONS)),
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
        "momentum": draw(st.sampled_from([0, 0.9])),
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
