"""Estimates with 95% intervals, for the few runs that an experiment can afford."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import NormalDist, median, quantiles
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2_000
# Resampling one or two values says nothing about their spread.
FEWEST_FOR_BOOTSTRAP = 3

Centre = Callable[[Sequence[float]], float]


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None

    @property
    def holds_zero(self) -> bool:
        if self.low is None or self.high is None:
            return True  # With no interval, zero cannot be ruled out.
        return self.low <= 0 <= self.high


def rate(outcomes: Sequence[float]) -> Estimate:
    """Wilson's interval, which stays honest when all or none succeed."""
    return Estimate(*_wilson(outcomes))


def rate_difference(ours: Sequence[float], base: Sequence[float]) -> Estimate:
    """Newcombe's interval, made from the two Wilson intervals."""
    (a, a_low, a_high), (b, b_low, b_high) = _wilson(ours), _wilson(base)
    below, above = math.hypot(a - a_low, b_high - b), math.hypot(a_high - a, b - b_low)
    return Estimate(a - b, a - b - below, a - b + above)


def middle(values: Sequence[float], centre: Centre = median) -> Estimate:
    return middle_difference(values, [0.0] * FEWEST_FOR_BOOTSTRAP, centre)


def middle_difference(
    ours: Sequence[float], base: Sequence[float], centre: Centre = median
) -> Estimate:
    """A percentile bootstrap. Seeded, so a recomputed report is the same."""
    value = centre(ours) - centre(base)
    if min(len(ours), len(base)) < FEWEST_FOR_BOOTSTRAP:
        return Estimate(value, None, None)
    pick = random.Random(0).choices
    draws = [
        centre(pick(ours, k=len(ours))) - centre(pick(base, k=len(base))) for _ in range(RESAMPLES)
    ]
    cuts = quantiles(draws, n=40, method="inclusive")
    return Estimate(value, cuts[0], cuts[-1])


def _wilson(outcomes: Sequence[float]) -> tuple[float, float, float]:
    count = len(outcomes)
    share, spread = sum(outcomes) / count, Z * Z / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread)
    return share, max(0.0, centre - half), min(1.0, centre + half)
