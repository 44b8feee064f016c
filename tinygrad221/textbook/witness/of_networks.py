"""A network as assignments: z = Σ weight × input + bias, a = f(z), and the loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tinygrad221.conventions import Cell
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    Constant,
    Expression,
    Ref,
    Share,
    call,
    opposite,
    total,
)
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.networks import L2, Layer, Network
from tinygrad221.textbook.witness.losses import Output, loss_formulas, loss_slopes
from tinygrad221.textbook.witness.model import Formulas, Line, Model, Position, Whole


def model_of_network(network: Network, input_gradients: bool) -> Model:
    numbers = range(1, len(network.inputs) + 1)
    is_batch = network.batch != "online" and len(numbers) > 1
    passes = [_Pass(network, sample) for sample in (numbers if is_batch else [0])]
    forward = [line for one in passes for line in one.lines()]
    averaged = len(passes) if network.batch == "mean" else 1
    if is_batch and network.loss:
        losses = total(Ref(Name("L", sample=sample)) for sample in numbers)
        forward.append(Line(Name("L"), losses / averaged, "forward", "loss"))
    l2 = Constant(network.l2, L2)
    if network.l2:
        forward[-1:] = _penalised(forward[-1], l2 / 2 * total(Ref(w) ** 2 for w in network.weights))
    inputs = [x for one in passes for x in one.names(network.input_names) if input_gradients]
    owners = {
        Name(name): _position(cell, row)
        for cells in network.cells
        for row, cell in reversed(list(enumerate(cells)))  # a shared bias goes with the first
        for name in (*cell.weights, cell.offset or "")
    }
    offsets = frozenset(network.start.keys() - network.weights.keys())
    trained = [name for name in network.start if network.train_biases or name not in offsets]
    return Model(
        forward,
        network.start,
        objective=Name("L") if network.loss else None,
        differentiated={name: owners[name] for name in trained}
        | dict.fromkeys(inputs, Position(is_output=False)),
        trained=trained,
        offsets=offsets,
        samples=[network.samples] if is_batch else [network.sample(k) for k in numbers],
        averaged=averaged,
        delta_sign=network.delta_sign,
        stated={name: formulas for one in passes for name, formulas in one.stated.items()},
        layers=network.cells,
        penalties={w: l2 * Ref(w) for w in network.weights if network.l2},
        outputs=[x for one in passes for x in one.names([c.unit.a for c in network.cells[-1]])],
    )


def _penalised(loss: Line, formula: Expression) -> list[Line]:
    penalty = Ref(name := Name("penalty"))
    return [
        Line(name, formula, "forward", "penalty"),
        replace(
            loss,
            formula=loss.formula + penalty,
            spare=loss.spare and loss.spare + penalty,
            whole=loss.whole and loss.whole._replace(plus=name),
        ),
    ]


def _position(cell: Cell, row: int) -> Position:
    return Position(cell.unit.is_output, cell.unit, row)


class _Pass:
    """One sample's way through the network."""

    def __init__(self, network: Network, sample: int) -> None:
        self.network, self.sample = network, sample
        self.stated: dict[Name, Formulas] = {}

    def names(self, stems: Sequence[str]) -> list[Name]:
        return [Name(stem, sample=self.sample) for stem in stems]

    def lines(self) -> Iterator[Line]:
        for layer, cells in zip(self.network.layers, self.network.cells, strict=True):
            x = self.names(cells[0].sources)
            z, a = self.names([c.unit.z for c in cells]), self.names([c.unit.a for c in cells])
            sums = [_weighted_sum(z[row], cell, row, x) for row, cell in enumerate(cells)]
            if layer.activation == "softmax":  # each output needs every z
                yield from sums
                yield from self._softmax(sums, a)
                continue
            for line, name in zip(sums, a, strict=True):
                yield from (line, self._activation(name, line, layer))
        if self.network.loss:
            yield self._loss(self.network.loss, z, a)

    def _activation(self, name: Name, z: Line, layer: Layer) -> Line:
        line = Line(name, Ref(z.name), "forward", "activation", z.position)
        if layer.activation == "linear":
            return replace(line, whole=Whole("linear", ([z.name],)))
        if not layer.formula:
            leak = [layer.slope] * (layer.activation == "leaky-relu")
            return replace(
                line, formula=call(layer.activation.replace("-", "_"), line.formula, *leak)
            )
        line = replace(line, formula=layer.formula.substitute({"z": line.formula}))
        self._state_delta(z.name, Ref(name.but(of="L")) * line.slope)  # one f'(z), not each path
        return line

    def _state_delta(self, z: Name, derivative: Expression) -> None:
        self.stated[z] = derivative if self.network.delta_sign > 0 else opposite(derivative), None

    def _softmax(self, sums: list[Line], names: list[Name]) -> Iterator[Line]:
        whole = Whole("softmax", ([z.name for z in sums], names))
        exps = [call("exp", Ref(z.name)) for z in sums]
        blames = [Ref(name.but(of="L")) for name in names]
        average = total(blame * Ref(a) for blame, a in zip(blames, names, strict=True))
        for z, a, exp, blame in zip(sums, names, exps, blames, strict=True):
            self._state_delta(z.name, Ref(a) * (blame - average))
            share = Share((exp, total(exps)))
            yield Line(a, share, "forward", "activation", z.position, whole=whole)

    def _loss(self, loss: str, logits: list[Name], names: list[Name]) -> Line:
        targets = self.names(self.network.target_names)
        triples = zip(logits, names, targets or names, strict=True)
        outputs, (name,) = [Output(*map(Ref, triple)) for triple in triples], self.names(["L"])
        if own := self.network.loss_formula:
            terms = (own.substitute({"y_hat": y_hat, "y": y}) for _, y_hat, y in outputs)
            return Line(name, total(terms), "forward", "loss")
        self.stated.update(zip(names, loss_slopes(loss, outputs), strict=True))
        if loss.endswith("entropy"):  # the output's slope cancels, which leaves the bare error
            is_whole = loss != "cross-entropy" or all(sum(y) == 1 for y in self.network.targets)
            weight = ONE if is_whole else total(output.y for output in outputs)
            for z, (_, y_hat, y) in zip(logits, outputs, strict=True):
                self._state_delta(z, y_hat * weight - y)
        formula, spare = loss_formulas(loss, outputs)
        whole = Whole(loss, (logits, names, targets))
        return Line(name, formula, "forward", "loss", spare=spare, whole=whole)


def _weighted_sum(name: Name, cell: Cell, row: int, inputs: list[Name]) -> Line:
    weights, offset = list(map(Name, cell.weights)), [Name(cell.offset)] if cell.offset else []
    added, subtracted = ([], offset) if cell.subtracted else (offset, [])
    products = (Ref(w) * Ref(x) for w, x in zip(weights, inputs, strict=True))
    z = total([*products, *map(Ref, added), *(-Ref(threshold) for threshold in subtracted)])
    whole = Whole("dot", (weights, inputs, added, subtracted))
    return Line(name, z, "forward", "z", _position(cell, row), whole=whole)
