"""An order of the nodes that keeps few of them waiting for a reader."""

from heapq import heappop, heappush

from networks.model.structure import Model

# More inputs than this could never be held at once, so their reader takes each as it comes.
MOST_HELD = 24


def sweep(model: Model) -> list[int]:
    """Return a topological order: level by level, finishing the nodes with fewest readers first.

    A node that reads only a lone source waits until it is needed.
    """
    inputs = [list(dict.fromkeys(row)) for row in model.inputs]
    everywhere = model.sources if len(model.sources) == 1 else []
    levels = [0] * len(model)
    readers: list[list[int]] = [[] for _ in inputs]
    for node, row in enumerate(inputs):
        if row and row != everywhere:
            levels[node] = 1 + max(map(levels.__getitem__, row))
        if len(row) <= MOST_HELD:
            for sender in row:
                readers[sender].append(node)
    waiting = [len(row) for row in readers]
    due = [max(map(levels.__getitem__, row), default=0) for row in readers]
    placed = dict.fromkeys(everywhere)
    unfinished: list[tuple[int, int, int]] = []

    def place(goal: int) -> None:
        stack = [(goal, iter(inputs[goal]))] if goal not in placed else []
        while stack:
            node, rest = stack[-1]
            for sender in rest:
                if sender not in placed:
                    stack.append((sender, iter(inputs[sender])))
                    break
            else:
                stack.pop()
                placed[node] = None
                if waiting[node]:
                    heappush(unfinished, (due[node], waiting[node], node))
                if levels[node] and len(inputs[node]) <= MOST_HELD:
                    for sender in inputs[node]:
                        waiting[sender] -= 1
                        if waiting[sender] and [sender] != everywhere:
                            heappush(unfinished, (due[sender], waiting[sender], sender))

    for node in sorted(range(len(model)), key=lambda node: levels[node] or len(model)):
        while unfinished and unfinished[0][0] <= levels[node]:
            _, count, sender = heappop(unfinished)
            if count == waiting[sender]:
                for reader in readers[sender]:
                    place(reader)
        place(node)
    return list(placed)
