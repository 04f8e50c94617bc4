"""What the rest of the library asks of a channel that carries one bit."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BSC, BinaryChannel
from channels.limits import TooCostlyError
from channels.numerics.checks import Array, Floats, common_shape


@runtime_checkable
class Channel(Protocol):
    """A memoryless channel whose input is one bit.

    Any object with a `hard` method is one, so a class of your own need not inherit from anything.
    Every rule then reads its hard decision. To let soft rules read more, see `SoftChannel`.

    Examples
    --------
    >>> from channels import majority
    >>> class Sticky:
    ...     def hard(self):
    ...         return BinaryChannel(0, 0.25)
    >>> isinstance(Sticky(), Channel), majority(Sticky(), count=3)
    (True, BinaryChannel(p01=0.0, p10=0.15625))
    """

    def hard(self) -> BinaryChannel:
        """Return the decision that guesses the input from the output.

        Returns
        -------
        BinaryChannel
            The channel from the input to that guess.

        Examples
        --------
        >>> from channels import GaussianChannel
        >>> round(GaussianChannel.antipodal(1).hard().crossover, 4)
        0.1587
        """


@runtime_checkable
class SoftChannel(Channel, Protocol):
    """A channel whose output tells more than its hard decision, and which soft rules can read.

    It draws outputs y for given bits, and knows their log-likelihood ratio
    ln p(y | 1) - ln p(y | 0). `hard` is the decision by the sign of that ratio. The class may also
    set ``symmetric = True``, if sending the other bit only changes the sign of the ratio.

    Soft votes have exact methods for the library's own channels. For any other they raise
    `TooCostlyError`, and a network that holds one is sampled.

    Examples
    --------
    The bit is sent as -1 or +1, in Laplace noise:

    >>> from channels import BSC, Evidence
    >>> class Laplace:
    ...     symmetric = True
    ...     def hard(self):
    ...         return BSC(np.exp(-1) / 2)
    ...     def sample(self, bits, rng):
    ...         return rng.laplace(2.0 * bits - 1)
    ...     def log_likelihood_ratio(self, y):
    ...         return abs(y + 1) - abs(y - 1)
    >>> Evidence(Laplace()).score("likelihood", [-3, 0.25]).tolist()
    [-2.0, 0.5]
    """

    def sample(self, bits: Array, rng: np.random.Generator, /) -> Floats:
        """Send bits through the channel.

        Parameters
        ----------
        bits
            The bits that are sent, as zeros and ones.
        rng
            The source of randomness.

        Returns
        -------
        ndarray
            An independent output for each bit.

        Examples
        --------
        >>> BSC(0).sample(np.array([0, 1]), np.random.default_rng(0))
        array([0., 1.])
        """

    def log_likelihood_ratio(self, y: Floats, /) -> Floats:
        """Return ln p(y | 1) - ln p(y | 0).

        Parameters
        ----------
        y
            An array of outputs.

        Returns
        -------
        ndarray
            The ratio for each output.

        Examples
        --------
        >>> BSC(0.1).log_likelihood_ratio(np.array([0, 1])).round(4)
        array([-2.1972,  2.1972])
        """


# A channel or a crossover, or an array or a sequence of either.
Channels: TypeAlias = Channel | ArrayLike | Iterable["Channels"]


def unreadable(channel: SoftChannel) -> TooCostlyError:
    """Return the error with which an exact soft rule refuses a channel of the user's own."""
    remedy = "simulate the vote, or let the channel's hard() vote"
    return TooCostlyError(f"no exact method reads a {type(channel).__name__}'s output; {remedy}")


def is_symmetric(channel: Channel) -> bool:
    """Say whether exchanging the two bits only changes the sign of the log-likelihood ratio.

    A channel states this as `symmetric`. If it does not, one with only a hard decision is as
    symmetric as that decision, and a `SoftChannel` is taken not to be, which is always safe.
    """
    if (stated := getattr(channel, "symmetric", None)) is not None:
        return bool(stated)
    return not isinstance(channel, SoftChannel) and channel.hard().symmetric


def as_binary(channels: Any) -> BinaryChannel:
    """Return one array of binary channels from channels, crossovers, or a sequence of both.

    A sequence lies along the last axis. Other kinds of channel give their hard decision.
    """
    if type(channels) is float or (type(channels) is np.ndarray and channels.dtype != object):
        return BSC(channels)
    if hasattr(channels, "hard"):
        if isinstance(hard := channels.hard(), BinaryChannel):
            return hard
        raise TypeError(f"{type(channels).__name__}.hard() must give a BinaryChannel, got {hard!r}")
    if not _holds_channels(channels := listed(channels)):
        return BSC(channels)
    parts = [as_binary(item).logs for item in channels]
    nested = isinstance(channels[0], list | tuple)  # Rows of channels, as in a nested array.
    return BinaryChannel.from_logs(parts if nested else stack_inputs(parts))


def listed(items: Any) -> Any:
    """Turn an iterator or an array of objects into a list, and return anything else as it is."""
    if isinstance(items, np.ndarray):
        return items.tolist() if items.dtype == object else items
    return list(items) if hasattr(items, "__iter__") and not hasattr(items, "__len__") else items


def stack_inputs(parts: Sequence[Floats]) -> Floats:
    """Broadcast the rows of numbers that describe each input, and stack them as the inputs."""
    if all(part.ndim == 1 for part in parts):
        return np.array(parts)
    common_shape(**{f"channels[{i}]": part.shape[:-1] for i, part in enumerate(parts)})
    return np.stack(np.broadcast_arrays(*parts), -2)


def _holds_channels(items: object) -> bool:
    """Say whether `items` is a list or a tuple with a channel in it, at any depth."""
    if not isinstance(items, list | tuple):
        return False
    kinds = set(map(type, items))
    nested = bool(kinds & {list, tuple}) and any(map(_holds_channels, items))
    return nested or any(hasattr(kind, "hard") for kind in kinds)
