"""Saving that never leaves half a file."""

import os
import shutil
from pathlib import Path


def save_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` with `content` in one step, so that an interrupt leaves the old file whole."""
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
