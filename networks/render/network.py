"""The picture of a network: its boxes, arrows, knots and legend."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from networks.model.parts import Copy
from networks.model.structure import Model
from networks.reduction.measurement import as_channels
from networks.render import captions
from networks.render.captions import number, several
from networks.render.colours import ADDED, FAINT, INK, NEUTRAL, PAPER, Scale
from networks.render.markup import Html, block, statement, table, text
from networks.render.outline import Box, outline
from networks.results import Step

SMALL = 10
_MOST_LABELLED = 16  # With more arrows to label, the legend speaks for them all.


def owner(name: Hashable) -> Hashable:
    """Return the node of the user's graph that a name in the model belongs to."""
    return name.node if isinstance(name, Copy) else name


class Picture:
    """A model as DOT statements. `shade` replaces the errors, and `added` marks new neurons."""

    def __init__(
        self,
        model: Model,
        width: int,
        depth: int,
        shade: Mapping[Hashable, float] | None,
        added: Mapping[Hashable, int],
    ) -> None:
        self.model, self.by_error = model, shade is None
        self.boxes, self.bundles = outline(model, width, depth)
        self.sizes = [sum(model.neurons[v].count for v in box.nodes) for box in self.boxes]
        self.added = _added_to_nodes(model, added)
        self.outputs = set(model.outputs)
        self.values: Sequence[float | None]
        if shade is None:
            errors = captions.errors([neuron.noise for neuron in as_channels(model).neurons])
            pairs = zip(model.neurons, errors, strict=True)
            self.values = [None if n.spectrum and n.noise is None else e for n, e in pairs]
        else:
            self.values = [shade.get(owner(name)) for name in model.names]
        self.shades = [self._shade(box) for box in self.boxes]
        self.scale = Scale.of(filter(None, self.shades), 0.5 if self.by_error else 0.0)
        self.labels = {pair: captions.wire_lines(wires) for pair, wires in self.bundles.items()}
        self.crowded = sum(map(bool, self.labels.values())) > _MOST_LABELLED

    def _shade(self, box: Box) -> float | None:
        """Return a box's mean error, or else the value of largest size among the user's."""
        neurons = self.model.neurons
        known = [(x, neurons[v].count) for v in box.nodes if (x := self.values[v]) is not None]
        if not known:
            return None
        if self.by_error:
            return sum(value * count for value, count in known) / sum(count for _, count in known)
        return max((value for value, _ in known), key=abs)

    def statements(self, knots: Sequence[Step]) -> list[str]:
        """Return the boxes, with each knot's in a frame, and the arrows."""
        left = dict(enumerate(self.boxes))
        neurons = sum(bool(self.model.inputs[box.nodes[0]]) for box in self.boxes)
        lines = []
        for place, knot in enumerate(knots):
            names = set(knot.nodes)
            inside = [
                index
                for index, box in left.items()
                if all(self.model.names[node] in names for node in box.nodes)
            ]
            if 0 < len(inside) < neurons:
                label = table(text(line, size=SMALL) for line in _knot_lines(knot))
                frame = statement(
                    "graph", label=label, labeljust="c", style="dashed,rounded", pencolor=FAINT
                )
                boxes = [self._box(index, left.pop(index)) for index in inside]
                lines.append(block(f"subgraph cluster_knot{place}", [frame, *boxes[::-1]]))
        lines += (self._box(index, box) for index, box in left.items())
        # Graphviz stacks what comes first at the bottom.
        return [*lines[::-1], *(self._arrow(*pair) for pair in sorted(self.bundles)[::-1])]

    def _box(self, index: int, box: Box) -> str:
        model, size, shade = self.model, self.sizes[index], self.shades[index]
        source = not model.inputs[box.nodes[0]]
        owners = {owner(model.names[node]) for node in box.nodes}
        lines = captions.box_lines(model, box.nodes)
        amount = several(size, "source" if source else "neuron")
        if len(box.nodes) == 1:
            title, lines = model.names[box.nodes[0]], [amount] * (size > 1) + lines
        elif len(owners) == 1:
            title, lines = owners.pop(), [amount, *lines]
        else:
            title, lines = amount, [f"in {box.layers:,} layers"] * (box.layers > 1) + lines
        lines = [line for line in lines if line != str(title)]  # As a vote called "majority".
        outputs = len(self.outputs.intersection(box.nodes))
        if 0 < outputs < len(box.nodes):
            lines.append(several(outputs, "output"))
        if self.by_error and not source and model.neurons[box.nodes[0]].column:
            lines.append(f"ε {captions.span([self.values[v] or 0.0 for v in box.nodes])} alone")
        if shade is not None and not self.by_error:
            top = next(node for node in box.nodes if self.values[node] == shade)
            place = f" at {model.names[top]}" if len(owners) > 1 else ""
            lines.append(f"[{number(shade)}{place}]")
        rows = [text(title, bold=True), *(text(line, size=SMALL) for line in lines)]
        if added := sum(self.added.get(node, 0) for node in box.nodes):
            rows.append(
                text(f"+{added:,} added" if added < size else "added", bold=True, size=SMALL)
            )
        if shade is None:
            fill, ink = PAPER if source else NEUTRAL, INK
        else:
            fill, ink = self.scale.paint(shade) if self.scale else (PAPER, INK)
        return statement(
            f"n{index}",
            label=table(rows),
            shape="box3d" if size > 1 else "ellipse" if source else None,
            style="filled" if size > 1 else None,
            margin="0.13,0.1" if size > 1 else None,
            fillcolor=fill,
            fontcolor=ink,
            color=ADDED if added else None,
            penwidth=2.5 if added else None,
            peripheries=2 if outputs == len(box.nodes) else None,
        )

    def _arrow(self, start: int, end: int) -> str:
        wires = self.bundles[start, end]
        count, pairs = sum(wires.values()), self.sizes[start] * self.sizes[end]
        lines = [] if self.crowded else list(self.labels[start, end])
        if count == pairs and min(self.sizes[start], self.sizes[end]) > 1:
            lines.insert(0, "all to all")
        elif count > 1 and count != pairs and len(self.bundles) <= 2 * _MOST_LABELLED:
            lines[:0] = several(count, "wire").split()
        reader = self.boxes[end].nodes
        if (
            len(reader) == 1
            and self.model.neurons[reader[0]].rule.ordered
            and len(self.model.inputs[reader[0]]) > 1
        ):
            lines.insert(0, "in " + ", ".join(str(wire.position) for wire in wires))
        noisy = any(wire.noisy for wire in wires)
        line: dict[str, object] = {
            "style": "dashed" if noisy else None,
            "penwidth": 1.6 if count > 1 else None,
        }
        head = "odot" if all(wire.weight < 0 for wire in wires) else None
        if self.model.sources == self.boxes[start].nodes:
            line["weight"] = 3  # Keeps the first layer in one column.
        if not lines:
            return statement(f"n{start} -> n{end}", arrowhead=head, **line)
        # The label is a node on the arrow, since Graphviz drops edge labels when it packs panels.
        middle, label = f"w{start}_{end}", table(text(each, size=SMALL - 1) for each in lines)
        return "\n".join(
            [
                statement(middle, label=label, shape="none", style="", margin=0.03, height=0),
                statement(f"n{start} -> {middle}", arrowhead="none", **line),
                statement(f"{middle} -> n{end}", arrowhead=head, **line),
            ]
        )

    def legend(self, meaning: str) -> Html | None:
        """Return the colour scale, and a note for each mark that the picture uses."""
        wires = [wire for bundle in self.bundles.values() for wire in bundle]
        noisy = [wire for wire in wires if wire.noisy]
        notes = []
        if self.scale and any(len(box.nodes) > 1 for box in self.boxes):
            notes.append(f"a bank is shaded by its {'mean' if self.by_error else 'largest'}")
        if noisy:
            details = captions.noise_lines(noisy) if self.crowded else []
            notes.append(", ".join(["dashed arrow: noisy wire", *details]))
        if self.crowded and (weights := {wire.weight for wire in wires}) != {1}:
            notes.append(f"weights {captions.span(weights)}")
        if any(wire.weight < 0 for wire in wires):
            notes.append("ring: negative weight")
        if self.added:
            notes.append("thick orange border: neurons added")
        rows = [_swatches(self.scale, meaning)] if self.scale else []
        if notes:
            rows.append(text("; ".join(notes), size=SMALL, wrap=70))
        return table(rows, padding=1, align="LEFT") if rows else None


def _knot_lines(knot: Step) -> list[str]:
    return [f"knot: {knot.label}", captions.flip_text(knot.channel)]


def _swatches(scale: Scale, meaning: str) -> Html:
    cells = [f'<TD BORDER="0">{text(meaning, size=SMALL)}</TD>']
    for tick in scale.ticks:
        fill, ink = scale.paint(tick)
        label = f'<FONT COLOR="{ink}">{text(number(tick), size=SMALL)}</FONT>'
        cells.append(f'<TD WIDTH="36" BGCOLOR="{fill}">{label}</TD>')
    return Html(
        f'<TABLE BORDER="0" CELLBORDER="1" COLOR="{NEUTRAL}" CELLSPACING="0" CELLPADDING="3">'
        f"<TR>{''.join(cells)}</TR></TABLE>"
    )


def _added_to_nodes(model: Model, added: Mapping[Hashable, int]) -> dict[int, int]:
    """Count the added neurons of each node. In a spelled-out layer they are the last ones."""
    members: dict[Hashable, list[int]] = defaultdict(list)
    for node, name in enumerate(model.names if added else ()):
        if added.get(owner(name), 0) > 0:
            members[owner(name)].append(node)
    return {
        node: added[name] if len(nodes) == 1 else 1
        for name, nodes in members.items()
        for node in nodes[-added[name] :]
    }
