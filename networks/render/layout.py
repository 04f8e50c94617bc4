"""From DOT to a picture, through whichever Graphviz is installed."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

from networks.extras import needs

_DOTS_PER_INCH = 192
# In a process of its own, since its Fontconfig writes warnings straight to standard error.
_PYGRAPHVIZ = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


def render(source: str, kind: str) -> bytes:
    """Lay out DOT `source` as "svg", "png" or "pdf"."""
    if kind == "png":
        source = source.replace("{", f"{{ dpi={_DOTS_PER_INCH};", 1)
    try:
        if find_spec("pygraphviz"):
            command = [sys.executable, "-P", "-c", _PYGRAPHVIZ, kind]
            return subprocess.run(
                command, input=source.encode(), capture_output=True, check=True
            ).stdout
        with needs("render", "a picture, without Graphviz's dot program,"):
            if not shutil.which("dot"):
                raise ModuleNotFoundError(name="pygraphviz")
        import graphviz

        return bytes(graphviz.pipe("dot", kind, source.encode(), quiet=True))
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"Graphviz could not lay out the diagram: {reason}") from error
