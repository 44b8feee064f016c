"""Reading and writing users' files."""

import io
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from tinygrad221.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

# What Excel, Notepad and PowerShell save. Among fewer candidates a short file is read more surely.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
    "cp1250", "cp1251", "cp1252", "gb18030", "cp932",
)  # fmt: skip
_used: ContextVar[list[os.stat_result] | None] = ContextVar("used", default=None)


@contextmanager
def guarding() -> Iterator[None]:
    """Within this, no file that has been read or written can be written over, by any name."""
    token = _used.set([])
    try:
        yield
    finally:
        _used.reset(token)


def _guard(path: Path) -> None:
    if (used := _used.get()) is not None:
        used.append(path.stat())


def read_bytes(path: PathLike, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
        _guard(Path(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
    return data


def read_text(path: PathLike, limit: int) -> str:
    """The text of a file of at most `limit` bytes. A web page's no-break spaces become plain."""
    return decode(read_bytes(path, limit), path).replace("\xa0", " ")


def decode(data: bytes, source: PathLike) -> str:
    import chardet  # slow to import, and the built-in examples do not need it

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    try:
        return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "utf-8").read()
    except UnicodeError:
        raise InputError(f"{source} is not text that can be read. Save it as UTF-8.") from None


def write(path: PathLike, content: str | bytes) -> None:
    """Write all or nothing: after a failure, the old file is still whole. Text is UTF-8."""
    if isinstance(content, str):
        suffix = Path(path).suffix.lower()
        if suffix in (".xlsx", ".xls"):
            raise InputError(f"Cannot write a workbook. End {path} in .csv, which Excel opens.")
        content = for_excel(content) if suffix in (".csv", ".tsv") else content
        content = content.encode(errors="replace")
    require_writable(path)
    try:
        if is_standard_output(path) or (Path(path).exists() and not Path(path).is_file()):
            with Path(path).open("ab") as stream:  # a device or a pipe must not be replaced
                stream.write(content)
        else:
            _replace(Path(path).resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def for_excel(table: str) -> str:
    """Without a byte order mark, Excel reads a CSV file in the machine's old code page."""
    return table if table.isascii() else f"\ufeff{table}"


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    _guard(target)


def require_writable(path: PathLike) -> None:
    """`write` checks this too. Call it before long work."""
    target = Path(path)
    try:
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
        if not target.is_file():
            return
        status = target.stat()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    if any(os.path.samestat(status, used) for used in _used.get() or ()):
        raise InputError(
            f"Writing {path} would overwrite a file that this command uses. Choose another name."
        )
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):  # root has access to anything
        raise InputError(f"Cannot write {path}: it is read-only.")


def is_standard_output(path: PathLike) -> bool:
    """As /dev/stdout is. If that leads to a file, the shell has opened it, perhaps to append."""
    with suppress(OSError):
        return os.path.samestat(Path(path).stat(), os.fstat(sys.stdout.fileno()))
    return False
