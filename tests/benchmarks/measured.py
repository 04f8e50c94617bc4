"""Growth from a pool, against held-out rows and against other ways to choose.

A split is covered if its held-out error lies in the forecast's 99% interval. Two thirds of the rows
are held out, so that they can stand for the truth. With halves, the held-out error is as uncertain
as the forecast, and even a perfect 99% interval would cover only about 93%. The real tables are
scikit-learn's digits (even against odd) and breast cancer, and the public votes `bluebird`.
"""

import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression

from networks import eigen_layer, grow, measured, predict
from tests.benchmarks.harness import Row
from tests.voters import correlated_voters, planted_axes

BLUEBIRD = Path(__file__).resolve().parents[3] / "shared" / "data" / "votes" / "bluebird"


def pool(rule):
    return lambda table, truth: measured(table, truth, use=[], rule=rule)


def real_tables():
    digits, cancer = load_digits(return_X_y=True), load_breast_cancer(return_X_y=True)
    for name, (table, labels) in {"digits": digits, "breast cancer": cancer}.items():
        truth = np.where(labels % 2, "yes", "no")
        yield f"{name}, eigenvectors", table, truth, eigen_layer
        for rule in ("likelihood", "majority"):
            yield f"{name}, columns by {rule}", table, truth, pool(rule)
    if BLUEBIRD.is_dir():
        votes = pd.read_csv(BLUEBIRD / "label.csv").pivot(index="item", columns="worker")["label"]
        truth = pd.read_csv(BLUEBIRD / "truth.csv", index_col="item")["truth"][votes.index]
        for rule in ("likelihood", "majority"):
            yield f"bluebird, voters by {rule}", votes.to_numpy(), truth.to_numpy(), pool(rule)


def split(table, truth, build, share, seed):
    train, test = np.split(
        np.random.default_rng(seed).permutation(len(truth)), [int(share * len(truth))]
    )
    growth = grow(build(table[train], truth[train]))
    real, (low, high) = error(growth, table[test], truth[test]), growth.reduction.interval
    return growth.reduction.crossover, real, low <= real <= high


def error(growth, table, truth):
    if len(growth.graph) == 2:
        return 0.5  # No column could be told from noise, which is charged as a coin.
    return np.mean(predict(growth.graph, table) != truth)


def coverage():
    lines = ["| Pool | Forecast | Held out | Covered, of 40 | With halves |", "| --- " * 5 + "|"]
    for name, *problem in real_tables():
        thirds, halves = (
            np.array([split(*problem, share, s) for s in range(40)]) for share in (1 / 3, 1 / 2)
        )
        forecast, real, _ = thirds.mean(axis=0)
        cells = f"{forecast:.1%} | {real:.1%} | {thirds[:, 2].sum():.0f} | {halves[:, 2].sum():.0f}"
        lines.append(f"| {name} | {cells} |")
    return "\n".join(lines)


def known_answers():
    rng, lines = np.random.default_rng(7), ["| Check | Result |", "| --- | --- |"]
    builders = {
        "200 useless columns on 300 rows, by majority": pool("majority"),
        "The same by likelihood": pool("likelihood"),
        "The same as samples for eigenvectors": eigen_layer,
    }
    for name, build in builders.items():
        tables = ((rng.integers(2, size=(300, 200)), rng.integers(2, size=300)) for _ in range(100))
        intervals = [grow(build(*table)).reduction.interval for table in tables]
        held = sum(low <= 0.5 <= high for low, high in intervals)
        lines.append(f"| {name} | the interval holds 1/2 in {held} of 100 |")
    for size in (500, 2000):
        widths, gaps = [], []
        for _ in range(20):
            (*train, _), (new, truth, bayes) = planted_axes(rng, [size, 50_000])
            growth = grow(eigen_layer(*train))
            widths.append(1 + len(growth.added))
            gaps.append(100 * (error(growth, new, truth) - np.mean(bayes != truth)))
        lines.append(
            f"| Four planted axes of 40, {size:,} rows, 20 tables | saturates at {min(widths)} to "
            f"{max(widths)}; {np.mean(gaps):.1f} points above Bayes' error, "
            f"at worst {max(gaps):.1f} |"
        )
    for size in (3, 5):
        gaps = []
        for _ in range(40):
            (votes, truth), (new, answers) = correlated_voters(rng, [2000, 50_000])
            subsets = map(list, combinations(range(12), size))
            best = min(subsets, key=lambda c: np.sum((2 * votes[:, c].sum(axis=1) > size) != truth))
            theirs = np.mean((2 * new[:, best].sum(axis=1) > size) != answers)
            growth = grow(pool("majority")(votes, truth), budget=size)
            gaps.append(100 * (error(growth, new, answers) - theirs))
        lines.append(
            f"| The best {size} of 12 correlated voters, 2,000 rows, 40 tables | "
            f"{abs(np.mean(gaps)):.2f} "
            f"points from trying every subset; within 0.3 in {np.sum(np.less_equal(gaps, 0.3))} |"
        )
    return "\n".join(lines)


def forward_selection():
    """Scores that share five sources of noise. The peer takes about six minutes."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200_000)
    scores = rng.normal(size=(200_000, 200)) + np.outer(2 * truth - 1, rng.uniform(0, 0.3, 200))
    scores += rng.normal(size=(200_000, 5)) @ rng.normal(0, 0.3, (5, 200))
    (table, new), (known, answers) = np.split(scores, 2), np.split(truth, 2)
    start = time.process_time()
    growth = grow(pool("likelihood")(table, known), budget=15)
    middle = time.process_time()
    selector = SequentialFeatureSelector(LogisticRegression(), n_features_to_select=15)
    chosen = selector.fit(table, known).get_support()
    model = LogisticRegression().fit(table[:, chosen], known)
    theirs = time.process_time() - middle
    errors = error(growth, new, answers), 1 - model.score(new[:, chosen], answers)
    note = "held-out error {:.2%} against {:.2%}".format(*errors)
    job = "Choose 15 of 200 columns on 100,000 rows"
    return Row(job, middle - start, "SequentialFeatureSelector", theirs, 20, note=note)


def rows():
    yield coverage()
    yield known_answers()
    yield forward_selection()
