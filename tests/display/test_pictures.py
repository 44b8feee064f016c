"""What a picture says, read from its DOT. Those that need a layout are in programs/."""

import html
import json
import math
import random
import re
from fractions import Fraction
from pathlib import Path

import pytest
import sympy

from tinygrad221 import MLP, Problem, Value, dot, draw, solve
from tinygrad221.display.pictures.style import ALARM
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_names

EXAMPLES = Path(__file__).parents[1] / "examples"


def words(markup):
    cells = (re.sub("<[^>]*>", "", x) for x in re.findall(r"<td[^>]*>(.*?)</td>", markup))
    return [html.unescape(cell).strip().replace("−", "-") for cell in cells]


def cards(picture, kinds=("n", "c", "loss", "targets")):
    """The lines of each node, by its id. Those on edges are of the kind "e"."""
    found = re.findall(r"^\s*(\w+) \[label=<(<table.*</table>)>", picture.source, re.MULTILINE)
    return {id: words(label) for id, label in found if id.startswith(kinds)}


def named(picture):
    return {lines[0].partition(" = ")[0]: lines for lines in cards(picture).values()}


def arrows(picture):
    """From, to and the label of each edge that can be seen."""
    names = {id: lines[0].partition(" = ")[0] for id, lines in cards(picture).items()}
    found = re.findall(r"^\s*(\w+) -> (\w+)(.*)", picture.source, re.MULTILINE)
    labels, ends = cards(picture, "e"), {a: b for a, b, _ in found}
    seen = [(a, b) for a, b, rest in found if "invis" not in rest and a in names]
    return sorted(
        (names[a], names[ends[b]], *labels[b]) if b in labels else (names[a], names[b])
        for a, b in seen
    )


def answers(example):
    lines = (EXAMPLES / f"{example}.answers.txt").read_text(encoding="utf-8").splitlines()
    pairs = (line.split("=") for line in lines if "=" in line and not line.startswith("#"))
    return {name.strip(): float(number) for name, number in pairs}


def number(line):
    return float(line.split()[-1])


def rows(count, width, seed=0):
    generator = random.Random(seed)
    return [[generator.uniform(-1, 1) for _ in range(width)] for _ in range(count)]


def test_cards_and_edges_of_a_small_graph():
    x, b = Value(3.0, label="x"), Value(5.0, label="b")
    y = (x * x - b) * 2
    y.backward()
    assert named(draw(y)) == {
        "x": ["x = 3", "grad 12"],
        "b": ["b = 5", "grad -2"],
        "u1": ["u1 = x × x", "9", "grad 2"],
        "u2": ["u2 = u1 - b", "4", "grad 2"],
        "u3": ["u3 = u2 × 2", "8", "grad 1"],
        "2": ["2"],
    }
    assert arrows(draw(y)) == [
        ("2", "u3"), ("b", "u2", "-1"), ("u1", "u2", "1"), ("u2", "u3", "2"),
        ("x", "u1", "3"), ("x", "u1", "3"),
    ]  # fmt: skip


def test_a_constant_keeps_its_side():
    assert named(draw(2 - Value(1, label="u1")))["u2"][0] == "u2 = 2 - u1"


def test_gradients_are_unknown_until_backward_even_if_a_leaf_holds_an_old_one():
    x = Value(2.0, label="x")
    (x * 5).backward()
    assert [lines[-1] for lines in named(draw(x.exp())).values()] == ["grad ?", "grad ?"]
    assert x.grad == 5


def test_stepping_by_hand_tells_unreached_from_zero():
    x, dead = Value(1.0, label="x"), Value(-1.0, label="dead")
    y = x.exp() + (dead * 3).relu()
    y.grad = 1.0
    y._backward()
    assert (named(draw(y))["x"][-1], named(draw(y))["dead"][-1]) == ("grad ?", "grad 0")


def test_a_users_own_operation_has_its_slope():
    x = Value(2.0, label="x")
    y = Value(8.0, (x,), "cube", label="y")
    y._backward = lambda: setattr(x, "grad", x.grad + 12 * y.grad)
    assert named(draw(y))["y"][0] == "y = cube(x)"
    assert arrows(draw(y)) == [("x", "y", "12")]


def test_fractions_and_formulas_stay_exact():
    x, t = Value(Fraction(1, 3), label="x"), Value(sympy.Symbol("t"), label="t")
    (x * x).backward()
    y = t.sin()
    y.backward()
    assert named(draw(x))["x"] == ["x = 1/3", "grad 2/3"]
    assert named(draw(y))["t"] == ["t = t", "grad cos(t)"]


def test_infinite_and_undefined_gradients_are_drawn():
    x, n = Value(0.0, label="x"), Value(3.0, label="n")
    y = x.sqrt() + (-2) ** n
    y.backward()
    assert (named(draw(y))["x"][-1], named(draw(y))["n"][-1]) == ("grad inf", "grad nan")


@pytest.mark.parametrize(
    ("value", "digits", "shown"),
    [(math.pi, 2, "3.14"), (0.35 * 0.35, 3, "0.123"), (0.49000123, 4, "0.4900"), (100.0, 0, "100"),
     (1.5e-10, 4, "1.5e-10"), (0.1 + 0.2, 17, "0.30000000000000004")],
)  # fmt: skip
def test_digits(value, digits, shown):
    assert named(draw(Value(value, label="x"), digits=digits))["x"][0] == f"x = {shown}"


def test_colour_follows_the_sign_and_the_size_of_a_gradient():
    leaves = [Value(1.0) for _ in range(3)]
    y = dot([9, 1, -9], leaves)
    y.backward()
    fills = re.findall(r'<td bgcolor="#(\w+)"[^>]*><font[^>]*>[^<]*grad', draw(y).source)
    large, small, negative = map(bytes.fromhex, fills)
    assert large[0] > large[2] and negative[0] < negative[2]  # orange, and blue
    assert sum(large) < sum(small)


@pytest.mark.parametrize("expanded", [False, True])
def test_the_reference_graph_has_the_reference_figures(expanded):
    expected = answers("two-two-one")
    found = named(draw("two-two-one", digits=6, expanded=expanded))
    gradients = {x[4:]: g for x, g in expected.items() if re.match("dL/d[wvb]", x)}
    assert len(gradients) == 9
    for name, gradient in gradients.items():
        assert number(found[name.replace("_", "")][-1]) == gradient
    for unit in ("h1", "h2", "o"):
        assert number(found[f"z{unit}"][1]) == expected[f"z_{unit}"]
        assert number(found[f"z{unit}"][2]) == expected[f"delta_{unit}"]
    assert sum(" × " in lines[0] for lines in found.values()) == 6 * expanded


def test_the_reference_network_has_the_reference_figures():
    expected, found = answers("two-two-one"), named(draw(view="network", digits=6))
    for unit, activation in [("h1", "a_h1"), ("h2", "a_h2"), ("o", "y_hat")]:
        figures = [expected[name] for name in (f"z_{unit}", activation, f"delta_{unit}")]
        assert [number(line) for line in found[unit][1:]] == figures
    assert found["wx2h1"] == ["wx2h1 = -0.1", "grad -0.001913"]
    assert found["loss"][1] == "L = 0.098646"


def test_the_graph_holds_true_derivatives_whatever_the_sign_of_delta():
    layers = [{"activation": "linear", "weights": [[2]]}]
    problem = Problem(inputs=[1], targets=[5], delta_sign="y - y_hat", layers=layers)
    assert named(draw(problem))["zo"][-1] == "grad -3"
    assert named(draw(problem, view="network"))["o"][-1] == "δ = 3"


def test_a_solution_is_drawn_with_its_carried_numbers_and_the_books_names():
    layers = [{"activation": "sigmoid", "weights": [[0.125]]}]
    problem = Problem(inputs=[1], targets=[0], layers=layers, names={"v_x1o": "w5"})
    found = named(draw(solve(problem, carry=2), view="network"))
    assert found["w5"] == ["w5 = 0.125", "grad 0.13"]
    assert found["o"][1:3] == ["z = 0.13", "ŷ = 0.53"]


def test_samples_and_steps_of_a_batch():
    assert named(draw("batch", view="network", sample=3))["o"][1] == "z = 0.3"
    assert named(draw("batch", view="network", step=2))["bo"][0] == "bo = -0.0083"


def test_neurons_are_found_in_the_loss_of_an_mlp():
    net = MLP.from_weights([[[1, 2]], [[3]]], [[0], [1]], activation="tanh", output="linear")
    source = draw(net.loss([0.5, 0.25], [1])).source
    groups = dict(re.findall(r"subgraph cluster_(\w+) \{\s*label(.*?)\n\t\}", source, re.DOTALL))
    assert {unit: re.findall(r"comment=(\w+)", body) for unit, body in groups.items()} == {
        "h1": ["w_x1h1", "w_x2h1", "b_h1", "z_h1", "a_h1"],
        "o": ["v_h1o", "b_o", "z_o"],
    }


def test_an_mlp_shows_the_gradients_that_it_holds():
    net = MLP.from_weights([[[2.0]]], activation="relu", output="linear")
    assert named(draw(net))["vx1o"] == ["vx1o = 2", "grad ?"]
    net([3.0]).backward()
    assert named(draw(net))["vx1o"] == ["vx1o = 2", "grad 3"]


def test_a_wide_network_says_what_it_leaves_out_and_dashes_what_is_negative():
    net = MLP.from_weights([[[-1.0]] * 50, [[1.0] * 50]], activation="relu", output="linear")
    source = draw(net).source
    assert "44 more" in source and "too many weights" in source
    assert source.count("style=dashed") == source.count("style=solid") == 6


@pytest.mark.parametrize("example", example_names())
def test_the_same_graph_gives_the_same_dot(example):
    first = draw(example, expanded=True)
    assert first.source == draw(example, expanded=True).source
    assert len(cards(first)) > 4


def test_a_large_loss_folds_by_layer_and_counts_what_it_holds():
    net = MLP(2, [16, 16, 1])
    loss = sum(net.loss(x, [1]) for x in rows(100, 2))
    picture = draw(loss)
    assert "Folded by layer" in picture.source and len(cards(picture)) < 12
    assert named(picture)["layer 2"][1:] == ["1,600 weighted sums", "1,600 relu", "272 parameters"]
    assert "25,600 edges" in picture.source
    assert sum(name.startswith("neuron") for name in named(draw(loss, fold="neuron"))) == 33


def test_many_bundles_of_edges_are_counted_once():
    net = MLP(3, [4, 4, 1])
    source = draw(sum(net.loss(x, [1]) for x in rows(4, 3))).source
    assert source.count("edges") == 1 and "A thick line stands for 4 to 12" in source


def test_a_neuron_folded_for_one_sample_keeps_its_numbers():
    found = named(draw("two-two-one", fold="neuron"))["neuron h1"]
    assert found[1:] == ["zh1 = 0.11", "ah1 = 0.5275", "3 parameters", "grad -0.0191 to -0.0019"]


def test_layers_are_found_in_a_users_own_loops():
    x = [Value(1.0)] * 10
    for seed in range(2):
        x = [dot([Value(w) for w in row], x).tanh() for row in rows(10, 10, seed)]
    found = named(draw(sum(x)))
    assert found["layer 2"][1:] == ["10 weighted sums", "10 tanh", "100 given values"]


def test_a_long_chain_folds_by_depth_and_keeps_its_ends():
    y = Value(0.0, label="x")
    for _ in range(20_000):
        y += 1
    y.backward()
    found = named(draw(y))
    assert found["x"] == ["x = 0", "grad 1"] and found["u4"][1] == "20000"
    assert found["earlier operations"][1] == "19,996 additions"
    with pytest.raises(InputError, match=r"20,001 nodes .* limit of 5,000"):
        draw(y, fold="none")


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("two-two-one", {"path": "graph.jpg"}, "end it in .svg"),
        ("two-two-one", {"path": "g.html", "blank": True}, "holds every result"),
        ("two-two-one", {"view": "net"}, "choose from graph, network"),
        ("two-two-one", {"direction": "up"}, "choose from LR, TB"),
        ("two-two-one", {"digits": -1}, "from 0 to 30"),
        ("two-two-one", {"timeout": 0}, "above 0"),
        ("two-two-one", {"step": 2}, "no step 2"),
        ("batch", {"view": "network", "sample": 4}, "no sample 4"),
        ("baydin", {"view": "network"}, "no network view"),
        ("baydin", {"fold": "neuron"}, "no neurons"),
        (Value(1), {"view": "network"}, "no network view"),
        (MLP(1, [1]), {"view": "graph"}, r"Draw net\(x\)"),
    ],
)
def test_what_cannot_be_drawn(subject, options, message):
    with pytest.raises(InputError, match=message):
        draw(subject, **options)


def test_a_list_of_outputs_is_refused_by_name():
    with pytest.raises(TypeError, match="not a list"):
        draw([Value(1)])


@pytest.mark.parametrize("widths", [[1], [2, 1]])
def test_a_dead_network_has_gradients_of_zero_after_backward(widths):
    net = MLP(1, widths, output="relu")
    net.layers[-1].neurons[0].b.data = -100.0
    loss = net.loss([1.0], [1.0])
    assert "not yet computed" in draw(net).source
    loss.backward()
    assert "not yet computed" not in draw(net).source + draw(loss).source
    net.zero_grad()
    assert "not yet computed" in draw(net).source


def test_the_first_node_that_is_not_finite_is_marked():
    def marked(root):
        lines = draw(root, legend=False).source.splitlines()
        return [line.split("comment=")[1].split("]")[0] for line in lines if ALARM in line]

    x = Value(0.0, label="x")
    inner = x * 2
    inner.label = "inner"
    y = inner.sqrt() + x
    assert marked(y) == []
    y.backward()
    assert marked(y) == ["inner"]
    assert marked(x.exp() + Value(float("inf"), label="far") * 0) == ["far"]


def views_of(problem):
    graphs = [{}, {"expanded": True}, {"fold": "depth"}]
    return graphs + [{"view": "network"}, {"fold": "neuron"}] * bool(problem.network)


@pytest.mark.parametrize("example", example_names())
def test_a_blank_figure_depends_on_no_result(example):
    """Other givens change every result. Then only the givens' own numerals may differ."""
    problem = Problem.load(example)
    givens = problem.written.givens
    problems = [
        problem.with_values({name: f"0.{k + 1}{mark}" for k, name in enumerate(givens)})
        for mark in ("171", "939")
    ]
    if example == "softmax":  # its targets must sum to 1
        problems = [x.with_values(y1="0.5", y2="0.5") for x in problems]
    for options in views_of(problem):
        for blank in (True, False):
            one, other = (draw(x, blank=blank, **options).source for x in problems)
            assert (re.sub(r"(0\.\d+)171\b", r"\g<1>939", one) == other) == blank, options


def test_a_blank_figure_has_every_given():
    found = named(draw("two-two-one", view="network", blank=True))
    assert found["wx2h1"] == ["wx2h1 = -0.1"] and found["y"] == ["y = 1"]
    assert found["o"] == ["o", "z = ?", "ŷ = ?"] and found["loss"] == ["loss", "L = ?"]
    picture = draw(Problem(formula=["c = 2*3", "y = c*x"], at={"x": 4}), blank=True)
    assert named(picture) == {"c": ["c = ?"], "x": ["x = 4"], "y": ["y = c × x", "?"]}
    assert arrows(picture) == [("c", "y"), ("x", "y")]


def test_a_blank_figure_keeps_back_the_weights_of_a_later_step():
    for view in ("graph", "network"):
        assert named(draw("momentum", view=view, blank=True, step=2))["bo"] == ["bo = ?"]
        assert named(draw(solve("momentum", step=2), view=view, blank=True))["bo"] == ["bo = 0.1"]


def test_a_blank_figure_has_the_given_upstream_gradient_and_the_constants():
    picture = draw(Problem(formula=["y = max(0, x)"], at={"x": 4}, upstream=-3), blank=True)
    assert named(picture) == {"x": ["x = 4"], "0": ["0"], "y": ["y = max(0, x)", "?", "grad -3"]}
    assert named(draw("upstream", blank=True))["u"][3:] == ["?", "?", "-3", "1"]


def test_an_array_is_one_card_of_its_values_and_its_gradients():
    picture = draw("upstream")
    assert named(picture)["W"] == ["W", "value", "5", "1", "1", "2", "grad", "-9", "0", "3", "0"]
    assert arrows(picture) == [("W", "u"), ("a", "u"), ("z", "a")]
    assert named(draw("upstream", expanded=True))["W1,1"] == ["W1,1 = 5", "grad -9"]
    long = named(draw(Problem(formula=["s = sum(x)"], at={"x": [*range(100)]})))["x"]
    assert long[3:10] == ["0", "1", "2", "3", "4", "⋮", "99"]


def test_a_penalty_is_one_node_and_a_formula_heads_its_layer():
    assert named(draw("l2"))["penalty"] == ["penalty = L2 penalty", "0.0935", "grad 1"]
    assert "z*sigmoid(z)" in draw("own-formulas", view="network").source


def test_a_blank_value_or_mlp_has_no_gradient():
    net = MLP.from_weights([[[2.0]]], activation="relu", output="linear")
    y = (net([0.0]) + 7).sqrt()
    y.backward()
    assert named(draw(net, blank=True))["vx1o"] == ["vx1o = 2"]
    assert "grad" not in draw(y, blank=True).source and "2.64" not in draw(y, blank=True).source


def test_a_softmax_and_its_loss_are_drawn_as_a_book_does():
    picture = draw("softmax", digits=6)
    expected = json.loads((EXAMPLES / "softmax.exact.json").read_bytes())["steps"][0]
    found = named(picture)
    assert found["ŷ1"][0] == "ŷ1 = exp(zo1) / (exp(zo1) + exp(zo2))"
    assert found["L"][0] == "L = -(y1 × ln(ŷ1) + y2 × ln(ŷ2))"
    assert not [name for name in found if name.startswith("u")]
    p = expected["y_hat1"]
    slopes = {(a, b): float(slope) for a, b, slope in arrows(picture)}
    assert slopes["zo1", "ŷ1"] == -slopes["zo2", "ŷ1"] == pytest.approx(p * (1 - p), abs=1e-4)
    assert slopes["ŷ1", "L"] == number(found["ŷ1"][-1]) == pytest.approx(-1 / p, abs=1e-3)
