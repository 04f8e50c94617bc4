"""The one module that knows the names of node and edge attributes."""

import math
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import channels
from channels.protocol import SoftChannel
from networks.errors import NetworkError, suggestion
from networks.model.parts import Neuron, Noise, OwnChannel, Wire
from networks.rules import RULES
from networks.rules.analog import Analog
from networks.rules.base import Rule
from networks.rules.function import FunctionRule
from networks.rules.majority import MAJORITY
from networks.rules.truth_table import TruthTable

MAX_COUNT = 10**12 + 1


def _number(allowed: str, valid: Callable[[float], bool], name: str, value: object) -> float:
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, got {value!r:.60}")
    number = math.nan if isinstance(value, int) and value.bit_length() > 1000 else float(value)
    if not valid(number):
        raise NetworkError(f"{name} must {allowed}, got {value!s:.60}")
    return number


def _whole(low: int, name: str, value: object) -> int:
    allowed = f"be a whole number from {low} to {MAX_COUNT:,}"
    return int(_number(allowed, lambda x: low <= x <= MAX_COUNT and x.is_integer(), name, value))


_probability = partial(_number, "lie in [0, 1]", lambda x: 0 <= x <= 1)
_finite = partial(_number, "be finite", math.isfinite)
_positive = partial(_number, "be positive and finite", lambda x: 0 < x < math.inf)


def _channel(name: str, value: Any) -> Noise:
    """Return one of the library's channels as it is, and a user's in a form like theirs."""
    decision = value.hard() if hasattr(value, "hard") and not isinstance(value, type) else None
    if not isinstance(decision, channels.BinaryChannel):
        raise TypeError(
            f"{name} must be an object from `channels`, or one whose hard() returns a "
            f"BinaryChannel, got {value!r:.60}"
        )
    if decision.shape:
        raise NetworkError(f"{name} must be one channel, got an array of shape {decision.shape}")
    if value is decision or type(value) in (channels.GaussianChannel, channels.DiscreteChannel):
        return value  # type: ignore[no-any-return]
    return OwnChannel(value, id(value), decision) if isinstance(value, SoftChannel) else decision


def _rule(name: str, value: Any) -> Rule:
    if callable(value):
        return FunctionRule(value)
    if isinstance(value, str):
        if value.lower() in RULES:
            return RULES[value.lower()]
        if value.strip("01") or not value:
            hint = suggestion(value, RULES) or f"; use {', '.join(RULES)} or a truth table"
            raise NetworkError(f"unknown rule {value!r:.60}{hint}")
    elif not isinstance(value, Iterable) or not all(bit in (0, 1) for bit in value):
        raise NetworkError(
            f"{name} must be a name or a truth table like '0110', or a function, got {value!r:.60}"
        )
    return TruthTable(tuple(map(int, value)))


def _pooling(name: str, value: Any) -> str:
    if not isinstance(value, str) or value not in ("sum", "mean"):
        raise NetworkError(f"{name} must be 'sum' or 'mean', got {value!r:.60}")
    return value


def _spectrum(name: str, value: Any) -> tuple[float, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable) or not (values := list(value)):
        raise TypeError(f"{name} must be a list of eigenvalues, got {value!r:.60}")
    if any(isinstance(each, complex) for each in values):  # As `numpy.linalg.eig` returns them.
        from networks.spectra import descending

        values = descending(values).tolist()
    return tuple(sorted((_finite(name, each) for each in values), reverse=True))


_NOISE: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("crossover", "p01", "p10", "failure"), _probability),
    **dict.fromkeys(("variance", "var0", "var1"), _positive),
    **dict.fromkeys(("mean0", "mean1"), _finite),
    "channel": _channel,
}
_CHECKS: dict[str, dict[str, Callable[[str, Any], Any]]] = {
    "node": {
        **_NOISE,
        **dict.fromkeys(("count", "max_count", "samples"), partial(_whole, 1)),
        **dict.fromkeys(("correlation", "prior"), _probability),
        "rule": _rule,
        "pooling": _pooling,
        "threshold": _finite,
        "cost": _positive,
        "spectrum": _spectrum,
        **dict.fromkeys(("cov0", "cov1"), _finite),  # With lists of means, `_layer` reads them.
    },
    "edge": {**_NOISE, "weight": _finite, "position": partial(_whole, 0)},
}
KNOWN = frozenset({*_CHECKS["node"], *_CHECKS["edge"]})
NUMERIC = KNOWN - {"channel", "rule", "pooling", "spectrum", "cov0", "cov1"}
LAYER_ATTRIBUTES = ("mean0", "mean1", "cov0", "cov1")

_FORMS: dict[tuple[str, ...], Callable[..., Noise]] = {
    ("crossover",): float,
    ("p01", "p10"): lambda *values: channels.BinaryChannel(*values),
    ("variance",): lambda variance: channels.GaussianChannel.antipodal(variance),
    ("mean0", "mean1", "var0", "var1"): lambda *values: channels.GaussianChannel(*values),
    ("channel",): lambda channel: channel,
}
CHANNEL_ATTRIBUTES = frozenset(name for form in _FORMS for name in form)

# Names that people use for our attributes, and that no spelling distance would find.
_SYNONYMS = {
    word: meant
    for meant, words in {
        "crossover": "eps epsilon ε p prob probability error error_rate error_prob err noise flip "
        "flip_prob flip_probability ber crossover_prob crossover_probability p_error p_flip",
        "variance": "sigma sigma2 σ var std stddev snr",
        "failure": "fail p_fail failure_rate failure_prob dropout erasure",
        "count": "copies replicas neurons",
        "correlation": "rho corr",
        "threshold": "bias theta",
        "rule": "gate",
    }.items()
    for word in words.split()
}
# What drawing and layout programs attach to a graph.
_DECORATION = frozenset(
    "id key name label pos x y z r g b a alpha size width height layer subset level rank color "  # noqa: SIM905
    "penwidth fontsize arrowsize minlen len peripheries margin sides group bipartite".split()
)


@lru_cache(maxsize=1024)
def _meant(name: object) -> str | None:
    word = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if word in _DECORATION:
        return None
    return _SYNONYMS.get(word) or next(iter(get_close_matches(word, KNOWN, 1, 0.8)), None)


def _is_number(value: object) -> bool:
    try:
        float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False
    return not isinstance(value, bool)


def _check_foreign(name: Any, value: object, kind: str) -> None:
    """Refuse an attribute that is not ours but was probably meant to be."""
    if name in KNOWN:
        place = "an edge" if kind == "node" else "a node"
        raise NetworkError(f"{name} = {value!r:.60} belongs on {place}")
    meant = _meant(name)
    if meant == "rule":
        fits = isinstance(value, str) and value.lower() in RULES
    else:
        fits = not isinstance(value, str | bool) or _is_number(value)
    if meant and fits:
        raise NetworkError(f"unknown attribute {name!r} = {value!r:.60}; did you mean {meant!r}?")


def stray_numbers(data: Mapping[Any, Any]) -> list[Any]:
    """Return the names of numeric attributes that are neither ours nor a drawing's."""
    foreign = (name for name in data if name not in KNOWN and str(name).lower() not in _DECORATION)
    return [name for name in foreign if _is_number(data[name])]


def _fields(data: Mapping[Any, Any], kind: str) -> dict[str, Any]:
    """Check every attribute, and gather those of the channel into one field, `noise`."""
    checks = _CHECKS[kind]
    fields = {}
    for name, value in data.items():
        if name in checks:
            fields[name] = checks[name](name, value)
        elif name != "position":  # On a node it is a place in a drawing.
            _check_foreign(name, value, kind)
    given = CHANNEL_ATTRIBUTES.intersection(fields)
    if given:
        form, *others = [form for form in _FORMS if not given.isdisjoint(form)]
        if others:
            raise NetworkError(f"two channels are given ({', '.join(sorted(given))}); keep one")
        if missing := [name for name in form if name not in given]:
            raise NetworkError(f"{', '.join(sorted(given))} needs {', '.join(missing)} as well")
        fields["noise"] = _FORMS[form](*map(fields.pop, form))
    return fields


def read_wire(data: Mapping[Any, Any]) -> Wire:
    """Return the wire that an edge's attributes describe."""
    return Wire(**_fields(data, "edge"))


def read_neuron(data: Mapping[Any, Any], source: bool) -> Neuron:
    """Return the neuron, or the source, that a node's attributes describe."""
    if "cov0" in data or "cov1" in data or isinstance(data.get("mean0"), list | tuple):
        return _layer(data, source)
    fields = _fields(data, "node")
    if (analog := fields.get("rule", MAJORITY).analog) and not source:
        return _analog_neuron(data, fields)
    if fields.pop("pooling", None) and not analog:
        raise NetworkError("pooling is for analog neurons: 'linear', 'tanh', 'logistic' or 'relu'")
    neuron = Neuron(**fields)
    if neuron.rule.weighs_odds and "threshold" not in fields:
        neuron = neuron._replace(awaits_bayes=True)
    if source:
        if neuron.noise or neuron.failure or neuron.count > 1 or neuron.spectrum:
            raise NetworkError(
                "it has no inputs, so it is a source, and a source cannot have a channel, failure "
                "or count; add one common source node with an edge to each such neuron"
            )
        if neuron.rule is not MAJORITY:
            raise NetworkError(f"rule {data['rule']!r:.60} has no inputs to act on")
        if neuron.threshold:
            raise NetworkError(f"threshold = {neuron.threshold} has no inputs to act on")
    elif neuron.prior != 0.5:
        raise NetworkError(f"prior = {neuron.prior} belongs on a source, and this node has inputs")
    if neuron.threshold and not (neuron.rule.takes_weights or neuron.rule.weighs_odds):
        raise NetworkError(f"rule {neuron.rule.name!r} takes no threshold, got {neuron.threshold}")
    if neuron.correlation:
        noise = neuron.noise
        even = isinstance(noise, channels.GaussianChannel) and noise.symmetric
        if "count" not in fields or not (even or isinstance(noise, float | channels.BinaryChannel)):
            raise NetworkError(
                f"correlation = {neuron.correlation} needs count and crossover, p01 and p10, or "
                "one variance; for unequal variances, give cov0 and cov1"
            )
        if neuron.count == 1:
            return neuron._replace(correlation=0.0)
    return neuron


def _layer(data: Mapping[Any, Any], source: bool) -> Neuron:
    """Return a layer of jointly Gaussian neurons. Its `count` is all of them, unless it is set."""
    from channels.covariance import GaussianLayer

    rest = {name: value for name, value in data.items() if name not in LAYER_ATTRIBUTES}
    if missing := [name for name in LAYER_ATTRIBUTES if name not in data]:
        raise NetworkError(
            f"a layer of jointly Gaussian neurons needs {', '.join(missing)} as well"
        )
    if others := sorted(rest.keys() & {*CHANNEL_ATTRIBUTES, "correlation", "spectrum", "column"}):
        raise NetworkError(f"cov0 and cov1 give all of a layer's noise, got {others[0]} as well")
    neuron = read_neuron(rest, source=False)
    if source or neuron.rule.analog:
        raise NetworkError("cov0 and cov1 belong on a neuron that has inputs, and decides a bit")
    try:
        layer = GaussianLayer.of(*(data[name] for name in LAYER_ATTRIBUTES))
    except ValueError as error:
        raise NetworkError(str(error)) from None
    if neuron.count > layer.size:
        raise NetworkError(f"count = {neuron.count} is more than the {layer.size} neurons of mean0")
    return neuron._replace(
        noise=None, layer=layer, count=neuron.count if "count" in rest else layer.size
    )


def _analog_neuron(data: Mapping[Any, Any], fields: dict[str, Any]) -> Neuron:
    """Return an analog neuron, whose rule holds its noise."""
    if others := sorted(data.keys() & (CHANNEL_ATTRIBUTES - {"variance"} | {"spectrum", "prior"})):
        raise NetworkError(
            f"rule {fields['rule'].name!r} puts out a real value, whose only noise is a variance, "
            f"got {', '.join(others)}"
        )
    variance = float(fields.pop("noise").var0) if "noise" in fields else 0.0
    if fields.get("correlation") and not (variance and "count" in fields):
        raise NetworkError(f"correlation = {fields['correlation']} needs count and variance")
    fields["rule"] = Analog(fields["rule"].name, variance, fields.pop("pooling", None) == "mean")
    neuron = Neuron(**fields)
    return neuron if neuron.count > 1 else neuron._replace(correlation=0.0)


def channel_attributes(channel: Any) -> dict[str, Any]:
    """Return plain attributes that describe `channel`, or `channel=` itself if none can."""
    if isinstance(channel, Real):
        return {"crossover": float(channel)}
    for form in _FORMS:
        if all(hasattr(channel, name) for name in form):
            values = [getattr(channel, name) for name in form]
            noise = _FORMS[form](*values)
            if channel == (channels.BSC(noise) if isinstance(noise, float) else noise):
                return dict(zip(form, values, strict=True))
    return {"channel": channel}
