"""The opening of a solution: what is given, under which names and conventions."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from tinygrad221.documents.blocks import Block, Bullets, Numeral, Paragraph, Symbol, Table, Words
from tinygrad221.text.numerals import show_given
from tinygrad221.text.phrases import counted
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.expressions import Ref
from tinygrad221.textbook.formulas.printing import PLAIN, Printer, array_numeral
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.networks import L2, Network
from tinygrad221.textbook.problems.programs import Program

_LOSSES = {
    "half-squared": "half the sum of the squared errors",
    "squared": "the sum of the squared errors",
    "mean-squared": "the mean of the squared errors over the outputs",
    "absolute": "the sum of the absolute errors",
    "binary-cross-entropy": "the binary cross-entropy, with natural logarithms",
    "cross-entropy": "the cross-entropy, with natural logarithms",
    "output": "the output itself",
}
_SPELT_OUT = {"bipolar-sigmoid": "the bipolar sigmoid 2/(1 + e^-z) - 1"}
_SAMPLES_LISTED = 20


def opening(problem: Problem, digits: int, *, question: bool = False) -> Iterator[Block]:
    """Whoever gets a question has seen no matrix, so is not told how it was read."""
    if isinstance(model := problem.written, Program):
        given = {name: x for name, x in model.elements.items() if name not in model.lines}
        yield Paragraph(["At ", *_assigned(problem, given, model.start, digits), "."])
        conventions = [*_of_program(problem, model, digits, question), *_of_update(problem)]
    else:
        yield Paragraph(_summary(model))
        yield from _samples(problem, model, digits)
        if problem.notation == "scalar":
            yield Table(["parameter", "from", "to", "value"], list(_edges(problem, model, digits)))
        elif question:  # a solution has them in its first lines
            given = {
                x: model.oriented(a) for x, a in model.arrays.items() if a.items[0] in model.start
            }
            yield Paragraph([*_assigned(problem, given, model.start, digits), "."])
        rows = "receiving neuron" if model.weight_rows == "neurons" else "input"
        is_told = not question and problem.notation == "scalar"  # or else the matrices show it
        read = [f"Weights were read with one row per {rows}."] * is_told
        conventions = [*read, *_of_network(problem, model), *_of_update(problem)]
    if conventions:
        yield Bullets(conventions)


def _assigned(
    problem: Problem,
    arrays: Mapping[Name, Array[Name]],
    values: Mapping[Name, Decimal],
    digits: int,
) -> list[str]:
    words: list[str] = []
    for name, array in arrays.items():
        numeral = _numeral(array.map(values.__getitem__), digits)
        words += [", ", Symbol(problem.shown(name)), " = ", numeral]
    return words[1:]


def _numeral(numbers: Array[Decimal], digits: int) -> Numeral:
    return Numeral(array_numeral(numbers.map(lambda x: show_given(x, digits))))


def _of_program(problem: Problem, program: Program, digits: int, question: bool) -> Iterator[Words]:
    # A worksheet states the formula itself, and scalar working shows only the elements.
    if program.arrays and problem.notation == "scalar" and not question:
        write = Printer(PLAIN, problem.shown)
        yield "; ".join(f"{write(Ref(x))} = {write(f)}" for x, f in program.lines.items()) + "."
    last = next(reversed(program.lines))
    if program.upstream and program.objective:
        arriving = program.elements[last].map(program.upstream.__getitem__)
        name = Symbol(problem.shown(last.but(of=program.objective)))
        yield ["The gradient ", name, " = ", _numeral(arriving, digits), " arrives from above."]
    elif not program.objective:
        yield "The last line is no single number and upstream is not given, so nothing goes back."


def _summary(network: Network) -> str:
    cells = [cell for layer in network.cells for cell in layer]
    kinds = [counted(sum(len(cell.weights) for cell in cells), "weight")]
    for subtracted, one, many in [(False, "bias", "biases"), (True, "threshold", "thresholds")]:
        if offsets := {c.offset for c in cells if c.offset and c.subtracted == subtracted}:
            kinds.append(counted(len(offsets), one, many))
    activations = [
        _SPELT_OUT.get(layer.activation, layer.activation)
        + f" (slope {layer.slope})" * (layer.activation == "leaky-relu")
        for layer in network.layers
    ]
    layers = activations[0] if len(set(activations)) == 1 else ", then ".join(activations)
    return (
        f"A {'-'.join(map(str, network.shape))} network ({layers}) with "
        f"{counted(len(network.start), 'parameter')}: {' and '.join(kinds)}."
    )


def _samples(problem: Problem, network: Network, digits: int) -> Iterator[Block]:
    given = {name: Array((), [name]) for name in network.sample(1)}
    if problem.notation == "matrix":
        given = {name: x for name, x in network.arrays.items() if x.items[0] in given}
    if len(network.inputs) == 1:
        yield Paragraph(["Given: ", *_assigned(problem, given, network.sample(1), digits), "."])
        return
    listed = range(min(len(network.inputs), _SAMPLES_LISTED))
    items: list[Words] = [
        [f"Sample {k + 1}: ", *_assigned(problem, given, network.sample(k + 1), digits)]
        for k in listed
    ]
    unlisted = len(network.inputs) - len(listed)
    yield Bullets(items + [f"and {unlisted:,} more"] * bool(unlisted))


def _edges(problem: Problem, network: Network, digits: int) -> Iterator[list[str]]:
    ends: dict[str, tuple[str, list[str]]] = {}
    origins = [str(problem.shown(name)) for name in network.input_names]
    for cells in network.cells:
        for cell in cells:
            for weight, origin in zip(cell.weights, origins, strict=True):
                ends[weight] = origin, [cell.unit.name]
            if cell.offset:
                origin = "(threshold)" if cell.subtracted else "(bias)"
                ends.setdefault(cell.offset, (origin, []))[1].append(cell.unit.name)
        origins = [cell.unit.name for cell in cells]
    for name, value in network.start.items():
        origin, units = ends[name]
        to = ", ".join(units) if len(units) <= 3 else f"{units[0]} to {units[-1]}"
        yield [Symbol(problem.shown(name)), origin, to, Numeral(show_given(value, digits))]


def _of_network(problem: Problem, network: Network) -> Iterator[Words]:
    if any(layer.subtracted for layer in network.layers):
        yield "Thresholds are subtracted from the weighted sum."
    if not network.loss:
        return
    meaning = _LOSSES.get(network.loss) or f"{network.loss}, summed over the outputs"
    yield ["The loss ", Symbol(problem.shown("L")), f" is {meaning}."]
    if network.l2:
        yield [
            "An L2 penalty on the weights, but not the biases, is added once, with ",
            *(Symbol(problem.shown(L2)), " = ", Numeral(show_given(network.l2)), "."),
        ]
    sign = "" if network.delta_sign > 0 else "minus "
    yield [
        "A neuron's ",
        Symbol("delta"),
        f" is {sign}",
        Symbol(Name("z", of=problem.shown("L"))),
        ".",
    ]
    if network.size[1] > 1:
        yield f"Each step takes the {network.batch} over all {len(network.inputs):,} samples."
    elif len(network.inputs) > 1:
        yield "Each step takes the next sample, starting again after the last."
    if not network.train_biases:
        yield "Biases are fixed: they have no gradient and no update."


def _of_update(problem: Problem) -> Iterator[Words]:
    if problem.update is None:
        return
    rule, words = problem.update, list[str]()
    for key, setting in rule.settings.items():
        what = "" if key == setting.symbol else f"{key.replace('_', ' ')} "
        words.append(
            f", {what}" if words else f"{rule.title}: {what}" if rule.title else what.capitalize()
        )
        words += [Symbol(problem.shown(setting.symbol)), " = ", Numeral(show_given(setting.value))]
    yield [*words, ". All parameters change at once, after every gradient is known."]
