"""What the picture of a network says: in its circles, on its wires and under its columns."""

from collections import defaultdict
from itertools import accumulate

from networks.model.parts import Copy, Wire
from networks.render.captions import Captions
from networks.render.layout import quoted
from networks.render.outline import Column, Link, Place, outline
from networks.render.subjects import Subject, fills, owner
from networks.text import several

_MOST_LABELLED = 16  # With more wires to label, the captions give their range.
_MOST_MARKS = 5000  # Graphviz can take minutes beyond this.


def node_id(place: Place) -> str:
    """Return what DOT calls a unit. Ids are generated, so that a name is never syntax."""
    return f"n{place[0]}_{place[1]}"


class Sketch:
    """A network, cut down to `width` and `depth`, with all its words but no layout.

    Attributes
    ----------
    nodes, inside
        The node of each unit, and the lines in its circle.
    wires, on_wires
        The wires of each link that joins two circles, and the text on some of them.
    captions, bits
        The lines under each column, which start with its name, and the information after it.
    """

    def __init__(self, subject: Subject, words: Captions, width: int, depth: int) -> None:
        self.subject, self.model, self.words = subject, subject.model, words
        first = [*subject.values][:width]
        self.columns, links = outline(self.model, width, depth, first, subject.hidden)
        self.nodes = {
            (index, row): node
            for index, column in enumerate(self.columns)
            for row, (node, _) in enumerate(column.units)
        }
        if 5 * len(self.nodes) + sum(end[0] - start[0] for start, end in links) > _MOST_MARKS:
            raise ValueError(
                f"width = {width} and depth = {depth} give {len(self.nodes):,} circles and "
                f"{len(links):,} wires, too many to lay out; lower them"
            )
        self.wires = {link: self._wires(*link) for link in links}
        self.on_wires = self._wire_labels()
        self.inside: dict[Place, list[str]] = defaultdict(list)
        self._ends = [*accumulate(len(column.layers) for column in self.columns)]
        self.captions = [self._caption(*each) for each in enumerate(self.columns)]
        self.bits = [[*subject.bits[end - 1 : end]] for end in self._ends]
        shown = [node for node in self.nodes.values() if node is not None]
        values = (
            subject.values if subject.shade is not None else {v: subject.errors[v] for v in shown}
        )
        self.fills = dict(zip(shown, fills([values.get(v, 0) for v in shown]), strict=True))

    def _wires(self, start: Place, end: Place) -> list[Wire]:
        sender, reader, layers = self.nodes[start], self.nodes[end], self.columns[start[0]].layers
        if sender is None or reader is None:
            return []
        sender = layers[-1][layers[0].index(sender)]
        pairs = zip(self.model.inputs[reader], self.model.wires[reader], strict=True)
        return [wire for node, wire in pairs if node == sender]

    def _wire_labels(self) -> dict[Link, str]:
        """Label the wires into each column where they differ, if those are few."""
        kinds = defaultdict(set)
        for (_, end), wires in self.wires.items():
            kinds[end[0]].update(wires)
        labels = {}
        for (start, end), wires in self.wires.items():
            lines = self.words.wires(wires) if len(kinds[end[0]]) > 1 else []
            if (reader := self.nodes[end]) and self.model.neurons[reader].rule.ordered:
                lines += [f"in {w.position}" for w in wires[:3] if w.position is not None]
            if lines := lines + [several(len(wires), "wire")] * (len(wires) > 1):
                labels[start, end] = ", ".join(lines)
        return labels if len(labels) <= _MOST_LABELLED else {}

    def _caption(self, index: int, column: Column) -> list[str]:
        subject, model, words = self.subject, self.model, self.words
        every = [node for layer in column.layers for node in layer]
        nodes = every if column.block else column.layers[-1]
        total, whole = sum(model.neurons[v].count for v in nodes), column.units[-1].node is not None
        alike = len({owner(model.names[node]) for node in nodes}) == 1
        if len(every) == 1 < len(model.outputs) and every[0] in model.outputs:
            alike = False  # One output among several bears its name.
        named = not alike and len(column.layers) == 1
        noun = "source" if not index else "voter" if subject.levels and index > 1 else "neuron"
        counts = [several(total, noun)] * (total > 1 and not (named and total == len(column.units)))
        if not whole and len(model.outputs) > 1 and (ends := {*model.outputs}.intersection(nodes)):
            counts.append(several(len(ends), "output"))
        if subject.added and (added := sum(subject.added.get(node, 0) for node in every)):
            counts.append(f"{added:,} added")
        if column.block:
            return [several(len(column.layers), "level" if subject.levels else "layer"), *counts]
        lines = self._fill_circles(index, column, named)
        if subject.levels:
            title, *lines[1:1] = subject.levels[self._ends[index] - 1]
            title = words.name(title)
        else:
            names = (words.name(owner(model.names[v])) for v in (every[0], every[-1]) if alike)
            title = " to ".join(dict.fromkeys(names))
        if not whole or all(end[0] != index for _, end in self.on_wires):
            wires = {wire for node in nodes for wire in model.wires[node]}
            lines += (f"wires: {line}" for line in words.wires(wires))
        return [title, *counts, *(line for line in lines if line != title)]

    def _fill_circles(self, index: int, column: Column, named: bool) -> list[str]:
        """Write in each circle what sets it apart, and return what is left to say of them all."""
        subject, model, words = self.subject, self.model, self.words
        twins = dict(zip(column.layers[0], column.layers[-1], strict=True))
        shown = {row: node for row, (node, _) in enumerate(column.units) if node is not None}
        whole = len(shown) == len(column.units)
        roomy = whole or len(self.columns) <= 3 or bool(subject.values)
        lines = words.neurons(model, column.layers[-1], subject.errors)
        own = {v: words.neurons(model, [twins[v]], subject.errors) for v in shown.values() if roomy}
        common = [line for line in lines if all(line in each for each in own.values())]
        common = common[named and len(twins) == 1 :]  # A lone name has its rule beside it.
        named &= roomy or not {*model.outputs}.isdisjoint(shown.values())
        for row, node in shown.items():
            text, count = self.inside[index, row], column.units[row].count
            text += [words.name(model.names[node])] * named
            text += [f"× {count:,}"] * (count > 1)
            apart = [line for line in own.get(node, ()) if line not in common]
            text += apart[-1:] if isinstance(model.names[node], Copy) else apart
            if node in subject.values:
                text.append(f"[{words.number(subject.values[node])}]")
        return common if whole else lines

    def is_new(self, place: Place) -> bool:
        """Say whether growth added a circle's neuron. Of a node's circles, the last are new."""
        units, (node, count) = self.columns[place[0]].units, self.columns[place[0]].units[place[1]]
        if not (added := self.subject.added.get(node or 0, 0)):
            return False
        earlier = sum(unit.node == node for unit in units[: place[1]])
        later = sum(unit.node == node for unit in units[place[1] + 1 :])
        return later < added and bool(
            earlier or count > 1 or added >= self.model.neurons[node or 0].count
        )

    def source(self) -> list[str]:
        """Return the sketch as DOT statements. A column's caption is in its first circle."""
        lines = ["rankdir=LR;"]
        for (index, row), node in self.nodes.items():
            caption = [*self.captions[index], *self.columns[index].repeats, *self.bits[index]]
            text = [*(["…"] if node is None else self.inside[index, row]), *caption * (not row)]
            rim = ", peripheries=2" * (node in self.model.outputs)
            lines.append(f"{node_id((index, row))} [label={quoted(*filter(None, text))}{rim}];")
        for link in self.wires:
            label = f" [label={quoted(self.on_wires[link])}]" if link in self.on_wires else ""
            lines.append(f"{' -> '.join(map(node_id, link))}{label};")
        return lines
