"""`formula`: the exact crossover as a polynomial in the network's parameters."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from channels.binary import BinaryChannel
from channels.numerics.checks import whole
from networks.analysis.expansion import Expansion
from networks.analysis.polynomials import PURPOSE, Ring
from networks.analysis.sweeps import FLIPS, with_roles
from networks.engines.budget import DEFAULT_BUDGET, Budget, Meter
from networks.engines.points import stand_ins
from networks.errors import NetworkError
from networks.extras import needs
from networks.model.building import Graph, model_for, with_defaults
from networks.model.parameters import parameters_of, uses, with_values
from networks.model.parts import Neuron, Wire, hard, is_binary
from networks.model.reference import with_references
from networks.model.structure import Model

_SYMBOLIC = FLIPS | {"failure", "prior"}  # The crossover is a polynomial in these.
_TERM = 1e5  # The operations that SymPy takes for each term.


def formula(
    graph: Graph,
    output: Hashable | None = None,
    *,
    order: int | None = None,
    budget: Budget = DEFAULT_BUDGET,
) -> Any:
    """Return the network's exact crossover as a SymPy polynomial with rational coefficients.

    Its symbols are the graph's `parameters` that set flip probabilities, failures or priors. Other
    parameters keep their defaults. With no parameters, `epsilon` is the crossover of every neuron
    that has one. A leading term c ε^k says that it takes k faults to make the output wrong, and
    that there are c ways to do it, where a tie counts as half.

    Parameters
    ----------
    graph, output, budget
        As for `reduce`.
    order
        Keep only the terms of at most this many faults, which is their degree in all the symbols
        but the priors. The result is 0 if so few faults never make an error.

    Returns
    -------
    sympy.Expr
        The polynomial, which shows as LaTeX in a notebook. It needs the extra `formula`.

    Raises
    ------
    NetworkError
        If the network is not valid, or has a rule or a channel that is not binary.
    BudgetError
        If the work is forecast to pass the budget.

    Examples
    --------
    >>> from networks import layered
    >>> formula(layered([3], crossover=0.1))
    -2*epsilon**3 + 3*epsilon**2
    >>> formula(layered([9] * 1000, crossover=0.1), order=5)
    126000*epsilon**5
    """
    with needs("formula", "a formula"):
        import sympy
    model_for(graph, output)
    graph, roles = with_defaults(graph), defaultdict(set)
    common = not parameters_of(graph) and any("crossover" in d for _, d in graph.nodes(data=True))
    if common:
        graph = with_roles(graph, output, ["crossover"])[0]
    for name, attribute in uses(graph):
        roles[name].add(attribute)
    fresh = stand_ins()
    held = {name: next(fresh) for name in parameters_of(graph) if set() < roles[name] <= _SYMBOLIC}
    model = with_references(model_for(with_values(graph, held), output))
    degrees = _degrees(model)
    faults = [int(roles[name] != {"prior"}) for name in held]
    total = sum(degrees[value] * fault for value, fault in zip(held.values(), faults, strict=True))
    top = total if order is None else min(total, int(whole(order, "order", low=0)))
    terms = math.prod(degrees[value] + 1 for value in held.values())
    terms = min(terms, math.comb(top + sum(faults), top) << len(faults) - sum(faults), 10**100)
    # The work is charged as it is done. This forecast refuses a hopeless request at once.
    Meter(budget).spend(terms * (_TERM + top * (30 + top / 10)), terms * (500 + top / 4), PURPOSE)
    ring = Ring(len(held), (top + len(model.sources)).bit_length(), top, Meter(budget))
    known = {value: ring.symbol(i, faults[i]) for i, value in enumerate(held.values())}
    symbols = [sympy.Symbol("epsilon" if common else str(name)) for name in held]
    found = Expansion(ring, known, fresh).crossover(model)
    return sympy.Add(
        *(
            sympy.Mul(sympy.Rational(coefficient), *map(sympy.Pow, symbols, exponents))
            for exponents, coefficient in found.monomials()
        )
    )


def _degrees(model: Model) -> Counter[float]:
    """Count the neurons and wires that hold each probability, and refuse any that is not binary."""
    degrees = Counter[float]()
    for name, neuron, inputs, wires in model.nodes:
        parts: list[Neuron | Wire] = [neuron, *wires]
        plain = not (neuron.rule.soft or neuron.rule.analog or neuron.column)
        if not plain or not all(is_binary(part.noise) for part in parts):
            raise NetworkError(
                f"node {name!r}: a formula needs binary channels and hard rules, and no measured "
                "rows; `sweep` gives the curve of any network"
            )
        if neuron.correlation and not hard(neuron.noise).symmetric:
            raise NetworkError(f"node {name!r}: a formula needs correlated flips to be symmetric")
        degrees[neuron.prior] += 1
        counts = [1, *(model.neurons[sender].count for sender in inputs)]
        for part, count in zip(parts, counts, strict=True):
            for value in _probabilities(part):
                degrees[value] += neuron.count * count
    return degrees


def _probabilities(part: Neuron | Wire) -> Iterator[float]:
    yield part.failure
    if isinstance(part.noise, BinaryChannel):
        yield from {float(part.noise.p01), float(part.noise.p10)}
    elif isinstance(part.noise, float):
        yield part.noise
