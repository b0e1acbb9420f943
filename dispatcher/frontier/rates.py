"""Beliefs about how often a page changes, and the intervals that follow from them.

A page is taken to change at random, at one of a fixed ladder of rates, each twice the one before. Its visits leave
*evidence*: a likelihood for each rate, a byte each. Evidence is kept apart from the prior, so that what a site teaches
later also helps the pages seen earlier. Times are rounded to *steps*, so that every curve is a cached table.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import exp, expm1, log, log2
from operator import mul

Curve = Callable[[float, float], float]  # of a rate a second and a time in seconds
Weights = Sequence[float]  # one for each of RATES; missing ones at the fast end are 0

RATES = tuple(2.0**n for n in range(-28, 2))  # from once in 8.5 years to twice a second
SHIFT = 0.02  # the chance, at each visit, that the page has taken up a new rate
_STEPS = 8  # to a doubling of time
_FIRST_STEP, _LAST_STEP = -4 * _STEPS, 32 * _STEPS
_PER_NAT = 28
_LIKELIHOOD = (0.0, *(exp((byte - 255) / _PER_NAT) for byte in range(1, 256)))
_FLAT = (1.0,) * len(RATES)


def unchanged(rate: float, time_s: float) -> float:
    return exp(-rate * time_s)


def changed(rate: float, time_s: float) -> float:
    return -expm1(-rate * time_s)


def dated(rate: float, time_s: float) -> float:
    """The likelihood of a change, with a quiet stretch of known length beside it."""
    return rate * time_s * exp(-rate * time_s)


def gain(rate: float, time_s: float) -> float:
    """Seconds of freshness that one more fetch buys, for a page visited at this interval."""
    x = rate * time_s
    return (x * x / 2 if x < 1e-4 else 1 - exp(-x) * (1 + x)) / rate


def step_of(time_s: float) -> int:
    return min(round(log2(time_s) * _STEPS), _LAST_STEP) if time_s > 0.0625 else _FIRST_STEP


def time_of(step: float) -> float:
    return exp(step * (log(2) / _STEPS))


@cache
def table(curve: Curve, step: int) -> Weights:
    return tuple(curve(rate, time_of(step)) for rate in RATES)


@cache
def default_prior(step: int) -> Weights:
    """A wide guess around one change in the given time. It leans to slower, as most pages seldom change."""
    doublings = [log2(rate * time_of(step)) for rate in RATES]
    return normalised([1 / (1 + (d / (2.5 if d > 0 else 5)) ** 2) ** 2 for d in doublings])


def normalised(weights: Weights) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def posterior(prior: Weights, likelihood: Weights) -> list[float]:
    return normalised(list(map(mul, prior, likelihood)))


def pack(likelihood: Weights) -> bytes:
    top = max(likelihood)
    least, offset = top * _LIKELIHOOD[1], 255.5 - log(top) * _PER_NAT
    return bytes([int(log(x) * _PER_NAT + offset) if x > least else 0 for x in likelihood]).rstrip(b"\0")


def unpack(evidence: bytes) -> Weights:
    return [_LIKELIHOOD[byte] for byte in evidence] if evidence else _FLAT


@cache
def evidence_of_age(step: int) -> bytes:
    """What it says of a page that its last change was this long ago."""
    return pack(table(dated, step))


def doubted(evidence: bytes, prior: Weights) -> list[float]:
    """The likelihood, allowing that the page may since have drawn a new rate from the prior. No rate is ruled out."""
    likelihood = unpack(evidence)
    floor = SHIFT * sum(map(mul, prior, likelihood))
    return [x + floor for x in likelihood] + [floor] * (len(RATES) - len(likelihood))


def solve(curve: Curve, weights: Weights, target: float) -> float:
    """The time at which the weighted mean of a rising curve reaches the target; over a century if it never does."""
    target *= sum(weights)
    low, high, below, above = _FIRST_STEP, _LAST_STEP, 0.0, float("inf")
    while high - low > _STEPS:
        middle = (low + high) // (2 * _STEPS) * _STEPS
        value = sum(map(mul, weights, table(curve, middle)))
        if value < target:
            low, below = middle, value
        else:
            high, above = middle, value
    return time_of(low + _STEPS * (target - below) / (above - below))


def typical_rate(belief: Weights) -> float:
    """The geometric mean, which a long tail does not drag about."""
    return exp(sum(weight * log(rate) for weight, rate in zip(belief, RATES, strict=False)))
