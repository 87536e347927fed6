"""The comparisons, each with its targets."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from benchmarks import paths, peers
from benchmarks.commands import every_command, variations
from benchmarks.trial import Check, Measurement, Trial

MIN_R = 0.447


Findings = Iterator[Measurement | Check]


@dataclass(frozen=True)
class Row:
    """`run` yields our measurement, then those of the rivals."""

    run: Callable[[Trial], Findings]
    targets: dict[str, float | None]  # by size: the fastest rival's time over ours
    threads: int = 1
    quick: bool = False


def if_installed(trial: Trial, peer: str, run: Callable[[], Measurement]) -> Measurement | Check:
    return run() if peers.version(peer, trial.peers) else Check(f"{peer} is absent")


def path_rival(trial: Trial, ours: paths.Reference, peer: str, mode: str) -> Measurement | Check:
    if mode != "snp_unphased" and not paths.fits_dense(trial):
        return Check(f"{peer} {mode} is left out: the cohort is too large")
    return if_installed(trial, peer, partial(paths.peer_path, trial, ours, peer, mode))


def plink(trial: Trial, peer: str, *flags: object) -> Measurement | Check:
    command = [peers.executable(peer, trial.peers), "--bfile", trial.bfile]
    command += ["--out", f"{trial.out}-{peer}", "--threads", trial.threads, *flags]
    return if_installed(trial, peer, partial(trial.measure, peer, command))


def solver_path(penalty: str, trial: Trial) -> Findings:
    trial = trial.with_threads(1)
    ours = paths.our_path(trial, penalty)
    yield ours.measurement
    if penalty == "mcp":
        yield path_rival(trial, ours, "skglm", "dense")
    else:
        yield path_rival(trial, ours, "glmnet", "dense")
        yield path_rival(trial, ours, "adelie", "dense")
        if peers.version("adelie", trial.peers):  # its absence has been reported
            yield path_rival(trial, ours, "adelie", "snp_unphased")


def default_fit(glmnet_mode: str, trial: Trial) -> Findings:
    yield trial.slsgwas("fit")
    serial = trial.with_threads(1)
    lasso = paths.our_path(replace(serial, repeats=1), "lasso")
    yield path_rival(serial, lasso, "glmnet", glmnet_mode)


def tuned_lasso(trial: Trial) -> Findings:
    yield trial.slsgwas("fit", "--penalty", "lasso")
    run = partial(paths.drive, trial, "big_spLogReg", "bigsnpr", trial.bfile, trial.threads)
    yield if_installed(trial, "bigsnpr", run)


def screen(trial: Trial) -> Findings:
    if trial.covar is None:
        yield Check("left out: it needs --covar")
        return
    yield trial.slsgwas("screen", "--covar", trial.covar, *paths.NO_QC)
    flags = ["--covar", trial.covar, "--covar-variance-standardize"]
    yield plink(trial, "plink2", "--glm", "hide-covar", *flags)


def network(trial: Trial) -> Findings:
    yield trial.slsgwas("network", "--min-r", MIN_R, *paths.NO_QC)
    window = ["--ld-window", 999_999, "--ld-window-kb", 1000, "--ld-window-r2", MIN_R**2]
    yield plink(trial, "plink1.9", "--r", *window, "--keep-allele-order", "--nonfounders")


def qc(trial: Trial) -> Findings:
    filters = ["--geno", 0.1, "--hwe", 1e-6, "--maf", 0.05, "--make-bed"]
    yield trial.slsgwas("qc", *filters)
    yield plink(trial, "plink2", *filters, "--nonfounders")
    reports = ["--freq", "--missing", "--hardy", "--write-snplist"]
    found = plink(trial, "plink2", *filters, "--nonfounders", *reports)
    yield replace(found, program="plink2 with reports") if isinstance(found, Measurement) else found


def threads(trial: Trial) -> Findings:
    yield trial.slsgwas("fit")
    yield trial.with_threads(1).slsgwas("fit")


def start_up(trial: Trial) -> Findings:
    command = [sys.executable, "-X", "importtime", "-m", "slsgwas", "--help"]
    imported = trial.run("slsgwas --help", command).split()
    yield trial.measure("slsgwas --help", command)
    yield Check("no NumPy import", "numpy" not in imported)


PATH_TARGETS: dict[str, float | None] = {"small": 5, "pathway": 10, "genome": 10, "cohort": 10}
ROWS = {
    "lasso": Row(partial(solver_path, "lasso"), PATH_TARGETS, quick=True),
    "enet": Row(partial(solver_path, "enet"), PATH_TARGETS, quick=True),
    "mcp": Row(partial(solver_path, "mcp"), {"pathway": 100}),
    "fit-vs-path": Row(partial(default_fit, "dense"), {"pathway": 1}, threads=2, quick=True),
    "fit-vs-cv": Row(partial(default_fit, "cv"), {"pathway": 3}),
    "tuned-lasso": Row(tuned_lasso, {"pathway": 5, "genome": 5, "cohort": 5}),
    "screen": Row(screen, {"genome": 3}, threads=2),
    "network": Row(network, {"genome": 5}, threads=2),
    "qc": Row(qc, {"genome": 1}, threads=2),
    "threads": Row(
        threads, dict.fromkeys(["pathway", "genome", "cohort"], 1.7), threads=2, quick=True
    ),
    "commands": Row(every_command, dict.fromkeys(["pathway", "genome", "cohort"]), threads=2),
    "variations": Row(variations, dict.fromkeys(["pathway", "genome"]), threads=2),
    "help": Row(start_up, {"small": None}, quick=True),
}
