"""How far `grow` falls short of `best_widths` on random chains, as a Markdown table."""

import numpy as np

from networks import best_widths, grow, layered

KINDS = {
    "Equal costs, odd widths": ([1], [1, 3]),
    "Equal costs, any widths": ([1], [1, 2, 3, 4]),
    "Costs from 1 to 10": ([1, 2, 3, 5, 10], [1, 3]),
}


def ratios(rng, costs, starts):
    """Growth's error within a budget, and its cost for a target, over the best possible."""
    depth = rng.integers(2, 5)
    crossovers, prices = rng.uniform(0.02, 0.4, depth).round(2), rng.choice(costs, depth)
    graph = layered(rng.choice(starts, depth), crossovers, cost=prices)
    budget = int(rng.integers(4, 25) * prices.mean())
    best = best_widths(graph, budget=budget).reduction.crossover
    first, *_, last = grow(graph, target=1.01 * best).records * 2
    least = best_widths(graph, target=1.01 * best).cost
    spent = last["cost"] - first["cost"]
    return grow(graph, budget=budget).reduction.crossover / best, spent / least if least else 1


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, kind in KINDS.items():
        columns = np.transpose([ratios(rng, *kind) for _ in range(100)])
        cells = [f"{np.sum(column < 1 + 1e-9)} | {column.max():.2f}" for column in columns]
        print(f"| {name} | {' | '.join(cells)} |")
