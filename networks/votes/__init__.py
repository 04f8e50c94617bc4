"""Real votes: how the error of a panel depends on its size."""
