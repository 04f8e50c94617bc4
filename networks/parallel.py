"""Work on an executor, with only a few tasks in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar
from uuid import uuid4

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], executor: Executor | None, ahead: int
) -> Iterator[Result]:
    """Yield `work(task)` for each task in order, with at most `ahead` tasks submitted at a time.

    `executor.map` would submit every task at once. With no executor, the work is done here.
    """
    if executor is None:
        yield from map(work, tasks)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(_afresh, work, task, uuid4().hex))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _afresh(work: Callable[[Task], Result], task: Task, _token: str) -> Result:
    """Do a task. The token makes the call unique, since Dask answers an equal one from memory."""
    return work(task)
