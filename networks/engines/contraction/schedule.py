"""An order of pairwise products: what it costs, and running it forwards and backwards."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from channels.numerics.checks import Floats
from networks.engines.contraction.kernel import LINEAR, TILE, Arithmetic, Operand, Tensor, contract

# Tensors are numbered: the given ones first, then the product of each pair in turn.
Pairs = list[tuple[int, int]]
Given = Callable[[int], Operand]  # Makes a given tensor when it is needed.

_HOPELESS = 10**100  # Products. Counting stops here, so that forecasts stay finite.


class Prices(NamedTuple):
    """Operations for a step, an entry read, an entry written, a product and a sparse product."""

    step: float
    read: float
    write: float
    product: float
    scatter: float


LINEAR_PRICES = Prices(1.5e4, 1.3, 2.0, 0.08, 20.0)
LOG_PRICES = Prices(4e4, 1.3, 25.0, 15.0, 45.0)


class Problem(NamedTuple):
    """The product of tensors with these `scopes`, to be summed over all but the last variable.

    Each other variable is in at least two scopes. Tensor `i` may be taken as `nonzeros[i]` sparse
    entries, if that is given.
    """

    scopes: Sequence[Sequence[int]]
    sizes: Sequence[int]
    nonzeros: Mapping[int, int]


class Schedule:
    """The steps that solve a problem, and their sizes.

    Attributes
    ----------
    summed
        The variables that each step sums out.
    sparse
        The given tensors that are taken as sparse.
    largest
        The most entries in one tensor.
    memory, reverse_memory
        The peak bytes of `run` and of `gradients`.
    """

    def __init__(self, problem: Problem, pairs: Pairs) -> None:
        self.problem, self.pairs = problem, pairs
        scopes, sizes, nonzeros = problem
        entries = [math.prod(map(sizes.__getitem__, scope)) for scope in scopes]
        self.summed, products = _trace(problem, pairs, entries)
        self.sparse: set[int] = set()
        self._terms: dict[int, float] = {}
        for step, pair in enumerate(pairs if nonzeros else ()):
            if offered := [used for used in pair if used in nonzeros]:
                used = max(offered, key=entries.__getitem__)
                self._terms[step] = products[step] // entries[used] * nonzeros[used]
                entries[used], products[step] = 5 * nonzeros[used], 0  # With its places.
                self.sparse.add(used)
        self._entries, self._products = entries, products
        self.largest = max(self._entries)
        scratch = max(
            48 * min(self.largest, 4 * TILE),
            24 * min(self.largest, 16 * max(sizes) ** 2),  # A tile cannot split a long axis.
            24 * max(self._terms.values(), default=0),
        )
        self.memory = 8.0 * self._peak() + scratch + 500 * len(entries)
        self.reverse_memory = self.memory + 8 * sum(self._entries)

    def _peak(self) -> float:
        entries, given = self._entries, len(self.problem.scopes)
        held = peak = 0.0
        for number, (first, second) in enumerate(self.pairs, given):
            read = entries[first] + entries[second]
            held -= entries[first] * (first >= given) + entries[second] * (second >= given)
            held += entries[number]
            peak = max(peak, held + read)
        return peak

    def costs(self, prices: Prices) -> list[float]:
        """Return the operations of each step."""
        step, read, write, product, scatter = prices
        entries = self._entries
        written = entries[len(self.problem.scopes) :]
        costs = [
            step + read * (entries[a] + entries[b]) + write * out + product * count
            for (a, b), out, count in zip(self.pairs, written, self._products, strict=True)
        ]
        for index, terms in self._terms.items():
            costs[index] += 4 * step + scatter * terms
        return costs

    def run(
        self,
        given: Given,
        how: Arithmetic,
        progress: Callable[[float], None] | None = None,
        points: int = 1,
    ) -> Floats:
        """Return the sum. One more variable, of `points` values, may be kept as its first axis."""
        tensors: dict[int, Operand] = {}
        done = list(accumulate(self.costs(LINEAR_PRICES))) if progress else []
        for step in self._forward(given, how, tensors, points):
            for used in self.pairs[step]:
                del tensors[used]
            if progress:
                progress(done[step] / done[-1])
        total, axes = tensors.popitem()[1][:2]
        return total.T if axes[0] < axes[-1] else total

    def gradients(
        self, given: Given, weights: Floats, wanted: Sequence[bool]
    ) -> Iterator[tuple[int, Floats]]:
        """Yield the derivative of `weights @ sum` with respect to each wanted tensor."""
        scopes, sizes, _ = self.problem
        tensors: dict[int, Operand] = {}
        needed = list(wanted)
        for step in self._forward(given, LINEAR, tensors):
            needed.append(any(needed[used] for used in self.pairs[step]))
        adjoints = {len(needed) - 1: Tensor(weights, tensors.popitem()[1].axes)}
        for number, pair in reversed(list(enumerate(self.pairs, len(scopes)))):
            operands = [tensors.pop(used) for used in pair]
            adjoint = adjoints.pop(number, None)
            for used, own, other in zip(pair, operands, operands[::-1], strict=True):
                if adjoint and needed[used]:
                    summed = [axis for axis in other.axes if axis not in own.axes]
                    adjoints[used] = contract(adjoint, other, summed, sizes, LINEAR)
                    if used < len(scopes):
                        array, axes = adjoints.pop(used)
                        yield used, array.transpose([axes.index(axis) for axis in own.axes])

    def _forward(
        self, given: Given, how: Arithmetic, tensors: dict[int, Operand], points: int = 1
    ) -> Iterator[int]:
        count, sizes = len(self.problem.scopes), [*self.problem.sizes, points]
        for step, (first, second) in enumerate(self.pairs):
            for used in (first, second):
                if used < count:
                    tensors[used] = given(used)
            summed = self.summed[step]
            tensors[count + step] = contract(tensors[first], tensors[second], summed, sizes, how)
            yield step


def _trace(problem: Problem, pairs: Pairs, entries: list[int]) -> tuple[list[list[int]], list[int]]:
    """Return what each step sums and how many products it takes, and append its `entries`."""
    scopes, sizes, _ = problem
    holders = Counter(chain([len(sizes) - 1], *scopes))
    live = dict(enumerate(map(set, scopes)))
    all_summed, all_products = [], []
    for number, (first, second) in enumerate(pairs, len(scopes)):
        scope, other = live.pop(first), live.pop(second)
        if len(scope) < len(other):
            scope, other = other, scope
        shared, dropped, summed = 1, 1, []
        for axis in other & scope:
            shared *= sizes[axis]
            holders[axis] -= 1
            if holders[axis] == 1:
                summed.append(axis)
                dropped *= sizes[axis]
        scope |= other
        scope.difference_update(summed)
        live[number] = scope
        all_summed.append(summed)
        all_products.append(min(entries[first] * entries[second] // shared, _HOPELESS))
        entries.append(all_products[-1] // dropped)
    return all_summed, all_products
