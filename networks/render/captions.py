"""The words on boxes and arrows: what neurons and wires do."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from channels.binary import BinaryChannel
from channels.gaussian import GaussianChannel
from networks.model.parts import Neuron, Noise, OwnChannel, Wire, hard_decisions
from networks.model.structure import Model
from networks.text import channel_text

DIGITS = 3


def number(value: float) -> str:
    """Return a few digits of a number."""
    return f"{value:.{DIGITS}g}"


def span(values: Collection[float]) -> str:
    """Return the one value, or the range of several."""
    return " to ".join(dict.fromkeys((number(min(values)), number(max(values)))))


def several(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def errors(noises: Sequence[Noise]) -> list[float]:
    """Return the crossover of each hard decision, finding all the Gaussians' in one call."""
    crossovers = np.ravel(BinaryChannel.from_logs(hard_decisions(noises)).crossover).tolist()
    return [n if isinstance(n, float) else c for n, c in zip(noises, crossovers, strict=True)]


def flip_text(channel: BinaryChannel, digits: int = DIGITS) -> str:
    """Return a binary channel's crossover, or both its flip probabilities."""
    words = channel_text(channel, digits)
    return words if words.startswith("p01") else f"ε {words}"


def noise_lines(parts: Sequence[Neuron] | Sequence[Wire]) -> list[str]:
    """Describe the channels and failures of neurons or wires: in full if they are all the same."""
    noises = list({part.noise for part in parts})
    noise, lines = noises[0], []
    if len(noises) == 1 and isinstance(noise, BinaryChannel):
        lines.append(flip_text(noise))
    elif noises != [None]:
        if len(noises) == 1 and not isinstance(noise, float):
            lines += _channel_lines(noise)
        elif all(isinstance(each, GaussianChannel) for each in noises):
            lines.append("Gaussian")
        lines.append(f"ε {span(errors(noises))}")
    if any(failures := {part.failure for part in parts}):
        lines.append(f"fails {span(failures)}")
    return lines


def _channel_lines(noise: Noise) -> list[str]:
    if isinstance(noise, OwnChannel):
        return [type(noise.channel).__name__]
    if not isinstance(noise, GaussianChannel):
        return [f"{noise.matrix.shape[1]} symbols"]  # type: ignore[union-attr]
    if noise == GaussianChannel.antipodal(noise.var0):
        return [f"Gaussian, σ² {number(float(noise.var0))}"]
    classes = ((noise.mean0, noise.var0), (noise.mean1, noise.var1))
    return [
        f"{bit}: N({number(float(m))}, {number(float(v))})" for bit, (m, v) in enumerate(classes)
    ]


def _rule(model: Model, node: int) -> str:
    rule, first = model.neurons[node].rule, model.inputs[node][0]
    repeats_source = rule.soft and not model.inputs[first] and model.fan_in(node) == 1
    return "" if repeats_source else rule.caption(model.wiring(node))


def box_lines(model: Model, nodes: Sequence[int]) -> list[str]:
    """Describe the sources, or the neurons, that share a box."""
    neurons = [model.neurons[node] for node in nodes]
    if all(neuron.column for neuron in neurons):
        gaps = {neuron.failure for neuron in neurons}
        return ["measured", *[f"silent {span(gaps)}"] * any(gaps)]
    if not model.inputs[nodes[0]]:
        priors = {source.prior for source in neurons}
        return [] if priors == {0.5} else [f"prior {span(priors)}"]
    rules = Counter(_rule(model, node) for node in nodes)
    if len(rules) > 1:
        rules["repeater"] = rules.pop("", 0)
    common = [rule for rule, times in rules.most_common(3) if times]
    lines = [", ".join(common[:2] + ["…"] * (len(common) > 2)), *noise_lines(neurons)]
    if any(correlations := {neuron.correlation for neuron in neurons}):
        lines.append(f"correlation {span(correlations)}")
    if eigenvalues := max(len(neuron.spectrum) for neuron in neurons):
        lines.append(f"spectrum of {eigenvalues:,}")
    return [line for line in lines if line]


def wire_lines(wires: Iterable[Wire]) -> list[str]:
    """Describe the wires that share an arrow."""
    kinds = list(wires)
    lines = noise_lines(kinds)
    if (weights := {wire.weight for wire in kinds}) != {1}:
        lines.append(f"weight {span(weights)}")
    return lines
