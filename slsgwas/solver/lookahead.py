"""Spares a lone path most passes over the predictors, without trusting any point unchecked.

Far below the threshold, gradients need no watching from one λ1 to the next. So a path goes some
points ahead on scans of the nearby columns alone, and one pass then checks the far ones for all of
those points. Residuals that lie close to the plane of the first and the last need no scan of their
own: by Cauchy and Schwarz, a column's product is within √n × that distance of the plane's.
"""

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import Predictors, Scan
from slsgwas.runtime.pool import Pool

POINTS = 6  # for one pass, since six vectors take little longer than one
NEARBY = 0.8  # of the threshold that many points on
LIKENESS = 0.96  # a squared correlation
LOOSEST = 0.3  # of the threshold: a bound beyond this would leave too many columns in doubt
MOST_NEARBY = 0.3  # of the columns. With more, going ahead saves nothing


class Lookahead:
    """One stretch of points, from a whole `scan` of the residuals `start` to the next."""

    def __init__(self, nearby: Ints, start: Floats, scan: Scan) -> None:
        self.nearby, self._start, self._scan = nearby, start, scan
        self._planes: list[tuple[Floats, float] | None] = []

    def holds(self, residuals: Floats) -> bool:
        """Whether the residuals are still so like the first that far columns have stayed far."""
        start = self._start
        return bool((start @ residuals) ** 2 > LIKENESS * (start @ start) * (residuals @ residuals))

    def scan_nearby(self, predictors: Predictors, residuals: Floats, pool: Pool) -> Scan:
        """A scan with 0 for the far columns."""
        products = np.zeros(predictors.n_columns, np.float32)
        own = residuals[None, : predictors.n_samples]
        products[self.nearby] = predictors.multiply(own, self.nearby, pool)[0]
        return self._scan._replace(products=products, peak=float(abs(own).max()))

    def to_scan(self, points: list[Floats], last: Floats, threshold: float, n: int) -> list[Floats]:
        """Those of the points' residuals that need a scan. `threshold` is one of products."""
        ends, inner = np.array([self._start, last], np.float64), np.reshape(points, (-1, len(last)))
        # The ridge keeps the shares small where the two ends are all but parallel.
        gram = ends @ ends.T
        shares = np.linalg.solve(gram + 1e-6 * gram.trace() * np.eye(2), ends @ inner.T).T
        errors = np.linalg.norm(inner - shares @ ends, axis=1) * n**0.5
        self._planes = [
            (each, error) if error < LOOSEST * threshold else None
            for each, error in zip(shares, errors.tolist(), strict=True)
        ]
        return [each for each, plane in zip(points, self._planes, strict=True) if plane is None]

    def scan_of(self, point: int, scans: list[Scan]) -> Scan:
        """A point's scan, given those of `to_scan` and of the last residuals."""
        if (plane := self._planes[point]) is None:
            return scans[sum(each is None for each in self._planes[:point])]
        (a, b), first, last = plane[0].tolist(), self._scan, scans[-1]
        return last._replace(
            products=a * first.products + b * last.products,
            margin=abs(a) * first.margin + abs(b) * last.margin + plane[1],
            peak=abs(a) * first.peak + abs(b) * last.peak,
        )
