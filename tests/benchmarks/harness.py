"""Timing beside a peer. Each other module in this folder is a group with a `rows()` generator."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    """One comparison. The ratio is `theirs / ours`, so more is better, and `target` is its goal."""

    job: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None
    unit: str = "s"  # Or "B" for bytes.
    note: str = ""


def seconds(call, clock=time.process_time, repeats=5):
    """The best time of one call. Quick calls are looped; one over a second runs twice at most."""
    best, loops = float("inf"), 1
    while repeats > 0:
        start = clock()
        for _ in range(loops):
            call()
        spent = clock() - start
        if spent < 0.02:
            loops *= 4
            continue
        best = min(best, spent / loops)
        repeats -= 1 if spent < 1 else 3 if spent < 10 else repeats
    return best


def race(job, ours, peer, theirs, target=None, note=""):
    """Time two calls that do the same job."""
    return Row(job, seconds(ours), peer, seconds(theirs), target, note=note)


def markdown(columns, lines):
    """A table of text, for results that are not ratios."""
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [columns, ["---"] * len(columns), *lines]
    )
