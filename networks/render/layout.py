"""Layouts, PNG and PDF, from whichever Graphviz is installed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from channels.numerics.checks import Floats
from networks.extras import MissingExtraError
from networks.files.disk import kind_of
from networks.render.scene import Point

_DOTS_PER_INCH = 300
# In a process of its own, since its Fontconfig writes warnings straight to standard error.
_PYGRAPHVIZ = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


def picture_kind(path: str | os.PathLike[str]) -> str:
    """Return the format that the suffix of `path` names, or refuse if it cannot be written."""
    kind = kind_of(path, "diagram", ["svg", "png", "pdf", "tex", "dot"])
    if kind != "dot":
        _engine()
    return kind


def quoted(*lines: str) -> str:
    """Return a DOT string that shows these lines as they are."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def positions(source: str) -> tuple[dict[str, Point], dict[tuple[str, str], Floats]]:
    """Lay out a graph, and return where its nodes are, and rows of points along its edges."""
    nodes, edges, t = {}, {}, np.linspace(0, 1, 9)[:, None]
    bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    for kind, *fields in map(str.split, render(source, "plain").decode().splitlines()):
        if kind == "node":
            nodes[fields[0]] = 72 * float(fields[1]), 72 * float(fields[2])
        elif kind == "edge":
            controls = 72 * np.array(fields[3 : 3 + 2 * int(fields[2])], float).reshape(-1, 2)
            pieces = [bezier @ controls[i : i + 4] for i in range(0, len(controls) - 1, 3)]
            edges[fields[0], fields[1]] = np.vstack(pieces)
    return nodes, edges


def render(source: str, kind: str) -> bytes:
    """Lay out DOT `source` in one of Graphviz's formats."""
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
