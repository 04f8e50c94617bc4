"""The panels of a reduction: its stages in series, and the one channel that they make."""

from collections.abc import Sequence
from itertools import pairwise

from networks.render.captions import flip_text, several
from networks.render.colours import INK, NEUTRAL, PAPER
from networks.render.markup import Html, block, grid, statement, table, text
from networks.render.network import SMALL
from networks.results import Outputs, Reduction, Step
from networks.text import capacity_text, probability_text

_MOST_STAGES = 5
_MOST_OUTPUTS = 8
_DIGITS = 4


def panel(name: str, title: Sequence[str], lines: list[str]) -> str:
    """Return a part of the diagram that is laid out alone. Its title may have small print."""
    rows = [
        text(line, size=SMALL if i else 13, bold=not i, wrap=60) for i, line in enumerate(title)
    ]
    label = table(rows, align="LEFT") if rows else ""
    settings = statement("graph", label=label, labelloc="t", labeljust="l", pencolor="transparent")
    return block(f"subgraph cluster_{name}", [settings, *lines])


def _stage(step: Step) -> list[Html]:
    rows = [text(step.label, bold=True)]
    ends = [str(name) for name in (step.start, step.end) if name is not None]
    rows.append(text(" → ".join(dict.fromkeys(ends)), size=SMALL))
    return [*rows, text(flip_text(step.channel, _DIGITS), size=SMALL)]


def stages(result: Reduction) -> list[str]:
    """Return the network as channels in series, with the middle of a long series left out."""
    steps, kept = result.stages, _MOST_STAGES // 2
    if len(steps) > _MOST_STAGES:
        gap = [text("…", bold=True), text(several(len(steps) - 2 * kept, "more stage"), size=SMALL)]
        boxes = [*map(_stage, steps[:kept]), gap, *map(_stage, steps[-kept:])]
    else:
        boxes = [_stage(step) for step in steps]
    ids = ["enter", *(f"s{index}" for index in range(len(boxes))), "leave"]
    return [
        *(statement(end, shape="point", width=0.06, fillcolor=INK) for end in (ids[0], ids[-1])),
        *(
            statement(name, label=table(rows), style="filled", fillcolor=NEUTRAL)
            for name, rows in zip(ids[1:], boxes, strict=False)
        ),
        *(f"{start} -> {end};" for start, end in pairwise(ids)),
    ]


def outputs(results: Outputs) -> list[str]:
    """Return a table of the outputs that err most, and the chance that any is wrong."""
    worst = sorted(results.each.values(), key=lambda result: -result.log_crossover)
    rows = [[text(name, bold=True) for name in ("output", "crossover", "capacity")]]
    for result in worst[:_MOST_OUTPUTS]:
        cells = (result.output, _answer(result), capacity_text(result, _DIGITS))
        rows.append([text(cell, size=SMALL, wrap=60) for cell in cells])
    if (more := len(worst) - _MOST_OUTPUTS) > 0:
        rows.append([text(f"{more:,} more", size=SMALL), text("none worse", size=SMALL)])
    rows.append(
        [text(cell, bold=True, size=SMALL, wrap=60) for cell in ("any", _answer(results.any_wrong))]
    )
    return [statement("outputs", label=grid(rows, 3, "LEFT"), shape="plain", style="")]


def _answer(result: Reduction) -> str:
    if result.certainty == "exact":
        return f"{probability_text(result.log_crossover, 6)} (exact)"
    return result.answer


def channel(result: Reduction, gap: float) -> list[str]:
    """Return the two-in, two-out diagram, with the crossover and capacity beside it.

    `gap` is the space between the columns of the page, in inches.
    """
    logs = result.channel.logs[:4].tolist()
    chances = [probability_text(log, _DIGITS) for log in logs]
    for kept, flipped in ((0, 1), (3, 2)):
        if chances[kept] == "1" and chances[flipped] != "0":
            chances[kept] = f"1 − {chances[flipped]}"
    circle = {"shape": "circle", "width": 0.3, "fixedsize": "true", "fillcolor": PAPER}
    # The diagonals meet at a hidden node, whose size sets that of the cross and keeps it straight.
    lines = [statement("cross", label="", style="invis", width=2.34 - 2 * gap, height=0.6)]
    for bit in (1, 0):
        stays, flips = (text(chances[i], size=SMALL) for i in (3 * bit, 1 + bit))
        side = 1 if bit else -1
        lines += [
            *(statement(f"{end}{bit}", label=text(bit), **circle) for end in ("sent", "got")),
            statement(f"kept{bit}", label=stays, shape="plaintext", style="", height=0.2),
            statement(f"sent{bit} -> kept{bit}", arrowhead="none", color=INK, weight=100),
            statement(f"kept{bit} -> got{bit}", color=INK, weight=100),
            statement(
                f"sent{bit} -> cross",
                arrowhead="none",
                headclip="false",
                headlabel=flips,
                labeldistance=6.4,
                labelangle=-17 * side,
            ),
            statement(f"cross -> got{bit}", tailclip="false"),
        ]
    answer, _, certainty = _answer(result).partition(" (")
    rows = [
        text(f"crossover {answer}", bold=True, wrap=60),
        text(certainty.removesuffix(")"), size=SMALL, wrap=60),
        text(f"capacity {capacity_text(result, _DIGITS)}", bold=True, wrap=60),
    ]
    return [
        *lines,
        statement("summary", label=table(rows, padding=1), shape="plain", style=""),
        *(statement(f"got{bit} -> summary", style="invis") for bit in (0, 1)),
    ]
