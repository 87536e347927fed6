"""Independent signals at a false discovery rate, each with its credible set.

A signal is a lead SNP whose evidence stands given every other lead. Leads enter one at a time
down to a loose bar, and each is then revisited and may give way to a neighbour. Benjamini and
Hochberg's rule, over all tested SNPs, sets the final bar, at which leads are selected again.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.genetics.association import Association, Null, Tests
from slsgwas.kernels.single import normal_p

RIVAL_R2 = 0.05  # with the lead
COVERAGE = 0.95
PRIOR_VARIANCE = 25  # of a causal SNP's z
CANDIDATE = 0.7  # of the bar: the |z| in a scan that makes a SNP worth testing again
DOMINANT = 0.05  # a lead with this χ² per sample changes the variance components
NEAR_BAR, DENSITY_AT_BAR = 0.5, 2  # in z; and for each lead that near, as simulation sets it
ROUNDS, MOST_ALONE, MOST_VISITS = 4, 5, 4
SAMPLES_PER_LEAD = 10
REFINED, REFINED_RIVALS, REFINED_IN_SCAN = 4, 16, 2000
ECHO_OF, ECHO_RATIO = 100, 4  # the χ² of a signal that can have echoes, and how much stronger it is


class Signal(NamedTuple):
    """A lead with its z given the other leads, and its credible set, likeliest first."""

    lead: int
    z: float
    pip: float  # the lead's posterior probability
    members: Ints
    pips: Floats
    rivals: Ints  # the SNPs with r² above RIVAL_R2


def q_values(p: Floats, n_tests: int) -> Floats:
    """Benjamini and Hochberg's adjustment of the smallest p-values among `n_tests`."""
    order, adjusted = np.argsort(-p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * n_tests / np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


class Search:
    """Finds the leads of a model. Among identical SNPs, the lowest `priority` leads."""

    def __init__(self, model: Association, priority: Ints, fdr: float) -> None:
        self._model, self._priority, self._fdr = model, priority, fdr
        self._blocks, self._size = model.layout.blocks, model.predictors.n_columns
        self._rivals: dict[int, Ints] = {}
        self._signals: dict[int, Signal] = {}  # each lead's latest visit
        self._z: dict[int, float] = {}  # as each lead was last tested
        self._unsettled: set[int] = set()  # leads to revisit
        self._candidates = [ids[:0] for ids in self._blocks]

    def _bar(self, count: float) -> float:
        """The |z| that each of this many signals must reach."""
        return -NormalDist().inv_cdf(min(self._fdr * count / self._size, 0.2) / 2)

    @property
    def _leads(self) -> list[int]:
        return [lead for leads in self._model.leads for lead in leads]

    def run(self) -> list[Signal]:
        """The signals, strongest first. The model is left with their leads."""
        model = self._model
        self._explore()
        count = 2 * len(self._leads) + 10
        z = np.array([self._z[lead] for lead in self._leads])
        # Choosing costs the bar times the density of z at the bar (Tibshirani 2015).
        model.searched = (
            self._bar(count) * DENSITY_AT_BAR * int((abs(z) < self._bar(count) + NEAR_BAR).sum())
        )
        while self._leads:
            self._unsettled = set(self._leads)
            for block, leads in enumerate(model.leads):
                if leads:
                    self._settle(block, self._bar(count), final=True)
            z = np.array([self._z[lead] for lead in self._leads])
            if (passing := int((q_values(normal_p(z), self._size) <= self._fdr).sum())) == len(z):
                break
            # With the others gone, the evidence for the rest changes a little.
            count = min(passing, count - 1)
            for block, leads in enumerate(model.leads):
                kept = [lead for lead in leads if count and abs(self._z[lead]) > self._bar(count)]
                if kept != leads:
                    model.adopt(model.null(block, kept))
        return sorted((self._signals[lead] for lead in self._leads), key=lambda each: -abs(each.z))

    def _explore(self) -> None:
        """Scan, add leads down to a loose bar, and scan again given them."""
        model, rounds, alone = self._model, 0, 0
        while rounds < ROUNDS:
            bar, nulls = self._bar(2 * len(self._leads) + 10), model.prepare(estimate=True)
            scans = [
                abs(model.test(null, ids, 0).z)
                for null, ids in zip(nulls, self._blocks, strict=True)
            ]
            self._candidates = [
                ids[z > CANDIDATE * bar] for ids, z in zip(self._blocks, scans, strict=True)
            ]
            peaks, before = np.array([z.max() for z in scans]), set(self._leads)
            order = np.argsort(-peaks, kind="stable").tolist()
            dominant = peaks.max() ** 2 > DOMINANT * len(model.y)
            if model.covariance and dominant and alone < MOST_ALONE and self._add(order[0], bar):
                alone += 1
                continue
            for block in order:
                if peaks[block] > (bar if model.even else CANDIDATE * bar):
                    self._settle(block, bar, final=False)
            rounds += 1
            if len(set(self._leads) - before) <= len(before) / 20:
                return

    def _best(self, ids: Ints, z: Floats) -> int:
        """The place of the largest |z|."""
        tied = np.flatnonzero(abs(z) >= abs(z).max() * (1 - 1e-6))
        return int(tied[self._priority[ids[tied]].argmin()])

    def _add(self, block: int, bar: float) -> bool:
        """Add the block's best candidate, if it passes the bar."""
        model, ids = self._model, self._candidates[block]
        if not len(ids) or SAMPLES_PER_LEAD * len(self._leads) > len(model.y):
            return False
        z = model.test(model.null(block), ids, REFINED, CANDIDATE * bar).z
        if passes := bool(abs(z[best := self._best(ids, z)]) > bar):
            self._replace(block, None, lead := int(ids[best]))
            self._z[lead] = z[best]
        return passes

    def _replace(self, block: int, old: int | None, new: int | None) -> None:
        """Change a lead. That unsettles those which share rivals with it."""
        others = [lead for lead in self._model.leads[block] if lead != old]
        self._model.adopt(self._model.null(block, others if new is None else [*others, new]))
        for changed in [lead for lead in (old, new) if lead is not None and others]:
            near = np.zeros(self._size, np.bool_)
            near[self._rivals_of(changed, block)] = True
            self._unsettled |= {lead for lead in others if near[self._rivals_of(lead, block)].any()}

    def _settle(self, block: int, bar: float, *, final: bool) -> None:
        """Add, swap and drop a block's leads until they stay. `final` revisits new ones too."""
        for _ in range(MOST_VISITS):
            while self._add(block, bar / (1 - final * self._model.spent(block))):
                self._unsettled.update(self._model.leads[block][-1:] * final)
            if not self._revisit(block, bar, swap=True):
                return
        while self._revisit(block, bar, swap=False):
            pass

    def _revisit(self, block: int, bar: float, *, swap: bool) -> bool:
        """Test each unsettled lead and its rivals given the others. True if any changed."""
        model, changed = self._model, False
        for lead in model.leads[block][::-1]:
            if lead not in self._unsettled:
                continue
            self._unsettled.remove(lead)
            ids = self._rivals_of(lead, block)
            z = model.test(model.without(block, [lead]), ids, REFINED_RIVALS).z
            own, best = int(ids.searchsorted(lead)), self._best(ids, z)
            best = best if swap and abs(z[best]) > abs(z[own]) * (1 + 1e-4) else own
            if (new := int(ids[best]) if abs(z[best]) > bar else None) != lead:
                self._replace(block, lead, new)
                changed = True
            if new is not None:
                self._z[new], self._signals[new] = z[best], self._signal(best, ids, z)
        return changed

    def _rivals_of(self, lead: int, block: int) -> Ints:
        if lead not in self._rivals:
            model, ids = self._model, self._blocks[block]
            ids = ids[model.layout.chromosomes[ids] == model.layout.chromosomes[lead]]
            r = model.predictors.multiply(model.rows([lead]), ids, model.pool)[0] / len(model.y)
            self._rivals[lead] = ids[r * r > RIVAL_R2]
        return self._rivals[lead]

    def _signal(self, own: int, ids: Ints, z: Floats) -> Signal:
        """The posterior of a single effect among the rivals, by Wakefield's approximation."""
        logs = z * z / 2 * PRIOR_VARIANCE / (1 + PRIOR_VARIANCE)
        pips = np.exp(np.maximum(logs - logs.max(), -700))
        pips /= pips.sum()
        order = np.lexsort([self._priority[ids], ids != ids[own], -pips.round(6)])
        # SNPs that tie with the last one needed are as likely as it is.
        last = pips[order[min(pips[order].cumsum().searchsorted(COVERAGE), len(order) - 1)]]
        order = order[(pips[order] >= last * (1 - 1e-4)) | (order == own)]
        return Signal(int(ids[own]), float(z[own]), float(pips[own]), ids[order], pips[order], ids)


def single_tests(model: Association) -> Tests:
    """Each SNP's test alone in its block, given the leads of the others."""
    for _ in range(20):  # until the blocks agree on the joint fit
        changes = [
            model.adopt(model.null(block)) for block, leads in enumerate(model.leads) if leads
        ]
        if max(changes, default=0) < 1e-4:
            break
    nulls: list[Null] = model.prepare(estimate=False)
    nulls = [model.without(null.block, null.leads) if null.leads else null for null in nulls]
    most = None if model.even else REFINED_IN_SCAN // len(nulls)
    found = [
        model.test(null, ids, most) for null, ids in zip(nulls, model.layout.blocks, strict=True)
    ]
    return Tests(*map(np.concatenate, zip(*found, strict=True)))


def echoes(chi2: Floats, alone: Floats, chromosomes: Ints, positions: Ints, window: float) -> Ints:
    """For signals in falling order, the place of a far stronger one within the window, or -1.

    A strong causal variant that was not typed leaves several signals. They share its evidence, so a
    signal's strength is that of its lead `alone` where that is greater.
    """
    strength, found = np.maximum(chi2, alone), np.full(len(chi2), -1)
    for place in np.flatnonzero(strength > ECHO_OF)[::-1]:
        near = (chromosomes == chromosomes[place]) & (abs(positions - positions[place]) <= window)
        found[near & (strength[place] > ECHO_RATIO * chi2) & (np.arange(len(chi2)) > place)] = place
    return found
