"""The picture of a network: circles in columns, their wires, and a caption for each column."""

from itertools import accumulate, pairwise

import numpy as np

from networks.render import layout
from networks.render import scene as marks
from networks.render.outline import Link, Place
from networks.render.scene import LEADING, Box, Line, Point, Scene, Text, bounds, width_of
from networks.render.sketch import Sketch, node_id
from networks.style import FAINT, INK, ORANGE, PAPER, tint

_CIRCLE, _APART = 12.0, 6.0


def _paired(caption: list[str], down: bool) -> list[str]:
    """Put two short lines of a caption on one, where it stands beside its row."""
    lines = caption[:2]
    for line in caption[2:]:
        fits = down and width_of(longer := f"{lines[-1]}, {line}") < 100
        lines[-1:] = [longer] if fits else [lines[-1], line]
    return lines


class Picture:
    """A sketch that Graphviz has laid out. It runs to the right, or else `down`.

    Attributes
    ----------
    across, passes
        How far to the side each unit lies, and each wire in every column that it passes.
    """

    def __init__(self, sketch: Sketch, down: bool) -> None:
        self.sketch, self.down = sketch, down
        one_line = len(sketch.columns) <= 3 and not down
        self.inside = {
            place: [", ".join(lines).replace(", [", " [")] if lines and one_line else lines
            for place, lines in sketch.inside.items()
        }
        self.sizes = [self._size(index) for index in range(len(sketch.columns))]
        self.captions = [
            [
                marks.wrapped(line, 120 if down else max(80, width + 20))
                for line in _paired(lines, down)
            ]
            for lines, (width, _) in zip(sketch.captions, self.sizes, strict=True)
        ]
        self.across, self.passes = self._layout()
        if not any(self.passes.values()):
            self._centre()

    def _size(self, index: int) -> Point:
        """Return the width and the height of a column's circles, which stretch to hold text."""
        texts = [lines for place, lines in self.inside.items() if place[0] == index and lines]
        if not texts:
            return _CIRCLE, _CIRCLE
        height = LEADING * max(map(len, texts)) + 4
        width = max(width_of(line) for lines in texts for line in lines)
        return (height if width < height - 3 else width + 8), height

    def _layout(self) -> tuple[dict[Place, float], dict[Link, list[float]]]:
        sketch = self.sketch
        lines = [f"rankdir=LR; nodesep={_APART / 72}; node [shape=box, fixedsize=true, width=0.1];"]
        for index, size in enumerate(self.sizes):
            units = " ".join(node_id(place) for place in sketch.nodes if place[0] == index)
            lines.append(
                f'{{ rank=same; node [label="", height={size[not self.down] / 72}]; {units} }}'
            )
        lines += (f"{node_id(a)} -> {node_id(b)} [minlen={b[0] - a[0]}];" for a, b in sketch.wires)
        nodes, edges = layout.positions("\n".join(["digraph {", *lines, "}"]))
        columns = [nodes[node_id((index, 0))][0] for index in range(len(self.sizes))]
        passes = {
            (a, b): np.interp(columns[a[0] + 1 : b[0]], *edges[node_id(a), node_id(b)].T).tolist()
            for a, b in sketch.wires
        }
        return {place: nodes[node_id(place)][1] for place in sketch.nodes}, passes

    def _crossings(self, across: dict[Place, float]) -> int:
        ends = np.array([(a[0], across[a], across[b]) for a, b in self.sketch.wires]).reshape(-1, 3)
        gaps = (ends[ends[:, 0] == index].T for index in range(len(self.sizes)))
        return sum(int(((a[:, None] < a) & (b[:, None] > b)).sum()) for _, a, b in gaps)

    def _centre(self) -> None:
        """Space each column evenly. It keeps its own order, unless Graphviz's is much clearer."""
        own = {place: float(place[1]) for place in self.across}
        order = own if self._crossings(own) <= 1.6 * self._crossings(self.across) else self.across
        for index, (_, units) in enumerate(self.sketch.columns):
            places = [(index, row) for row, unit in enumerate(units) if unit.node is not None]
            places.sort(key=order.__getitem__)
            if len(places) < len(units):  # The ellipsis of one node's copies has one after it.
                copies = len(places) > 1 and units[0] == units[1]
                places.insert(len(places) - copies, (index, len(places)))
            pitch = self.sizes[index][not self.down] + _APART + 8 * bool(self.sketch.on_wires)
            self.across |= {p: pitch * (k - (len(places) - 1) / 2) for k, p in enumerate(places)}

    def _steps(self) -> list[float]:
        """Return the least distance from each column to the next."""
        sketch, down, steps = self.sketch, self.down, []
        texts = [marks.size(self._caption(index, 0, 0))[down] for index in range(len(self.sizes))]
        for a, b in pairwise(range(len(texts))):
            labels = [width_of(text) for (_, end), text in sketch.on_wires.items() if end[0] == b]
            wires = 20 + 2.5 * max(len(sketch.columns[index].units) for index in (a, b))
            wires = max(wires, 44 * bool(labels), (1.6 * max(labels, default=0) + 22) * (not down))
            circles = (self.sizes[a][down] + self.sizes[b][down]) / 2
            steps.append(max(circles + wires, (texts[a] + texts[b]) / 2 + 4))
        return steps

    def _caption(self, index: int, along: float, across: float) -> Scene:
        """Return a column's caption, with the information after it in a row of its own."""
        lines = [line for pieces in self.captions[index] for line in pieces]
        bold, bits = len(self.captions[index][0]), self.sketch.bits[index]
        if self.down:
            top = along - LEADING * (len(lines + bits) - 1) / 2
            return marks.paragraph(across, top, lines + bits, -1, bold)
        last = across + 3 + LEADING * max(sum(map(len, caption)) for caption in self.captions)
        return marks.paragraph(along, across, lines, 0, bold) + marks.paragraph(along, last, bits)

    def _point(self, along: float, across: float) -> Point:
        return (across, along) if self.down else (along, across)

    def scene(self, longer: float = 0.0) -> Scene:
        """Return the picture, with its columns so much further apart in all."""
        sketch, steps = self.sketch, self._steps()
        along = [0.0, *accumulate(step + longer / len(steps) for step in steps)]
        reach = [size[self.down] / 2 for size in self.sizes]

        def port(place: Place, side: int) -> Point:
            # The wires of a circle aim at its centre. Those of a longer shape leave from its ends.
            index = place[0]
            is_round = len(set(self.sizes[index])) == 1 and sketch.nodes[place] is not None
            offset = 0 if is_round else reach[index] - 1
            return self._point(along[index] + side * offset, self.across[place])

        scene: Scene = []
        labels = []
        for (start, end), wires in sorted(sketch.wires.items(), key=lambda item: bool(item[1])):
            points = [port(start, 1)]
            for index, across in enumerate(self.passes[start, end], start[0] + 1):
                points += (self._point(along[index] + d * reach[index], across) for d in (-1, 1))
            points.append(port(end, -1))
            scene.append(marks.smoothed(Line(points, tint(FAINT, 1 if wires else 0.5), 0.5)))
            labels.append((points[-2], points[-1], sketch.on_wires.get((start, end), "")))
        units = {p: self._unit(p, *self._point(along[p[0]], self.across[p])) for p in sketch.nodes}
        scene += [mark for unit in units.values() for mark in unit]
        scene += marks.labels_on(labels) + self._frames(units)
        edge = bounds(scene)[2 if self.down else 3] + 10
        return scene + [m for index, x in enumerate(along) for m in self._caption(index, x, edge)]

    def _unit(self, place: Place, x: float, y: float) -> Scene:
        sketch, (width, height) = self.sketch, self.sizes[place[0]]
        if (node := sketch.nodes[place]) is None:
            return marks.dots(x, y, self.down == sketch.columns[place[0]].block)
        corner, lines = min(height / 2, 8) if place[0] else 1.5, self.inside[place]
        shape = Box(x, y, width, height, corner, sketch.fills[node])
        ring = Box(x, y, width + 3.6, height + 3.6, corner + 1.8, PAPER)
        return [
            *[ring] * (node in sketch.model.outputs),
            shape._replace(stroke=ORANGE, weight=1.4) if sketch.is_new(place) else shape,
            *marks.paragraph(x, y - LEADING * (len(lines) - 1) / 2, lines),
        ]

    def _frames(self, units: dict[Place, Scene]) -> Scene:
        """Frame equal layers, and each knot that is only a part of the network and lies apart."""
        sketch = self.sketch
        groups = [
            ({place for place in units if place[0] == index}, text, False)
            for index, column in enumerate(sketch.columns)
            for text in column.repeats
        ]
        names = {
            p: sketch.model.names[v] for p, v in sketch.nodes.items() if v is not None and p[0]
        }
        for knot in sketch.subject.knots:
            if 1 < len(places := {p for p, name in names.items() if name in knot}) < len(names):
                groups.append((places, "shared noise", True))
        scene: Scene = []
        for places, text, dashed in groups:
            left, top, right, bottom = bounds([mark for p in places for mark in units[p]])
            others = (bounds(unit) for place, unit in units.items() if place not in places)
            if not any(a < right and b < bottom and c > left and d > top for a, b, c, d in others):
                x, y = (left + right) / 2, (top + bottom) / 2
                frame = Box(x, y, right - left + 6, bottom - top + 6, 4, None, INK, 0.5, dashed)
                spot = (right + 6, y, text, -1) if self.down else (x, top - 9, text, 0)
                scene += [frame, Text(*spot, bold=not dashed, backed=True)]
        return scene
