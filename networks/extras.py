"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = {
    "render": "pygraphviz",
    "plot": "matplotlib",
    "formula": "sympy",
    "learn": "scikit-learn",
    "excel": "openpyxl",
    "cluster": "distributed",
}


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""

    @classmethod
    def of(cls, extra: str, purpose: str) -> "MissingExtraError":
        """Return the error with its install command, which needs no checkout."""
        package = _PACKAGES[extra]
        return cls(
            f"{purpose} needs {package}: run pip install {package}, "
            f'or in the channel-calculus checkout pip install ".[{extra}]"'
        )


@contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into a message with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError.of(extra, purpose) from error
