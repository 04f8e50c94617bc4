"""Growth: add or remove neurons in a given network, a step at a time."""
