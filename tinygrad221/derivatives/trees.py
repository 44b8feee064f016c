"""Numbers nested in lists, tuples, dicts and NumPy arrays, taken apart and put together."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

Tree: TypeAlias = Any
_SEQUENCE = list, tuple
_BRANCH = dict, list, tuple


def is_array(tree: Tree) -> bool:
    numpy = sys.modules.get("numpy")  # nobody holds an array without having imported NumPy
    return numpy is not None and isinstance(tree, numpy.ndarray)


def map_parts(function: Callable[..., Any], tree: Tree, *alike: Tree) -> Tree:
    """Apply `function` to each number or whole array, and to its counterparts in `alike`."""
    if isinstance(tree, dict):
        return {key: map_parts(function, tree[key], *(t[key] for t in alike)) for key in tree}
    if isinstance(tree, _SEQUENCE):
        parts = [map_parts(function, *group) for group in zip(tree, *alike, strict=True)]
        return getattr(tree, "_make", type(tree))(parts)  # named tuples have `_make`
    return function(tree, *alike)


def arranged_like(like: Tree, tree: Tree, name: str, likes_name: str) -> Tree:
    """The parts of `tree` as lists, in the order of `like`'s keys. Their shapes must be equal."""
    if _outline(tree) != _outline(like):
        raise ValueError(
            f"{name} is {describe(tree)}, but {likes_name} is {describe(like)}. "
            "They must have the same shape."
        )
    if not isinstance(like, _BRANCH):
        return tree
    keys = like if isinstance(like, dict) else range(len(like))
    return [
        arranged_like(like[key], tree[key], f"{name}[{key!r}]", f"{likes_name}[{key!r}]")
        for key in keys
    ]


def _outline(tree: Tree) -> object:
    if isinstance(tree, dict):
        return set(tree)
    if isinstance(tree, _SEQUENCE):
        return [isinstance(tree, list), getattr(tree, "_fields", len(tree))]
    return getattr(tree, "shape", ())


def describe(tree: Tree) -> str:
    """What it is, without looking inside its parts."""
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if isinstance(tree, _SEQUENCE):
        return f"a {type(tree).__name__} of {len(tree)}"
    return f"an array of shape {tree.shape}" if is_array(tree) else f"one {type(tree).__name__}"


def flatten(tree: Tree) -> list[Any]:
    """Every number in the tree, in order."""
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, _SEQUENCE):
        return [number for part in tree for number in flatten(part)]
    return tree.ravel().tolist() if is_array(tree) else [tree]


def rebuild(like: Tree, items: Iterable[Tree]) -> Tree:
    """`like` with each number replaced by the next item. Items that are trees add their axes."""
    remaining = iter(items)

    def fill(part: Any) -> Tree:
        if not is_array(part):
            return next(remaining)
        chunk = [next(remaining) for _ in range(part.size)]
        if chunk and isinstance(chunk[0], _BRANCH):
            return map_parts(lambda *column: _array(column, part.shape), *chunk)
        return _array(chunk, part.shape)

    return map_parts(fill, like)


def _array(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    from tinygrad221.recording import arrays

    array = arrays.of(sys.modules["numpy"].array(items))
    return array.reshape(shape + array.shape[1:])[()]


def names_of(stem: str, tree: Any) -> list[str]:
    """Of each number, as Python would reach it."""
    tree = tree.tolist() if is_array(tree) else tree
    if not isinstance(tree, dict | list | tuple):
        return [stem]
    keys = tree if isinstance(tree, dict) else range(len(tree))
    return [name for key in keys for name in names_of(f"{stem}[{key!r}]", tree[key])]
