"""The library's channels and a user's own, behind one protocol."""

import math
import pkgutil
import subprocess
import sys

import numpy as np
import pytest

import channels
from channels import (
    BSC,
    BinaryChannel,
    Channel,
    DiscreteChannel,
    Evidence,
    GaussianChannel,
    SoftChannel,
    TooCostlyError,
    precise,
)
from channels.protocol import is_symmetric


class Sticky:
    def hard(self):
        return BinaryChannel(0.125, 0.25)


class Laplace:
    symmetric = True

    def hard(self):
        return BSC(math.exp(-1) / 2)

    def sample(self, bits, rng):
        return rng.laplace(2.0 * bits - 1)

    def log_likelihood_ratio(self, y):
        return abs(y + 1) - abs(y - 1)


SOFT = [
    (BSC(0.2), True),
    (BinaryChannel(0.1, 0.3), False),
    (GaussianChannel(1, 3, 2, 2), True),
    (GaussianChannel(0, 1, 1, 3), False),
    (DiscreteChannel.erasure(0.3, crossover=0.1), True),
    (DiscreteChannel([[0.6, 0.3, 0.1], [0.2, 0.25, 0.55]]), False),
    (Laplace(), True),
]
VOTES = ["soft_vote", "likelihood_vote", "winner_take_all"]


@pytest.mark.parametrize(("channel", "symmetric"), SOFT)
def test_samples_and_their_ratios_give_the_hard_decision(channel, symmetric):
    assert isinstance(channel, SoftChannel)
    assert is_symmetric(channel) is symmetric
    trials = 40_000
    bits = np.repeat([[0], [1]], trials, axis=1)
    ratios = channel.log_likelihood_ratio(channel.sample(bits, np.random.default_rng(0)))
    ones = ((1 + np.sign(ratios)) / 2).mean(axis=1)
    assert ones == pytest.approx(channel.hard().matrix[:, 1], abs=2 / math.sqrt(trials))
    # For true ratios, the mean posterior of 1 over both bits is the prior.
    assert (1 / (1 + np.exp(-ratios))).mean() == pytest.approx(0.5, abs=0.005)


def test_symmetry_that_is_not_stated():
    assert not is_symmetric(Sticky())
    assert is_symmetric(type("Even", (), {"hard": Laplace.hard})())
    assert not is_symmetric(type("Unstated", (Laplace,), {"symmetric": None})())


@pytest.mark.parametrize("vote", VOTES)
def test_a_channel_with_only_a_hard_decision_votes_with_it(vote):
    assert isinstance(Sticky(), Channel)
    assert not isinstance(Sticky(), SoftChannel)
    rule, hard = getattr(channels, vote), Sticky().hard()
    assert rule(Sticky(), count=5) == rule(hard, count=5)
    assert rule([Evidence(Sticky(), BSC(0.1)), 0.2]) == rule([Evidence(hard, BSC(0.1)), 0.2])
    assert Evidence(Sticky()).log_likelihood_ratio([0, 1]) == pytest.approx(np.log([2 / 7, 6]))


@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("module", [channels, precise])
def test_exact_soft_rules_refuse_an_output_that_they_cannot_read(module, vote):
    with pytest.raises(TooCostlyError, match="Laplace"):
        getattr(module, vote)([Laplace(), 0.1, 0.2])


def test_hard_rules_and_evidence_take_a_soft_channel_of_ones_own():
    p = math.exp(-1) / 2
    assert channels.majority(Laplace(), count=3).crossover == pytest.approx(3 * p**2 - 2 * p**3)
    assert channels.cascade([Laplace(), 0.25]).crossover == pytest.approx(0.25 + p / 2)
    odds = (0.9 * math.e + 0.1) / (0.1 * math.e + 0.9)
    assert Evidence(Laplace(), BSC(0.1)).log_likelihood_ratio(0.5) == pytest.approx(math.log(odds))


@pytest.mark.parametrize("thing", [0.1, "hard", Laplace])
def test_evidence_refuses_what_is_no_channel(thing):
    with pytest.raises(TypeError, match="must be a channel"):
        Evidence(thing)


@pytest.mark.parametrize("vote", ["majority", "cascade", *VOTES])
def test_a_hard_decision_that_is_no_binary_channel_is_named(vote):
    bare = type("Bare", (), {"hard": lambda self: 0.1})()
    with pytest.raises(TypeError, match=r"Bare.hard\(\) must give a BinaryChannel, got 0.1"):
        getattr(channels, vote)(bare, count=3)


def test_no_module_hides_a_public_name():
    """Importing `channels.x` binds `x` in the package, over any function of that name."""
    modules = {module.name for module in pkgutil.iter_modules(channels.__path__)}
    assert modules & set(channels.__all__) == {"decisions", "order", "precise"}


def test_importing_the_package_loads_none_of_its_modules():
    program = "import sys, channels; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert [name for name in run.stdout.split() if name.startswith("channels")] == ["channels"]
