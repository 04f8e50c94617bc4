"""Saving that never leaves half a file."""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path


def kind_of(path: str | os.PathLike[str], thing: str, kinds: Sequence[str]) -> str:
    """Return the one of `kinds` that the suffix of `path` names."""
    kind = Path(path).suffix[1:].lower()
    if kind not in kinds:
        wanted = " or ".join(", ".join(f".{each}" for each in kinds).rsplit(", ", 1))
        raise ValueError(f"a {thing}'s name must end in {wanted}, got {os.fspath(path)!r}")
    return kind


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `save_bytes` could not write, or that is marked read-only."""
    target, name = Path(path).resolve(), os.fspath(path)
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "this is a folder, not a file", name)
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", name)
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only", name)
    if (target.is_file() or not target.exists()) and not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "its folder is read-only", name)


def save_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` with `content` in one step, so that an interrupt leaves the old file whole."""
    check_writable(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
        Path(path).write_bytes(content)
        return
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
