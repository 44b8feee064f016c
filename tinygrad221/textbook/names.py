"""The name of a quantity, which knows its own parts."""

from __future__ import annotations

import re
from typing import Any, Self

_TYPED = re.compile(r"(?:d(\w+)/d|((?:last_)?change)_)?(.+?)(_new)?(?:\[(\d+)\])?", re.DOTALL)


class Name(str):
    """`dL/dw_x1h1`, `change_b_o` or `z_o_new[2]`. It equals its spelling."""

    __slots__ = ("is_new", "of", "prefix", "sample", "stem")
    stem: str
    of: str  # it is the derivative of this, toward the rest
    prefix: str  # what an update keeps for a parameter, such as its "change"
    is_new: bool  # after the update
    sample: int  # of a batch, from 1; or else 0

    def __new__(
        cls, stem: str, of: str = "", prefix: str = "", is_new: bool = False, sample: int = 0
    ) -> Self:
        before = f"d{of}/d" if of else f"{prefix}_" if prefix else ""
        after = "_new" * is_new + (f"[{sample}]" if sample else "")
        name = super().__new__(cls, f"{before}{stem}{after}")
        name.stem, name.of, name.prefix, name.is_new, name.sample = stem, of, prefix, is_new, sample
        return name

    @classmethod
    def read(cls, text: str) -> Name:
        """A name keeps its parts. Those of a user's label are read from its spelling."""
        if isinstance(text, Name):
            return text
        if not (parts := _TYPED.fullmatch(text)):
            return cls(text)
        of, prefix, stem, new, sample = parts.groups("")
        name = cls(stem, of, prefix, bool(new), int(sample[:9] or 0))
        return name if name == text else cls(text)

    def but(self, **parts: Any) -> Name:
        own = {"of": self.of, "prefix": self.prefix, "is_new": self.is_new, "sample": self.sample}
        return Name(**{"stem": self.stem, **own, **parts})

    @property
    def new(self) -> Name:
        return Name(self.stem, self.of, self.prefix, True, self.sample)
