"""The one place where a user's file becomes text."""

import io
import os

from networks.errors import NetworkError

MAX_BYTES = 2**29


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the text of a UTF-8 file, without a byte-order mark and with plain line ends.

    Raises
    ------
    NetworkError
        If the file is larger than `MAX_BYTES`, or is not UTF-8. The message names the file.
    """
    name = os.fspath(path)
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # A pipe has no size, so the read is capped too.
        content = b"" if size > MAX_BYTES else file.read(size or MAX_BYTES + 1)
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
