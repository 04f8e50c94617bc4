"""From DOT to a picture, through whichever Graphviz is installed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from networks.extras import MissingExtraError
from networks.files.disk import kind_of

_DOTS_PER_INCH = 192
# In a process of its own, since its Fontconfig writes warnings straight to standard error.
_PYGRAPHVIZ = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


def renderer(path: str | os.PathLike[str]) -> Callable[[str], bytes]:
    """Return the function from DOT to the content of `path`, or refuse if there is none."""
    kind = kind_of(path, "diagram", ["svg", "png", "pdf", "dot"])
    if kind == "dot":
        return str.encode
    _engine()
    return partial(render, kind=kind)


def render(source: str, kind: str) -> bytes:
    """Lay out DOT `source` as "svg", "png" or "pdf"."""
    if kind == "png":
        source = source.replace("{", f"{{ dpi={_DOTS_PER_INCH};", 1)
    try:
        return _engine()(source.encode(), kind)
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"Graphviz could not lay out the diagram: {reason}") from error


def _engine() -> Callable[[bytes, str], bytes]:
    if find_spec("pygraphviz"):
        return _with_pygraphviz
    if shutil.which("dot"):
        return _with_dot
    raise MissingExtraError.of("render", "a picture, without Graphviz's dot program,")


def _with_pygraphviz(source: bytes, kind: str) -> bytes:
    command = [sys.executable, "-P", "-c", _PYGRAPHVIZ, kind]
    return subprocess.run(command, input=source, capture_output=True, check=True).stdout


def _with_dot(source: bytes, kind: str) -> bytes:
    import graphviz

    return bytes(graphviz.pipe("dot", kind, source, quiet=True))
