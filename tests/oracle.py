"""The meaning of a network by brute force, straight from its attributes, and random networks.

It shares no code with the product, and works in exact fractions.
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import reduce
from itertools import product

import networkx as nx
from hypothesis import strategies as st

HALF = Fraction(1, 2)
SOFT = ("soft", "likelihood", "winner")
GATES = {
    "and": all,
    "or": any,
    "xor": lambda bits: sum(bits) % 2,
    "nand": lambda bits: not all(bits),
    "nor": lambda bits: not any(bits),
    "xnor": lambda bits: 1 - sum(bits) % 2,
    "not": lambda bits: not bits[0],
}


class NoReferenceError(Exception):
    """The network ties without noise, or a soft rule has no dominator."""


def exact(number):
    return Fraction(str(number))


def spell_out(graph):
    """Give each copy of a counted node its own name, (node, index), and its own edges."""
    copies = {
        node: [node] if count == 1 else [(node, i) for i in range(count)]
        for node, count in graph.nodes(data="count", default=1)
    }
    spelled = nx.MultiDiGraph(**graph.graph)
    for node, data in graph.nodes(data=True):
        spelled.add_nodes_from(copies[node], **{k: v for k, v in data.items() if k != "count"})
    for u, v, data in graph.edges(data=True):
        spelled.add_edges_from(product(copies[u], copies[v]), **data)
    return spelled


def _send(values, data):
    """Pass a distribution over 0, 1 and None (silence) through a node's or an edge's channel."""
    flips = [exact(data.get(name, data.get("crossover", 0))) for name in ("p01", "p10")]
    failure, out = exact(data.get("failure", 0)), defaultdict(Fraction)
    for bit, p in values.items():
        out[None] += p * (1 if bit is None else failure)
        if bit is not None:
            out[bit] += p * (1 - failure) * (1 - flips[bit])
            out[1 - bit] += p * (1 - failure) * flips[bit]
    return {bit: p for bit, p in out.items() if p}


def _sign(margin):
    return HALF if margin == 0 else Fraction(margin > 0)


def _decide(data, edges, seen, judged):
    """The probability of deciding 1. `judged[i][b][x]` is P(input i shows x | dominator is b)."""
    rule = data.get("rule", "majority")
    heard = [(i, bit) for i, bit in enumerate(seen) if bit is not None]
    if rule == "majority":
        total = sum(exact(edges[i].get("weight", 1)) * (2 * bit - 1) for i, bit in heard)
        return _sign(total - exact(data.get("threshold", 0)))
    if rule in SOFT:
        odds = [[judged[i][b].get(bit, 0) for b in (0, 1)] for i, bit in heard]
        if rule == "soft":
            return _sign(sum((one - zero) / (one + zero) for zero, one in odds if one + zero))
        if rule == "likelihood":
            return _sign(math.prod(p[1] for p in odds) - math.prod(p[0] for p in odds))
        # The winner is drawn by lot, and judged by its own channel.
        return sum(_sign(one - zero) for zero, one in odds) / len(odds) if odds else HALF
    cases = list(product(*([0, 1] if bit is None else [bit] for bit in seen)))
    if rule in GATES:
        return Fraction(sum(bool(GATES[rule](bits)) for bits in cases), len(cases))
    places = [edge.get("position", 0) for edge in edges]
    indices = (sum(bit << at for bit, at in zip(bits, places, strict=True)) for bits in cases)
    return Fraction(sum(int(rule[index]) for index in indices), len(cases))


def _run(graph, order, start, judged):
    """The joint distribution of every node in `order`, given the values in `start`."""
    worlds = [(dict(start), Fraction(1))]
    for node in order:
        data, following = graph.nodes[node], []
        senders = [(u, edge) for u, _, edge in graph.in_edges(node, data=True)]
        edges, chances = [edge for _, edge in senders], {}
        for world, weight in worlds:
            key = tuple(world[u] for u, _ in senders)
            if key not in chances:
                arrivals = (_send({world[u]: 1}, edge).items() for u, edge in senders)
                chances[key] = sum(
                    math.prod(p for _, p in case)
                    * _decide(data, edges, [bit for bit, _ in case], judged.get(node))
                    for case in product(*arrivals)
                )
            decided = {0: 1 - chances[key], 1: chances[key]}
            rho = exact(data.get("correlation", 0))
            if not rho or not isinstance(node, tuple):
                following += [
                    (world | {node: x}, weight * p) for x, p in _send(decided, data).items()
                ]
                continue
            earlier = world.get(("flips", node[0]), ())  # Pólya's urn gives beta-binomial flips.
            mean = exact(data["crossover"])
            rate = (mean * (1 - rho) + rho * sum(earlier)) / (1 - rho + rho * len(earlier) or 1)
            for flip, chance in enumerate((1 - rate, rate) if earlier else (1 - mean, mean)):
                flipped = _send(decided, data | {"crossover": flip}) if chance else {}
                noted = world | {("flips", node[0]): (*earlier, flip)}
                following += [(noted | {node: x}, weight * chance * p) for x, p in flipped.items()]
        worlds = following
    return worlds


def joint(graph, outputs):
    """P(reference = r, actual = a) as `[r][a]`; for several outputs, r = 0 and a = "any wrong"."""
    graph = spell_out(graph)
    graph = graph.subgraph(reduce(set.union, (nx.ancestors(graph, o) | {o} for o in outputs)))
    order = list(nx.topological_sort(graph))
    sources = [node for node in order if not graph.in_degree(node)]
    neurons = [node for node in order if graph.in_degree(node)]
    rooted = nx.DiGraph([*graph.edges(), *((("root",), source) for source in sources)])
    dominator, judged = nx.immediate_dominators(rooted, ("root",)), {}
    for node in (n for n in neurons if graph.nodes[n].get("rule") in SOFT):
        top = dominator[node]
        if top == ("root",):
            raise NoReferenceError(node)
        between = nx.descendants(graph, top) & nx.ancestors(graph, node)
        runs = [_run(graph, [n for n in order if n in between], {top: b}, judged) for b in (0, 1)]
        judged[node] = []
        for u, _, edge in graph.in_edges(node, data=True):
            shown = [defaultdict(Fraction), defaultdict(Fraction)]
            for b in (0, 1):
                for world, weight in runs[b]:
                    shown[b][world[u]] += weight
            judged[node].append([_send(each, edge) for each in shown])

    table = [[Fraction(0)] * 2 for _ in range(2)]
    for bits in product((0, 1), repeat=len(sources)):
        ideal = dict(zip(sources, bits, strict=True))
        priors = [exact(graph.nodes[source].get("prior", 0.5)) for source in sources]
        chance = math.prod(p if bit else 1 - p for p, bit in zip(priors, bits, strict=True))
        worlds = _run(graph, neurons, ideal, judged)
        for node in neurons:
            senders, _, edges = zip(*graph.in_edges(node, data=True), strict=True)
            if node in judged:
                ideal[node] = ideal[dominator[node]]
                continue
            value = _decide(graph.nodes[node], edges, [ideal[u] for u in senders], None)
            if value == HALF:
                raise NoReferenceError(node)
            ideal[node] = int(value)
        for world, weight in worlds:
            right = math.prod(HALF if world[o] is None else world[o] == ideal[o] for o in outputs)
            row = ideal[outputs[0]] if len(outputs) == 1 else 0
            table[row][row] += chance * weight * right
            table[row][1 - row] += chance * weight * (1 - right)
    return table


def crossover(graph, outputs):
    table = joint(graph, outputs)
    return table[0][1] + table[1][0]


def _rarely(draw, odds=4):
    return draw(st.integers(0, odds - 1)) == odds - 1


def _noise(draw):
    chance = st.sampled_from([0.1, 0.03, 0.27, 0.41, 1e-9, 0.0, 0.5, 0.83])
    names = draw(st.sampled_from([("crossover",), ("crossover",), ("p01", "p10"), ()]))
    data = {name: draw(chance) for name in names}
    return data | ({"failure": draw(st.sampled_from([0.2, 0.65]))} if _rarely(draw, 6) else {})


@st.composite
def networks(draw, sources=(1, 1, 2, 3), neurons=6, soft=True):
    """A small network with any binary attributes. Its output is `max(graph)`; it may have no
    reference, in which case `joint` raises `NoReferenceError`."""
    graph = nx.MultiDiGraph()
    for node in range(draw(st.sampled_from(sources))):
        graph.add_node(node, **({"prior": 0.3} if _rarely(draw) else {}))
    left = draw(st.integers(1, neurons))
    while left:
        node, data = len(graph), _noise(draw)
        count = draw(st.integers(2, min(3, left - 1))) if left > 2 and _rarely(draw) else 1
        left -= count
        if count > 1:
            data["count"] = count
            if "crossover" in data and _rarely(draw, 3):
                data["correlation"] = draw(st.sampled_from([0.3, 1.0]))
        senders = draw(st.lists(st.integers(max(0, node - 4), node - 1), max_size=2))
        senders += [node - 1] if not senders or not _rarely(draw) else []
        fan_in = sum(graph.nodes[u].get("count", 1) for u in senders)
        if fan_in > 5:
            senders, fan_in = senders[-1:], graph.nodes[senders[-1]].get("count", 1)
        edges = [_noise(draw) if _rarely(draw, 3) else {} for _ in senders]
        kind = draw(st.sampled_from(["plain", "plain", "weighted", "gate", "table", "soft"]))
        if kind == "weighted":
            data["threshold"] = draw(st.sampled_from([0, 0.5, -1.5, 1, 0.3]))
            for edge in edges:
                edge["weight"] = draw(st.sampled_from([1, 2, -1, 0.1, 0.2, 1.7, 0]))
        elif kind == "gate":
            data["rule"] = draw(st.sampled_from([g for g in GATES if g != "not" or fan_in == 1]))
        elif kind == "table" and fan_in == len(senders):
            data["rule"] = draw(st.text("01", min_size=2**fan_in, max_size=2**fan_in))
            for edge, at in zip(edges, draw(st.permutations(range(fan_in))), strict=True):
                edge["position"] = at
        elif kind == "soft" and soft:
            data["rule"] = draw(st.sampled_from(SOFT))
            data |= {"threshold": 0} if data["rule"] == "likelihood" else {}  # Not Bayes'.
        graph.add_node(node, **data)
        graph.add_edges_from((u, node, edge) for u, edge in zip(senders, edges, strict=True))
    return graph
