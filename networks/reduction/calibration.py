"""Soft rules made ready for the engines, by sampling where an exact answer costs too much."""

from functools import cache
from typing import Any

import numpy as np

from channels.binary import BinaryChannel
from networks.engines import sampling
from networks.engines.budget import Budget, Meter
from networks.model.structure import Model
from networks.reduction.exact import Remainder, Solver
from networks.reduction.judging import inputs_to_judge, judged

_FEWEST_TRIALS = 4096
_FEWEST_OPERATIONS = 1e9


def affordable_trials(model: Model, operations: float) -> int:
    """Return how many trials `operations` buy, but enough for an estimate to mean something."""
    fixed, per_trial = sampling.cost(model)
    return max(_FEWEST_TRIALS, int((operations - fixed) / per_trial))


def calibrated(model: Model, budget: Budget, rng: Any = 0) -> Model:
    """Give every soft node its evidence, at a fifth of the budget for each of the two methods.

    The evidence is part of what the network is: an error in it can turn a close vote the other
    way in every trial. So its share has a floor, however small the budget.
    """
    share = max(budget.operations / 5, _FEWEST_OPERATIONS)
    solver = Solver(Meter(Budget(share, budget.memory)))
    seed = cache(lambda: np.random.default_rng(rng).integers(2**63))  # Equal inputs stay equal.

    def solve(part: Model) -> BinaryChannel:
        result = solver.reduce(part)
        if not isinstance(result, Remainder):
            return result.channel
        trials = min(10**6, affordable_trials(result.model, share / inputs_to_judge(model)))
        counts = sampling.count(result.model, trials, rng=seed()).joint[0]
        return BinaryChannel.from_log_matrix(np.log(counts + 0.5))  # No input seems conclusive.

    return judged(model, solve)
