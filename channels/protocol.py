"""What the rest of the library asks of a channel that carries one bit."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats, Real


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
        """Return the binary channel that guesses the input from the output."""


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

    def sample(self, bits: NDArray[np.integer], rng: np.random.Generator, /) -> Floats:
        """Draw one independent output for each entry of an array of zeros and ones."""

    def log_likelihood_ratio(self, y: Floats, /) -> Real:
        """Return ln p(y | 1) - ln p(y | 0) for each entry of an array of outputs."""


def is_symmetric(channel: Channel) -> bool:
    """Say whether exchanging the two bits only changes the sign of the log-likelihood ratio.

    A channel states this as `symmetric`. If it does not, one with only a hard decision is as
    symmetric as that decision, and a `SoftChannel` is taken not to be, which is always safe.
    """
    if (stated := getattr(channel, "symmetric", None)) is not None:
        return bool(stated)
    return not isinstance(channel, SoftChannel) and channel.hard().symmetric
