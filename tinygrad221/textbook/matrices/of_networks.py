"""A network, layer by layer. With `weight_rows = "inputs"` vectors are rows, and z = x W + b."""

from functools import cached_property

from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    Constant,
    Expression,
    Ref,
    call,
    opposite,
    total,
)
from tinygrad221.textbook.matrices.lines import ArrayLine, Matrices, Rows
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.networks import L2, Network
from tinygrad221.textbook.updates import Descent, Rule
from tinygrad221.textbook.witness import Plan


class NetworkMatrices(Matrices):
    def __init__(self, plan: Plan, network: Network) -> None:
        self.network, self.depth = network, len(network.layers)
        self.is_turned = network.weight_rows == "inputs"

        def laid_out(array: Array[Name]) -> Array[Name]:
            """A row for each neuron, and a column for each input or each sample."""
            if len(array.shape) == 2:
                return network.oriented(array)
            samples = [0] if array.items[0] in network.start else plan.samples
            rows = ([name.but(sample=k) for k in samples] for name in array.items)
            return network.oriented(Array.of_rows(rows))

        super().__init__(plan, {name: laid_out(x) for name, x in network.arrays.items()})

    def _times(self, left: Expression, right: Expression) -> Expression:
        return call("@", right, left) if self.is_turned else call("@", left, right)

    def _summed(self, array: Expression, over_samples: bool) -> Expression:
        """Or else over the neurons."""
        return call("sum", array, int(over_samples != self.is_turned))

    def _input(self, k: int) -> Expression:
        return Ref(Name("a", layer=k - 1) if k > 1 else Name("x"))

    def _offset(self, k: int) -> Name | None:
        return next((x for x in (_at("b", k), _at("theta", k)) if x in self.arrays), None)

    @cached_property
    def _owners(self) -> dict[str, Expression]:
        return {x: Ref(name) for name, array in self.arrays.items() for x in array.items}

    def _whole(self, formula: Expression) -> Expression:
        """A formula that every element shares, from that of one."""
        return formula.substitute(self._owners)

    def forward(self) -> Rows:
        for k, layer in enumerate(self.network.layers, 1):
            z, offset = self._times(Ref(_at("W", k)), self._input(k)), self._offset(k)
            if offset:
                z = z - Ref(offset) if layer.subtracted else z + Ref(offset)
            yield ArrayLine(_at("z", k), z)
            first = self.scalar_lines(_at("a", k))[0]
            softmax = call("softmax", Ref(_at("z", k)))
            yield ArrayLine(
                _at("a", k), softmax if first.is_softmax else self._whole(first.formula)
            )
        for line in self.plan.model.forward:
            if line.role == "penalty":
                weights = (Ref(_at("W", k + 1)) for k in range(self.depth))
                squares = total(call("sum", matrix**2) for matrix in weights)
                yield ArrayLine(line.name, Constant(self.network.l2, L2) / 2 * squares)
            elif line.role == "loss":
                yield line

    def _signed(self, formula: Expression) -> Expression:
        """Between a derivative and the deltas."""
        return formula if self.network.delta_sign > 0 else opposite(formula)

    def _error(self, k: int) -> Expression:
        """What comes back to the outputs of a layer, with the sign of the deltas."""
        if k == self.depth:
            return self._signed(self._whole(self.scalar_lines(_at("a", k, of="L"))[0].formula))
        return self._times(call("transpose", Ref(_at("W", k + 1))), Ref(_at("delta", k + 1)))

    def backward(self) -> Rows:
        for k in range(self.depth, 0, -1) if self.plan.objective else ():
            delta, blame, a = _at("delta", k), _at("a", k, of="L"), Ref(_at("a", k))
            first, error = self.scalar_lines(a.name)[0], self._error(k)
            if (own := self.scalar_lines(delta)[0]).about in self.plan.model.fused:
                is_bare = len(own.reads) == 2  # or else the targets do not sum to 1
                bare = ArrayLine(delta, self._whole(own.formula), includes=[blame])
                yield from [bare] if is_bare else self.scalar_lines(delta)
            elif first.is_softmax:
                yield ArrayLine(blame, self._signed(error))
                mean = self._summed(Ref(blame) * a, over_samples=False)
                yield ArrayLine(delta, self._signed(a * (Ref(blame) - mean)))
            elif (slope := self._whole(first.slope)) == ONE:
                yield ArrayLine(delta, error, includes=[blame])
            else:
                factor = call("f'", Ref(_at("z", k)))
                halfway = Ref(blame) * factor if self.network.delta_sign > 0 else None
                yield ArrayLine(delta, error * factor, slope, halfway, [blame])

    def gradients(self) -> Rows:
        for k in range(self.depth, 0, -1):
            for name in filter(None, [_at("W", k), self._offset(k)]):
                if (gradient := name.but(of="L")) in self.arrays:
                    yield ArrayLine(gradient, self._gradient_formula(name))
        if (gradient := Name("x", of="L")) in self.arrays:
            yield ArrayLine(gradient, self._signed(self._error(0)))

    def _gradient_formula(self, parameter: Name) -> Expression:
        formula: Expression = Ref(delta := _at("delta", parameter.layer))
        if parameter.stem == "W":
            formula = self._times(formula, call("transpose", self._input(parameter.layer)))
        elif len(self.arrays[parameter].items) == 1 < len(self.arrays[delta].items):
            formula = call("sum", formula)
        elif len(self.plan.samples) > 1:
            formula = self._summed(formula, over_samples=True)
        formula = self._signed(formula / self.plan.model.averaged)
        if parameter.stem == "W" and self.network.l2:
            return formula + Constant(self.network.l2, L2) * Ref(parameter)
        return -formula if parameter.stem == "theta" else formula

    def _gradient(self, parameter: Name, rule: Rule) -> Expression:
        if self.network.delta_sign < 0 and isinstance(rule, Descent):  # ΔW = eta δ aᵀ
            return self._gradient_formula(parameter)
        return super()._gradient(parameter, rule)

    def after(self) -> Rows:
        earlier = [_at(x, k + 1).new for k in range(self.depth) for x in "za"]
        yield ArrayLine(earlier.pop(), None, includes=earlier)


def _at(stem: str, layer: int, of: str = "") -> Name:
    return Name(stem, of, layer=layer)
