"""What differs between a binary trait and a quantitative one."""

from abc import ABC, abstractmethod

import numpy as np

from slsgwas.arrays import Bools, Floats
from slsgwas.kernels.loss import LogisticLoss, Loss, SquaredLoss

# Held-out risks are kept within 1e-5 of 0 and 1, so that no one sample decides the tuning.
LARGEST_LOG_ODDS = float(np.log(1e5 - 1))


def risk(eta: Floats) -> Floats:
    """The probability at some log odds. NaN stays NaN."""
    risks: Floats = 1 / (1 + np.exp(-np.maximum(eta, -700)))
    return risks


class Response(ABC):
    """The values `y` that a model fits, and its `offset`. The trait is `centre + scale * y`."""

    y: Floats
    offset: Floats
    strata: Bools  # folds balance these two groups
    binary: bool
    centre = 0.0
    scale = 1.0
    default_gamma: float

    @staticmethod
    def of(values: Floats, binary: bool, training: Bools, offset: Floats | None = None) -> Response:
        """The default γ and the scale come from the training samples."""
        offset = np.zeros(len(values)) if offset is None else offset
        return (Binomial if binary else Gaussian)(values, training, offset)

    @abstractmethod
    def loss(self, training: Bools) -> Loss: ...

    @abstractmethod
    def expected(self, eta: Floats) -> Floats:
        """The mean of y at a linear predictor."""

    @abstractmethod
    def weights(self, eta: Floats) -> Floats:
        """The loss's second derivative."""

    @abstractmethod
    def deviances(self, y: Floats, eta: Floats) -> Floats:
        """Each held-out sample's deviance."""


class Binomial(Response):
    binary = True

    def __init__(self, values: Floats, training: Bools, offset: Floats) -> None:
        self.y, self.offset, self.strata = values, offset, values == 1
        share = float(values[training].mean())
        self.default_gamma = 4.5 / (4 * share * (1 - share))

    def loss(self, training: Bools) -> Loss:
        return LogisticLoss(self.y, self.offset, training)

    def expected(self, eta: Floats) -> Floats:
        return risk(eta)

    def weights(self, eta: Floats) -> Floats:
        return self.expected(eta) * self.expected(-eta)

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        against = np.clip((1 - 2 * y) * eta, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
        deviances: Floats = 2 * np.log(1 + np.exp(against))
        return deviances


class Gaussian(Response):
    binary = False
    default_gamma = 3.0

    def __init__(self, values: Floats, training: Bools, offset: Floats) -> None:
        rest = (values - offset)[training]
        self.centre, self.scale = float(rest.mean()), float(rest.std()) or 1.0
        self.offset = offset / self.scale
        self.y, self.strata = (values - self.centre) / self.scale, values > np.median(values)

    def loss(self, training: Bools) -> Loss:
        return SquaredLoss(self.y, self.offset, training)

    def expected(self, eta: Floats) -> Floats:
        return eta

    def weights(self, eta: Floats) -> Floats:
        return np.ones(len(eta))

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2
