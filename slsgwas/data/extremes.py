"""Values that stand apart from the rest of a measurement: slips, and codes for no answer."""

import re

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints

# What programs write for a missing number.
NEGATIVE_CODES = [-99, -99.9, -999, -999.9, -9999, -99999, -999999]
CODE = re.compile(r"-\d+|9*[6-9]|7+|8+")  # what questionnaires write
MOST_NUMBERED, FEWEST_PER_NUMBER = 20, 5
TAIL = 30  # values, which show how heavy a tail is
CHANCE = 1e-4  # that a Pareto tail as heavy as those has so wide a gap
LEAST_RATIO = 3.5
MOST_SPIKES, FEWEST_PER_SPIKE = 5, 3


def could_be_levels(values: Floats) -> bool:
    """Whether these are a few whole numbers, each of several samples, as numbered centres are."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    few = 2 < len(distinct) <= MOST_NUMBERED
    return few and bool(counts.min() >= FEWEST_PER_NUMBER and (distinct % 1 == 0).all())


def lone_codes(values: Floats, codes: list[float] = NEGATIVE_CODES) -> Bools:
    """Where a code is, if no other value is negative."""
    coded: Bools = np.isin(values, codes)
    others = values[~coded & ~np.isnan(values)]
    return coded & (len(others) > 0 and others.min() >= 0)


def extremes(values: Floats, covariate: bool = False) -> Bools:
    """Where the values are wild or a detached spike. NaN is neither."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    odd = np.zeros(len(distinct), np.bool_)
    # Principal components are computed and not typed, and their outliers are what they are for.
    components = covariate and len(distinct) and -1 < distinct[0] < 0 < distinct[-1] < 1
    if len(distinct) > 2 and not components:
        for side in (slice(None), slice(None, None, -1)):
            odd[side] |= _wild(distinct[side], counts[side]) | _spikes(distinct[side], counts[side])
    if covariate and odd.any() and could_be_levels(values):  # centres 1, 2, 3 and 20
        odd &= [_is_code(value) for value in distinct.tolist()]
    return np.isin(values, distinct[odd]) | lone_codes(values)


def _is_code(value: float) -> bool:
    return bool(CODE.fullmatch(f"{value:.15g}"))


def _wild(distinct: Floats, counts: Ints) -> Bools:
    """The first few values, if they lie many times further out than their tail can explain.

    Distances d are from the far end. In a Pareto tail of index 1/γ, i × log(dᵢ / dᵢ₊₁) is
    exponential with mean γ, so its ratio to Hill's estimate from the next k has an F distribution.
    """
    n, values = int(counts.sum()), np.repeat(distinct, counts)
    values = values[: n - n // 20]
    distances = np.abs(values - values[-1])
    logs = np.log(distances + np.abs(np.diff(distinct)).min())
    beyond = np.arange(1, max(n // 20, 2) + 1 if n >= 10 else 0)
    k = np.clip((np.count_nonzero(distances) - beyond) // 3, 1, TAIL)
    gaps, sums = logs[beyond - 1] - logs[beyond], np.r_[0, logs.cumsum()]
    gamma = (sums[beyond + k] - sums[beyond]) / k - logs[beyond + k]
    unlikely = (k > 2) & (beyond * gaps > gamma * k * (CHANCE ** (-1 / k) - 1))
    # Few values say little about their tail, but the step from their median to their end does.
    allowed = np.log(LEAST_RATIO) + np.where(unlikely, 0, logs[beyond] - logs[n // 2])
    wild = gaps > allowed
    if distinct.min() > 0:  # a misplaced decimal point is a larger factor than the rest span
        factors = np.abs(np.log(values / values[-1]))
        jumps = factors[beyond - 1] - factors[beyond]
        wild |= (jumps > np.maximum(factors[beyond], np.log(LEAST_RATIO))) & (gaps > np.log(3))
    return counts.cumsum() <= beyond[wild & (distances[beyond] > 0)].max(initial=0)


def _spikes(distinct: Floats, counts: Ints) -> Bools:
    """The first few values, if they repeat and a gap much wider than the next ones follows."""
    odd, gaps = np.zeros(len(distinct), np.bool_), np.abs(np.diff(distinct))
    most, negative = min(MOST_SPIKES, len(distinct) - 2), distinct < 0
    # Below counts or amounts, any hole sets a few negative whole numbers apart.
    below = negative[0] and negative.sum() <= most and (distinct[negative] % 1 == 0).all()
    signed = negative & below
    repeats = np.where(signed, (counts - 1).cumsum() + 1, counts)  # two pairs count as three
    for last in np.flatnonzero(repeats[:most] >= FEWEST_PER_SPIKE):
        share, width = counts[: last + 1].sum() / counts.sum(), gaps[last + 1 : last + 6].max()
        many = counts[last] >= FEWEST_PER_NUMBER
        if signed[last]:
            odd |= negative & (share < 0.5 and gaps[last] > (1.5 if many else 3) * width)
        elif gaps[last] > 3 * width:
            # Zeros or a detection limit are honest if they are common, or near the rest.
            rest = np.repeat(distinct[last + 1 :], counts[last + 1 :])
            far = many and gaps[last] > 1.5 * np.ptp(np.quantile(rest, [0.25, 0.75]))
            if (far and share < 0.15) or (_is_code(abs(distinct[last])) and share < 0.5):
                odd[: last + 1] |= counts[: last + 1] >= FEWEST_PER_SPIKE
    return odd
