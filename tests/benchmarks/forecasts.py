"""Whether a forecast's 99% interval holds the error on held-out rows. The target is 95% of splits.

Each of the real data sets of the learning benchmark is split at random, three times in each way,
with at most 1,000 rows to learn from and 4,000 held out. The interval is for the true error, and
the held-out error is itself a sample: a flawless interval would hold it in 96% of splits when twice
as many rows are held out as learned from, and in 93% when the parts are equal. `learn_thesis` gets
the sets of two classes, with standardised columns or pixels from 0 to 1. The bias is the mean of
the forecast less the held-out error. In "near copies", each training row comes four times, with
noise of a hundredth of each column's standard deviation. With random labels the forecast is a
little under 1/2, because it takes the classes' shares of the rows for their priors.
"""

import numpy as np
from sklearn.model_selection import train_test_split

from networks.learning import learn, learn_thesis
from tests.benchmarks._learning_sets import GROUPS, SMALL, Split, load, prepared
from tests.benchmarks.harness import markdown

SYNTHETIC = ("textures", "parity", "noise", "ring", "twonorm", "banana", "led7digit")
REAL = [
    name for names in (GROUPS | SMALL).values() for name in names if not name.endswith(SYNTHETIC)
]
WAYS = {"A third learned": (3, 1), "Equal halves": (2, 1), "A third, in near copies": (3, 4)}
SHAPES = [(20, 5), (60, 4), (300, 20), (1000, 10), (30, 300), (100, 300), (300, 100)]


def trial(learner, name, parts, copies, seed):
    """Whether the interval holds the held-out error, and by how much the forecast exceeds it."""
    x, y = load(name)
    train = min(1000, len(y) // parts)
    sizes = {"train_size": train, "test_size": train if parts == 2 else min(4000, len(y) - train)}
    data = Split(*train_test_split(x, y, stratify=y, random_state=seed, **sizes))
    data = prepared(name, data) if learner is learn_thesis else data
    samples = np.tile(data.train, (copies, 1))
    if copies > 1:
        samples += np.random.default_rng(seed).normal(0, samples.std(axis=0) / 100, samples.shape)
    network = learner(samples, np.tile(data.train_labels, copies))
    error, (low, high) = network.error(data.test, data.test_labels), network.forecast.interval
    return low <= error <= high, network.forecast.error - error


def real_splits():
    lines = []
    for learner in (learn, learn_thesis):
        names = [name for name in REAL if learner is learn or load(name)[1].max() == 1]
        for title, way in WAYS.items():
            found = [trial(learner, name, *way, seed) for name in names for seed in range(3)]
            inside, bias = np.mean(found, axis=0)
            figures = f"{len(found)}", f"{inside:.1%}", f"{100 * bias:+.2f}"
            lines.append([f"`{learner.__name__}`", title, *figures])
    return markdown(["Learner", "Split", "Splits", "Inside", "Bias, in points"], lines)


def random_labels(seeds=100):
    lines = []
    for shape in SHAPES:
        cells = []
        for learner in (learn, learn_thesis):
            rngs = map(np.random.default_rng, range(seeds))
            fits = [learner(r.normal(size=shape), r.integers(2, size=shape[0])) for r in rngs]
            low, high = np.transpose([fit.forecast.interval for fit in fits])
            mean = np.mean([fit.forecast.error for fit in fits])
            cells += [f"{((low <= 0.5) & (high >= 0.5)).sum()} of {seeds}", f"{mean:.1%}"]
        lines.append(["{:,} × {:,}".format(*shape), *cells])
    titles = "`learn` holds 1/2", "Mean forecast", "`learn_thesis` holds 1/2", "Mean forecast"
    return markdown(["Random labels: rows × columns", *titles], lines)


def rows():
    yield real_splits()
    yield random_labels()
