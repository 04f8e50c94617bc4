"""A panel's forecast error against the real one, in percent, on two public sets of votes.

The real error averages every panel that can be drawn from an item's votes. "Five votes" keeps five
at random for each item, 200 times, and gives the mean forecast and its mean distance from the real
error. The targets are 1 point from all votes, and 2 from five.

`bluebird` is from Welinder, Branson, Belongie and Perona (NIPS 2010), and `sp_amt` from Venanzi,
Parson, Rogers and Jennings (HCOMP 2015). Amazon Mechanical Turk workers cast the votes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from networks import from_votes

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "votes"


def rows():
    if not DATA.is_dir():
        yield "The public votes are not on this machine."
        return
    lines = [
        "| Votes | Items | Panel | Real | From all votes | From five votes | Mean distance "
        "| If independent |",
        "| --- " * 8 + "|",
    ]
    for name, size in (("bluebird", 21), ("sp_amt", 19)):
        votes = pd.read_csv(DATA / name / "label.csv").merge(pd.read_csv(DATA / name / "truth.csv"))
        wrong = (votes["label"] != votes["truth"]).groupby(votes["item"])
        real = hypergeom.sf(size // 2, wrong.size(), wrong.sum(), size).mean()
        panel = from_votes(votes)
        draws = (votes.sample(frac=1, random_state=s).groupby("item").head(5) for s in range(200))
        few = np.array([from_votes(draw).majority_error(size) for draw in draws])
        rates = real, panel.majority_error(size), few.mean(), abs(few - real).mean()
        cells = [f"{100 * rate:.2f}" for rate in rates]
        independent = f"{100 * panel.independent_error(size):.2g}"
        lines.append(f"| {name} | {panel.items} | {size} | {' | '.join(cells)} | {independent} |")
    yield "\n".join(lines)
