"""Reading a user's file as text, and saving so that no file is ever left half written."""

import errno
import gzip
import io
import os
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from networks.errors import NetworkError

MAX_BYTES = 2**29


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the text of a UTF-8 file, without a byte-order mark and with plain line ends.

    A name that ends in .gz is unpacked, and "-" is standard input.

    Raises
    ------
    NetworkError
        If the file is larger than `MAX_BYTES`, or is not UTF-8. The message names the file.
    """
    name = os.fspath(path)
    opener = gzip.open if name.lower().endswith(".gz") else open
    size = os.stat(name).st_size if opener is open and name != "-" else 0  # 0 if it is unknown.
    with nullcontext(sys.stdin.buffer) if name == "-" else opener(name, "rb") as file:
        try:
            content = b"" if size > MAX_BYTES else file.read(size or MAX_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise NetworkError(f"{name}: not a whole gzip file ({error})") from None
    if max(size, len(content)) > MAX_BYTES:
        raise NetworkError(f"{name}: the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_text(name, line, f"byte 0x{error.object[error.start]:02x}") from None
    if "\0" in text:  # pandas would cut a cell short there.
        raise _not_text(name, text.count("\n", 0, text.index("\0")) + 1, "a zero byte")
    return text


def _not_text(name: str, line: int, cause: str) -> NetworkError:
    return NetworkError(f"{name}, line {line}: not UTF-8 text ({cause}); save the file as UTF-8")


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in front of any complaint about its contents."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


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
    temporary = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(content)
        temporary.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
