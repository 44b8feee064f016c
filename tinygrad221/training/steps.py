"""Training as machine code: the optimiser's step, validation, and whole epochs."""

import copy
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from tinygrad221 import maths
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.functions import remember
from tinygrad221.compiler.memory import View
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.compiler.tracers import Tracer
from tinygrad221.maths import Number, if_at_most
from tinygrad221.optim import SGD, Adam, Optimizer, shrinking
from tinygrad221.recording import graph
from tinygrad221.training import sharing
from tinygrad221.training.batches import Batches
from tinygrad221.training.sharing import TABLES, Board
from tinygrad221.training.tiles import SHORT_TILE, table_row, tile_rows, work_per_row

# Below so much work, in all or for each weight, handing over costs what it saves.
_WORK_TO_SHARE, _WORK_PER_WEIGHT = 50_000, 120
_MOST_REMEMBERED = 4
_compiled: dict[Hashable, "Steps"] = {}


class Plan(NamedTuple):
    """What the machine code depends on, besides the model and the optimiser."""

    batch: int
    clips: bool
    is_scheduled: bool


class Cells(NamedTuple):
    """The addresses of single numbers."""

    lr: int
    steps: int
    clip: int
    patience: int
    best_loss: int
    waited: int  # epochs since then


def compile_steps(
    circuit: Circuit, validation: Circuit | None, optimizer: Optimizer, plan: Plan
) -> "Steps":
    """Calling `fit` again on the same model costs only the tracing."""
    key = circuit.fingerprint(), validation and validation.fingerprint(), _settings(optimizer), plan
    steps = _compiled.get(key) or Steps(circuit, validation, optimizer, plan)
    remember(_compiled, key, steps, _MOST_REMEMBERED)
    return steps


def _settings(optimizer: Optimizer) -> Hashable:
    if type(optimizer) not in (SGD, Adam):
        return object()  # a user's own update may read anything, so it is always compiled again
    names = "momentum", "betas", "eps", "weight_decay"
    numbers = repr([getattr(optimizer, name, None) for name in names])
    return numbers, len(optimizer.state[0]), *map(id, optimizer.parameters)


class Steps:
    """The compiled `epochs` and `help`, and the addresses of the state of training."""

    def __init__(
        self, circuit: Circuit, validation: Circuit | None, optimizer: Optimizer, plan: Plan
    ) -> None:
        self.optimizer, self.plan = optimizer, plan
        self.row_work, count = work_per_row(circuit), len(optimizer.parameters)
        least = max(_WORK_TO_SHARE, _WORK_PER_WEIGHT * count, 2 * self.row_work)
        is_shared = plan.batch * self.row_work >= least
        self.share = math.ceil(plan.batch / 2) if is_shared else plan.batch
        rows = tile_rows(self.share, circuit)
        self.program = program = MachineProgram(circuit, rows, optimizer.parameters)
        self.code, memory = program.code, program.memory
        frozen = program.leaves.keys() - set(optimizer.parameters)
        if not set(optimizer.parameters).isdisjoint(graph.nodes(*frozen)):
            raise ValueError(
                "The loss uses a Value that was computed from the parameters beforehand, so it "
                "would not follow them. Compute it inside the model or the loss function."
            )
        self.weights = sorted(program.leaves[x] for x in optimizer.parameters)
        self.training = Batches("gradient", program, self.share)
        self.gradients = program.view(self.weights).moved(self.training.distance)
        self.state = [memory.reserve(count).tolist() for _ in optimizer.state[0]]
        self.cells = Cells(*memory.reserve(len(Cells._fields)).tolist())
        self.kept = [self.weights, *self.state, [self.cells.steps]]  # all that training changes
        self.best: list[list[int]] = []  # a copy of that, from the best epoch
        self.validation = None
        if validation:
            checker = MachineProgram(validation, tile_rows(SHORT_TILE, validation), beside=program)
            self.validation = Batches("validate", checker)
            self.best = [memory.reserve(len(addresses)).tolist() for addresses in self.kept]
        if is_shared:
            sharing.define_help(self.code)
        self._define_epochs()
        self.epochs = self.code.compile("epochs")
        self.help = self.code.compile("help") if is_shared else None

    def _define_epochs(self) -> None:
        """Each epoch takes `count` rows in the given order. The next order is `spacing` further.

        It leaves a row of `losses`: that of training, and that of the `held` rows of validation.
        """
        program, code, batch = self.program, self.code, self.plan.batch
        arrays = "%heldX", "%heldY", "%factors", "%losses"
        sizes = "%epochs", "%count", "%spacing", "%held"
        more = "ptr %other", *(f"ptr noalias {x}" for x in arrays), *(f"i64 {x}" for x in sizes)
        with code.function("epochs", MEMORY, *TABLES, *more):
            factor = code.variable("ptr", "%factors")
            with code.loop(0, "%epochs") as epoch:
                start = code.let(f"mul nsw i64 {epoch}, %spacing")
                stop = code.let(f"add nsw i64 {start}, %count")
                with code.loop(start, stop, batch) as first:
                    last = self._ahead(first, batch, stop)
                    if self.share < batch:
                        self._shared_gradient(first, last)
                    else:
                        sharing.call(code, "gradient", "%memory", first, last)
                    self._step(code.let(f"sub i64 {last}, {first}"), self._rate(factor))
                    sharing.return_if_stopped(code)
                sharing.add_to(code, Board.KEY, "%count")
                sharing.add_to(code, Board.EPOCHS, "1")
                losses = table_row(program, "%losses", epoch, 2).base
                loss = program.view([self.training.total])
                program.assign({program.view([0], base=losses): loss, loss: 0})
                if self.validation:
                    self._validate(self.validation.total, program.view([1], base=losses))

    def _shared_gradient(self, first: str, last: str) -> None:
        program = self.program
        program.assign({program.view(self.weights, base="%other"): program.view(self.weights)})
        sharing.share_gradient(self.code, first, self._ahead(first, self.share, last), last)
        for sums, distance in (self.weights, self.training.distance), ([self.training.total], 0):
            mine, theirs = (
                program.view(sums, base=x).moved(distance) for x in ("%memory", "%other")
            )
            program.assign({mine: mine + theirs, theirs: 0})

    def _rate(self, factor: str) -> Number:
        """In memory, so that a new rate needs no compiling. `factor` runs down a schedule."""
        code, lr = self.code, self._cell(self.cells.lr)
        if not self.plan.is_scheduled:
            return lr
        place = code.let(f"load ptr, ptr {factor}")
        code.do(f"store ptr {code.element(place, 1)}, ptr {factor}")
        return lr * self.program.view([0], base=place)

    def _step(self, count: str, lr: Number) -> None:
        """`Optimizer.step` on the mean gradient of `count` rows, then `zero_grad`."""
        program, optimizer, gradients = self.program, copy.copy(self.optimizer), self.gradients
        as_float = self.code.let(f"uitofp i64 {count} to double")
        scale: Number = 1 / Tracer(f"bitcast double {as_float} to {{floats}}")
        if self.plan.clips:
            squares = self._cell(int(program.memory.reserve(1)[0]))
            program.add_up(squares, gradients * gradients, start=0)
            norm = scale * maths.sqrt(squares)
            scale *= shrinking(norm, self._cell(self.cells.clip)) + 0 * norm  # NaN if it overflows
        scale, vars(optimizer)["lr"] = self._stored([scale, lr])
        steps = self._cell(self.cells.steps)
        program.assign({steps: steps + 1})
        rates = self._stored(optimizer.rates(steps))
        weights, state = program.view(self.weights), list(map(program.view, self.state))
        mean = gradients * scale if self.plan.batch > 1 or self.plan.clips else gradients
        change, *remembered = optimizer.update(rates, optimizer.decayed(mean, weights), *state)
        updated = dict(zip(state, remembered, strict=True))
        program.assign({weights: weights + change, gradients: 0, **updated})

    def _validate(self, total: int, result: View) -> None:
        """Keep the best epoch so far, and return if patience has run out."""
        program, code, cells = self.program, self.code, self.cells
        code.call("validate", "%memory", "%board", "%heldX", "%heldY", "%order", "0", "%held")
        loss, best, waited = map(self._cell, (total, cells.best_loss, cells.waited))
        for now, then in zip(
            map(program.view, self.kept), map(program.view, self.best), strict=True
        ):
            program.assign({then: if_at_most(best, loss, then, now)})
        counted = if_at_most(best, loss, waited + 1, 0)
        program.assign({result: loss, loss: 0, best: maths.minimum(best, loss), waited: counted})
        since, patience = (
            code.let(f"load double, ptr {code.element('%memory', x)}")
            for x in (cells.waited, cells.patience)
        )
        code.jump_if(code.let(f"fcmp oge double {since}, {patience}"))

    def _cell(self, address: int) -> View:
        return self.program.view([address])

    def _stored(self, numbers: Sequence[Number]) -> tuple[View, ...]:
        """Computed once, and not for each weight."""
        places = tuple(map(self._cell, self.program.memory.reserve(len(numbers)).tolist()))
        if places:
            self.program.assign(dict(zip(places, numbers, strict=True)))
        return places

    def _ahead(self, first: str, distance: int, limit: str) -> str:
        ahead = self.code.let(f"add nsw i64 {first}, {distance}")
        return ahead if distance == 1 else self.code.intrinsic("smin", "i64", ahead, limit)
