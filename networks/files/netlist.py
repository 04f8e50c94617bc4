"""What `.bench` and BLIF share: a network as a list of Boolean gates.

A neuron is one gate wherever it can be. One that is too wide for a truth table becomes a binary
decision diagram, with a multiplexer for each partial sum that its rule must tell apart.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from networks.errors import NetworkError
from networks.files.builder import MAX_EDGES, Attributes, Edge, GraphBuilder, at, check_limit
from networks.files.flat import identifiers
from networks.model.building import Graph, build_model, restrict_to_outputs
from networks.model.parts import Copy
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.rules.base import Rule, Wiring
from networks.rules.counters import Automaton, TooManyStatesError
from networks.rules.gates import GATES, Gate
from networks.rules.majority import MAJORITY

MAX_TABLE_INPUTS = 20
MAX_SPLIT_INPUTS = 2001  # A majority of so many takes a million multiplexers.
_WHOLE_INPUTS = 12  # Yosys reads no wider truth table.
CONSTANTS = {"gnd": 0.0, "vdd": 1.0}
MULTIPLEXER = "00011011"  # The second input if the first is 1, and otherwise the third.


class Cell(NamedTuple):
    """A gate. Its function is "buf", a constant, the name of a `Gate`, or a truth table."""

    function: str
    inputs: Sequence[Hashable]
    name: Hashable


class Netlist(NamedTuple):
    """The names of the ports, and each gate's function, inputs and name."""

    inputs: list[str]
    outputs: list[str]
    gates: list[tuple[str, list[str], str]]


class _Part(Copy):
    """The name of one gate inside a wide neuron."""

    def __str__(self) -> str:
        return f"{self.node}.{self.index}"


def is_table(function: str) -> bool:
    """Say whether a gate's function is a truth table, and not a name."""
    return function[0] in "01"


def add_gate(builder: GraphBuilder, gate: Cell, line: int) -> None:
    """Add a gate of a file to the network."""
    function, inputs, name = gate
    data: Attributes = {} if function in ("buf", "majority") else {"rule": function}
    builder.add_node(name, data if inputs else {"prior": CONSTANTS[function]})
    ordered = is_table(function)
    for position, sender in enumerate(inputs):
        builder.add_edge(Edge(sender, name, None, {"position": position} if ordered else {}, line))


def circuit(builder: GraphBuilder, outputs: dict[str, int], keyword: str) -> Graph:
    """Return the network, given the line on which `keyword` names each output."""
    for name, line in outputs.items():
        builder.require(name, line, f"{keyword} names")
    if outputs:
        builder.attributes["outputs"] = list(outputs)
    return builder.graph()


def table_text(bits: int, fan_in: int) -> str:
    """Return the truth table whose entry i is bit i of `bits`."""
    return f"{bits:0{2**fan_in}b}"[::-1]


@lru_cache(MAX_TABLE_INPUTS)
def named_tables(fan_in: int) -> dict[str, str]:
    """Return the names of the truth tables that are plain gates, or an odd majority."""
    if fan_in == 1:
        return {"01": "buf", "10": "not"}
    rules = [gate for gate in GATES if not gate.unary] + [MAJORITY] * (fan_in % 2)
    wiring = Wiring([1] * fan_in, [1.0] * fan_in)
    return {_table(rule, wiring): rule.name for rule in rules}


def _table(rule: Rule, wiring: Wiring) -> str:
    """Return the truth table of a rule that reads single inputs. A vote that ties gives 0."""
    n = len(wiring.counts)
    if rule.ordered:
        chances = rule.table(n)
        if (chances % 1).any():
            raise NetworkError(f"rule {rule.name!r} decides at random, so it is no Boolean gate")
    else:
        patterns = np.unravel_index(np.arange(2**n), (2,) * n, order="F")
        chances = rule.on_bits(np.array(patterns, np.uint8), wiring)
    return np.where(chances == 1, b"1", b"0").tobytes().decode()


def netlist_of(graph: Graph, unsafe: re.Pattern[str]) -> Netlist:
    """Return the gates of the noiseless network, under names in which nothing is `unsafe`."""
    model = build_model(graph)
    counts = [neuron.count for neuron in model.neurons]
    fan_ins = [model.fan_in(node) for node in range(len(model))]
    check_limit(sum(map(int.__mul__, counts, fan_ins)), MAX_EDGES, "wires between copies")
    plans = _plans(model, fan_ins)
    with_references(restrict_to_outputs(model))  # These refuse a counted output, and a tie.
    copies = [
        [name] if count == 1 else [Copy(name, index) for index in range(count)]
        for name, count in zip(model.names, counts, strict=True)
    ]
    inputs = []
    cells: list[Cell] = []
    for node, plan in enumerate(plans):
        senders = [copy for sender in model.inputs[node] for copy in copies[sender]]
        for name in copies[node]:
            if isinstance(plan, Automaton):
                cells += _multiplexers(plan, senders, name)
            elif plan:
                cells.append(Cell(plan, senders, name))
            else:
                inputs.append(name)
    outputs = [model.names[node] for node in model.outputs]
    text = identifiers([*outputs, *inputs, *(cell.name for cell in cells)], unsafe)
    return Netlist(
        [text[name] for name in inputs],
        [text[name] for name in outputs],
        [(function, [text[u] for u in senders], text[name]) for function, senders, name in cells],
    )


def _plans(model: Model, fan_ins: list[int]) -> list[str | Automaton]:
    """Return each node's function, or the counter that computes it, or "" for an input."""
    constants = {prior: name for name, prior in CONSTANTS.items()}
    plan_of = lru_cache(1024)(_plan)
    plans: list[str | Automaton] = []
    wires = 0
    for node, (name, neuron, senders, _) in enumerate(model.nodes):
        with at((name,)):
            if not senders:
                plans.append(constants.get(neuron.prior, ""))
                continue
            if neuron.column:
                raise NetworkError("it repeats a measured column, so it is no Boolean gate")
            counts, weights, threshold = model.wiring(node)[:3]
            plans.append(plan := plan_of(neuron.rule, tuple(counts), tuple(weights), threshold))
            each = fan_ins[node] if isinstance(plan, str) else 3 * sum(map(len, plan.moves))
            wires += neuron.count * each
            check_limit(wires, MAX_EDGES, "wires between gates")
    return plans


def _plan(
    rule: Rule, counts: tuple[int, ...], weights: tuple[float, ...], threshold: float
) -> str | Automaton:
    n = sum(counts)
    if not (rule is MAJORITY or rule.certain or rule.ordered):
        raise NetworkError(f"rule {rule.name!r} weighs more than bits, so it is no Boolean gate")
    if isinstance(rule, Gate) and n > 1 and (rule.fold is not np.bitwise_xor or n == 2):
        return rule.name
    most = MAX_TABLE_INPUTS if rule.ordered else MAX_SPLIT_INPUTS
    check_limit(n, most, f"inputs to rule {rule.name!r} in a netlist")
    wiring = Wiring([1] * n, np.repeat(weights, counts).tolist(), threshold)
    if n <= _WHOLE_INPUTS:
        table = _table(rule, wiring)
        name = named_tables(n).get(table, table)  # ABC reads XOR with two inputs only.
        return table if name == "majority" or (n > 2 and name.startswith("x")) else name
    if rule.ordered:  # The state is the index so far.
        moves = [np.arange(2 << place).reshape(2, -1).T for place in range(n)]
        return Automaton(moves, np.array(list(_table(rule, wiring)), float))
    try:
        return rule.counter(rule.scores(wiring) or [()] * n, threshold)
    except TooManyStatesError:
        raise NetworkError(
            "its weights have too many different sums for a netlist; round them"
        ) from None


def _multiplexers(counter: Automaton, senders: list[Hashable], name: Hashable) -> Iterator[Cell]:
    """Yield gates that run `counter`, from its last input back. States that act alike share one."""
    parts = [_Part(name, bit) for bit in (0, 1)]
    yield from (Cell(constant, (), part) for constant, part in zip(CONSTANTS, parts, strict=True))
    results = (counter.chance == 1).astype(np.intp)  # For each state, the part that ends its run.
    for sender, move in zip(senders[:0:-1], counter.moves[:0:-1], strict=True):
        pairs, kinds = np.unique(results[move], axis=0, return_inverse=True)
        found = []
        for low, high in pairs.tolist():
            found.append(low if low == high else len(parts))
            if low != high:
                parts.append(_Part(name, len(parts)))
                yield Cell(MULTIPLEXER, (sender, parts[high], parts[low]), parts[-1])
        results = np.array(found)[kinds.ravel()]
    low, high = results[counter.moves[0][0]]
    yield Cell(MULTIPLEXER, (senders[0], parts[high], parts[low]), name)
