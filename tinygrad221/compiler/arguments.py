"""A call's arguments: their numbers are the machine code's inputs, and the rest is its shape."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tinygrad221.compiler.holders import is_library
from tinygrad221.derivatives.trees import Tree, flatten, map_parts, rebuild
from tinygrad221.engine import Value
from tinygrad221.maths import as_number

_FLOATS, _FLOAT64 = frozenset({float, int}), np.dtype(float)


def is_number(part: Any) -> bool:
    return not isinstance(part, bool | np.bool_) and as_number(part) is not None


def shape_of(tree: Tree, numbers: list[Any]) -> Hashable:
    """All that the machine code depends on. The tree's numbers are added to `numbers`."""
    kind: Any = type(tree)
    if kind is np.ndarray and tree.dtype is _FLOAT64:  # the usual cases come first
        numbers += tree.ravel().tolist()
        return "d", tree.shape
    if kind is float:
        numbers.append(tree)
        return float
    if isinstance(tree, (list, tuple)):
        if _FLOATS.issuperset(map(type, tree)):
            numbers += tree
            return kind, len(tree)
        return kind, *[shape_of(part, numbers) for part in tree]
    if isinstance(tree, np.ndarray):
        if tree.dtype.kind not in "biuf":
            return tree.shape, shape_of(flatten(tree), numbers)
        numbers += tree.ravel().tolist() if tree.dtype.kind == "f" else tree.flat
        return tree.dtype.char, tree.shape
    if isinstance(tree, dict):
        return dict, tuple(tree), shape_of(list(tree.values()), numbers)
    if isinstance(tree, Value):
        numbers.append(Value(0))  # a mark that a graph is wanted
        return Value
    if is_number(tree):
        numbers.append(tree)
        if isinstance(tree, np.integer):
            return tree.dtype.char
    else:  # a flag, a name or a model: part of the function. A user's == may overlook its numbers.
        is_plain = isinstance(tree, Hashable) and is_library(kind.__module__)
        return id(kind), tree if is_plain else id(tree)
    return float


def numbers_in(tree: Tree) -> list[Any]:
    numbers: list[Any] = []
    shape_of(tree, numbers)
    return numbers


def with_items(tree: Tree, items: Sequence[Any]) -> Tree:
    """A copy of the tree, with `items` in place of its numbers."""
    remaining = iter(items)

    def replace(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            parts = flatten(part.astype(float) if part.dtype == bool else part)
            return rebuild(part, map(replace, parts))
        return next(remaining) if is_number(part) else part

    return map_parts(replace, tree)


def with_nodes(tree: Tree) -> tuple[Tree, list[Value]]:
    """A copy of the tree with a new node for each number, and those nodes."""
    nodes = [Value(float(number)) for number in numbers_in(tree)]
    return with_items(tree, nodes), nodes
