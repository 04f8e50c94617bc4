"""The thesis's examples, which several tables and figures share.

Its digit images are not at hand. In their place stands scikit-learn's copy of Alpaydin and Kaynak's
Optical Recognition of Handwritten Digits, whose images are 8 × 8.
"""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits

from channels import GaussianChannel
from channels.order import OrderStatistic
from networks.learning import learn_thesis

TEXTURE = GaussianChannel(0, 0, 1024 / 3, 1024)  # Uniform pixels are class 0, discrete ones 1.
WIDTHS = (11, 51, 101)


def ranked(count, rank=None):
    """The magnitude at `rank` among `count` projections of each texture."""
    return [OrderStatistic(count, rank, scale=var**0.5) for var in (TEXTURE.var0, TEXTURE.var1)]


@cache
def digits(first, second):
    """The thesis's five neurons for two digits, with the images and labels behind them."""
    images, labels = load_digits(return_X_y=True)
    kept = np.isin(labels, (first, second))
    images, labels = images[kept] / 16, labels[kept]
    return learn_thesis(images, labels, width=5), images, labels
