"""The refusal of work that would take more than a few seconds or about a gigabyte."""


class TooCostlyError(ValueError):
    """An exact answer would take too much time or memory. Raised before the work is done."""
