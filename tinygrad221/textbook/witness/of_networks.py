"""A network as assignments: z = Σ weight × input + bias, a = f(z), and the loss."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from tinygrad221.conventions import Cell
from tinygrad221.textbook.formulas.expressions import ONE, Expression, Ref, Share, call, total
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.witness.losses import Output, loss_formulas, loss_slopes
from tinygrad221.textbook.witness.model import Formulas, Line, Model, Position, Whole


def model_of_network(network: Network) -> Model:
    numbers = range(1, len(network.inputs) + 1)
    is_batch = network.batch != "online" and len(numbers) > 1
    passes = [_Pass(network, sample) for sample in (numbers if is_batch else [0])]
    forward = [line for one in passes for line in one.lines()]
    averaged = len(passes) if network.batch == "mean" else 1
    if is_batch and network.loss:
        losses = total(Ref(Name("L", sample=sample)) for sample in numbers)
        forward.append(Line(Name("L"), losses / averaged, "forward", "loss"))
    owners = {
        Name(name): _position(cell, row)
        for cells in network.cells
        for row, cell in reversed(list(enumerate(cells)))  # a shared bias goes with the first
        for name in (*cell.weights, cell.offset or "")
    }
    offsets = frozenset(Name(x.offset) for cells in network.cells for x in cells if x.offset)
    trained = [name for name in network.start if network.train_biases or name not in offsets]
    return Model(
        forward,
        network.start,
        objective=Name("L") if network.loss else None,
        differentiated={name: owners[name] for name in trained},
        trained=trained,
        offsets=offsets,
        samples=[network.samples] if is_batch else [network.sample(k) for k in numbers],
        averaged=averaged,
        delta_sign=network.delta_sign,
        stated={name: formulas for one in passes for name, formulas in one.stated.items()},
        layers=network.cells,
    )


def _position(cell: Cell, row: int) -> Position:
    return Position(cell.unit.is_output, cell.unit, row)


class _Pass:
    """One sample's way through the network."""

    def __init__(self, network: Network, sample: int) -> None:
        self.network, self.sample = network, sample
        self.stated: dict[Name, Formulas] = {}

    def _names(self, stems: Sequence[str]) -> list[Name]:
        return [Name(stem, sample=self.sample) for stem in stems]

    def lines(self) -> Iterator[Line]:
        for layer, cells in zip(self.network.layers, self.network.cells, strict=True):
            x = self._names(cells[0].sources)
            z, a = self._names([c.unit.z for c in cells]), self._names([c.unit.a for c in cells])
            sums = [_weighted_sum(z[row], cell, row, x) for row, cell in enumerate(cells)]
            if layer.activation == "softmax":  # each output needs every z
                yield from sums
                yield from self._softmax(sums, a)
                continue
            for line, name in zip(sums, a, strict=True):
                yield from (line, _activation(name, line, layer.activation, layer.slope))
        if self.network.loss:
            yield self._loss(self.network.loss, z, a)

    def _softmax(self, sums: list[Line], names: list[Name]) -> Iterator[Line]:
        whole = Whole("softmax", ([z.name for z in sums], names))
        exps = [call("exp", Ref(z.name)) for z in sums]
        blames = [Ref(name.but(of="L")) for name in names]
        average = total(blame * Ref(a) for blame, a in zip(blames, names, strict=True))
        for z, a, exp, blame in zip(sums, names, exps, blames, strict=True):
            delta = Ref(a) * (blame - average)
            self.stated[z.name] = delta if self.network.delta_sign > 0 else -delta, None
            share = Share((exp, total(exps)))
            yield Line(a, share, "forward", "activation", z.position, whole=whole)

    def _loss(self, loss: str, logits: list[Name], names: list[Name]) -> Line:
        targets = self._names(self.network.target_names)
        triples = zip(logits, names, targets or [Name("y")], strict=True)
        outputs = [Output(*map(Ref, triple)) for triple in triples]
        self.stated.update(zip(names, loss_slopes(loss, outputs), strict=True))
        if loss.endswith("entropy"):  # the output's slope cancels, which leaves the bare error
            is_whole = loss != "cross-entropy" or all(sum(y) == 1 for y in self.network.targets)
            weight = ONE if is_whole else total(output.y for output in outputs)
            for z, (_, y_hat, y) in zip(logits, outputs, strict=True):
                error = y_hat * weight - y if self.network.delta_sign > 0 else y - y_hat * weight
                self.stated[z] = error, None
        (name,), (formula, spare) = self._names(["L"]), loss_formulas(loss, outputs)
        whole = Whole(loss, (logits, names, targets))
        return Line(name, formula, "forward", "loss", spare=spare, whole=whole)


def _weighted_sum(name: Name, cell: Cell, row: int, inputs: list[Name]) -> Line:
    weights, offset = list(map(Name, cell.weights)), [Name(cell.offset)] if cell.offset else []
    added, subtracted = ([], offset) if cell.subtracted else (offset, [])
    products = (Ref(w) * Ref(x) for w, x in zip(weights, inputs, strict=True))
    z = total([*products, *map(Ref, added), *(-Ref(threshold) for threshold in subtracted)])
    whole = Whole("dot", (weights, inputs, added, subtracted))
    return Line(name, z, "forward", "z", _position(cell, row), whole=whole)


def _activation(name: Name, z: Line, activation: str, leak: Decimal) -> Line:
    formula: Expression = Ref(z.name)
    whole = Whole("linear", ([z.name],)) if activation == "linear" else None
    if not whole:
        formula = call(
            activation.replace("-", "_"), formula, *[leak] * (activation == "leaky-relu")
        )
    return Line(name, formula, "forward", "activation", z.position, whole=whole)
