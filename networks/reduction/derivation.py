"""The channel of every term, computed in batches, and shown as steps on demand."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

import channels
from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from networks.errors import BudgetError
from networks.model.parts import as_channel, hard, hard_decisions
from networks.model.structure import Model
from networks.reduction.answers import knot_step
from networks.reduction.collapse import PERFECT_TERM, HardVote, Knot, SoftVote, Term, TermTree
from networks.results import Reduction, Step
from networks.text import excerpt

# Takes a knot, and returns the method used and the channel; or raises `BudgetError`.
KnotSolver = Callable[[Model], tuple[str, BinaryChannel]]


class Derivation:
    """The values of some terms.

    Attributes
    ----------
    batches
        The terms that combine others, children first. Those of a batch have one rule and shape.
    refusals
        For each node whose vote or knot cost too much, why. Terms above them have no value.
    slack
        For terms that rest on numerical integration, a bound on their relative error.
    """

    def __init__(self, terms: TermTree, solve: KnotSolver) -> None:
        self.terms = terms
        self.refusals: dict[int, str] = {}
        self.slack: dict[int, float] = {}
        self._methods: dict[int, str] = {}
        self.logs = np.full((len(terms.heights), 6), np.nan)
        batches: dict[Any, list[int]] = defaultdict(list)
        heights = terms.heights
        for number, (rule, _, _, children, detail) in enumerate(terms.made, terms.first):
            batches[heights[number], rule, len(children), detail is None].append(number)
        wires = batches.pop((0, "wire", 0, False), [])
        noises = [neuron.noise for neuron in terms.model.neurons] + [terms[w].detail for w in wires]
        self.logs[[*range(terms.first), *wires]] = hard_decisions(noises)
        self.batches = [batches[key] for key in sorted(batches)]
        for batch in self.batches:
            self._evaluate(batch, solve)

    def channel(self, term: int) -> BinaryChannel:
        """Return the channel of a term."""
        if term < self.terms.first:
            return hard(self.terms.model.neurons[term].noise)
        if self.terms[term].rule == "wire":
            return hard(self.terms[term].detail)
        return BinaryChannel.from_logs(self.logs[term])

    def _path(self, term: int) -> BinaryChannel | None:
        return None if term == PERFECT_TERM else self.channel(term)

    def model_of(self, knot: Knot, children: Sequence[int]) -> Model:
        """Return the nodes of `knot` as a model whose first node is a source."""
        return self.terms.model_of(knot, map(self._path, children))

    def steps(self) -> "Steps":
        """Return every term that combines others."""
        return Steps(self, np.flatnonzero(self.terms.heights).tolist())

    def step(self, number: int) -> Step:
        """Return a term as a user sees it."""
        names, channel = self.terms.model.names, self.channel(number)
        if number < self.terms.first:
            return Step("neuron", None, names[number], 1, channel)
        term = self.terms[number]
        if term.rule == "knot":
            return knot_step(self._methods[number], self.knot_model(term), channel)
        inputs: Any = BinaryChannel.from_logs(self.logs[list(term.children)])
        size, options = len(term.children), {}
        if isinstance(term.detail, HardVote):
            size, options = sum(term.detail.copies), term.detail._asdict()
        elif isinstance(term.detail, SoftVote):
            size, options = sum(term.detail.copies), term.detail.options
            inputs = self.evidence(term)
        return Step(term.rule, names[term.start], names[term.end], size, channel, inputs, options)

    def _evaluate(self, numbers: list[int], solve: KnotSolver) -> None:
        """Evaluate terms of one shape together, or one by one if they must be."""
        terms, logs = self.terms, self.logs
        if self.refusals:
            numbers = [n for n in numbers if not np.isnan(logs[list(terms[n].children)]).any()]
        batch = [terms.made[number - terms.first] for number in numbers]
        if self.slack:  # Each use of a channel can add its relative error to the result's.
            for number, term in zip(numbers, batch, strict=True):
                copies = getattr(term.detail, "copies", [1] * len(term.children))
                if term.rule == "knot":
                    copies = [terms.model.neurons[node].count for node in term.detail.relays]
                uses = zip(term.children, copies, strict=True)
                self.slack[number] = sum(self.slack.get(child, 0) * n for child, n in uses)
        if len(batch) > 1 and not isinstance(batch[0].detail, Knot | SoftVote):
            try:
                logs[numbers] = self._combine(batch).logs
            except TooCostlyError:
                pass
            else:
                return
        for number, term in zip(numbers, batch, strict=True):
            try:
                logs[number] = self._single(number, term, solve).logs
            except (TooCostlyError, BudgetError) as refusal:
                self.refusals[term.end] = f"node {terms.model.names[term.end]!r}: {refusal}"

    def _single(self, number: int, term: Term, solve: KnotSolver) -> BinaryChannel:
        if term.rule == "knot":
            self._methods[number], channel = solve(self.knot_model(term))
            return channel
        result = self.evaluate(term)
        if error := getattr(result, "relative_error", 0.0):
            self.slack[number] = self.slack.get(number, 0) + error
        return result

    def evaluate(self, term: Term) -> BinaryChannel:
        """Return the channel of a cascade or a vote whose children have their values."""
        if not isinstance(term.detail, SoftVote):
            return self._combine([term])
        vote = getattr(channels, term.detail.rule.formula)(
            self.evidence(term), **term.detail.options
        )
        return vote if isinstance(vote, BinaryChannel) else hard(vote)

    def _combine(self, batch: list[Term]) -> BinaryChannel:
        """Apply the serial or parallel rule to each row. One row is passed without a batch axis."""
        rows = slice(None) if len(batch) > 1 else 0
        logs = self.logs[np.array([term.children for term in batch])[rows]]
        if batch[0].rule == "cascade":
            return cascade(BinaryChannel.from_logs(logs))
        if (details := [term.detail for term in batch])[0] is None:
            return majority(BinaryChannel.from_logs(logs))
        columns = (np.array(each, np.float64)[rows] for each in zip(*details, strict=True))
        options = dict(zip(HardVote._fields, columns, strict=True))
        if logs.shape[-2] == 1:  # One counted layer.
            options["count"], logs = options.pop("copies"), logs[..., 0, :]
            options |= {name: options[name][..., 0] for name in ("count", "weights", "failure")}
        return majority(BinaryChannel.from_logs(logs), **options)

    def evidence(self, term: Term) -> list[Any]:
        """Return the inputs of a soft vote."""
        evidence = []
        for child, raw, failure in zip(term.children, *term.detail[2:4], strict=True):
            if raw is None:
                evidence.append(channels.Evidence(self.channel(child), failure=failure))
            else:
                evidence.append(channels.Evidence(as_channel(raw), self._path(child), failure))
        return evidence

    def knot_model(self, term: Term) -> Model:
        """Return a knot as a model, from what its entry sends to what its exit decides."""
        return self.terms.knot_model(term, map(self._path, term.children))


class Steps(Sequence[Step]):
    """Steps that are made when read, since a large network has too many to make in advance."""

    def __init__(self, derivation: Derivation, terms: Sequence[int], after: Sequence[Step] = ()):
        self._derivation, self._terms, self._after = derivation, terms, after

    def then(self, result: Reduction) -> Reduction:
        """Return the result of an engine, with these steps before its own."""
        return replace(result, steps=Steps(self._derivation, self._terms, result.steps))

    def __len__(self) -> int:
        return len(self._terms) + len(self._after)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        if place >= len(self._terms):
            return self._after[place - len(self._terms)]
        return self._derivation.step(self._terms[place])

    def __repr__(self) -> str:
        return f"[{'; '.join(excerpt(self, 12))}]"
