"""One penalty's fits to one training set, down a falling sequence of λ1."""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import WORK_PER_COLUMN, Predictors, Scan, as_vectors
from slsgwas.kernels.descent import Solver
from slsgwas.kernels.graph import Graph
from slsgwas.kernels.laplacian import Laplacian
from slsgwas.kernels.working import WorkingSet
from slsgwas.runtime.pool import Pool
from slsgwas.solver.candidates import admit
from slsgwas.solver.curvature import BLOCK, WORK_PER_CALL, Curvature
from slsgwas.solver.lookahead import MOST_NEARBY, NEARBY, POINTS, Lookahead
from slsgwas.solver.null_model import NullModel
from slsgwas.solver.penalty import WARM_START_RATIO, Penalty, Terms

# Of the threshold. With the solver's allowance for the unpenalised terms, this makes 1e-3.
TOLERANCE = 8e-4
MAX_SWEEPS = 3000  # at one λ1
STAYING = 0.95  # of the gradient that admits a column; one at zero leaves below that
SWEEPS_BETWEEN_CHECKS = 8
SWEEPS_BETWEEN_RECOMPUTES = 100


@dataclass(frozen=True)
class Problem:
    """What all paths share. Among identical columns, the lowest `priority` is kept.

    `factors` multiply each column's λ1, and must be positive. None stands for 1.
    """

    predictors: Predictors
    network: Graph | None
    priority: Ints
    factors: Floats | None = None
    saturation: float = 0.05  # the share of the null model's deviance at which a path ends

    def factors_of(self, ids: Ints) -> Floats:
        return np.ones(len(ids)) if self.factors is None else self.factors[ids]

    def per_factor(self, scan: Scan) -> Scan:
        """A scan in which every column has the same threshold."""
        if self.factors is None:
            return scan
        products, slack = (
            (each / self.factors).astype("f4") for each in (scan.products, scan.slack)
        )
        return Scan(products, scan.margin / float(self.factors.min()), scan.peak, slack)


@dataclass(frozen=True)
class Fit:
    """One point of a path. `beta` holds the non-zero coefficients, of the columns `ids`."""

    lambda1: float
    ids: Ints
    beta: Floats
    theta: Floats
    objective: float
    converged: bool = True
    saturated: bool = False


class Solution(NamedTuple):
    """The optimum on a working set, and what the path needs to go on from it."""

    fit: Fit
    place: int
    working: WorkingSet
    eta: Floats
    residuals: Floats
    recent: tuple[Fit, ...]


def lambda_max(problem: Problem, null: NullModel, pool: Pool) -> float:
    """The smallest λ1 × α at which no column enters."""
    residuals = as_vectors(null.residuals[None])
    scan = problem.per_factor(*problem.predictors.scan(list(residuals), pool))
    assured = (abs(scan.products) - scan.peak * scan.slack).max(initial=0) - 2 * scan.margin
    ids = WorkingSet().outside(scan.products, scan.slack, scan.peak, float(assured))
    products = problem.predictors.columns(ids).products(residuals) / problem.factors_of(ids)
    return float(abs(products).max(initial=0) / null.training.sum())


class Path:
    """Alternates between solving on a working set and checking a scan of all columns.

    `run_paths` drives it. Each finished point goes to `results` with the linear predictor of
    the `held_out` samples. The path waits at index `limit` until its owner raises that.

    A `lone` path has no others to share its passes with. It goes ahead of them, as `lookahead.py`
    describes, and goes back to any point that fails.
    """

    def __init__(
        self,
        problem: Problem,
        null: NullModel,
        penalty: Penalty,
        lambdas: Floats,
        pool: Pool,
        held_out: Ints | None = None,
        lone: bool = False,
    ) -> None:
        self.penalty, self.lambdas = penalty, lambdas.tolist()
        self.results: deque[tuple[Fit, Floats]] = deque()
        self.index, self.limit, self.ended = 0, len(lambdas), not len(lambdas)
        self._unchecked: list[Solution] = []
        self._lone = lone
        self._ahead: Lookahead | None = None
        self._start: tuple[Floats, Floats | None] | None = null.theta, None
        self.attach(problem, null, pool)
        self.unscanned = [self.state.residuals().copy()]  # what the next `step` needs scans of
        self._held_out = np.empty(0, np.intp) if held_out is None else held_out
        self._curvature = Curvature(null, self.state)
        self._null_loss = self.state.value
        self.working = WorkingSet()
        self._predictions: Floats = np.empty(0)  # of the held-out samples
        self._recent: tuple[Fit, ...] = ()  # the last two
        self._solution: Solution | None = None  # once solved at this index
        self._sweeps = self._sweeps_since_exact = 0

    def attach(self, problem: Problem, null: NullModel, pool: Pool) -> None:
        """Give the path what it shares with others. It is pickled without, so call this after."""
        self.problem, self._null = problem, null
        self._pool = pool
        if self._start is not None:
            self.state = null.state(*self._start)
            self._start = None

    def __getstate__(self) -> dict[str, Any]:
        shared = ("problem", "_null", "_pool", "state")
        start = self._start or (self.state.unpenalised(), self.state.linear_predictor())
        return {k: v for k, v in vars(self).items() if k not in shared} | {"_start": start}

    @property
    def runnable(self) -> bool:
        return not self.ended and (bool(self.unscanned) or self.index < self.limit)

    @property
    def _terms(self) -> Terms:
        return self.penalty.at(self.lambdas[self.index])

    def stop(self) -> None:
        self.ended = True
        self.results.clear()
        self._curvature.forget()

    def step(self, scans: list[Scan]) -> None:
        """Go on until the residuals change and so need a new pass."""
        scan, whole = self._take(scans) if scans else None, True
        while True:
            if scan is not None:
                self._review(scan, whole)
            if self.ended or self.index >= self.limit:
                return
            solution, moved = self._solve()
            self._solution = solution
            if moved or scan is None or not whole:
                last = self._is_last(solution) or self.index + 1 >= self.limit
                last = last or len(self._unchecked) + 1 >= POINTS
                if last or not (self._ahead and self._ahead.holds(solution.residuals)):
                    return self._ask(solution)
                scan = self._ahead.scan_nearby(
                    self.problem.predictors, solution.residuals, self._pool
                )
                scan, whole = self._gradients(scan, self.working), False

    def _ask(self, solution: Solution) -> None:
        self.unscanned = [solution.residuals]
        if self._ahead and self._unchecked:
            self.unscanned[:0] = self._ahead.to_scan(
                [each.residuals for each in self._unchecked],
                solution.residuals,
                self.state.loss.n_samples * self._terms.threshold,
                self.problem.predictors.n_samples,
            )

    def _take(self, scans: list[Scan]) -> Scan | None:
        """The current gradients, or None if the path has gone back to a point that fails."""
        unchecked, ahead, residuals = self._unchecked, self._ahead, self.unscanned[-1]
        self._unchecked, self._ahead, self.unscanned = [], None, []
        for point, solution in enumerate(unchecked):
            assert ahead is not None
            scan = self._gradients(ahead.scan_of(point, scans), solution.working)
            scan.products[ahead.nearby] = 0  # they have had their check
            if self._admit(
                working := solution.working.copy(), self._violators(solution, scan), scan
            ):
                self.working, self.index, self._recent = working, solution.place, solution.recent
                self.state, self._sweeps = self._null.state(solution.fit.theta, solution.eta), 1
                return None
            self._publish(solution)
        if not self._lone:
            return self._gradients(scans[-1], self.working)
        plain = scans[-1]._replace(products=scans[-1].products.copy())
        scan = self._gradients(scans[-1], self.working)
        terms = self.penalty.at(self.lambdas[min(self.index + POINTS, len(self.lambdas) - 1)])
        cutoff = NEARBY * self.state.loss.n_samples * terms.threshold
        ids = self.working.outside(scan.products, scan.slack, 0, cutoff)
        if len(ids) + len(self.working.ids) < MOST_NEARBY * len(scan.products):
            self._ahead = Lookahead(
                np.sort(np.concatenate([ids, self.working.ids])), residuals, plain
            )
        return scan

    def _gradients(self, scan: Scan, working: WorkingSet) -> Scan:
        """A scan of the residuals, with the network's pull added and the factors divided out."""
        if self.problem.network and self.penalty.lambda2:
            factor = 2 * self.penalty.lambda2 * self.state.loss.n_samples
            self.problem.network.spread(working.ids, factor * working.beta, scan.products)
        return self.problem.per_factor(scan)

    def _review(self, scan: Scan, whole: bool) -> None:
        """Accept the solution if no column outside wants in, and choose the next working set."""
        working, n = self.working, self.state.loss.n_samples
        if solution := self._solution:
            if solution.fit.converged and self._admit(
                working, self._violators(solution, scan), scan
            ):
                return
            (self._publish if whole else self._unchecked.append)(solution)
            self._recent, self._solution, self._sweeps = (*self._recent[-1:], solution.fit), None, 0
            self.index += 1
            if self.ended:
                return
        # The strong rule: a gradient seldom grows faster than the threshold falls, or under a
        # concave penalty than three times that.
        now = self.lambdas[self.index]
        fall = (
            1 / WARM_START_RATIO - 1 if self.index == 0 else self.lambdas[self.index - 1] / now - 1
        )
        cutoff = n * self._terms.threshold * max(1 - (3 if self.penalty.gamma else 1) * fall, 0.5)
        working.keep(scan.products, STAYING * cutoff)
        self._admit(working, working.outside(scan.products, scan.slack, 0, cutoff), scan)

    def _admit(self, working: WorkingSet, candidates: Ints, scan: Scan) -> bool:
        priority = None if self.penalty.splits_duplicates else self.problem.priority
        return admit(working, candidates, scan.products, self.problem.predictors, priority)

    def _violators(self, solution: Solution, scan: Scan) -> Ints:
        """Columns outside the working set whose exact gradient passes the threshold."""
        n, working = self.state.loss.n_samples, solution.working
        terms = self.penalty.at(solution.fit.lambda1)
        bound = terms.threshold * (1 + TOLERANCE)
        ids = working.outside(scan.products, scan.slack, scan.peak, n * bound - scan.margin)
        if not len(ids):
            return ids
        gradients = self.problem.predictors.columns(ids).products(solution.residuals[None])[0] / n
        if (network := self.problem.network) and terms.smoothing:
            gradients += terms.smoothing * network.between(ids, working.ids).product(working.beta)
        violators: Ints = ids[abs(gradients) > bound * self.problem.factors_of(ids)]
        return violators

    def _solve(self) -> tuple[Solution, bool]:
        """The optimum over the working set, and whether anything moved."""
        terms, ids, state = self._terms, self.working.ids, self.state
        if len(ids) > BLOCK:
            self._pool.require(len(ids) * WORK_PER_COLUMN, f"A model of {len(ids):,} SNPs")
        columns = self.problem.predictors.columns(ids)
        network = self.problem.network
        laplacian = Laplacian(network, ids) if network and terms.smoothing else None
        affordable = int(WORK_PER_CALL / (len(ids) + 1) / columns.length)
        sweeps_per_call = min(max(affordable, 1), SWEEPS_BETWEEN_CHECKS)
        factors = self.problem.factors_of(ids)
        tolerance = TOLERANCE * terms.threshold * float(factors.min(initial=1))
        before, solver = state.value, None
        while True:
            if solver is None:
                gram = self._curvature.blocks(ids, columns, state.covariates, self._pool.poll)
                solver = Solver(
                    state, gram, laplacian, self.working.beta, factors, terms, tolerance
                )
                self.working.beta = solver.coefficients
                if not self._sweeps and len(self._recent) == 2:
                    solver.extrapolate(*self._trend())
            if self._sweeps_since_exact > SWEEPS_BETWEEN_RECOMPUTES:
                state.recompute(columns, self.working.beta)
                self._sweeps_since_exact = 0
            self._pool.poll()
            sweeps, optimal = solver.run(sweeps_per_call)
            self._sweeps += sweeps
            self._sweeps_since_exact += sweeps
            renewed = self._curvature.renew_weights(self._null, state, sweeps - optimal, len(ids))
            if optimal or self._sweeps >= MAX_SWEEPS:
                solution = self._snapshot(solver.objective())
                gram.release()
                return solution, state.value != before
            if renewed:
                solver = None

    def _trend(self) -> tuple[Floats, Floats]:
        """The last step along the path, for the coefficients that are still in the model."""
        older, newer = self._recent
        return self.working.change_since(older.ids, older.beta), newer.theta - older.theta

    def _snapshot(self, objective: float) -> Solution:
        (ids, beta), state = self.working.active(), self.state
        saturated = len(ids) > 0 and state.value < self.problem.saturation * self._null_loss
        theta, converged = state.unpenalised().copy(), self._sweeps < MAX_SWEEPS
        fit = Fit(self.lambdas[self.index], ids, beta, theta, objective, converged, saturated)
        vectors = state.linear_predictor().copy(), state.residuals().copy()
        return Solution(fit, self.index, self.working.copy(), *vectors, self._recent)

    def _is_last(self, solution: Solution) -> bool:
        fit = solution.fit
        return fit.saturated or not fit.converged or solution.place + 1 == len(self.lambdas)

    def _on_plateau(self, solution: Solution) -> bool:
        """Past MCP's knot, λ1 has no effect. Such points must tie, or rounding would pick one."""
        if not (self.penalty.gamma and solution.recent):
            return False
        fit, last = solution.fit, solution.recent[-1]
        if not np.array_equal(last.ids, fit.ids):
            return False
        knot = self.penalty.gamma * last.lambda1 * self.problem.factors_of(last.ids)
        return bool((np.minimum(abs(last.beta), abs(fit.beta)) >= knot).all())

    def _publish(self, solution: Solution) -> None:
        if not self._on_plateau(solution):
            self._predictions = solution.eta[self._held_out]
        self.results.append((solution.fit, self._predictions))
        if self._is_last(solution):
            self.ended = True
            self._curvature.forget()
