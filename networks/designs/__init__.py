"""Design: the best widths of a chain, and the cheapest tree of votes for a target."""
