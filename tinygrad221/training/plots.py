"""Pictures of a training run. Each is a matplotlib `Figure`."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tinygrad221.errors import InputError
from tinygrad221.text import files

FORMATS = (".png", ".svg", ".pdf")
_GRID = 300  # points along each side of a decision boundary
_MOST_DOTS = 2000  # more would hide the boundary
_MARKERS = "os^Dv<>pPX"  # classes differ in shape too, for those who cannot tell the colours apart
_literal_text = matplotlib.rc_context({"text.parse_math": False})  # a $ in a name is just a $


@_literal_text
def loss_plot(losses: Sequence[float], name: str = "loss") -> Figure:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(range(1, len(losses) + 1), losses, marker="." if len(losses) < 30 else "")
    axes.set(xlabel="epoch", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if 0 < 30 * min(losses) < max(losses):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    return figure


@_literal_text
def boundary_plot(
    predict: Callable[[Any], Any],
    X: Any,
    y: Any,
    inputs: Sequence[str] = ("x1", "x2"),
    target: str = "y",
    classes: Sequence[str] = (),
) -> Figure:
    """The rows as dots, on what `predict` says around them.

    With `classes`, `y` holds their positions, and `predict` gives each one's probability (for two
    classes, the second one's will do). Without, both are quantities.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    margins = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0) / 8, 1)
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - margins, X.max(axis=0) + margins, _GRID).T)
    field = np.reshape(predict(np.column_stack([x.ravel() for x in grid])), (_GRID, _GRID, -1))
    shown = np.random.default_rng(0).permutation(len(y))[:_MOST_DOTS]
    X, y = X[shown], y[shown]
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=inputs[0], ylabel=inputs[1])
    dots: dict[str, Any] = {
        "edgecolors": "white",
        "linewidths": 0.5,
        "s": 28 if len(y) > 20 else 90,
    }
    if not classes:
        shades = axes.contourf(*grid, field[..., 0], levels=20)
        axes.scatter(X[:, 0], X[:, 1], c=y, **dots).set_norm(shades.norm)
        figure.colorbar(shades, label=target)
        return figure
    if field.shape[-1] == 1:
        field = np.dstack([1 - field, field])
    handles = []
    for k in range(len(classes)):
        lead = field[..., k] - np.delete(field, k, axis=-1).max(axis=-1)
        axes.contourf(*grid, lead, levels=[0, np.inf], colors=f"C{k}", alpha=0.2)
        marker = _MARKERS[(k + k // 10) % len(_MARKERS)]
        handles.append(axes.scatter(*X[y == k].T, color=f"C{k}", marker=marker, zorder=2, **dots))
    figure.legend(
        handles[:15],
        [name[:30] for name in classes[:15]],
        title=target[:30],
        loc="outside right upper",
    )
    return figure


def format_of(path: files.PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot draw {path}: a plot's name ends in {', '.join(FORMATS)}.")
    return suffix[1:]


def save_plot(figure: Figure, path: files.PathLike) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=format_of(path), dpi=150)
    files.write(path, picture.getvalue())
