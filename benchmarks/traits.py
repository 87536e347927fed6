"""Traits with a known truth on any fileset, and a NumPy judge of what is reported for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks import fileset

TAGS = 0.2  # the r² with a causal SNP above which a finding is true


@dataclass(frozen=True)
class Design:
    """Shares of a liability's variance, and how the liability becomes the trait."""

    causal: int = 0
    h2: float = 0
    ancestry: float = 0
    family: float = 0
    cases: float | None = None
    skewed: bool = False
    male_spread: float = 1  # the standard deviation in males, whose mean rises with it


@dataclass(frozen=True)
class Trait:
    table: pl.DataFrame  # FID, IID and Y
    causal: NDArray[np.int64]


class Population:
    """A fileset in memory. Families and ancestry come from PREFIX.origin, or else from the FIDs."""

    def __init__(self, bfile: Path) -> None:
        self.bfile, self.dosages = bfile, np.vstack(list(fileset.read_dosages(bfile)))
        fam, bim = (np.loadtxt(f"{bfile}.{end}", str, None) for end in ("fam", "bim"))
        self.samples, self.male = (
            pl.DataFrame({"FID": fam[:, 0], "IID": fam[:, 1]}),
            fam[:, 4] == "1",
        )
        self.ids, self.chromosomes = bim[:, 1], bim[:, 0]
        self.rows = {name: row for row, name in enumerate(self.ids.tolist())}
        self.family, self.ancestry = (
            np.unique(fam[:, 0], return_inverse=True)[1],
            np.zeros(len(fam)),
        )
        if (origin := Path(f"{bfile}.origin")).exists():
            family, ancestry = np.loadtxt(origin, skiprows=1, usecols=(2, 3)).T
            self.family, self.ancestry = (
                np.unique(family, return_inverse=True)[1],
                (ancestry - ancestry.mean()) / (ancestry.std() or 1),
            )
        frequency = self.dosages.mean(axis=1, where=self.dosages >= 0) / 2
        # Even chromosomes have no causal SNP, so they show whether the tests are calibrated.
        self.even = np.isin(self.chromosomes, np.arange(2, 23, 2).astype(str))
        self._eligible = np.flatnonzero(
            ~self.even & (abs(frequency - 0.5) < 0.44) & (bim[:, 3].astype(float) > 0)
        )

    def plant(self, design: Design, seed: int) -> Trait:
        """Effects are normal per standard deviation of a SNP."""
        rng, n = np.random.default_rng(seed), self.samples.height
        own, shared = rng.normal(size=(2, n))
        y = own * (1 - design.h2 - design.ancestry - design.family) ** 0.5
        y += self.ancestry * design.ancestry**0.5 + shared[self.family] * design.family**0.5
        causal = np.sort(rng.choice(self._eligible, design.causal, replace=False))
        if design.causal:
            genetic = rng.normal(size=design.causal) @ fileset.standardise(self.dosages[causal])
            y += genetic * design.h2**0.5 / genetic.std()
        y = np.where(self.male, (y + 1) * design.male_spread - 1, y)
        if design.cases:
            y = (y > np.quantile(y, 1 - design.cases)).astype(int)
        return Trait(self.samples.with_columns(Y=np.exp(y) if design.skewed else y), causal)

    def score(self, trait: Trait, leads: list[str]) -> tuple[int, int]:
        """The numbers of true and false leads. Each causal SNP makes only one of them true."""
        rows = np.array([self.rows[name] for name in leads], int)
        found, causal = (fileset.standardise(self.dosages[each]) for each in (rows, trait.causal))
        r2 = (found @ causal.T / self.samples.height) ** 2
        r2 *= self.chromosomes[rows, None] == self.chromosomes[trait.causal]
        false, true = int((r2.max(axis=1, initial=0) <= TAGS).sum()), 0
        for row in r2:
            if row.max(initial=0) > TAGS:
                r2[:, row.argmax()], true = 0, true + 1
        return true, false

    def clump(self, p: pl.DataFrame) -> list[str]:
        """Of the SNPs (ID, P) that pass Bonferroni's bar, those that tag no better one."""
        names = p.filter(pl.col("P") < 0.05 / p.height).sort("P")["ID"].to_list()
        rows = np.array([self.rows[name] for name in names], int)
        unit, leads = fileset.standardise(self.dosages[rows]), []
        linked = (unit @ unit.T / self.samples.height) ** 2 > TAGS
        linked &= self.chromosomes[rows, None] == self.chromosomes[rows]
        for place in range(len(rows)):
            if not linked[place, leads].any():
                leads.append(place)
        return [names[place] for place in leads]
