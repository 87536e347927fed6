"""Rough costs of a run, from its sizes. Nothing here imports NumPy."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slsgwas.runtime import memory
from slsgwas.runtime.budget import MB, SHARE_OF_LIMIT

# CPU seconds for each unit of work. The `commands` benchmark compares them with real runs.
SECONDS = {
    "start": 0.8,
    "variant": 3e-6,  # read, and written to a table
    "genotype counted": 2e-10,
    "genotype tested": 3e-9,
    "genotype in PCA": 8e-9,
    "genotype in the look for structure": 2e-9,
    "pair of samples": 1e-8,  # in the search for relatives
    "genotype in the search for signals": 1.5e-9,
    "genotype in a mixed model": 8e-9,
    "sample of a pair": 3e-12,
    "edge": 2e-7,
    "sample of a path": 1.5e-5,
    "genotype of a path": 3e-10,
}
BYTES = {
    "start": 110 * MB,
    "variant": 380,
    "sample": 400,
    "edge": 20,
    "sample of a path": 150,
    "variant of a path": 4,
    "thread": 8 * MB,
}
COLUMNS_IN_USE = 20_000  # that the paths of a fit copy, at most
FULL_PATH = 5000  # variants; with fewer, a path has fewer in its models
MEMORY_MARGIN, TIME_MARGIN, FEWEST_MINUTES = 2, 4, 10
# What reading a fileset and its QC add to a process that has just started.
READING = {"start": 30 * MB, "variant": 300, "sample": 400}
SAMPLED_BYTES = 2**16
COMMANDS_THAT_FIT, USUAL_PATHS, USUAL_EDGES = ("fit", "stability"), 36, 10  # edges for each variant


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a dry run returns: the sizes that decide what the real one costs."""

    samples: int = 0
    variants: int = 0
    variants_read: int = 0
    held: int = 0  # bytes of genotypes in memory
    pairs: float = 0  # tested for LD
    edges: float | None = None  # None if the command builds no network
    screens: float = 0
    components: bool = False
    structure: bool = False  # is looked for
    mixed: bool = False  # and was found
    searches: float = 0  # for signals
    fitted: float = 0  # variants offered to each fit
    paths: int = 0  # of one fit, side by side
    fits: float = 1
    others: Sequence[Plan] = ()  # further scenarios, which run after this one

    def estimate(self, threads: int) -> Estimate:
        """The costs on one machine."""
        plans = [self, *self.others]
        return Estimate(
            None if self.edges is None else round(self.edges),
            round(max(plan._memory(threads) for plan in plans) / MB),
            sum(plan._seconds() for plan in plans),
            threads,
        )

    def _seconds(self) -> float:
        genotypes = self.samples * self.variants
        surveyed = self.samples * self.variants_read * self.structure
        in_paths = self.fits * self.paths * self.samples
        units = {
            "start": 1,
            "variant": self.variants_read,
            "genotype counted": genotypes,
            "genotype tested": genotypes * self.screens,
            "genotype in PCA": genotypes * self.components,
            "genotype in the look for structure": surveyed,
            "pair of samples": self.samples**2 / 2 * self.structure,
            "genotype in the search for signals": genotypes * self.searches,
            "genotype in a mixed model": genotypes * self.searches * self.mixed,
            "sample of a pair": self.samples * self.pairs,
            "edge": self.edges or 0,
            "sample of a path": in_paths * min(self.fitted / FULL_PATH, 1) ** 0.5,
            "genotype of a path": in_paths * self.fitted,
        }
        return sum(SECONDS[unit] * count for unit, count in units.items())

    def _memory(self, threads: int) -> float:
        at_once = min(threads, math.ceil(self.fits)) if self.paths else 0
        units = {
            "start": 1,
            "variant": self.variants_read,
            "sample": self.samples,
            "edge": self.edges or 0,
            "sample of a path": at_once * self.paths * self.samples,
            "variant of a path": at_once * self.paths * self.fitted,
            "thread": threads,
        }
        copies = at_once * min(self.fitted, COLUMNS_IN_USE) * self.samples / 4
        return self.held + copies + sum(BYTES[unit] * count for unit, count in units.items())


@dataclass(frozen=True)
class Estimate:
    """What a dry run expects of the real one, on one machine.

    Attributes
    ----------
    edges : int or None
        The size of the network, if the command builds one.
    memory_mb, cpu_seconds, threads
        The peak memory and the processor time, at this many threads.
    """

    edges: int | None
    memory_mb: int
    cpu_seconds: float
    threads: int

    @property
    def seconds(self) -> float:
        return self.cpu_seconds / self.threads

    @property
    def sbatch(self) -> str:
        """A request with room to spare, under which the default budgets suit the run."""
        megabytes = 100 * math.ceil(MEMORY_MARGIN * self.memory_mb / SHARE_OF_LIMIT / 100)
        hours, minutes = divmod(max(math.ceil(TIME_MARGIN * self.seconds / 60), FEWEST_MINUTES), 60)
        return (
            f"sbatch --cpus-per-task={self.threads} --mem={megabytes}M "
            f"--time={hours}:{minutes:02}:00"
        )

    def lines(self, budget: int) -> list[str]:
        """The end of a dry run's log."""
        over = ", which is over the budget" * (self.memory_mb * MB > budget)
        return [
            "Dry run: the inputs pass their checks, and nothing was written. Estimates:",
            *([] if self.edges is None else [f"  edges   {self.edges:,}"]),
            f"  memory  {self.memory_mb:,} MB{over}",
            f"  time    {_duration(self.seconds)} at --threads {self.threads}",
            f"A matching request: {self.sbatch}",
        ]


def require_start(command: str, files: Sequence[Path], threads: int) -> None:
    """Refuse a budget that cannot even hold the filesets' tables, with one for the whole run."""
    variants, samples = (
        [_lines(file) for file in files if file.suffix in suffixes and file.is_file()]
        for suffixes in [(".bim", ".pvar"), (".fam", ".psam")]
    )
    p, n = sum(variants), max(samples, default=0)
    plan = Plan(samples=n, variants=p, variants_read=p)
    if command in COMMANDS_THAT_FIT:
        plan = replace(plan, edges=USUAL_EDGES * p, fitted=p, paths=USUAL_PATHS)
    memory.expect(whole_run=plan.estimate(threads).memory_mb * MB)
    size = READING["start"] + READING["variant"] * p + READING["sample"] * n
    memory.require(
        size, f"This {command} run", "give it a smaller fileset" if p else "ask less of it"
    )


def _lines(path: Path) -> int:
    """Roughly."""
    with suppress(OSError), path.open("rb") as file:  # its reader says what is wrong
        file.seek(max((size := path.stat().st_size) - SAMPLED_BYTES, 0) // 2)
        middle = file.read(SAMPLED_BYTES)
        return middle.count(b"\n") * size // max(len(middle), 1)
    return 0


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


class DryRunFinished(Exception):
    """Raised in place of a result by a command under `Run(dry_run=True)`.

    Attributes
    ----------
    estimate : Estimate
        The forecast of time and memory.
    counts : dict
        The samples and variants that passed the checks.
    """

    def __init__(self, estimate: Estimate, counts: dict[str, int]) -> None:
        super().__init__(estimate, counts)
        self.estimate, self.counts = estimate, counts
