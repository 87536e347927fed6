"""One cohort and one scratch folder, in which programs are run and measured."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

SLSGWAS = (sys.executable, "-m", "slsgwas")
STOPWATCH = (sys.executable, "-S", Path(__file__).with_name("stopwatch.py"))
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


class RunError(Exception):
    """A measured program failed."""


@dataclass(frozen=True)
class Measurement:
    program: str
    threads: int
    seconds: float
    peak_mb: float
    objective: float | None = None  # at the last λ of a path
    violation: float | None = None  # of the KKT conditions there, over the L1 threshold
    our_excess: float | None = None  # the most that our objective exceeds this one, at any λ


@dataclass(frozen=True)
class Check:
    """A finding that is not a ratio of times. `met` is None where nothing was measured."""

    text: str
    met: bool | None = None


@dataclass(frozen=True)
class Trial:
    bfile: Path
    covar: Path | None
    scratch: Path
    peers: Path
    repeats: int
    threads: int
    peer_tolerance: float
    source: str = "--bfile"  # the flag that names the genotypes
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        """The output prefix of every program."""
        return self.scratch / "out"

    def measure(
        self,
        program: str,
        command: Sequence[object],
        own_seconds: Callable[[], float] | None = None,
    ) -> Measurement:
        """The fastest of the repeats: in wall time, or as the program timed itself."""
        readings = self.scratch / "readings"
        runs = []
        for _ in range(self.repeats):
            self.run(program, [*STOPWATCH, readings, *command])
            wall, peak_mb = map(float, readings.read_text().split())
            seconds = own_seconds() if own_seconds else wall
            runs.append(Measurement(program, self.threads, seconds, peak_mb))
        return min(runs, key=lambda run: run.seconds)

    def run(self, program: str, command: Sequence[object]) -> str:
        """Run a command within the thread count, and return what it printed."""
        finished = subprocess.run(
            [str(word) for word in command],
            env=os.environ | self.environment | dict.fromkeys(THREAD_VARIABLES, str(self.threads)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if finished.returncode:
            raise RunError(f"{program} failed:\n" + "\n".join(finished.stdout.splitlines()[-8:]))
        return finished.stdout

    def slsgwas(self, command: str, *flags: object, stage: str | None = None) -> Measurement:
        """Measure a whole command of ours, or one stage as its run record gives it."""

        def stage_seconds() -> float:
            return float(json.loads(Path(f"{self.out}.run.json").read_text())["seconds"][stage])

        shared = [self.source, self.bfile, "--out", self.out, "--threads", self.threads, "--quiet"]
        words = [*SLSGWAS, command, *shared, *flags]
        return self.measure(f"slsgwas {command}", words, stage_seconds if stage else None)

    def with_threads(self, threads: int) -> Trial:
        return replace(self, threads=threads)
