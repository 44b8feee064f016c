"""A network's forward pass and its delta formulas, for any depth, activation and loss.

delta_o = dL/dy_hat × f'(z_o)         dL/dw = delta × the weight's input
delta_h = (Σ delta × weight) × f'(z_h)    dL/db = delta
"""

from collections.abc import Iterator, Sequence

from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import ONE, Expression, Ref, Share, call, total
from tinygrad221.textbook.problems.networks import Cell, Network
from tinygrad221.textbook.witness.lines import Line
from tinygrad221.textbook.witness.losses import Output, loss_formulas, loss_slopes


def forward(network: Network) -> Iterator[Line]:
    for mark in network.marks:
        for cells in network.cells:
            sums = [_weighted_sum(cell, mark) for cell in cells]
            outputs = [_activation(cell, cells, mark) for cell in cells]
            if cells[0].activation == "softmax":  # each output needs every z
                yield from sums + outputs
            else:
                yield from (line for pair in zip(sums, outputs, strict=True) for line in pair)
        if network.loss:
            formula, spare = loss_formulas(network.loss, _outputs(network, mark))
            yield Line(f"L{mark}", formula, "forward", "loss", mark=mark, spare=spare)
    if network.loss and len(network.marks) > 1:
        yield Line(
            "L", _over_batch(network, [Ref(f"L{m}") for m in network.marks]), "forward", "loss"
        )


def _weighted_sum(cell: Cell, mark: str) -> Line:
    z = total(Ref(w) * Ref(x + mark) for w, x in zip(cell.weights, cell.sources, strict=True))
    if cell.offset:
        z = z - Ref(cell.offset) if cell.subtracted else z + Ref(cell.offset)
    return Line(cell.unit.z + mark, z, "forward", "z", cell=cell, mark=mark)


def _activation(cell: Cell, layer: Sequence[Cell], mark: str) -> Line:
    a = _activated(cell, mark)
    if cell.activation == "softmax":
        exps = (call("exp", Ref(other.unit.z + mark)) for other in layer)
        a = Share((call("exp", a), total(exps)))
    return Line(cell.unit.a + mark, a, "forward", "activation", cell=cell, mark=mark)


def _activated(cell: Cell, mark: str) -> Expression:
    z = Ref(cell.unit.z + mark)
    if cell.activation == "leaky-relu":
        return call("leaky_relu", z, cell.slope)
    return z if cell.activation in ("linear", "softmax") else call(cell.activation, z)


def slope(cell: Cell, mark: str = "") -> Expression:
    """f'(z), written with the activation where books do so: a × (1 - a) for a sigmoid."""
    slopes = partials(_activated(cell, mark), Ref(cell.unit.a + mark))
    return slopes[0] if slopes else ONE


def _outputs(network: Network, mark: str) -> list[Output]:
    targets = network.target_names or ["y"]
    return [
        Output(Ref(cell.unit.z + mark), Ref(cell.unit.a + mark), Ref(target + mark))
        for cell, target in zip(network.cells[-1], targets, strict=True)
    ]


def _over_batch(network: Network, terms: Sequence[Expression]) -> Expression:
    return total(terms) / (len(network.marks) if network.batch == "mean" else 1)


def signed(network: Network, expression: Expression) -> Expression:
    """Between dL/dz and delta, which many books take to be its negative."""
    return expression if network.delta_sign == "y_hat - y" else -expression


def backward(network: Network) -> Iterator[Line]:
    """dL/da and then delta for each neuron, from the output back, with the old weights."""
    for mark in network.marks:
        for index in reversed(range(len(network.cells))):
            cells = network.cells[index]
            blames = list(_blames(network, index, mark))
            deltas = [
                Line(c.unit.delta + mark, delta, "backward", "delta", c.unit.z + mark, c, mark)
                for c, delta in zip(cells, _deltas(network, cells, mark), strict=True)
            ]
            if cells[0].activation == "softmax":
                yield from blames + deltas
            else:
                yield from (line for pair in zip(blames, deltas, strict=True) for line in pair)


def _blames(network: Network, index: int, mark: str) -> Iterator[Line]:
    assert network.loss
    cells = network.cells[index]
    formulas: list[tuple[Expression, Expression | None]] = []
    if cells is network.cells[-1]:
        formulas += loss_slopes(network.loss, _outputs(network, mark))
    else:
        for position in range(len(cells)):
            readers = network.cells[index + 1]
            paths = (Ref(r.unit.delta + mark) * Ref(r.weights[position]) for r in readers)
            formulas.append((signed(network, total(paths)), None))
    for cell, (formula, spare) in zip(cells, formulas, strict=True):
        a = cell.unit.a + mark
        yield Line(f"dL/d{a}", formula, "backward", "blame", a, cell, mark, spare)


def _deltas(network: Network, cells: Sequence[Cell], mark: str) -> list[Expression]:
    if network.is_fused(cells[0]):
        return _cross_entropy_deltas(network, mark)
    activations = [Ref(cell.unit.a + mark) for cell in cells]
    blames = [Ref(f"dL/d{a.name}") for a in activations]
    if cells[0].activation == "softmax":
        average = total(blame * a for blame, a in zip(blames, activations, strict=True))
        deltas = [a * (blame - average) for blame, a in zip(blames, activations, strict=True)]
    else:
        deltas = [blame * slope(cell, mark) for blame, cell in zip(blames, cells, strict=True)]
    return [signed(network, delta) for delta in deltas]


def _cross_entropy_deltas(network: Network, mark: str) -> list[Expression]:
    """The output's slope cancels against the loss's, which leaves the bare error."""
    outputs = _outputs(network, mark)
    sum_to_one = network.loss != "cross-entropy" or all(sum(row) == 1 for row in network.targets)
    weight = ONE if sum_to_one else total(output.y for output in outputs)
    if network.delta_sign == "y_hat - y":
        return [y_hat * weight - y for _, y_hat, y in outputs]
    return [y - y_hat * weight for _, y_hat, y in outputs]


def gradients(network: Network) -> Iterator[Line]:
    """Each parameter's gradient: a delta times its input, over every neuron and sample."""
    uses: dict[str, list[Expression]] = {name: [] for name in network.start}
    owners: dict[str, Cell] = {}
    for mark in network.marks:
        for cell in (cell for cells in network.cells for cell in cells):
            dz = signed(network, Ref(cell.unit.delta + mark))
            for weight, source in zip(cell.weights, cell.sources, strict=True):
                uses[weight].append(dz * Ref(source + mark))
                owners[weight] = cell
            if cell.offset:
                uses[cell.offset].append(-dz if cell.subtracted else dz)
                owners.setdefault(cell.offset, cell)
    for name in network.trained:
        formula = _over_batch(network, uses[name])
        yield Line(f"dL/d{name}", formula, "gradient", "gradient", name, owners[name])
