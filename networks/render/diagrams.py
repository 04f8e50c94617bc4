"""`draw`: a network, or a result about one, as a diagram."""

import math
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import networkx as nx

from channels.numerics.checks import whole
from networks.errors import suggestion
from networks.extras import MissingExtraError
from networks.files.disk import save_bytes
from networks.model.building import build_model
from networks.model.structure import Model
from networks.render import layout, panels
from networks.render.captions import several
from networks.render.colours import FAINT, INK
from networks.render.markup import block, statement, table, text
from networks.render.network import SMALL, Picture, owner
from networks.results import Outputs, Reduction
from networks.text import excerpt

_FONT = "Helvetica,Arial,sans-serif"
_MOST_BOXES = 1000  # Graphviz can take minutes beyond this.
_STEPS_SEARCHED = 2000  # For knots. A longer derivation's knots lie inside banks.


@dataclass(frozen=True, repr=False)
class Diagram:
    """A drawing, as `draw` returns it. It shows inline in a notebook.

    Parameters
    ----------
    source
        The drawing as text, in Graphviz's DOT language.

    Examples
    --------
    >>> from networks import layered
    >>> draw(layered([3], crossover=0.1)).source.splitlines()[0]
    'digraph diagram {'
    """

    source: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram in the format that the suffix names: .svg, .png, .pdf or .dot.

        Parameters
        ----------
        path
            The file to write. An existing one is replaced in one step.

        Raises
        ------
        ValueError
            If the suffix names no such format.
        OSError
            If the file cannot be written, or Graphviz fails.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from networks import layered
        >>> with TemporaryDirectory() as folder:
        ...     draw(layered([3], crossover=0.1)).save(f"{folder}/vote.dot")
        """
        save_bytes(path, layout.renderer(path)(self.source))

    def __repr__(self) -> str:
        """Return the size of the drawing."""
        return f"<Diagram: {len(self.source.splitlines())} lines of DOT>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        try:
            return {"image/svg+xml": layout.render(self.source, "svg").decode()}
        except MissingExtraError as error:
            return {"text/plain": f"{self!r}: {error}"}


def draw(
    thing: Any,
    *,
    shade: Mapping[Any, float] | None = None,
    legend: str | None = None,
    width: int = 9,
    depth: int = 9,
) -> Diagram:
    """Draw a network, or a result with its network, its stages and its equivalent channel.

    Parameters
    ----------
    thing
        A graph, or what `reduce`, `reduce_outputs`, `simulate`, `grow`, `prune` or `design` gave.
    shade
        A number for each node, such as `sensitivity(graph)`, to shade by in place of its error.
    legend
        What the shades mean.
    width, depth
        The most boxes in a column, and the most columns. A wider layer is drawn as one bank, and
        the middle of a deeper network as blocks of layers.

    Returns
    -------
    Diagram
        The drawing, which shows in a notebook and has a method `save`.

    Raises
    ------
    TypeError
        If `thing` is neither a graph nor a result about one.
    ValueError
        If the network or `shade` is not valid, or there are too many boxes to lay out.

    Examples
    --------
    >>> from networks import layered, reduce
    >>> "crossover 0.149873" in draw(reduce(layered([5, 3], crossover=0.2))).source
    True
    """
    width, depth = int(whole(width, "width", 1, 100)), int(whole(depth, "depth", 3, _MOST_BOXES))
    if isinstance(thing, Outputs) and len(thing.each) == 1:
        (thing,) = thing.each.values()
    result = thing.any_wrong if isinstance(thing, Outputs) else getattr(thing, "reduction", thing)
    result = result if isinstance(result, Reduction) else None
    if result is None and not isinstance(thing, nx.Graph):
        raise TypeError(f"draw takes a networkx.DiGraph or a result about one, got {thing!r:.60}")
    model = result.model if result else build_model(thing)
    if shade is not None:
        _check_shade(shade, model)
    picture = Picture(model, width, depth, shade, getattr(thing, "added", {}))
    if len(picture.boxes) + len(picture.bundles) // 3 > _MOST_BOXES:
        raise ValueError(
            f"width = {width} and depth = {depth} give {len(picture.boxes):,} boxes and "
            f"{len(picture.bundles):,} arrows, too many to lay out; lower them"
        )
    gap = 0.75 if len(picture.bundles) > 2 * len(picture.boxes) else 0.32
    searched = result.steps if result and len(result.steps) <= _STEPS_SEARCHED else ()
    network = picture.statements([step for step in searched if step.nodes and step.rule != "rows"])
    parts = [panels.panel("network", _title(thing, model) if result else [], network)]
    if key := picture.legend(legend or _meaning(shade)):
        parts.append(
            panels.panel("legend", [], [statement("key", label=key, shape="plain", style="")])
        )
    if isinstance(thing, Outputs):
        parts.append(panels.panel("outputs", ["Outputs"], panels.outputs(thing)))
    elif result:
        if result.stages:
            parts.append(panels.panel("stages", ["Stages in series"], panels.stages(result)))
        parts.append(panels.panel("channel", ["Equivalent channel"], panels.channel(result, gap)))
    if assumptions := (result or model).assumptions:
        rows = table((text(line, size=SMALL, wrap=70) for line in assumptions), align="LEFT")
        note = statement("assumptions", label=rows, shape="plain", style="")
        parts.append(panels.panel("assumptions", ["Assumptions"], [note]))
    return Diagram(block("digraph diagram", [*_settings(gap), *parts[::-1]]) + "\n")


def _settings(gap: float) -> list[str]:
    font = {"fontname": _FONT, "fontcolor": INK}
    page = {"rankdir": "LR", "pack": 4, "packmode": "array_ict1", "nodesep": 0.18}
    box = {"shape": "box", "style": "rounded,filled", "margin": "0.1,0.05", "height": 0.3}
    return [
        statement("graph", **page, ranksep=gap, **font),
        statement("node", **box, width=0.4, fontsize=11, color=INK, penwidth=0.8, **font),
        statement("edge", arrowsize=0.6, fontsize=SMALL - 1, color=FAINT, penwidth=0.8, **font),
    ]


def _title(thing: Any, model: Model) -> list[str]:
    neurons = sum(neuron.count for neuron in model.neurons) - len(model.sources)
    if hasattr(thing, "neurons"):
        widths = " → ".join(excerpt([f"{width:,}" for width in thing.widths], 8))
        notes = ["each neuron in the first column stands for a subtree"] * (neurons < thing.neurons)
        return [f"Design of {several(thing.neurons, 'neuron')}", f"widths {widths}", *notes]
    title = f"Network of {several(neurons, 'neuron')}"
    return [title, thing.summary] if hasattr(thing, "summary") else [title]


def _meaning(shade: object) -> str:
    if shade is None:
        return "error ε"
    return "[sensitivity]" if hasattr(shade, "shares") else "[value]"


def _check_shade(shade: Mapping[Hashable, float], model: Model) -> None:
    if not isinstance(shade, Mapping):
        raise TypeError(f"shade must map nodes to numbers, got {shade!r:.60}")
    for node, value in shade.items():
        if type(value) is not float and not isinstance(value, Real):
            raise TypeError(f"shade[{node!r}] must be a number, got {value!r:.60}")
        if not math.isfinite(value):
            raise ValueError(f"shade[{node!r}] must be finite, got {value}")
    if shade and not any(owner(name) in shade for name in model.names):
        node = next(iter(shade))
        hint = suggestion(node, model.names[:1000])
        raise ValueError(f"shade names no node of the network, got {node!r}{hint}")
