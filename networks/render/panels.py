"""The panels that sum up a result."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from networks.growth.history import Growth
from networks.render import transitions
from networks.render.captions import Captions
from networks.render.scene import (
    LEADING,
    Box,
    Line,
    Scene,
    Text,
    at,
    beside,
    flowed,
    paragraph,
    size,
    stacked,
    width_of,
    wrapped,
)
from networks.results import Outputs, Reduction
from networks.spectra import descending, noise_floor, saturation
from networks.style import BLUE, FAINT, INK, tint

_MOST_OUTPUTS, _MOST_BARS, _MOST_CHARTS = 8, 40, 4
GUTTER = 18.0


class Panel(NamedTuple):
    """A title, the `shapes` that a panel can take, and a way to draw it so much wider."""

    title: str
    shapes: Sequence[Scene]
    widened: Callable[[float], Scene] | None = None


def _with_words(pictures: Sequence[Scene], lines: Sequence[str], width: float) -> list[Scene]:
    """Return a picture with some words under it, and with them beside it."""
    picture = flowed(pictures, GUTTER, width)
    room = max(size(picture)[0], 130)
    lines = [piece for line in lines for piece in wrapped(line, room)]
    aside = paragraph(0, (size(picture)[1] - LEADING * (len(lines) - 1)) / 2, lines, -1)
    return [stacked([picture, paragraph(0, 0, lines)], 5), beside([at(picture, 0, 0), aside], 12)]


def equivalent(result: Reduction, words: Captions, width: float) -> Panel:
    """Return the one channel that a network equals, with its crossover and its capacity."""
    value, certainty = words.answer(result)
    lines = [f"crossover {value} (exact)"]
    if certainty != "exact":
        lines = [f"crossover {value}", certainty.removeprefix("estimate, ")]
    lines.append(f"capacity {words.capacity(result)}")
    if result.model.costs != (1, 1):
        lines.append(f"expected cost {words.number(result.risk)}")
    if result.independent:
        lines.append(f"crossover {words.chance(result.independent.log_crossover)} if independent")
    picture = transitions.binary(result.channel, words, certainty == "exact")
    return Panel("Equivalent channel", _with_words([picture], lines, width))


def channel(thing: Any, words: Captions, width: float) -> Panel:
    """Return a channel of any kind. One that has no picture of its own shows its hard decision."""
    if getattr(thing, "shape", ()):
        raise ValueError(f"draw takes one channel, got an array of shape {thing.shape}")
    if isinstance(thing, DiscreteChannel):
        pictures = [transitions.discrete(thing, words)]
        return Panel("", _with_words(pictures, [f"capacity {words.capacity(thing)}"], width)[:1])
    pictures = [transitions.binary(hard := thing.hard(), words)]
    lines = [f"capacity {words.capacity(hard)}"]
    if not isinstance(thing, BinaryChannel):
        pictures[0] += paragraph(size(pictures[0])[0] / 2 - 11, -42, ["hard decision"])
        lines[0] += " after the hard decision"
    if isinstance(thing, GaussianChannel):
        pictures[:0] = filter(None, [transitions.densities(thing, words)])
        lines = [
            f"capacity {words.capacity(thing)}, or {words.capacity(hard)} after the hard decision"
        ]
    return Panel("", _with_words(pictures, lines, width)[:1])


def outputs(results: Outputs, words: Captions) -> Panel:
    """Return a table of the outputs that err most, and the chance that any is wrong."""

    def answer(result: Reduction) -> str:
        value, certainty = words.answer(result)
        return f"{value} ({certainty.removeprefix('estimate, ')})"

    worst = sorted(results.each.values(), key=lambda result: -result.log_crossover)
    rows = [["output", "crossover", "capacity", "if independent" * bool(worst[0].independent)]]
    for each in worst[:_MOST_OUTPUTS]:
        assumed = words.chance(each.independent.log_crossover) if each.independent else ""
        rows.append([words.name(each.output), answer(each), words.capacity(each), assumed])
    if (more := len(worst) - _MOST_OUTPUTS) > 0:
        rows.append([f"{more:,} more", "none worse", "", ""])
    rows.append(["any wrong", answer(results.any_wrong), "", ""])
    scene: Scene = []
    x = 0.0
    for cells in filter(any, zip(*rows, strict=True)):
        scene += (
            Text(x, 12 * row + 2 * bool(row), cell, -1) for row, cell in enumerate(cells) if cell
        )
        x += max(map(width_of, cells)) + 10
    heights = ((-7, 0.7), (7, 0.4), (12 * len(rows) - 3, 0.7))
    return Panel("Outputs", [scene + [Line([(-2, y), (x - 8, y)], weight=w) for y, w in heights]])


def _chart(
    values: Sequence[float], used: int, limit: int | None, names: tuple[str, str], floor: float = 0
) -> Scene:
    """Return bars, of which the first `used` are filled, with a line after the `limit`-th."""
    width, height, words = 140.0, 62.0, Captions(2)
    top = max(*values, 1e-300)
    tick = 10.0 ** math.floor(math.log10(top / 2))
    tick *= next(k for k in (1, 2, 5, 10) if top / (tick * k) <= 4)
    scale, pitch = -height / top, width / (len(values) + 1)
    scene: Scene = [Line([(0, -height - 3), (0, 0), (width, 0)])]
    for k, value in enumerate(values, 1):
        fill = tint(BLUE, 0.6 * (k <= used))
        scene.append(Box(pitch * k, value * scale / 2, pitch * 0.65, -value * scale, 0, fill, BLUE))
    for k in range(math.floor(top / tick) + 1):
        y = k * tick * scale
        scene += [Line([(-2, y), (0, y)]), Text(-4, y, words.number(k * tick), 1)]
    stride = 1 if len(values) <= 10 else 5 if len(values) <= 25 else 10
    scene += (
        Text(pitch * k, 7, str(k)) for k in sorted({1, *range(stride, len(values) + 1, stride)})
    )
    scene += [Text(width / 2, 18, names[0]), Text(-12, -height - 20, names[1], -1)]
    if floor:
        scene.append(Line([(0, floor * scale), (width, floor * scale)], FAINT, 0.5))
        scene.append(Text(width, floor * scale - 8, "noise floor", 1))
    if limit is not None and limit <= len(values):
        x, side = pitch * (limit + 0.5), 1 if limit > len(values) / 2 else -1
        scene.append(Line([(x, 0), (x, -height - 12)], INK, 0.6, dashed=True))
        scene.append(Text(x - 3 * side, -height - 8, f"saturated at {limit}", side))
    return scene


def spectra(growth: Growth, words: Captions, width: float) -> Panel | None:
    """Return each layer's spectrum, or the capacity as measured neurons join, and its end."""
    charts, nodes = [], growth.graph.nodes(data=True)
    for node, data in [each for each in nodes if "spectrum" in each[1]][:_MOST_CHARTS]:
        values, samples, used = (
            descending(data["spectrum"]),
            data.get("samples"),
            data.get("count", 1),
        )
        limit = saturation(values, samples)
        names = "neuron (filled if in use)", f"eigenvalue in {words.name(node)}"
        shown = values[: max(_MOST_BARS, 2 * min(limit, 100))].tolist()
        charts.append(_chart(shown, used, limit, names, noise_floor(values, samples)))
    if charts:
        return Panel("Spectrum", [flowed(charts, GUTTER, width), stacked(charts, LEADING)])
    if not (growth.reduction.model.table and growth.steps):
        return None
    used = sum(neuron.column is not None for neuron in growth.reduction.model.neurons)
    bits = [change.capacity for change in (growth.start, *growth.steps)]
    single = len(bits) == used  # Then each bar is one more neuron.
    end = used if single and growth.stopped == "saturated" else None
    names = "neurons in use" if single else "step (the first is the start)", "capacity (bit)"
    return Panel("Growth", [_chart(bits, len(bits), end, names)])
