"""Rough costs of a run, from its sizes. Nothing here imports NumPy."""

import math
from dataclasses import dataclass

from slsgwas.runtime.budget import MB, SHARE_OF_LIMIT

# CPU seconds for each unit of work. The `commands` benchmark compares them with real runs.
SECONDS = {
    "start": 0.4,
    "variant": 1.2e-6,  # read, and written to a table
    "genotype counted": 2e-10,
    "genotype tested": 4e-9,
    "genotype in PCA": 1e-8,
    "sample of a pair": 3e-12,
    "edge": 2e-7,
    "sample of a path": 2.5e-5,
    "genotype of a path": 2e-10,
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


@dataclass(frozen=True, kw_only=True)
class Work:
    """The sizes that decide what a run costs."""

    samples: int = 0
    variants: int = 0
    variants_read: int = 0
    held: int = 0  # bytes of genotypes in memory
    pairs: float = 0  # tested for LD
    edges: float = 0
    screens: float = 0
    components: bool = False
    fitted: float = 0  # variants offered to each fit
    paths: int = 0  # of one fit, side by side
    fits: float = 1

    def seconds(self) -> float:
        genotypes = self.samples * self.variants
        in_paths = self.fits * self.paths * self.samples
        units = {
            "start": 1,
            "variant": self.variants_read,
            "genotype counted": genotypes,
            "genotype tested": genotypes * self.screens,
            "genotype in PCA": genotypes * self.components,
            "sample of a pair": self.samples * self.pairs,
            "edge": self.edges,
            "sample of a path": in_paths * min(self.fitted / FULL_PATH, 1) ** 0.5,
            "genotype of a path": in_paths * self.fitted,
        }
        return sum(SECONDS[unit] * count for unit, count in units.items())

    def memory(self, threads: int) -> float:
        at_once = min(threads, math.ceil(self.fits)) if self.paths else 0
        units = {
            "start": 1,
            "variant": self.variants_read,
            "sample": self.samples,
            "edge": self.edges,
            "sample of a path": at_once * self.paths * self.samples,
            "variant of a path": at_once * self.paths * self.fitted,
            "thread": threads,
        }
        copies = at_once * min(self.fitted, COLUMNS_IN_USE) * self.samples / 4
        return self.held + copies + sum(BYTES[unit] * count for unit, count in units.items())


@dataclass(frozen=True)
class Estimate:
    """What a dry run expects of the real one, on one machine."""

    edges: int | None  # None if the command builds no network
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


class DryRunFinished(Exception):
    """Raised in place of a result by a command under `Run(dry_run=True)`."""

    def __init__(self, estimate: Estimate, counts: dict[str, int]) -> None:
        super().__init__(estimate, counts)
        self.estimate, self.counts = estimate, counts
