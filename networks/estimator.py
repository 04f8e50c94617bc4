"""The learners as a scikit-learn classifier."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.extras import needs
from networks.learning.fitted import LearnedNetwork
from networks.learning.growth import learn
from networks.learning.samples import as_labels, as_table
from networks.learning.thesis import learn_thesis

with needs("learn", "ChannelClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

METHODS: dict[str, Callable[..., LearnedNetwork]] = {"grown": learn, "thesis": learn_thesis}


class ChannelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network that chooses its own widths and depth, and forecasts its own error.

    Columns may be in any units. There is nothing to tune.

    Parameters
    ----------
    method
        "grown" for `networks.learning.learn`, or "thesis" for `learn_thesis`.
    priors
        The classes' probabilities in use, by label or in sorted order. By default, their shares.
    costs
        The cost of missing each class, by label or in sorted order, or a matrix `[guess, truth]`.
        They change `predict`, and leave `predict_proba` alone.
    keep_copies
        Exact and near copies of a row count once, unless this is set.
    random_state
        Seeds the folds and the prototypes.

    Attributes
    ----------
    predicted_error_, error_interval_, capacity_
        Out of sample: the error, its 99% interval, and the bits carried about the class.
    widths_
        The number of neurons in each layer.
    graph_
        The network, for `draw` and `reduce`.
    network_
        The `LearnedNetwork`, with the rest of the report.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = ChannelClassifier().fit(*load_wine(return_X_y=True))
    >>> model.predicted_error_ < 0.04
    True
    """

    def __init__(
        self,
        *,
        method: str = "grown",
        priors: Any = None,
        costs: Any = None,
        keep_copies: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.priors = priors
        self.costs = costs
        self.keep_copies = keep_copies
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the network from samples `X` and labels `y`.

        Parameters
        ----------
        X
            The samples, as rows × columns.
        y
            Each row's class.

        Returns
        -------
        ChannelClassifier
            This classifier, fitted.
        """
        if self.method not in tuple(METHODS):
            raise ValueError(f"method must be one of {', '.join(METHODS)}, got {self.method!r}")
        if hasattr(y, "iloc") and y.ndim == 1:
            as_labels(y, len(y))  # Names the row of a missing label.
        X, y = validate_data(self, _named(X), y, ensure_all_finite=False)
        check_classification_targets(y)
        seed = self.random_state
        if not isinstance(seed, int | np.integer | np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        network = METHODS[self.method](
            X, y, priors=self.priors, costs=self.costs, keep_copies=self.keep_copies, rng=seed
        )
        if hasattr(self, "feature_names_in_"):
            network = replace(network, columns=tuple(self.feature_names_in_))
        self.network_ = network
        self.classes_ = network.classes.astype(y.dtype)
        self.predicted_error_ = network.forecast.error
        self.error_interval_ = network.forecast.interval
        self.capacity_ = network.forecast.capacity
        self.widths_ = network.widths
        self.graph_ = network.graph
        return self

    def predict(self, X: Any) -> Array:
        """Return the label of least expected cost for each row: by default, the likeliest.

        Parameters
        ----------
        X
            The samples, as rows × columns.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.
        """
        X = self._checked(X)
        return self.network_.predict(X).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's calibrated probability, rows × classes.

        Parameters
        ----------
        X
            The samples, as rows × columns.

        Returns
        -------
        numpy.ndarray
            Rows that sum to 1, with a column for each of `classes_`.
        """
        X = self._checked(X)
        return self.network_.probabilities(X)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, _named(X), reset=False, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.method != "thesis"
        return tags


def _named(samples: Any) -> Any:
    """Check frames and text first, since scikit-learn's messages do not name the faulty column."""
    table = np.asarray(samples) if isinstance(samples, list | np.ndarray) else samples
    suspect = hasattr(table, "iloc") or (isinstance(table, np.ndarray) and table.dtype.kind == "U")
    if suspect and table.ndim == 2 and table.size:
        as_table(table)
    return samples
