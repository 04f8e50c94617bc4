"""A reduction as pictures of channels: in parallel, then in series, then as one."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.logarithms import LOG_FLIPS
from networks.render.captions import Captions, shown
from networks.render.scene import (
    LEADING,
    Box,
    Line,
    Scene,
    Text,
    beside,
    bounds,
    circle,
    dots,
    flowed,
    paragraph,
    width_of,
)
from networks.render.transitions import binary
from networks.results import Reduction, Step
from networks.style import BLUE, FAINT, INK, tint
from networks.text import several

_MOST_STAGES, _MOST_INPUTS = 5, 5
_MOST_READ = 2000  # Of a longer series only the ends are read, since steps are made on demand.
_FILL = tint(BLUE, 0.15)


class Stage(NamedTuple):
    """A step that occurs several `times` in a row, or with no step so many that are left out."""

    step: Step | None
    times: int = 1


def series(result: Reduction) -> list[Stage]:
    """Return the stages that add noise, with equal neighbours as one and a long middle left out."""
    steps, ends = result.stages, _MOST_STAGES // 2
    if len(steps) > _MOST_READ:
        found = [*_runs(steps[:ends]), Stage(None, len(steps) - 2 * ends), *_runs(steps[-ends:])]
    elif len(found := _runs(steps)) > _MOST_STAGES:
        found[ends:-ends] = [Stage(None, sum(stage.times for stage in found[ends:-ends]))]
    return found


def _runs(steps: Sequence[Step]) -> list[Stage]:
    noisy = (step for step in steps if step.channel.logs[LOG_FLIPS].max() > -np.inf)
    runs = [[*run] for _, run in groupby(noisy, lambda step: (step.label, step.channel))]
    return [
        s for run in runs for s in (map(Stage, run) if len(run) < 3 else [Stage(run[0], len(run))])
    ]


def rule(step: Step) -> str:
    """Return the rule of a step. A knot has no count, since the picture's own would differ."""
    if step.rule == "rows":
        return "measured"
    if step.nodes:
        return f"shared noise ({step.rule})"
    if isinstance(step.inputs, list):  # The evidence of a soft rule.
        return f"{step.rule} vote of {step.size:,}"
    return "weighted " * _is_weighted(step) + shown(step.label)


def _is_weighted(step: Step) -> bool:
    return any(weight != 1 for weight in step.options.get("weights", ()))


def _cross(x: float, y: float, width: float, height: float, radius: float) -> Scene:
    """Return two inputs, two outputs and the four ways between them, from x onwards."""
    left, right = ([(end, y - height / 2), (end, y + height / 2)] for end in (x, x + width))
    lines = [Line([start, end], weight=0.5) for start in left for end in right]
    return [*lines, *(circle(*end, radius, INK, None) for end in left + right)]


def _channel(step: Step, words: Captions, sure: bool) -> Scene:
    """Return a stage as one channel, with its rule and its number."""
    name = words.name(step.end) if step.rule == "neuron" else rule(step)
    caption = paragraph(0, 24, [name, *words.flips(step.channel, sure)])
    return [Box(0, 0, 46, 30, 3, _FILL, FAINT, 0.5), *_cross(-16, 0, 32, 18, 1.5), *caption]


def _inputs(step: Step, words: Captions) -> list[tuple[str, bool] | None]:
    """Return the words for a vote's first inputs, and whether each is a bit. None is the rest."""
    options, found = step.options, list[tuple[str, bool] | None]()
    shown_inputs = step.size if step.size <= _MOST_INPUTS else _MOST_INPUTS - 2
    for index, copies in enumerate(options.get("copies", [1] * shown_inputs)[:shown_inputs]):
        given = step.inputs[index]
        channel = getattr(given, "channel", given)
        bit = isinstance(channel, BinaryChannel)
        lines = words.flips(channel) if bit else words.soft(channel)
        if (before := getattr(given, "before", None)) is not None:
            lines[:0] = [", ".join(words.flips(before)) + ", then"]
        if _is_weighted(step):
            lines.append(f"w = {words.number(options['weights'][index])}")
        if (
            failure := options["failure"][index]
            if "failure" in options
            else getattr(given, "failure", 0)
        ):
            lines.append(f"fails {words.number(failure)}")
        found += [(", ".join(lines).replace("then,", "then"), bit)] * min(copies, shown_inputs)
    del found[shown_inputs:]
    found[-1:-1] = [None] * (step.size > shown_inputs)
    return found


def _is_vote(step: Step | None) -> bool:
    return bool(step and not step.nodes and step.size > 1 and step.rule != "cascade")


def _parallel(step: Step, words: Captions) -> Scene:
    """Return a vote as channels side by side, between a fork and the voter."""
    inputs = _inputs(step, words)
    width = max(width_of(each[0]) + 8 + 21 * each[1] for each in inputs if each)
    scene: Scene = []
    for row, each in enumerate(inputs):
        y = 19 * (row - (len(inputs) - 1) / 2)
        if each is None:
            scene += dots(0, y, True)
            continue
        path = [
            (-width / 2 - 9, 0.0),
            (-width / 2 - 9, y),
            (width / 2 + 9, y),
            (width / 2 + 9, 0.0),
        ]
        scene += [Line(path, FAINT), Box(0, y, width, 16, 3, _FILL, FAINT, 0.5)]
        scene += _cross(4.5 - width / 2, y, 16, 8, 1) if each[1] else []
        scene.append(Text(10.5 * each[1], y, each[0]))
    scene += [circle(-width / 2 - 9, 0, 1.3, INK, None), circle(width / 2 + 9, 0, 4.5)]
    notes = [
        f"{k} {words.number(v)}" for k in ("threshold", "correlation") if (v := step.options.get(k))
    ]
    return scene + paragraph(0, bounds(scene)[3] + 9, [rule(step), *notes])


def chain(result: Reduction, words: Captions, width: float, parallel: bool = False) -> list[Scene]:
    """Return the stages along y = 0, joined by arrows, in pieces that are no wider than `width`."""
    pieces: list[Scene] = []
    stages = series(result)
    for index, (step, times) in enumerate(stages):
        if step is None:
            scene = [*dots(0, 0, False), *paragraph(0, 24, [several(times, "more stage")])]
        elif parallel and _is_vote(step):
            scene = _parallel(step, words)
        else:
            scene = _channel(step, words, result.certainty == "exact")
        if step and times > 1:
            scene.append(Text(0, bounds(scene)[1] - 7, f"× {times:,}", bold=True))
        left, _, right, _ = bounds([mark for mark in scene if not isinstance(mark, Text)])
        outer = max(-bounds(scene)[0], bounds(scene)[2], right + 5, 5 - left) + 4
        scene.append(Line([(-outer, 0), (left, 0)], FAINT, arrow=True))
        scene.append(Line([(right, 0), (outer, 0)], FAINT, arrow=index == len(stages) - 1))
        if pieces and bounds(longer := beside([pieces[-1], scene], 0))[2] <= width:
            pieces[-1] = longer
        else:
            pieces.append(scene)
    return pieces


def steps(result: Reduction, words: Captions, width: float) -> Scene:
    """Return the parallel channels, the series and the one channel, joined by equals signs."""
    stages, sure = series(result), result.certainty == "exact"
    count = sum(stage.times for stage in stages)
    sides = []
    if any(_is_vote(stage.step) for stage in stages):
        sides.append(chain(result, words, width, parallel=True))
    if count > 1:
        sides.append(chain(result, words, width - 24))
    last = binary(result.channel, words, sure)
    name = (
        [f"cascade of {count:,}"] if count > 1 else [rule(s) for s, _ in stages if s and not sides]
    )
    lines = [*name, *words.flips(result.channel, sure)]
    left, _, right, bottom = bounds(last)
    sides.append([last + paragraph((left + right) / 2, bottom + LEADING - 3, lines)])
    equals: Scene = [Line([(0, y), (9, y)], weight=0.9) for y in (-1.7, 1.7)]
    for side in sides[1:]:
        side[0] = beside([equals, side[0]], 8)
    return flowed([piece for side in sides for piece in side], 8, width)
