"""Errors that a user can put right. The command line prints them, and exits with status 2."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file or an option that cannot be used. Each argument names one cause."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class MissingDependencyError(ImportError):
    """A package or a program that has to be installed first."""


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence that offers the nearest known spelling, or nothing if none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: name the extra that brings a missing package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"This needs {error.name}, from the extra [{extra}]. "
            f'In your clone of tinygrad221, run: pip install ".[{extra}]"'
        ) from None
