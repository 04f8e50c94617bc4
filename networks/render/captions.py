"""The words and numbers of a figure: what neurons, wires and channels do."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from channels.binary import BinaryChannel
from channels.gaussian import GaussianChannel
from channels.numerics.logarithms import LOG_MATRIX
from networks.model.parts import Neuron, Noise, OwnChannel, Wire, hard_decisions
from networks.model.structure import Model
from networks.results import Reduction
from networks.text import capacity_text, channel_text, probability_text

_RAISED, _LOWERED = (
    str.maketrans("0123456789-", digits) for digits in ("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "₀₁₂₃₄₅₆₇₈₉₋")
)


def shown(value: object, most: int = 40) -> str:
    """Return a user's text as one line that can be printed, and cut it if it is long."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def typeset(text: str) -> str:
    """Write the numbers in a text as they are printed.

    Examples
    --------
    >>> typeset("0.5 - 2.5e-08, about 1e-20")
    '0.5 − 2.5×10⁻⁸, about 10⁻²⁰'
    """
    power = r"(?<=\d)e\+?(-?\d+)"
    text = re.sub(power, lambda found: "×10" + str(int(found[1])).translate(_RAISED), text)
    return re.sub(r"(?<![\d.])1×", "", re.sub(r"(?<!\w)-(?=[ \d])", "−", text))


def errors(noises: Sequence[Noise]) -> list[float]:
    """Return the crossover of each hard decision, finding all the Gaussians' in one call."""
    if all(isinstance(noise, float | None) for noise in noises):
        return [noise if isinstance(noise, float) else 0.0 for noise in noises]
    crossovers = np.ravel(BinaryChannel.from_logs(hard_decisions(noises)).crossover).tolist()
    return [n if isinstance(n, float) else c for n, c in zip(noises, crossovers, strict=True)]


@dataclass
class Captions:
    """How a figure writes names and numbers. With `symbols`, crossovers are ε₁, ε₂ and so on."""

    digits: int = 3
    labels: Mapping[Any, object] = field(default_factory=dict)
    symbols: bool = False
    key: dict[str, str] = field(default_factory=dict)  # The symbol for each number so far.

    def name(self, node: Hashable) -> str:
        """Return what a node is called. A label may be given for the node, or for how it prints."""
        return shown(self.labels.get(node, self.labels.get(str(node), node)))

    def number(self, value: float) -> str:
        """Return a few digits of a number. One that was rounded keeps its final zeros."""
        rounded = float(f"{value:.{self.digits}g}")
        exact = math.isclose(rounded, value, rel_tol=1e-10)
        if not exact and 1e-4 <= abs(rounded) < 10 ** (self.digits - 1):
            return typeset(f"{value:#.{self.digits}g}")
        return typeset(f"{rounded:.{max(6, self.digits)}g}")

    def span(self, values: Collection[float]) -> str:
        """Return the one value, or the range of several."""
        return " to ".join(dict.fromkeys((self.number(min(values)), self.number(max(values)))))

    def _symbol(self, number: str) -> str:
        if not self.symbols or number == "0" or " to " in number:
            return number
        return self.key.setdefault(number, "ε" + str(len(self.key) + 1).translate(_LOWERED))

    def _crossover(self, number: str, sign: str = "=") -> str:
        return symbol if (symbol := self._symbol(number)) != number else f"ε {sign} {number}"

    def chance(self, log: float, sure: bool = True) -> str:
        """Return a probability, given its logarithm. Only a certainty is written as 1."""
        words = self if sure else Captions(min(2, self.digits))
        if log < -700:
            return typeset(probability_text(log, words.digits))
        text = words.number(math.exp(log))
        return (
            f"1 − {words.number(-math.expm1(log))}"
            if re.fullmatch(r"1\.?0*", text) and log
            else text
        )

    def transitions(self, channel: BinaryChannel, sure: bool = True) -> list[list[str]]:
        """Return a binary channel's matrix, with rows that add up to 1 as they are written."""
        rows = []
        for bit, logs in enumerate(channel.logs[LOG_MATRIX].reshape(2, 2).tolist()):
            rare = 1 - bit if logs[0] == logs[1] else int(logs[1] < logs[0])
            small = self._symbol(self.chance(logs[rare], sure))
            large = str(1 - Decimal(small)) if re.fullmatch(r"0(\.\d+)?", small) else f"1 − {small}"
            rows.append([large, small] if rare else [small, large])
        return rows

    def flips(self, channel: BinaryChannel, sure: bool = True) -> list[str]:
        """Return a binary channel's crossover, or both its flip probabilities."""
        sign = "=" if sure else "≈"
        (_, p01), (p10, _) = self.transitions(channel, sure)
        if p01 != p10:
            return [f"p₀₁ {sign} {p01}", f"p₁₀ {sign} {p10}"]
        if p01.rstrip("0") == "0.5" and sure:
            p01 = typeset(channel_text(channel, self.digits))
        return [p01 if p01.startswith("ε") else f"ε {sign} {p01}"]

    def answer(self, result: Reduction) -> tuple[str, str]:
        """Return a result's crossover, and how certain it is."""
        if result.certainty == "exact":
            return self.chance(result.log_crossover), "exact"
        value, _, certainty = typeset(result.answer).removesuffix(")").partition(" (")
        return value, certainty

    def capacity(self, thing: Any) -> str:
        """Return the capacity of a channel or a result. Near 1 bit, it shows what it lacks."""
        if getattr(thing, "certainty", "exact") != "exact":
            return typeset(capacity_text(thing)).replace("about 1 bit", "nearly 1 bit")
        channel, log = getattr(thing, "channel", thing), float(thing.log_capacity)
        if abs(log) < 1e-9 and isinstance(channel, BinaryChannel):
            # 1 - C is the mean of H(p) over both flips, and H(p) = p (1 - ln p) / ln 2 there.
            flips = [p for p in channel.logs[LOG_MATRIX].reshape(2, 2).min(1) if p > -math.inf]
            if flips:
                lack = np.logaddexp.reduce([p + math.log((1 - p) / math.log(4)) for p in flips])
                return f"1 − {self.chance(float(lack))} bit"
        if abs(log) < 1e-9 and isinstance(channel, GaussianChannel):
            return "nearly 1 bit"
        return f"{self.chance(log) if log < 0 else self.number(math.exp(log))} bit"

    def noise(self, parts: Sequence[Neuron] | Sequence[Wire]) -> list[str]:
        """Describe the channels and failures of neurons or wires: in full if all are the same."""
        noises = list({part.noise for part in parts})
        noise, lines = noises[0], []
        if len(noises) == 1 and isinstance(noise, BinaryChannel):
            lines += self.flips(noise)
        elif any(noises):
            if len(noises) == 1 and not isinstance(noise, float):
                lines += self.soft(noise)
            elif all(isinstance(each, GaussianChannel) for each in noises):
                lines.append("Gaussian")
            lines.append(self._crossover(self.span(errors(noises))))
        if any(failures := {part.failure for part in parts}):
            lines.append(f"fails {self.span(failures)}")
        return lines

    def soft(self, noise: Any) -> list[str]:
        """Describe a channel that puts out more than a bit."""
        if not isinstance(noise, GaussianChannel):
            if hasattr(noise, "matrix"):
                return [f"{noise.matrix.shape[1]} symbols"]
            return [shown(type(noise.channel if isinstance(noise, OwnChannel) else noise).__name__)]
        if noise == GaussianChannel.antipodal(noise.var0):
            return [f"σ² = {self.number(float(noise.var0))}"]
        classes = ((noise.mean0, noise.var0), (noise.mean1, noise.var1))
        return [
            f"{bit}: N({self.number(float(mean))}, {self.number(float(variance))})"
            for bit, (mean, variance) in enumerate(classes)
        ]

    def neurons(self, model: Model, nodes: Sequence[int], alone: Sequence[float]) -> list[str]:
        """Describe some sources or neurons. `alone` has the error of each measured node."""
        neurons = [model.neurons[node] for node in nodes]
        if all(neuron.column for neuron in neurons):
            gaps, rates = {neuron.failure for neuron in neurons}, [alone[node] for node in nodes]
            lines = ["measured", *[f"ε ≈ {Captions(min(2, self.digits)).span(rates)}"] * any(rates)]
            return lines + [f"silent {self.span(gaps)}"] * any(gaps)
        if not model.inputs[nodes[0]]:
            priors = {source.prior for source in neurons}
            return [] if priors == {0.5} else [f"prior {self.span(priors)}"]
        # Neurons of one rule that are wired alike have one caption.
        pairs = zip(nodes, neurons, strict=True)
        alike = {(n.rule, n.threshold, *model.wires[v]): v for v, n in pairs}
        rules = Counter(_rule(model, node) for node in alike.values())
        if len(rules) > 1 and "" in rules:
            rules["repeater"] = rules.pop("")
        common = [rule for rule, _ in rules.most_common(3)]
        rule = ", ".join(common[:2] + ["…"] * (len(common) > 2))
        lines = re.split(" (?=> )", rule) if len(rule) > 20 else [rule]
        lines += self.noise(neurons)
        if any(correlations := {neuron.correlation for neuron in neurons}):
            shares = any(neuron.loadings for neuron in neurons)  # These are no pairwise figures.
            lines.append("shared noise" if shares else f"correlation {self.span(correlations)}")
        if size := max(neuron.layer.size if neuron.layer else 0 for neuron in neurons):
            lines += ["Gaussian", f"covariance {size:,} × {size:,}"]
        if eigenvalues := max(len(neuron.spectrum) for neuron in neurons):
            lines.append(f"spectrum of {eigenvalues:,}")
        return [line for line in lines if line]

    def wires(self, wires: Iterable[Wire]) -> list[str]:
        """Describe some wires."""
        kinds = list(wires)
        lines = self.noise(kinds) if kinds else []
        if (weights := {wire.weight for wire in kinds}) - {1}:
            lines.append(f"w = {self.span(weights)}")
        return lines


def _rule(model: Model, node: int) -> str:
    rule, first = model.neurons[node].rule, model.inputs[node][0]
    repeats_source = rule.soft and not model.inputs[first] and model.fan_in(node) == 1
    return "" if repeats_source else shown(rule.caption(model.wiring(node))).replace("> -", "> −")
