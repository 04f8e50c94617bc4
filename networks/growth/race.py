"""Comparing sampled networks on common random numbers.

A network and its variants are merged into one model, in which they share every neuron that they
agree on and every flip of a neuron of the same name. Their outputs then differ only in the few
trials where the change itself matters, and those trials alone set the interval of the gain.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from channels.binary import BinaryChannel
from networks.engines import sampling
from networks.engines.protocol import CONFIDENCE
from networks.growth.work import Work
from networks.model.building import restrict_to_outputs
from networks.model.parts import PLAIN_WIRE, Neuron, Wire
from networks.model.reference import with_references
from networks.model.structure import Model, Node
from networks.reduction.approximation import calibrated
from networks.results import Reduction
from networks.rules.gates import XOR
from networks.rules.majority import MAJORITY

FINALISTS = 2  # So few variants get a longer race.
_FEWEST_ERRORS = 30  # With fewer, the trials tell nothing.


def race(
    result: Reduction, base: Model, variants: Sequence[Model], work: Work
) -> Iterator[tuple[Reduction, bool]]:
    """Yield each variant's result, scaled from that of `base`, and whether it surely errs less.

    Nothing is yielded if errors are too rare to see.
    """
    models = [with_references(restrict_to_outputs(model)) for model in (base, *variants)]
    merged = _merged([calibrated(model, work.trial) for model in models])
    operations = max(work.trial.operations, work.look * (len(variants) <= FINALISTS))
    trials = sampling.affordable_trials(merged, operations)
    joint = sampling.count(merged, trials, rng=work.rng).joint
    work.charge(operations + 3e4 * len(merged))
    wrong = joint[: len(models), [0, 1], [1, 0]]  # By model and reference bit.
    if (errors := wrong[0].sum()) < _FEWEST_ERRORS:
        return
    deviations = float(ndtri(1 - (1 - CONFIDENCE) / 2 / len(variants)))
    now = np.array([result.channel.p01, result.channel.p10])
    for own, differing in zip(wrong[1:], joint[len(models) :, :, 1].sum(1), strict=True):
        ratio, doubt = (own.sum() + 0.5) / errors, deviations * math.sqrt(differing + 1) / errors
        ratios = ratio if base.symmetric_channels and base.plain else (own + 0.5) / (wrong[0] + 0.5)
        channel = BinaryChannel(*np.minimum(now * ratios, 1))
        log_crossover = float(result.log_expected(channel))
        low, high = np.multiply(result.interval, [ratio - doubt, ratio + doubt]).clip(0, 1).tolist()
        fields = {"crossover": math.exp(log_crossover), "log_crossover": log_crossover}
        scaled = replace(result, channel=channel, interval=(low, high), certainty="estimate")
        yield replace(scaled, **fields), ratio + doubt < 1  # type: ignore[arg-type]


def _merged(models: list[Model]) -> Model:
    """Return a model with each one's output, and then whether each later one differs from it."""
    nodes: list[Node] = []
    known: dict[Hashable, int] = {}

    def add(name: Hashable, neuron: Neuron, inputs: list[int], wires: Sequence[Wire] = ()) -> int:
        key = name, neuron, tuple(inputs), tuple(wires)
        if known.setdefault(key, len(nodes)) == len(nodes):
            nodes.append((len(nodes), neuron, inputs, wires or [PLAIN_WIRE] * len(inputs)))
        return known[key]

    outputs, split = [], not any(model.soft_nodes for model in models)
    for model in models:
        number: list[int] = []
        for name, neuron, inputs, wires in model.nodes:
            senders, flips = [number[u] for u in inputs], neuron.noise
            bit = (neuron.rule is MAJORITY or neuron.rule.certain) and not neuron.failure
            if split and bit and flips and isinstance(flips, float) and neuron.count == 1:
                decision = add(name, neuron._replace(noise=None), senders, wires)
                flip = add(name, Neuron(flips, rule=XOR), [0, 0])  # It is 0 unless it flips.
                number.append(add(name, Neuron(rule=XOR), [decision, flip]))
            else:
                number.append(add(name, neuron, senders, wires))
        outputs.append(number[model.outputs[0]])
    outputs += [add(i, Neuron(rule=XOR), [outputs[0], v]) for i, v in enumerate(outputs[1:])]
    bits = models[0].references
    references = bits and bits * len(models) + ((0, 0),) * (len(models) - 1)
    return replace(models[0].with_nodes(nodes, outputs), references=references)
