"""How much work an answer may cost."""

from dataclasses import dataclass

from channels.checks import positive


@dataclass(frozen=True, slots=True)
class Budget:
    """A limit on forecast work, so that the method chosen never depends on the clock.

    Attributes
    ----------
    operations
        One operation is about a nanosecond of one core, so the default is about ten seconds.
    memory
        Bytes held at once.

    Examples
    --------
    >>> Budget(operations=1e11).covers(operations=5e10, memory=1e9)
    True
    """

    operations: float = 1e10
    memory: float = 2e9

    def __post_init__(self) -> None:
        positive(self.operations, "operations")
        positive(self.memory, "memory")

    def covers(self, operations: float, memory: float) -> bool:
        """Say whether work of this size is allowed."""
        return operations <= self.operations and memory <= self.memory
