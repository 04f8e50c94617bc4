"""An order of pairwise products: what it costs, and running it forwards and backwards."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from channels.checks import Floats
from networks.engines.contraction.kernel import LINEAR, TILE, Arithmetic, Tensor, contract

# Tensors are numbered: the given ones first, then the product of each pair in turn.
Pairs = list[tuple[int, int]]
Scopes = Sequence[Sequence[int]]

_HOPELESS = 1e100  # Entries. Larger tensors are costed as this, so that forecasts stay finite.


class Prices(NamedTuple):
    """Operations for a step, for each entry read and written, and for each multiplication."""

    step: float
    read: float
    write: float
    product: float


LINEAR_PRICES = Prices(1e4, 1.3, 1.2, 0.06)
LOGARITHMIC_PRICES = Prices(3e4, 1.3, 10.0, 8.0)


class Schedule:
    """The steps that sum the product of tensors with these `scopes` over all but the last variable.

    Each other variable is in at least two scopes.
    """

    def __init__(self, scopes: Scopes, sizes: Sequence[int], pairs: Pairs) -> None:
        self.scopes, self.sizes, self.pairs = scopes, sizes, pairs
        holders = [0] * len(sizes)
        holders[-1] = 1
        for scope in scopes:
            for axis in scope:
                holders[axis] += 1
        given = len(scopes)
        entries = [math.prod(map(sizes.__getitem__, scope)) for scope in scopes]
        live = dict(enumerate(map(set, scopes)))
        self.summed: list[list[int]] = []
        self._products: list[int] = []
        held = peak = 0
        for number, (first, second) in enumerate(pairs, given):
            scope, other = live.pop(first), live.pop(second)
            if len(scope) < len(other):
                scope, other = other, scope
            products, dropped, summed = entries[first] * entries[second], 1, []
            for axis in other:
                if axis not in scope:
                    scope.add(axis)
                    continue
                products //= sizes[axis]
                holders[axis] -= 1
                if holders[axis] == 1:
                    scope.remove(axis)
                    summed.append(axis)
                    dropped *= sizes[axis]
            live[number] = scope
            entries.append(products // dropped)
            self.summed.append(summed)
            self._products.append(products)
            held += (
                entries[-1] + entries[first] * (first < given) + entries[second] * (second < given)
            )
            peak = max(peak, held)
            held -= entries[first] + entries[second]
        self._entries = [float(min(count, _HOPELESS)) for count in entries]
        self.largest = max(self._entries)
        scratch = 64 * min(self.largest, 8 * TILE) + 500 * len(entries)
        self.memory = 8.0 * min(peak, _HOPELESS) + scratch
        self.reverse_memory = self.memory + 8 * sum(self._entries)

    def costs(self, prices: Prices) -> list[float]:
        """Return the operations of each step."""
        step, read, write, product = prices
        entries = self._entries
        written = entries[len(self.scopes) :]
        return [
            step + read * (entries[a] + entries[b]) + write * out + product * min(count, _HOPELESS)
            for (a, b), out, count in zip(self.pairs, written, self._products, strict=True)
        ]

    def run(
        self,
        given: Callable[[int], Floats],
        how: Arithmetic,
        progress: Callable[[float], None] | None = None,
    ) -> Floats:
        """Return the sum. `given(i)` makes tensor `i` when it is needed."""
        tensors: dict[int, Tensor] = {}
        costs = self.costs(LINEAR_PRICES) if progress else []
        total, done = sum(costs), 0.0
        for step in self._forward(given, how, tensors):
            for used in self.pairs[step]:
                del tensors[used]
            if progress:
                done += costs[step]
                progress(min(1.0, done / total))
        return tensors.popitem()[1].array

    def gradients(
        self, given: Callable[[int], Floats], weights: Floats, wanted: Sequence[bool]
    ) -> Iterator[tuple[int, Floats]]:
        """Yield the derivative of `weights @ sum` with respect to each wanted tensor."""
        tensors: dict[int, Tensor] = {}
        needed = list(wanted)
        for step in self._forward(given, LINEAR, tensors):
            needed.append(any(needed[used] for used in self.pairs[step]))
        adjoints = {len(needed) - 1: Tensor(weights, tensors.popitem()[1].axes)}
        for number, pair in reversed(list(enumerate(self.pairs, len(self.scopes)))):
            operands = [tensors.pop(used) for used in pair]
            adjoint = adjoints.pop(number, None)
            for used, own, other in zip(pair, operands, operands[::-1], strict=True):
                if adjoint and needed[used]:
                    summed = [axis for axis in other.axes if axis not in own.axes]
                    adjoints[used] = contract(adjoint, other, summed, self.sizes, LINEAR)
                    if used < len(self.scopes):
                        array, axes = adjoints.pop(used)
                        yield used, array.transpose([axes.index(axis) for axis in own.axes])

    def _forward(
        self, given: Callable[[int], Floats], how: Arithmetic, tensors: dict[int, Tensor]
    ) -> Iterator[int]:
        count = len(self.scopes)
        for step, (first, second) in enumerate(self.pairs):
            for used in (first, second):
                if used < count:
                    tensors[used] = Tensor(given(used), self.scopes[used])
            summed = self.summed[step]
            tensors[count + step] = contract(
                tensors[first], tensors[second], summed, self.sizes, how
            )
            yield step
