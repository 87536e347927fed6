"""One penalty's fits to one training set, down a falling sequence of λ1."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any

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
from slsgwas.solver.null_model import NullModel
from slsgwas.solver.penalty import WARM_START_RATIO, Penalty, Terms

# Of the threshold. With the solver's allowance for the unpenalised terms, this makes 1e-3.
TOLERANCE = 8e-4
MAX_SWEEPS = 3000  # at one λ1
SCAN_BYTES = 2**26  # for the products of one pass
FEWEST_PER_PASS = 6  # paths
GROWTH = 1.5  # of a working set in one step, as a rule at most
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
    """

    def __init__(
        self,
        problem: Problem,
        null: NullModel,
        penalty: Penalty,
        lambdas: Floats,
        pool: Pool,
        held_out: Ints | None = None,
    ) -> None:
        self.penalty, self.lambdas = penalty, lambdas.tolist()
        self.results: deque[tuple[Fit, Floats]] = deque()
        self.index, self.limit, self.ended = 0, len(lambdas), not len(lambdas)
        self.needs_scan = True
        self._start: tuple[Floats, Floats | None] | None = null.theta, None
        self.attach(problem, null, pool)
        self._held_out = np.empty(0, np.intp) if held_out is None else held_out
        self._curvature = Curvature(null, self.state)
        self._null_loss = self.state.value
        self.working = WorkingSet()
        self._predictions: Floats = np.empty(0)  # of the held-out samples
        self._recent: deque[Fit] = deque(maxlen=2)
        self._objective: float | None = None  # once solved at this index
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
        return not self.ended and (self.needs_scan or self.index < self.limit)

    @property
    def _terms(self) -> Terms:
        return self.penalty.at(self.lambdas[self.index])

    def stop(self) -> None:
        self.ended = True
        self.results.clear()
        self._curvature.forget()

    def step(self, scan: Scan | None) -> None:
        """Go on until the residuals change and so need a new scan."""
        if scan is not None:
            self.needs_scan = False
            self._add_network_gradient(scan)
            scan = self.problem.per_factor(scan)
        while True:
            if scan is not None:
                self._review(scan)
            if self.ended or self.index >= self.limit:
                return
            if self._solve() or scan is None:
                self.needs_scan = True
                return

    def _add_network_gradient(self, scan: Scan) -> None:
        if self.problem.network and self.penalty.lambda2:
            factor = 2 * self.penalty.lambda2 * self.state.loss.n_samples
            self.problem.network.spread(self.working.ids, factor * self.working.beta, scan.products)

    def _review(self, scan: Scan) -> None:
        """Accept the solution if no column outside wants in, and choose the next working set."""
        working = self.working
        if self._objective is not None:
            failed = self._sweeps >= MAX_SWEEPS
            if not failed and self._admit(self._violators(scan), scan):
                return
            self._accept(self._objective, converged=not failed)
            if self.ended:
                return
        # The strong rule: a gradient seldom grows faster than the threshold falls, or under a
        # concave penalty than three times that.
        now = self.lambdas[self.index]
        fall = (
            1 / WARM_START_RATIO - 1 if self.index == 0 else self.lambdas[self.index - 1] / now - 1
        )
        share = max(1 - (3 if self.penalty.gamma else 1) * fall, 0.5)
        cutoff = self.state.loss.n_samples * self._terms.threshold * share
        working.keep(scan.products, STAYING * cutoff)
        self._admit(working.outside(scan.products, scan.slack, 0, cutoff), scan)

    def _admit(self, candidates: Ints, scan: Scan) -> bool:
        priority = None if self.penalty.splits_duplicates else self.problem.priority
        return admit(self.working, candidates, scan.products, self.problem.predictors, priority)

    def _violators(self, scan: Scan) -> Ints:
        """Columns outside the working set whose exact gradient passes the threshold."""
        n, terms = self.state.loss.n_samples, self._terms
        bound = terms.threshold * (1 + TOLERANCE)
        ids = self.working.outside(scan.products, scan.slack, scan.peak, n * bound - scan.margin)
        if not len(ids):
            return ids
        gradients = (
            self.problem.predictors.columns(ids).products(self.state.residuals()[None])[0] / n
        )
        if self.problem.network and terms.smoothing:
            gradients += terms.smoothing * self.problem.network.between(
                ids, self.working.ids
            ).product(self.working.beta)
        violators: Ints = ids[abs(gradients) > bound * self.problem.factors_of(ids)]
        return violators

    def _solve(self) -> bool:
        """Reach the optimum over the working set. True if anything moved."""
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
                self._objective = solver.objective()
                gram.release()
                return state.value != before
            if renewed:
                solver = None

    def _trend(self) -> tuple[Floats, Floats]:
        """The last step along the path, for the coefficients that are still in the model."""
        older, newer = self._recent
        return self.working.change_since(older.ids, older.beta), newer.theta - older.theta

    def _on_plateau(self, fit: Fit) -> bool:
        """Past MCP's knot, λ1 has no effect. Such points must tie, or rounding would pick one."""
        if not (self.penalty.gamma and self._recent):
            return False
        last = self._recent[-1]
        knot = self.penalty.gamma * last.lambda1 * self.problem.factors_of(last.ids)
        return np.array_equal(last.ids, fit.ids) and bool(
            (np.minimum(abs(last.beta), abs(fit.beta)) >= knot).all()
        )

    def _accept(self, objective: float, converged: bool) -> None:
        ids, beta = self.working.active()
        saturated = len(ids) > 0 and self.state.value < self.problem.saturation * self._null_loss
        fit = Fit(
            self.lambdas[self.index],
            ids,
            beta,
            self.state.unpenalised().copy(),
            objective,
            converged,
            saturated,
        )
        if not self._on_plateau(fit):
            self._predictions = self.state.linear_predictor()[self._held_out]
        self._recent.append(fit)
        self.results.append((fit, self._predictions))
        self.index += 1
        self.ended = saturated or not converged or self.index == len(self.lambdas)
        self._objective, self._sweeps = None, 0
        if self.ended:
            self._curvature.forget()


def run_paths(paths: Sequence[Path], pool: Pool, after_round: Callable[[], bool | None]) -> None:
    """Run paths side by side, so that one pass over the predictors serves many of them.

    It ends when no path can go on, or when `after_round` returns True.
    """
    while running := [path for path in paths if path.runnable]:
        for batch in _batches(running, pool):
            _step_all(batch, pool)
        if after_round():
            return


def _step_all(paths: list[Path], pool: Pool) -> None:
    sharing = defaultdict(list)
    for path in paths:
        if path.needs_scan:
            sharing[path.problem.predictors].append(path)

    def scan(predictors: Predictors) -> Iterable[tuple[Path, Scan]]:
        residuals = [path.state.residuals() for path in sharing[predictors]]
        return zip(sharing[predictors], predictors.scan(residuals, pool), strict=True)

    scans = dict(chain.from_iterable(pool.map(scan, list(sharing))))
    longest_first = sorted(paths, key=lambda path: -len(path.working.ids))
    for group in batched(
        longest_first, len(paths) if _fit_together(paths, pool) else 1, strict=True
    ):
        pool.map(lambda path: path.step(scans.get(path)), group)


def _fit_together(paths: list[Path], pool: Pool) -> bool:
    """Whether there is room for the paths to step at once, with working sets that grow."""
    if min(pool.executor.workers, len(paths)) == 1:
        return True
    sets, copy = [path.working.ids for path in paths], paths[0].problem.predictors.copy_bytes
    work = min(pool.executor.workers, len(sets)) * max(map(len, sets)) * WORK_PER_COLUMN
    if GROWTH * (sum(map(len, sets)) * copy + work) <= pool.room():
        return True
    return pool.fits(GROWTH * (len(np.unique(np.concatenate(sets))) * copy + work))


def _batches(paths: list[Path], pool: Pool) -> list[list[Path]]:
    """Even groups whose scans fit in memory together."""
    each = max(4 * path.problem.predictors.n_columns for path in paths) + 1
    most = max(min(SCAN_BYTES, pool.room() // 2) // each, FEWEST_PER_PASS)
    size = -(-len(paths) // -(-len(paths) // most))
    return [paths[start : start + size] for start in range(0, len(paths), size)]
