"""Confidence intervals. Each takes one value for each task: its repeats are not independent."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean, stdev
from typing import TypeVar

T = TypeVar("T")

_Z = NormalDist().inv_cdf(0.975)
_FEW = (12.706, 4.303, 3.182, 2.776)  # Student's t for 1 to 4 degrees of freedom.


def rate_interval(values: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval for a mean of values from 0 to 1.

    Such values vary most when each is 0 or 1, as Wilson assumes, so for others it errs wide.
    """
    n, p = len(values), fmean(values)
    middle = p + _Z**2 / (2 * n)
    half = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return max(0.0, min(p, (middle - half) / scale)), min(1.0, max(p, (middle + half) / scale))


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """Student's 95% interval for the mean of two or more values."""
    mean, half = fmean(values), _t(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return mean - half, mean + half


def rate_difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of paired differences from -1 to 1.

    One imagined win and one imagined loss are added, after Bonett and Price. Without them, five
    ties in five tasks would prove two teams exactly equal.
    """
    low, high = mean_interval([*differences, -1, 1])
    mean = fmean(differences)
    return max(-1.0, min(low, mean)), min(1.0, max(high, mean))


def percentile(values: Sequence[float], share: float) -> float:
    """The least value that `share` of the values do not exceed."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def unbeaten(points: Mapping[T, tuple[float, float]]) -> list[T]:
    """Of costs and results: those that no other matches on one and beats on the other."""
    rounded = {
        name: (round(cost, 12), round(result, 12)) for name, (cost, result) in points.items()
    }
    found: list[T] = []
    for name in sorted(rounded, key=lambda name: (rounded[name][0], -rounded[name][1])):
        best = rounded[found[-1]] if found else None
        if best is None or rounded[name] == best or rounded[name][1] > best[1]:
            found.append(name)
    return found


def _t(freedom: int) -> float:
    """The 97.5th percentile of Student's t, to within 0.001, by Fisher's expansion."""
    if freedom <= len(_FEW):
        return _FEW[freedom - 1]
    z = _Z
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
