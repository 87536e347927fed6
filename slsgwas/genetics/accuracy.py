"""The accuracy of fixed predictions in a test set, with intervals that respect families.

Each estimate comes with every sample's influence on it. Their sums over families give its
standard error, and paired differences follow by subtraction. For the AUC this is DeLong's
variance, as Obuchowski extended it to clusters.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from scipy.special import stdtrit

from slsgwas.arrays import Floats, Ints
from slsgwas.solver.response import risk

MOST_ROC_POINTS, MOST_BINS, SMALLEST_BIN = 1000, 10, 20


@dataclass(frozen=True)
class Estimate:
    value: float
    influence: Floats  # the estimate's error is about the sum of these
    share: bool = False  # its interval is made on the logit scale

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.influence - other.influence)

    def interval(self, groups: Ints) -> dict[str, float]:
        """ESTIMATE, SE, and the 95% limits LOW and HIGH; NaN where there is none."""
        value, count = self.value, len(np.unique(groups))
        error = low = high = math.nan
        if count > 1 and not (self.share and value in (0, 1)):
            sums = np.bincount(groups, self.influence)
            error = math.sqrt(sums @ sums * count / (count - 1))
            reach = np.array([-error, error]) * stdtrit(count - 1, 0.975)
            low, high = value + reach
            if self.share:
                low, high = risk(math.log(value / (1 - value)) + reach / (value * (1 - value)))
        return {"ESTIMATE": value, "SE": error, "LOW": float(low), "HIGH": float(high)}


def mean(values: Floats, share: bool = False) -> Estimate:
    return Estimate(float(values.mean()), (values - values.mean()) / len(values), share)


def auc(y: Floats, eta: Floats) -> Estimate:
    influence, value = np.empty(len(y)), math.nan
    for case in (False, True):
        own, others = eta[y == case], np.sort(eta[y != case])
        below = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        placed = mean(below / (2 * len(others)))
        influence[y == case], value = placed.influence * (1 if case else -1), placed.value
    return Estimate(value, influence, share=True)


def explained(y: Floats, eta: Floats) -> Estimate:
    """R²: one minus the mean squared error over the test set's variance."""
    error, spread = mean((y - eta) ** 2), mean((y - y.mean()) ** 2)
    ratio = error.value / spread.value
    return Estimate(1 - ratio, (ratio * spread.influence - error.influence) / spread.value)


def coefficient(y: Floats, design: Floats, offset: Floats, binary: bool) -> Estimate:
    """The last coefficient of a logistic or linear fit; NaN if the data do not determine it."""
    beta = np.zeros(design.shape[1])
    for _ in range(100):
        eta = offset + design @ beta
        fitted = risk(eta) if binary else eta
        information = (design.T * (fitted * (1 - fitted) if binary else 1)) @ design
        if np.linalg.eigvalsh(information)[0] < 1e-6:
            break
        influence = np.linalg.solve(information, design.T * (y - fitted))
        step = influence.sum(axis=1)
        size = np.abs(step).max()
        beta += step / max(size, 1) if binary else step
        if size < 1e-9 * (1 if binary else np.abs(y).max()):
            return Estimate(float(beta[-1]), influence[-1])
    return Estimate(math.nan, y * math.nan)


def measures(
    y: Floats, eta: Floats, alone: Floats, score: Floats, binary: bool
) -> dict[str, Estimate]:
    """`eta` is a model's linear predictor, `alone` that of covariates alone, `score` its SNPs'."""
    name, measure = ("AUC", auc) if binary else ("R2", explained)
    whole, part = measure(y, eta), measure(y, alone)
    found = {name: whole, f"{name}_COVARIATES": part, f"{name}_GAIN": whole - part}
    if binary:
        found |= {"AUC_SCORE": auc(y, score), "BRIER": mean((y - risk(eta)) ** 2, share=True)}
    else:
        found["MSE"] = mean((y - eta) ** 2)
    ones, spread = np.ones((len(y), 1)), float(eta.std()) if np.ptp(eta) else math.inf
    slope = coefficient(y, np.column_stack([ones, (eta - eta.mean()) / spread]), 0 * y, binary)
    return found | {
        "CALIBRATION_INTERCEPT": coefficient(y, ones, eta, binary),
        "CALIBRATION_SLOPE": Estimate(slope.value / spread, slope.influence / spread),
    }


def roc(y: Floats, eta: Floats) -> pl.DataFrame:
    """FPR and TPR of calling a case at a risk of THRESHOLD or more, from (0, 0) to (1, 1)."""
    negated, rank = np.unique(-eta, return_inverse=True)
    fpr, tpr = (np.bincount(rank, marks).cumsum() / marks.sum() for marks in (1 - y, y))
    points = pl.DataFrame(
        {"THRESHOLD": np.r_[np.nan, risk(-negated)], "FPR": np.r_[0, fpr], "TPR": np.r_[0, tpr]}
    )
    kept = np.linspace(0, len(negated), min(points.height, MOST_ROC_POINTS)).round()
    return points[kept.astype(np.int64)]


def calibration(y: Floats, predicted: Floats, groups: Ints, binary: bool) -> pl.DataFrame:
    """The mean prediction and outcome in up to ten bins of about equal size. Ties share a bin."""
    count = min(max(len(y) // SMALLEST_BIN, 1), MOST_BINS)
    bins = np.sort(predicted).searchsorted(predicted) * count // len(y)
    rows = []
    for number, label in enumerate(np.unique(bins), 1):
        inside = bins == label
        observed = mean(y[inside], binary).interval(groups[inside])
        rows.append(
            {
                "BIN": number,
                "N": int(inside.sum()),
                "PREDICTED": float(predicted[inside].mean()),
                "OBSERVED": observed["ESTIMATE"],
                "LOW": observed["LOW"],
                "HIGH": observed["HIGH"],
            }
        )
    return pl.DataFrame(rows)
