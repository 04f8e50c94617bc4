"""How much work an answer may cost."""

from dataclasses import dataclass

from channels.numerics.checks import positive
from networks.errors import BudgetError


@dataclass(frozen=True, slots=True)
class Budget:
    """A limit on forecast work, so that the method chosen never depends on the clock.

    Before an engine runs, it forecasts its operations and its memory. It may run only if both are
    within what is left of the budget.

    Parameters
    ----------
    operations
        One operation is about a nanosecond of one core, so the default is about ten seconds.
    memory
        The bytes that may be held at once.

    Raises
    ------
    ValueError
        If either is not positive.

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


DEFAULT_BUDGET = Budget()


def checked_budget(value: object, name: str = "budget") -> Budget:
    """Return `value`, or refuse it if it is not a `Budget`."""
    if not isinstance(value, Budget):
        raise TypeError(
            f"{name} must be a Budget, such as Budget(operations=1e10), got {value!r:.60}"
        )
    return value


class Meter:
    """What is left of a budget while several pieces of work share it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = checked_budget(budget)
        self.spent = 0.0

    @property
    def left(self) -> Budget:
        """The budget that remains."""
        return Budget(max(1.0, self.budget.operations - self.spent), self.budget.memory)

    def spend(self, operations: float, memory: float, purpose: str) -> None:
        """Charge for work that is about to start, or refuse it with its forecast."""
        if not self.budget.covers(self.spent + operations, memory):
            raise BudgetError(
                f"{purpose} is forecast to take {operations:.2g} operations and {memory:.2g} "
                f"bytes, and the budget has {self.left.operations:.2g} and {self.budget.memory:.2g}"
            )
        self.spent += operations
