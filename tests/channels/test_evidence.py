import math

import numpy as np
from scipy.stats import norm

from channels import BSC, BinaryChannel, DiscreteChannel, Evidence, GaussianChannel
from tests.channels.digits import close


def test_evidence_is_the_ratio_of_mixtures():
    before, y = BinaryChannel(0.1, 0.3), np.linspace(-3, 3, 7)
    zero, one = before.matrix @ [norm.pdf(y, 0, 1), norm.pdf(y, 1, 2)]
    evidence = Evidence(GaussianChannel(0, 1, 1, 4), before)
    assert evidence.score("likelihood", y) == close(np.log(one / zero))
    assert evidence.score("soft", y) == close((one - zero) / (one + zero))


def test_evidence_of_symbols():
    ratios = Evidence(DiscreteChannel.erasure(0.2)).log_likelihood_ratio([0, 1, 2])
    assert sorted(ratios) == [-math.inf, 0, math.inf]
    assert Evidence(BinaryChannel(0, 0.5)).score("soft", [False, True]) == close([-1 / 3, 1])
    faint = Evidence(BSC(0.5 - 2**-40), before=BSC(0.5 - 2**-40))
    assert faint.log_likelihood_ratio(1) == close(2 * 2.0**-78)
