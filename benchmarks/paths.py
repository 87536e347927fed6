"""Solver-only paths: ours, then a peer's on the same standardised data and λ values."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import fileset, peers
from benchmarks.objective import Floats, Problem, judge
from benchmarks.trial import Measurement, Trial

NO_QC = (
    "--mind",
    1,
    "--geno",
    1,
    "--hwe",
    0,
    "--maf",
    0,
    "--test-missing",
    0,
    "--structure",
    "none",
)
ENET_ALPHA = 0.5
GRID = "auto:100:0.05"
MCP_GRID = "auto:80:0.09"  # further down the classes almost separate, and skglm stalls
DENSE_LIMIT = 200_000_000  # genotypes; larger cohorts go to adelie's snp_unphased alone


@dataclass(frozen=True)
class Reference:
    """Our path, which sets the problem for the peers."""

    measurement: Measurement
    problem: Problem
    objectives: Floats


def our_path(trial: Trial, penalty: str) -> Reference:
    alpha = ENET_ALPHA if penalty == "enet" else 1.0
    grid = MCP_GRID if penalty == "mcp" else GRID
    flags = ["--penalty", penalty, "--folds", 0, "--lambda-grid", grid, *NO_QC]
    flags += ["--alpha", alpha] if penalty == "enet" else []
    timed = trial.slsgwas("fit", *flags, stage="solve")

    tuning, selected = (
        pl.read_csv(f"{trial.out}.{name}.tsv", separator="\t", infer_schema=False)
        for name in ("tuning", "effects")
    )
    gamma = float(tuning["GAMMA"][0]) if penalty == "mcp" else np.inf
    problem = Problem(tuning["LAMBDA1"].cast(float).to_numpy(), alpha, gamma)
    # Only the last model is saved; the objectives of the others are taken as reported.
    index = {name: snp for snp, name in enumerate(fileset.read_ids(trial.bfile))}
    last = [(0, index[name], float(beta)) for name, beta in selected["ID", "BETA_STD"].rows()]
    last_problem = replace(problem, lambdas=problem.lambdas[-1:])
    (objective,), violation = judge(trial.bfile, last_problem, np.reshape(last, (-1, 3)))
    objectives = np.append(tuning["OBJECTIVE"].cast(float).to_numpy()[:-1], objective)
    return Reference(replace(timed, objective=objective, violation=violation), problem, objectives)


def fits_dense(trial: Trial) -> bool:
    return 4 * Path(f"{trial.bfile}.bed").stat().st_size <= DENSE_LIMIT


def export(trial: Trial, problem: Problem, dense: bool) -> None:
    """Write the files that the drivers read, as drivers/exchange.py describes them."""
    fileset.read_cases(trial.bfile).tofile(trial.scratch / "cases")
    problem.lambdas.tofile(trial.scratch / "lambdas")
    settings = [problem.alpha, problem.gamma, trial.peer_tolerance]
    np.array(settings).tofile(trial.scratch / "settings")
    target = trial.scratch / ("standardised" if dense else "dosages")
    if not target.exists():
        with target.open("wb") as file:
            for dosages in fileset.read_dosages(trial.bfile):
                file.write((fileset.standardise(dosages) if dense else dosages).tobytes())


def driver_command(trial: Trial, peer: str, *arguments: object) -> list[object]:
    (script,) = peers.DRIVERS.glob(f"run_{peer}.*")
    return [peers.executable(peer, trial.peers), script, trial.scratch, *arguments]


def drive(trial: Trial, label: str, peer: str, *arguments: object) -> Measurement:
    """Measure a driver, which times the peer's own work and leaves out start-up."""
    seconds = trial.scratch / "seconds"
    command = driver_command(trial, peer, *arguments)
    return trial.measure(label, command, lambda: float(np.fromfile(seconds)[0]))


def peer_path(trial: Trial, ours: Reference, peer: str, mode: str = "dense") -> Measurement:
    export(trial, ours.problem, dense=mode != "snp_unphased")
    if mode == "snp_unphased":  # apart, so that converting costs neither time nor memory
        trial.run(peer, driver_command(trial, peer, "convert"))
    timed = drive(trial, f"{peer} {mode}", peer, mode)
    entries = np.fromfile(trial.scratch / "entries").reshape(-1, 3)
    objectives, violation = judge(trial.bfile, ours.problem, entries)
    excess = float(np.max(ours.objectives - objectives))
    return replace(timed, objective=objectives[-1], violation=violation, our_excess=excess)
