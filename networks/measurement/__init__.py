"""Tables of real rows, and what is fitted to them. Nothing here knows of graphs."""
