"""The chance that a neuron decides 1, given tallies of what reached it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats
from channels.numerics.ties import chance_of_one, vote_size
from networks.engines.trials.state import Tally
from networks.model.parts import Neuron, Wire
from networks.model.rules import GATES


def chance(
    neuron: Neuron, wires: Sequence[Wire], counts: Sequence[int], seen: Iterable[Tally]
) -> Array:
    """Apply the neuron's rule to inputs with these `counts`. Their arrays broadcast."""
    if neuron.rule == "majority":
        margin = sum(w.weight * (t.ones - t.zeros) for w, t in zip(wires, seen, strict=True))
        size = vote_size([wire.weight for wire in wires], counts)
        return chance_of_one(margin - neuron.threshold, size)
    if neuron.rule in GATES:
        return _gate(neuron.rule, counts, seen)
    if neuron.rule == "table":
        entries = np.array(neuron.table, np.float64)[:, None]
        for tally in seen:
            entries = entries[::2] + (entries[1::2] - entries[::2]) * (
                (1 + tally.ones - tally.zeros) / 2
            )
        return np.asarray(entries[0])
    return (_winner if neuron.rule == "winner" else _summed)(neuron, counts, seen)


def _gate(rule: str, counts: Sequence[int], seen: Iterable[Tally]) -> Array:
    zeros, ones = 0, 0
    for tally in seen:
        zeros, ones = zeros + tally.zeros, ones + tally.ones
    coins = sum(counts) - zeros - ones
    operator, inverted = GATES[rule]
    one: Any
    if operator is np.bitwise_xor:
        one = np.where(coins, 0.5, ones & 1)
    elif operator is np.bitwise_and:
        one = (zeros == 0) * 0.5**coins
    else:
        one = 1 - (ones == 0) * 0.5**coins
    return np.asarray(1 - one if inverted else one)


def _observed(tally: Tally) -> tuple[Array, Array]:
    if tally.values is None:
        return np.arange(2)[:, None], np.stack(tally[:2])
    return tally.values, tally.repeats


def _summed(neuron: Neuron, counts: Sequence[int], seen: Iterable[Tally]) -> Array:
    """For a tie, a bit weighs its larger score, as in every engine, and a value what it adds."""
    margin, total, proof, weights = 0.0, 0.0, 0, []
    for evidence, tally in zip(neuron.evidence, seen, strict=True):
        values, repeats = _observed(tally)
        scores = evidence.score(neuron.rule, values)
        if (conclusive := np.isinf(scores)).any():
            proof = proof + (repeats * np.sign(scores) * conclusive).sum(axis=0)
            scores = np.where(conclusive, 0.0, scores)
        terms = repeats * scores
        margin = margin + terms.sum(axis=0)
        weights.append(abs(scores).max() if tally.values is None else 0.0)
        if tally.values is not None:
            total = total + abs(terms).sum(axis=0)
    total = total + vote_size(weights, counts)
    return np.where(proof, np.greater(proof, 0), chance_of_one(margin, total))


def _winner(neuron: Neuron, counts: Sequence[int], seen: Iterable[Tally]) -> Array:
    """Bits all have magnitude 1 and draw lots, unless a real value is larger or none is heard."""
    ones: Any = 0.0
    speakers: Any = 0
    largest: Any = 0.0
    index: Any = -1
    verdicts = _bit_verdicts(neuron.evidence, tuple(counts))
    for place, tally in enumerate(seen):
        if tally.values is None:
            ones = ones + tally.zeros * verdicts[place][0] + tally.ones * verdicts[place][1]
            speakers = speakers + tally.zeros + tally.ones
            continue
        values = tally.values * (tally.repeats > 0)
        high, low = values.max(axis=0), values.min(axis=0)
        ahead = np.maximum(high, -low) > abs(largest)
        largest = np.where(ahead, np.where(high > -low, high, low), largest)
        index = np.where(ahead, place, index)
    one = np.where(speakers, ones / np.maximum(speakers, 1), 0.5)
    if np.any(real := abs(largest) > np.minimum(speakers, 1)):
        one = np.broadcast_to(one, real.shape).copy()
        one[real] = _verdict(neuron.evidence, counts, index[real], largest[real])
    return np.broadcast_to(one, np.shape(real))


def _verdict(
    evidence: Sequence[Evidence], counts: Sequence[int], index: Array, value: Array
) -> Array:
    from channels.winner import winner_log_likelihood_ratio

    return chance_of_one(winner_log_likelihood_ratio(evidence, counts, index, value), 1.0)


@lru_cache(maxsize=256)
def _bit_verdicts(evidence: tuple[Evidence, ...], counts: tuple[int, ...]) -> dict[int, Floats]:
    places = [i for i, each in enumerate(evidence) if not isinstance(each.channel, GaussianChannel)]
    rows = _verdict(evidence, counts, np.c_[places], np.array([-1, 1])) if places else np.empty(0)
    return dict(zip(places, rows, strict=True))
