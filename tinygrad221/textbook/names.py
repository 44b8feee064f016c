"""The name of a quantity, which knows its own parts."""

from __future__ import annotations

import re
from typing import Any, Self

_TYPED = re.compile(
    r"(?:d(\w+)/d|((?:last_)?change)_)?(.*?[^^_])(_new)?(?:\[(\d{1,9})(?:,(\d{1,9}))?\])?",
    re.DOTALL,
)


class Name(str):
    """`dL/dw_x1h1`, `change_b_o`, `z_o_new[2]` or `W1_new[1,2]`. It equals its spelling."""

    __slots__ = ("element", "is_new", "layer", "of", "prefix", "sample", "stem")
    stem: str
    of: str  # it is the derivative of this, toward the rest
    prefix: str  # what an update keeps for a parameter, such as its "change"
    is_new: bool  # after the update
    sample: int  # of a batch, from 1; or else 0
    element: tuple[int, ...]  # of an array, from 1
    layer: int  # of an array of a network; or else 0

    def __new__(
        cls,
        stem: str,
        of: str = "",
        prefix: str = "",
        is_new: bool = False,
        sample: int = 0,
        element: tuple[int, ...] = (),
        layer: int = 0,
    ) -> Self:
        before = f"d{of}/d" if of else f"{prefix}_" if prefix else ""
        after = f"[{','.join(map(str, element))}]" if element else ""
        after += f"[{sample}]" if sample else ""
        name = super().__new__(cls, f"{before}{stem}{layer or ''}{'_new' * is_new}{after}")
        name.stem, name.of, name.prefix, name.is_new = stem, of, prefix, is_new
        name.sample, name.element, name.layer = sample, element, layer
        return name

    @classmethod
    def read(cls, text: str) -> Name:
        """A name keeps its parts. Those of a user's label are read from its spelling."""
        if isinstance(text, Name):
            return text
        if not (parts := _TYPED.fullmatch(text)):
            return cls(text)
        of, prefix, stem, new, first, second = parts.groups("")
        sample, element = (0, (int(first), int(second))) if second else (int(first or 0), ())
        name = cls(stem, of, prefix, bool(new), sample, element)
        return name if name == text else cls(text)

    @property
    def parts(self) -> dict[str, Any]:
        return {part: getattr(self, part) for part in Name.__slots__}

    def but(self, **parts: Any) -> Name:
        return Name(**self.parts | parts)

    @property
    def new(self) -> Name:
        return Name(self.stem, self.of, self.prefix, True, self.sample, self.element, self.layer)

    @property
    def base(self) -> Name:
        """The quantity from which it is derived: the `W[1,2]` of `dL/dW[1,2]`."""
        return Name(self.stem, element=self.element, layer=self.layer)

    @property
    def is_moment(self) -> bool:
        """A running mean or sum of an optimiser, such as Adam's `m_w_x1h1`."""
        return bool(self.prefix) and not self.prefix.endswith("change")
