"""The comparisons, each with its targets."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import bolt, inputs, paths, peers
from benchmarks.commands import every_command, variations, within_budgets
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
    cohort: dict[str, Any] = field(default_factory=dict)  # what differs from the usual one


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


def older_kernels(kernels: str, trial: Trial) -> Findings:
    yield from solver_path("lasso", replace(trial, environment={"SLSGWAS_KERNELS": kernels}))


def mixed_model(trial: Trial) -> Findings:
    """Three comparisons with one run of BOLT-LMM."""
    pheno, once = inputs.polygenic_traits(trial, 10), replace(trial, repeats=1)
    one = ["--pheno", pheno, "--pheno-name", "T0"]
    screened, fitted = trial.slsgwas("screen", *one), trial.slsgwas("fit", *one)
    ten = replace(once.slsgwas("screen", *one[:-1], "all"), program="slsgwas, ten traits")
    yield from (screened, fitted, ten)
    share = ten.seconds / sum(once.slsgwas("screen", *one[:-1], f"T{k}").seconds for k in range(10))
    yield Check(f"ten traits take {share:.2f} of ten runs, target 0.75", share <= 0.75)
    if not peers.version("bolt", trial.peers):
        yield Check("bolt is absent")
        return
    yield (peer := once.measure("bolt", bolt.command(trial.bfile, pheno, "T0", trial.scratch)))
    for ours, runs, target in [(screened, 1, 25), (fitted, 1, 15), (ten, 10, 40)]:
        ratio = runs * peer.seconds / ours.seconds
        yield Check(f"{ours.program}: {ratio:.1f}× BOLT-LMM, target {target}×", ratio >= target)


def against_release(command: str, trial: Trial) -> Findings:
    yield (ours := trial.slsgwas(command))
    yield Check(
        f"{ours.peak_mb - Path(f'{trial.bfile}.bed').stat().st_size / 2**20:.0f} MB above the .bed"
    )
    words = [peers.executable("release", trial.peers), command, "--bfile", trial.bfile]
    words += ["--threads", trial.threads, "--out", f"{trial.out}-release"]
    yield if_installed(trial, "release", partial(trial.measure, "d211c3e", words))


def dense_ld(trial: Trial) -> Findings:
    yield from against_release("fit", inputs.with_dense_ld(trial))


def dosages(trial: Trial) -> Findings:
    imputed = replace(trial, bfile=inputs.with_dosages(trial), source="--pfile")
    yield replace(imputed.slsgwas("fit"), program="slsgwas on dosages")
    yield trial.slsgwas("fit")


def default_fit(trial: Trial) -> Findings:
    yield trial.slsgwas("fit")
    serial = trial.with_threads(1)
    lasso = paths.our_path(replace(serial, repeats=1), "lasso")
    yield path_rival(serial, lasso, "glmnet", "dense")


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
    yield trial.slsgwas("qc", *filters, "--structure", "none")
    reports = ["--freq", "--missing", "--hardy", "--write-snplist"]
    yield plink(trial, "plink2", *filters, "--nonfounders", *reports)


def threads(trial: Trial) -> Findings:
    yield trial.slsgwas("fit")
    yield trial.with_threads(1).slsgwas("fit")


def start_up(trial: Trial) -> Findings:
    command = [sys.executable, "-X", "importtime", "-m", "slsgwas", "--help"]
    imported = trial.run("slsgwas --help", command).split()
    yield trial.measure("slsgwas --help", command)
    yield Check("no NumPy import", "numpy" not in imported)


LARGE = ["pathway", "genome", "cohort"]
PATH_TARGETS: dict[str, float | None] = {"small": 7, **dict.fromkeys(LARGE, 25)}
released_fit = partial(against_release, "fit")
ROWS = {
    "bolt": Row(mixed_model, {"survey": None}, cohort={"mixed": True}),
    "lasso": Row(partial(solver_path, "lasso"), PATH_TARGETS, quick=True),
    "enet": Row(partial(solver_path, "enet"), PATH_TARGETS, quick=True),
    "avx2": Row(partial(older_kernels, "avx2"), {"pathway": 15}),
    "portable": Row(partial(older_kernels, "portable"), {"pathway": 5}),
    "mcp": Row(partial(solver_path, "mcp"), {"pathway": 870}),
    "fit-vs-path": Row(default_fit, {"pathway": 3}, threads=2, quick=True),
    "tuned-lasso": Row(tuned_lasso, dict.fromkeys(LARGE, 15)),
    "screen": Row(screen, {"genome": 10}, threads=2),
    "network": Row(network, {"genome": 10}, threads=2),
    "qc": Row(qc, {"genome": 1, "biobank": 1}, threads=2),
    "pca": Row(partial(against_release, "pca"), {"genome": 3}, threads=2),
    "stability": Row(partial(against_release, "stability"), {"genome": 3}, threads=2),
    "dosages": Row(dosages, {"survey": 0.33}, threads=2),
    "dense-ld": Row(dense_ld, {"pathway": 3}, threads=2),
    "few-cases": Row(released_fit, {"survey": 3}, threads=2, cohort={"case_share": 0.02}),
    "fit": Row(released_fit, {"pathway": 0.75, "genome": 0.75, "biobank": 1.5}, threads=2),
    "threads": Row(threads, {"genome": 1.8, "cohort": 1.8}, threads=2),
    "commands": Row(every_command, dict.fromkeys(LARGE), threads=2),
    "budgets": Row(partial(within_budgets, (400, 550)), dict.fromkeys(LARGE[1:]), threads=2),
    "budgets-mixed": Row(
        partial(within_budgets, (250, 350)), {"survey": None}, threads=2, cohort={"mixed": True}
    ),
    "variations": Row(variations, dict.fromkeys(["pathway", "genome"]), threads=2),
    "help": Row(start_up, {"small": None}, quick=True),
}
