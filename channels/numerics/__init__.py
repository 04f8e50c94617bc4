"""Arithmetic that keeps its digits, checks on arguments, and the meaning of a tie."""
