"""A user's own operation, as good as a built-in one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tinygrad221.derivatives.trees import flatten, is_array, rebuild
from tinygrad221.engine import Operation, Value, record
from tinygrad221.maths import Number, as_number
from tinygrad221.rules import Result


@dataclass(frozen=True)
class Primitive:
    """Call it on values to record a node, or on plain numbers to get a plain number."""

    name: str
    value: Callable[..., Number]
    partials: tuple[Callable[..., Number], ...]

    def __call__(self, *operands: Any) -> Any:
        if len(operands) != len(self.partials):
            raise TypeError(
                f"{self.name} has {len(self.partials)} partials but got {len(operands)} arguments."
            )
        if len(operands) == 1 and is_array(operands[0]):
            return rebuild(operands[0], map(self, flatten(operands[0])))
        if any(isinstance(operand, Value) for operand in operands):
            return record(Operation(self.name, self._rule), *operands)
        return self.value(*operands)

    def _rule(self, *operands: Number) -> Result:
        results = (self(*operands), *(partial(*operands) for partial in self.partials))
        return tuple(x if hasattr(x, "_apply") else self._real(x) for x in results)

    def _real(self, result: object) -> Number:
        if (number := as_number(result)) is None:
            raise ValueError(f"it gave {result!r}, which is not a real number")
        return number

    def __get__(self, instance: Value | None, owner: type) -> Callable[..., Any]:
        """`Value.erfc = erfc` makes it a method."""
        return self if instance is None else lambda *others: self(instance, *others)


def primitive(
    value: Callable[..., Number], *partials: Callable[..., Number], name: str = ""
) -> Primitive:
    """Declare an operation by its value and its partial derivative toward each argument.

    `value` is given plain numbers. For higher derivatives the partials are given `Value`s, so
    write them with arithmetic, `tinygrad221.maths`, NumPy's functions or other primitives.
    """
    if not partials:
        raise TypeError("primitive needs one partial derivative for each argument.")
    own_name = getattr(value, "__name__", "")
    return Primitive(name or (own_name if own_name.isidentifier() else "custom"), value, partials)
