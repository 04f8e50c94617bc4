"""The refusal of work that would take more than a few seconds or about a gigabyte."""


class TooCostlyError(ValueError):
    """An exact answer would take too much time or memory, or no exact method exists.

    It is raised before the work is done, and its message names a remedy. It is a `ValueError`.

    Examples
    --------
    >>> from channels import majority
    >>> majority([0.1] * 60, weights=[n**0.7 for n in range(2, 62)])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    channels.limits.TooCostlyError: an exact vote is too costly (voters: 60, ...
    """
