"""Complementary-pairs stability selection: its bound, its halves, and each half's first loci."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.fit.candidates import Candidates
from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.errors import InputError
from slsgwas.runtime.pool import Pool
from slsgwas.solver.cross_validation import SMALLEST_START
from slsgwas.solver.null_model import NullModel
from slsgwas.solver.path import Fit, Path, lambda_max
from slsgwas.solver.penalty import WARM_START_RATIO, Penalty
from slsgwas.solver.schedule import run_paths

# Shares of a half's largest λ1, at the default grid's spacing and down to 0.001.
GRID: Floats = WARM_START_RATIO ** np.arange(1, 150)
HALVES_AT_ONCE = 18  # that share their passes
FEWEST = 10  # cases, controls, and groups of samples
ROUNDING = 1e-9


@dataclass(frozen=True)
class Bound:
    """Each half keeps `q` of `n_loci` loci, and those kept in a `share` of halves are stable."""

    q: int
    n_loci: int
    share: float

    @property
    def expected_false(self) -> float:
        return self.q**2 / ((2 * self.share - 1) * self.n_loci)

    @staticmethod
    def within(max_false: float, n_loci: int, share: float) -> Bound:
        """The largest q that `max_false` allows. If that is 0, q is 1 and the share rises."""
        if n_loci < 2:
            raise InputError(
                "The SNPs make a single locus, and stability selection ranks loci against each "
                "other.\nAdd SNPs from other loci, or test these with `slsgwas screen`."
            )
        if max_false * n_loci < 1 - ROUNDING:
            raise InputError(
                f"With {n_loci:,} loci, no bound below 1/{n_loci} false loci can be given.\n"
                f"Raise --max-false from {max_false:g}, or add SNPs from other loci."
            )
        # However lax the bound, a half leaves most loci out.
        q = min(int(math.sqrt(max_false * (2 * share - 1) * n_loci) + ROUNDING), n_loci // 2)
        return Bound(q, n_loci, share) if q else Bound(1, n_loci, (1 + 1 / max_false / n_loci) / 2)


def half_sample(groups: Ints, strata: Bools, seed: int, index: int) -> Bools:
    """Half number `index`. Halves 2k and 2k + 1 are complements, and groups stay whole.

    Groups are matched in twos by their cases and size, and a coin parts each two. `folds.split`
    balances better, but so well that it puts large families on the same side in every draw.
    """
    rng = np.random.default_rng([seed, index // 2])
    sizes, marked = np.bincount(groups), np.bincount(groups, strata)
    order = np.lexsort([rng.random(len(sizes)), -sizes, -marked])
    coins = rng.integers(2, size=-(-len(sizes) // 2))
    side = np.empty(len(sizes), np.int64)
    side[order] = np.column_stack([coins, 1 - coins]).ravel()[: len(sizes)]
    half: Bools = side[groups] == index % 2
    return half


def check_halves(cohort: Cohort, seed: int, count: int) -> None:
    """Refuse a cohort that cannot be halved in many ways, each with something to fit."""
    y, groups = cohort.response.y, cohort.groups
    sizes = {"samples": len(y)}
    if cohort.response.binary:
        sizes = {"cases": int(y.sum()), "controls": int((1 - y).sum())}
    for name, size in sizes.items():
        if size < FEWEST:
            raise InputError(f"Halving the samples needs at least {FEWEST} {name}, not {size}.")
    fix = "Choose another --fold-groups, or none."
    if (n_groups := int(groups.max()) + 1) < FEWEST:
        raise InputError(
            f"Halving the samples needs at least {FEWEST} groups, not {n_groups}.\n{fix}"
        )
    halves = (half_sample(groups, cohort.response.strata, seed, index) for index in range(count))
    if any(np.ptp(y[half]) == 0 for half in halves):
        raise InputError(
            f"{cohort.trait.name} is constant in some halves of the samples: too few samples or "
            f"groups differ from the rest.\n{fix}"
        )


class SubsamplePath:
    """One half's path, followed until `q` loci have entered. `locus` covers all of the cohort.

    A locus counts from its first entry, even if it leaves the model again.
    """

    def __init__(
        self, offer: Candidates, null: NullModel, penalty: Penalty, locus: Ints, q: int, pool: Pool
    ) -> None:
        self._rows, self._locus = offer.rows, locus
        screened = len(offer.rows) < len(locus)
        self._q = min(q, len(np.unique(locus[offer.rows]))) if screened else q
        self._loci: set[int] = set()
        self._entered: dict[int, None] = {}  # an ordered set of variants
        top = lambda_max(offer.problem, null, pool) if self._q else 0
        thresholds = top * GRID[top * GRID > SMALLEST_START]
        self.path = Path(offer.problem, null, penalty, thresholds / penalty.alpha, pool)

    @property
    def entered(self) -> Ints:
        """The variants that entered in the kept loci, earliest first."""
        return np.array(list(self._entered), np.int64)

    def update(self) -> None:
        while self.path.results:
            fit, _ = self.path.results.popleft()
            if fit.converged:
                self._admit(fit)
            if len(self._loci) == self._q:
                self.path.stop()

    def _admit(self, fit: Fit) -> None:
        """Loci that enter at one λ1 go by their sum of |β|, and then by their number."""
        order = np.argsort(-abs(fit.beta), kind="stable")
        rows = self._rows[fit.ids[order]]
        loci = self._locus[rows].tolist()
        new: dict[int, float] = {}
        for locus, beta in zip(loci, fit.beta[order].tolist(), strict=True):
            if locus not in self._loci:
                new[locus] = new.get(locus, 0) + abs(beta)
        ranked = sorted(new, key=lambda locus: (-new[locus], locus))
        self._loci.update(ranked[: self._q - len(self._loci)])
        self._entered |= {
            row: None for row, locus in zip(rows.tolist(), loci, strict=True) if locus in self._loci
        }


def run_subsamples(halves: Sequence[SubsamplePath], pool: Pool) -> list[Ints]:
    """Each half's entered variants. The paths share their passes over the predictors."""

    def update() -> None:
        for half in halves:
            half.update()

    run_paths([half.path for half in halves], pool, update)
    return [half.entered for half in halves]
