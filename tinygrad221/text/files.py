"""Reading and writing users' files."""

import os
import shutil
import uuid
from pathlib import Path
from typing import TypeAlias

from tinygrad221.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def read_text(path: PathLike, limit: int) -> str:
    """A UTF-8 file of at most `limit` characters."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if len(text) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} characters.")
    return text


def write(path: PathLike, content: str | bytes) -> None:
    """Write all or nothing: after a failure, the old file is still whole."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
            target.write_bytes(data)
            return
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
