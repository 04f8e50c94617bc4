"""A panel's forecast error against the real one, in percent, on three public sets of votes.

The real error averages every panel that can be drawn from an item's votes. "Five votes" keeps five
at random for each item, 100 times, and gives the mean forecast and its mean distance from the real
error. The targets are 1 point from all votes, and 2 from five. "Held out" forecasts from a random
half of the items, 20 times, and gives the mean forecast and the mean real error on the other half.

With no truth, labels are inferred from a data frame, beside crowd-kit's `DawidSkene` with its
default settings. The target is a mean error within 0.3 points of crowd-kit's, or lower. The
simulated sets have voters of unequal skill, and items of unequal difficulty.

`bluebird` is from Welinder, Branson, Belongie and Perona (NIPS 2010), `sp_amt` from Venanzi,
Parson, Rogers and Jennings (HCOMP 2015), and `dog`, with four classes, from Zhou, Platt, Basu and
Mao (NIPS 2012). Crowd workers cast the votes.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from networks import from_votes
from tests.benchmarks.harness import markdown, race

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "votes"
SIZES = {"bluebird": 21, "sp_amt": 19, "dog": 9}


def public(name):
    return pd.read_csv(DATA / name / "label.csv").merge(pd.read_csv(DATA / name / "truth.csv"))


def simulated(items, voters, each, classes):
    rng = np.random.default_rng(0)
    item, truth = np.arange(items).repeat(each), rng.integers(classes, size=items)
    worker = (rng.integers(voters, size=(items, 1)) + np.arange(each)).ravel() % voters
    knows = rng.random(len(item)) < rng.beta(3, 2, voters)[worker] * rng.beta(6, 1, items)[item]
    label = np.where(knows, truth[item], rng.integers(classes, size=len(item)))
    return pd.DataFrame({"item": item, "worker": worker, "label": label, "truth": truth[item]})


def forecasts(name, size):
    votes = public(name)
    panel = from_votes(votes)
    real = panel.observed_error(size)
    draws = (votes.sample(frac=1, random_state=s).groupby("item").head(5) for s in range(100))
    few = np.array([from_votes(draw).majority_error(size) for draw in draws])
    orders = (np.random.default_rng(seed).permutation(panel.items) for seed in range(20))
    halves = (order[votes["item"]] % 2 == 0 for order in orders)
    pairs = [
        (
            from_votes(votes[half]).majority_error(size),
            from_votes(votes[~half]).observed_error(size),
        )
        for half in halves
    ]
    rates = real, panel.majority_error(size), few.mean(), abs(few - real).mean()
    held_out = "{:.2f} for {:.2f}".format(*100 * np.mean(pairs, axis=0))
    cells = [f"{100 * rate:.2f}" for rate in rates]
    independent = f"{100 * panel.independent_error(size):.2g}"
    return [name, str(panel.items), str(size), *cells, held_out, independent]


def inferred(votes):
    return from_votes(votes).inferred


def rows():
    if not DATA.is_dir():
        yield "The public votes are not on this machine."
        return
    columns = ["Votes", "Items", "Panel", "Real", "From all votes", "From five votes"]
    columns += ["Mean distance", "Held out", "If independent"]
    yield markdown(columns, [forecasts(name, size) for name, size in SIZES.items()])

    from crowdkit.aggregation import DawidSkene

    warnings.simplefilter("ignore")
    sets, errors = {name: public(name) for name in SIZES}, []
    sets["simulated, 2 classes"] = simulated(2000, 50, 5, 2)
    sets["simulated, 10 classes"] = simulated(20_000, 500, 5, 10)
    for name, table in sets.items():
        truth = table.groupby("item")["truth"].first()
        votes = table.drop(columns="truth").rename(columns={"item": "task"})
        calls = partial(inferred, votes), partial(DawidSkene().fit_predict, votes)
        errors.append([100 * (call().reindex(truth.index) != truth).mean() for call in calls])
        note = "error {:.1f}% against {:.1f}%".format(*errors[-1])
        job = f"Infer labels from {len(votes):,} votes: {name}"
        yield race(job, calls[0], "crowd-kit", calls[1], 10, note)
    means = np.mean(errors[: len(SIZES)], axis=0)
    yield "The mean error on the public sets is {:.2f}%, and crowd-kit's {:.2f}%.".format(*means)
