"""The backward pass: each derivative has one term for each use, upstream × local derivative.

On a network's assignments, that is the textbook's own delta formulas:

    delta_o = dL/dy_hat × f'(z_o)             dL/dw = delta × the weight's input
    delta_h = (Σ delta × weight) × f'(z_h)    dL/db = delta
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TypeAlias

from tinygrad221.textbook.formulas.calculus import partials, partials_at_zero
from tinygrad221.textbook.formulas.expressions import ONE, ZERO, Expression, Negative, Ref, Sum
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness.model import Line, Model, Phase, Position, Role

Local: TypeAlias = Callable[[Expression, Ref | None], list[Expression]]  # as `partials`
Paths: TypeAlias = dict[Name, list[Expression]]  # the terms that come back, by the line they left


class ChainRule:
    def __init__(self, model: Model, objective: Name) -> None:
        self.model, self.objective = model, objective
        forward = [line for line in model.forward if line.role != "penalty"]  # its slope is stated
        # A sample's lines are derivatives of that sample's own loss.
        self._inner = {x.name: x for x in forward if x.name.but(sample=0) != objective}
        self._names: dict[str, Name] = {
            name: name.but(of=objective) for name in [*self._inner, *model.differentiated]
        }
        for name, line in self._inner.items():
            if line.role == "z" and line.position.unit:
                self._names[name] = name.but(stem=line.position.unit.delta)
        self._paths: dict[str, Paths] = {x: {} for x in self._names if x not in model.stated}
        self._readers: list[Line] = []  # those that pass something back
        for line in reversed(forward):
            is_used = line.name not in self._inner or self._paths.get(line.name, True)
            if is_used and not self._paths.keys().isdisjoint(line.reads):
                self._readers.append(line)
                for source, terms in self._sent_back(line, partials).items():
                    self._paths[source][line.name] = terms

    def lines(self) -> Iterator[Line]:
        """From the output back, and then the gradients."""
        careful = self.with_slopes(partials_at_zero, (x for x in self._readers if not x.whole))

        def line(about: Name, phase: Phase, role: Role, position: Position) -> Line:
            name, stated = self._names[about], self.model.stated.get(about)
            formula, spare = stated or (self._sum(about, self._paths[about]), careful.get(name))
            return Line(name, formula, phase, role, position, about, spare)

        arrays = [list(x) for _, x in groupby(self._inner.values(), lambda x: x.name.stem)]
        backwards = (line for elements in reversed(arrays) for line in elements)
        for x in sorted(backwards, key=self._order):
            yield line(x.name, "backward", "delta" if x.role == "z" else "blame", x.position)
        for name, position in self.model.differentiated.items():
            yield line(name, "gradient", "gradient", position)

    def _order(self, line: Line) -> tuple[int, int, bool, int]:
        """Books take the layers from the last, but the neurons of a layer from the first."""
        unit, row = line.position.unit, line.position.row
        activation = self.model.activations.get(line.name)
        needs_all = bool(activation and activation.is_softmax)  # so its deltas come last
        return line.name.sample, -unit.layer if unit else 0, needs_all, row

    def with_slopes(self, local: Local, lines: Iterable[Line]) -> dict[str, Expression]:
        """The derivatives that change if `local` gives the local derivatives within `lines`."""
        changed: dict[str, Paths] = {}
        for line in lines:
            for source, terms in self._sent_back(line, local).items():
                if terms != self._paths[source].get(line.name, terms):
                    changed.setdefault(source, dict(self._paths[source]))[line.name] = terms
        return {self._names[x]: self._sum(x, paths) for x, paths in changed.items()}

    def sign_of(self, name: str) -> int:
        """-1 toward a neuron's z, where a book takes its delta to be minus the derivative."""
        return 1 if self._names[name].of else self.model.delta_sign

    def _sent_back(self, line: Line, local: Local) -> dict[str, list[Expression]]:
        found: dict[str, list[Expression]] = {}

        def send(node: Expression, upstream: Expression, result: Ref | None = None) -> None:
            if isinstance(node, Ref) and node.name in self._paths:
                found.setdefault(node.name, []).append(upstream)
            slopes = local(node, result) if node.parts else ()
            for part, slope in zip(node.parts, slopes, strict=True):
                if part.parts or (isinstance(part, Ref) and part.name in self._paths):
                    send(part, upstream * slope)

        upstream: Expression = ONE  # of the objective
        if line.name in self._inner:
            upstream = self._signed(line.name, Ref(self._names[line.name]))
        if line.whole and line.is_softmax:  # by its Jacobian, as books have it
            p = Ref(line.name)
            for z, other in zip(*line.whole.operands, strict=True):
                send(Ref(z), upstream * (line.slope if other == line.name else -(p * Ref(other))))
        else:
            send(line.formula, upstream, Ref(line.name))
        return found

    def _signed(self, name: str, formula: Expression) -> Expression:
        return formula if self.sign_of(name) > 0 else -formula

    def _sum(self, name: str, paths: Paths) -> Expression:
        terms = [term for reader in reversed(paths) for term in paths[reader]]
        is_turned = self.model.delta_sign < 0 and all(isinstance(x, Negative) for x in terms)
        terms = [-term for term in terms] if is_turned else terms  # one minus sign will do
        formula = Sum(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO
        formula = formula if self._names[name].sample else formula / self.model.averaged
        formula = self._signed(name, -formula if is_turned else formula)
        penalty = self.model.penalties.get(Name.read(name))
        return formula + penalty if penalty else formula
