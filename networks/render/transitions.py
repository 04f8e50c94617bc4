"""A channel as a textbook draws it: an arrow for each transition, or two densities."""

import math
from collections.abc import Sequence

import numpy as np

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from networks.render.captions import Captions
from networks.render.scene import Box, Line, Scene, Text, circle, labels_on, paragraph, width_of
from networks.style import BLUE, FAINT, INK, ORANGE, tint

_MOST_ARROWS, _MOST_SYMBOLS = 12, 32


def arrows(chances: Sequence[Sequence[str]], outputs: Sequence[str]) -> Scene:
    """Return the inputs and outputs around y = 0, with each probability on its own arrow."""
    count = sum(text != "0" for row in chances for text in row)
    widest = max(width_of(text) for row in chances for text in row)
    length = max(84, 2 * widest + 24) * (1 if count <= 4 else 1.6 if count <= 6 else 2.2)
    height = max(48 + widest / 3, 36 * (max(len(chances), len(outputs)) - 1), 11 * count)
    left, right = (
        [(x, height * ((k / (n - 1) - 0.5) if n > 1 else 0)) for k in range(n)]
        for x, n in ((0.0, len(chances)), (length, len(outputs)))
    )
    scene: Scene = []
    labels = []
    for start, row in zip(left, chances, strict=True):
        for end, text in zip(right, row, strict=True):
            if text != "0":
                short = 2.5 / math.dist(start, end)
                tip = end[0] - short * length, end[1] - short * (end[1] - start[1])
                scene.append(Line([start, tip], arrow=True))
                labels.append((start, end, text))
    scene += (circle(x, y, 1.8, INK, None) for x, y in left + right)
    scene += (Text(x - 6, y, str(symbol), 1) for symbol, (x, y) in enumerate(left))
    scene += (Text(x + 6, y, name, -1) for name, (x, y) in zip(outputs, right, strict=True))
    return scene + labels_on(labels)


def binary(channel: BinaryChannel, words: Captions, sure: bool = True) -> Scene:
    """Return the two-in, two-out diagram."""
    return arrows(words.transitions(channel, sure), "01")


def discrete(channel: DiscreteChannel, words: Captions) -> Scene:
    """Return a discrete channel's arrows, or its matrix if they would be too many to read."""
    matrix, names = channel.matrix, [*map(str, range(channel.matrix.shape[1]))]
    if max(matrix.shape) > _MOST_SYMBOLS:
        raise ValueError(
            f"a drawn channel has at most {_MOST_SYMBOLS} inputs and outputs, got {matrix.shape}"
        )
    if matrix.shape == (2, 3) and np.array_equal(matrix[0], matrix[1, [1, 0, 2]]):
        matrix, names = matrix[:, [0, 2, 1]], ["0", "erased", "1"]
    texts = [[words.chance(math.log(p)) if p else "0" for p in row] for row in matrix]
    if np.count_nonzero(matrix) <= _MOST_ARROWS:
        return arrows(texts, names)
    pitch = max(width_of(text) for row in texts for text in row) + 8
    scene: Scene = [Text(pitch * (len(names) - 1) / 2, -24, "output")]
    scene += (Text(pitch * k, -13, name) for k, name in enumerate(names))
    for i, row in enumerate(texts):
        scene.append(Text(-pitch / 2 - 4, 14 * i, f"input {i}", 1))
        for k, text in enumerate(row):
            cell = Box(pitch * k, 14 * i, pitch, 14, 0, tint(BLUE, 0.55 * matrix[i, k]), FAINT, 0.3)
            scene += [cell, Text(cell.x, cell.y, text)]
    return scene


def densities(channel: GaussianChannel, words: Captions) -> Scene:
    """Return the density of the output for each bit, the thresholds, and the errors as areas."""
    width, height, base = 170.0, 56.0, 28.0
    means = np.array([channel.mean0, channel.mean1], np.float64)
    spreads = np.sqrt(np.array([channel.var0, channel.var1], np.float64))
    if not spreads.all():
        return []
    low, high = (means - 3.3 * spreads).min(), (means + 3.3 * spreads).max()
    # In units of the picture, the thresholds are the roots of the log-likelihood ratio.
    centres, sigmas = (means - low) / (high - low) * width, spreads / (high - low) * width
    terms = np.array([1 / sigmas**2, -2 * centres / sigmas**2, (centres / sigmas) ** 2])
    terms[2] += 2 * np.log(sigmas)
    roots = np.roots(terms[:, 0] - terms[:, 1])
    cuts = sorted(float(x.real) for x in roots if not x.imag and 0 < x.real < width)
    peaks = np.linspace(centres - 3.3 * sigmas, centres + 3.3 * sigmas, 45)
    xs = np.unique(np.r_[peaks.ravel(), cuts])
    curves = np.exp(-(((xs[:, None] - centres) / sigmas) ** 2) / 2) * sigmas.min() / sigmas
    ys = base - height * curves
    scene: Scene = []
    for start, end in zip([0, *cuts], [*cuts, width], strict=True):
        part = (xs >= start - 1e-9) & (xs <= end + 1e-9)
        wrong = int(curves[part].sum(0).argmin())
        area = [(start, base), *zip(xs[part].tolist(), ys[part, wrong].tolist(), strict=True)]
        scene.append(Line([*area, (end, base)], None, fill=tint((BLUE, ORANGE)[wrong], 0.35)))
    scene.append(Line([(0, base), (width + 8, base)], arrow=True))
    scene.append(Text(width + 11, base, "y", -1))
    for bit, colour in enumerate((BLUE, ORANGE)):
        curve = [*zip(xs.tolist(), ys[:, bit].tolist(), strict=True)]
        row = base + 22 + 10 * bit
        name = (
            f"input {bit}: μ = {words.number(means[bit])}, σ² = {words.number(spreads[bit] ** 2)}"
        )
        scene += [Line(points, colour, 1, bool(bit)) for points in (curve, [(18, row), (33, row)])]
        scene.append(Text(38, row, name, -1))
    for index, x in enumerate(cuts):
        value = round(x / width + low / (high - low), 12) * (high - low) + 0.0
        scene.append(Line([(x, base + 3), (x, base - height - 3)], FAINT, 0.5))
        scene.append(Text(x, base + 9, words.number(value), (1 - 2 * index) * (len(cuts) - 1)))
    if cuts:
        scene += paragraph(
            sum(cuts) / len(cuts), base - height - 9, ["threshold" + "s" * (len(cuts) - 1)]
        )
    return scene
