"""Choosing how many neurons to use, and where."""
