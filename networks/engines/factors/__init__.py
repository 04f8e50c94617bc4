"""A model as a list of small random variables, which elimination and the frontier both read."""
