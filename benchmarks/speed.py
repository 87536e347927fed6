"""The `speed` command: chooses rows and cohorts, and runs them."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks import report
from benchmarks.cohorts import CACHE, SIZES, Cohort
from benchmarks.rows import ROWS
from benchmarks.trial import SLSGWAS, RunError, Trial

HERE = Path(__file__).parent
QUICK_SIZES = ("small", "pathway")
SIZE_HELP = f"{', '.join(SIZES)} or SAMPLESxSNPS. Repeatable. [default: those with a target]"
PATH = click.Path(path_type=Path, resolve_path=True)
COUNT = click.IntRange(1)


def plan(names: tuple[str, ...], sizes: tuple[str, ...]) -> list[tuple[str, str]]:
    """The (row, size) pairs to run: the quick ones unless told otherwise."""
    rows = list(ROWS) if "all" in names else names or [n for n in ROWS if ROWS[n].quick]
    return [
        (name, size)
        for name in rows
        for size in sizes or ROWS[name].targets
        if names or sizes or size in QUICK_SIZES
    ]


def cleaned(trial: Trial) -> Trial:
    """The trial on a copy with the samples and SNPs that pass QC, for all programs alike."""
    copy, keep = trial.scratch / "clean", trial.scratch / "phenotyped"
    samples = map(str.split, Path(f"{trial.bfile}.fam").read_text().splitlines())
    keep.write_text("".join(f"{s[0]} {s[1]}\n" for s in samples if s[5] in ("1", "2")))
    flags = ["--bfile", trial.bfile, "--keep", keep, "--chr", "1-22", "--make-bed", "--out", copy]
    trial.run("slsgwas qc", [*SLSGWAS, "qc", *flags])
    return replace(trial, bfile=copy)


@click.command(context_settings={"show_default": True})
@click.argument("rows", nargs=-1, type=click.Choice([*ROWS, "all"]))
@click.option("--size", "sizes", multiple=True, help=SIZE_HELP)
@click.option("--bfile", type=PATH, help="Use this fileset, coded 1/2 in its .fam.")
@click.option("--covar", type=PATH, help="Numeric covariates of --bfile, for the screen row.")
@click.option("--case-share", default=Cohort.case_share, help="Of a simulated cohort.")
@click.option("--missing", default=Cohort.missing, help="Share of calls in a simulated cohort.")
@click.option("--seed", default=Cohort.seed, help="Of a simulated cohort.")
@click.option("--threads", type=COUNT, help="For both sides. [default: the row's own]")
@click.option("--repeats", type=COUNT, default=3, help="The fastest run counts.")
@click.option("--peer-tolerance", default=1e-7, help="Of glmnet and adelie.")
@click.option("--peers", type=PATH, default=HERE / ".peers", help="The peers' environments.")
@click.option("--cache", type=PATH, default=CACHE, help="For cohorts and scratch files.")
def speed(
    rows: tuple[str, ...],
    sizes: tuple[str, ...],
    bfile: Path | None,
    covar: Path | None,
    threads: int | None,
    repeats: int,
    peer_tolerance: float,
    peers: Path,
    cache: Path,
    **simulation: Any,
) -> None:
    """Time slsgwas beside its peers. With --bfile, --size only says which targets apply."""
    if bfile and not Path(f"{bfile}.fam").exists():
        raise click.BadParameter(f"{bfile}.fam does not exist.", param_hint="--bfile")
    for size in sizes:
        if size not in SIZES and not re.fullmatch(r"\d+x\d+", size):
            raise click.BadParameter(f"{size} is not a known size.", param_hint="--size")
    cache.mkdir(parents=True, exist_ok=True)
    report.print_setting(peers)
    failed = False
    for name, size in plan(rows, sizes or ((bfile.name,) if bfile else ())):
        row = ROWS[name]
        print(f"\n{name} on {bfile or size}", flush=True)
        prefix = bfile or Cohort(size, **simulation | row.cohort).cached(cache)
        covariates = covar if bfile else Path(f"{prefix}.covar")
        with TemporaryDirectory(dir=cache) as scratch:
            workers = threads or row.threads
            trial = Trial(
                prefix, covariates, Path(scratch), peers, repeats, workers, peer_tolerance
            )
            try:
                report.print_row(
                    row.run(cleaned(trial) if bfile else trial), row.targets.get(size, 0)
                )
            except RunError as error:
                print(f"  {error}", flush=True)
                failed = True
    raise SystemExit(failed)
