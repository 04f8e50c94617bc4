"""The learners as a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from channels.numerics.checks import Array, Floats
from networks.copies import FEWEST
from networks.extras import needs
from networks.learning.encoding import checked_weights
from networks.learning.fitted import LearnedNetwork
from networks.learning.growth import learn
from networks.learning.samples import as_array, as_labels
from networks.learning.thesis import learn_thesis

with needs("learn", "ChannelClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

METHODS: dict[str, Callable[..., LearnedNetwork]] = {"grown": learn, "thesis": learn_thesis}
MOST_CASES = 100_000


class ChannelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network that chooses its own widths and depth, and forecasts its own error.

    Columns may be in any units, and may hold text, gaps or ids. There is nothing to tune.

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the network from samples `X` and labels `y`.

        Parameters
        ----------
        X
            The samples, as rows × columns.
        y
            Each row's class.
        sample_weight
            How much each row counts. On fewer than twenty rows, whole numbers count repeats.

        Returns
        -------
        ChannelClassifier
            This classifier, fitted.
        """
        if self.method not in tuple(METHODS):
            raise ValueError(f"method must be one of {', '.join(METHODS)}, got {self.method!r}")
        if hasattr(y, "iloc") and y.ndim == 1:
            as_labels(y, len(y))  # Names the row of a missing label.
        y = validate_data(self, y=y)
        X = self._validated(X, reset=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        if self.method == "thesis" and (count := len(np.unique(y))) > 2:
            raise ValueError(f"Only binary classification is supported. Got {count} classes.")
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        X, y, weights = _as_cases(X, y, weights)
        seed = self.random_state
        if not isinstance(seed, int | np.integer | np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        options = {"priors": self.priors, "costs": self.costs, "keep_copies": self.keep_copies}
        network = METHODS[self.method](X, y, weights=weights, rng=seed, **options)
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
        return self._validated(X, reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        """Check the shape and the names. The encoder checks the cells, and names bad columns."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = as_array(X) if isinstance(X, list) else X
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = self.method != "thesis"
        tags.classifier_tags.poor_score = self.method == "thesis"
        return tags


def _as_cases(X: Any, y: Array, weights: Floats | None) -> tuple[Any, Array, Floats | None]:
    """Give a short list of cases one form, whether its rows are repeated or weighted by counts."""
    counts = np.ones(len(y)) if weights is None else weights
    counted = weights is None or (len(y) < FEWEST and not (counts % 1).any())
    if not counted or counts.sum() > MOST_CASES or _kinds(X[: 10 * FEWEST]).max() + 1 >= FEWEST:
        return X, y, weights
    order = np.lexsort([np.unique(y, return_inverse=True)[1], _kinds(X)])
    rows = order.repeat(counts[order].astype(int))
    return X.take(rows, axis=0), y[rows], None


def _kinds(X: Any) -> Array:
    """Number the distinct rows, in a way that does not depend on their order."""
    keys = pd.util.hash_pandas_object(pd.DataFrame(X), index=False)
    return np.unique(keys, return_inverse=True)[1]
