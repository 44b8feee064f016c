"""What each type of float can be trusted with."""

import re
import struct
import sys
from typing import NamedTuple


class FloatType(NamedTuple):
    epsilon: float
    figures: int


FLOAT64, FLOAT32 = FloatType(sys.float_info.epsilon, 17), FloatType(2**-23, 7)
_TYPES = {
    "float64": FLOAT64,
    "float32": FLOAT32,
    "float16": FloatType(2**-10, 4),
    "bfloat16": FloatType(2**-7, 3),
}


def named_in(text: object) -> FloatType | None:
    """As by a `dtype`."""
    name = re.search(r"b?float\d+", str(text))
    return _TYPES.get(name[0]) if name else None


def was_float32(number: float) -> bool:
    """`.item()` makes a float64 of it, whose last 29 bits are then 0."""
    return int.from_bytes(struct.pack(">d", number)) % 2**29 == 0
