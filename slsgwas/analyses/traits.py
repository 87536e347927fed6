"""Several traits in one call: each gets a run of its own, and they share what they can."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from typing import Any

import polars as pl

from slsgwas.analyses.cohort.load import sample_tables
from slsgwas.analyses.frame import OUTER, execute
from slsgwas.analyses.result import Result, aligned
from slsgwas.analyses.screen.summary import plain_p
from slsgwas.errors import ChangedError, InputError, SlsgwasError
from slsgwas.files import File
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.options import Settings, comma_list
from slsgwas.runtime.context import Context

COLUMNS = {
    **dict.fromkeys(["TRAIT", "PREFIX", "STATUS"], pl.String),
    **dict.fromkeys(["N", "CASES", "N_SIGNALS"], pl.Int64),
    "LEAD": pl.String,
    "P_JOINT": pl.Float64,
    **dict.fromkeys(["MESSAGE", "NEAREST_GENE"], pl.String),
}
TABLES = ["traits.tsv", "traits-signals.tsv"]
LONGEST_LABEL = 80  # bytes of a file's name


class TraitsResult(Result):
    """What `screen` and `fit` return for several traits.

    Attributes
    ----------
    traits : DataFrame
        A row for each trait, whose STATUS is `ok` or `failed`.
    signals : DataFrame
        Every trait's signals, after its name as TRAIT.
    results : dict
        Each usable trait's own result, by name. With `Run.out` they are written, and not kept.
    """

    traits: pl.DataFrame
    signals: pl.DataFrame
    results: dict[str, Any]

    def files(self) -> dict[str, Content]:
        return dict(zip(TABLES, [self.traits, self.signals], strict=True))

    def save(self, prefix: File, *, overwrite: bool = False) -> None:
        """As `Result.save`, with each trait's files under PREFIX.TRAIT."""
        for name, label in self.traits["TRAIT", "PREFIX"].rows():
            if name in self.results:
                self.results[name].save(f"{prefix}.{label}", overwrite=overwrite)
        Result.save(self, prefix, overwrite=overwrite)

    def check(self) -> None:
        """Raise an `InputError` if any trait failed."""
        if (failed := self.traits.filter(STATUS="failed")).height:
            raise InputError(
                f"{failed.height:,} of {self.traits.height:,} traits could not be analysed, as "
                f"traits.tsv says.\n{failed['TRAIT'][0]}: {failed['MESSAGE'][0]}"
            )


class _OneColumnError(Exception):
    """What looked like several names is that of one column."""


def for_each_trait[**P, R: Result](command: Callable[P, R]) -> Callable[P, R | Any]:
    """Let a command take several names, or `all`, as `pheno_name`, and give a `TraitsResult`."""

    @wraps(command)
    def each(*args: P.args, **kwargs: P.kwargs) -> R | TraitsResult:
        bound = inspect.signature(command).bind(*args, **kwargs)
        bound.apply_defaults()
        given = bound.arguments
        names = given["inputs"].pheno_name or ""
        if OUTER.get() is None and ("," in names or names.lower() == "all"):
            settings = [
                value
                for name, value in given.items()
                if isinstance(value, Settings) and name != "run"
            ]
            try:
                return execute(
                    "traits",
                    given["run"],
                    given["observer"],
                    [*settings, {"of": command.__name__}],
                    TABLES,
                    lambda context: _work(command, given, context),
                )
            except _OneColumnError:
                pass
        return command(*args, **kwargs)

    return each


def _work(command: Callable[..., Any], given: dict[str, Any], context: Context) -> TraitsResult:
    context.memo, run, rows, results = {}, given["run"], [], dict[str, Any]()
    names, signals = _names(given["inputs"], context), list[pl.DataFrame]()
    context.note(f"Traits: {len(names):,}." + " This estimate is for the first." * run.dry_run)
    with OUTER.set(context):
        for name, label in zip(names, _labels(names), strict=True):
            own = {
                "inputs": replace(given["inputs"], pheno_name=name),
                "run": replace(run, out=run.out and f"{run.out}.{label}"),
            }
            context.observer.note("")
            try:
                result = command(**given | own)
            except ChangedError:
                raise
            except SlsgwasError as error:
                context.note(f"{name} failed: {error}")
                row = {"STATUS": "failed", "MESSAGE": " ".join(str(error).split())}
            else:
                row = _row(result)
                if not signals:
                    context.record["chromosome_ends"] = _chromosome_ends(result)
                signals.append(result.signals.select(pl.lit(name).alias("TRAIT"), pl.all()))
                results |= {} if run.out else {name: result}
                del result
            rows.append({"TRAIT": name, "PREFIX": label, **row})
    context.memo = None
    found = pl.concat(signals or [pl.DataFrame(schema=["TRAIT"])], how="vertical_relaxed")
    result = TraitsResult(table := pl.DataFrame(rows, COLUMNS), found, results)
    if run.dry_run:  # no trait came as far as its estimate
        result.check()
    genes = table["NEAREST_GENE"].count()
    lines = [
        {
            "trait": row["TRAIT"],
            "status": row["STATUS"],
            "strongest": row["LEAD"] or "",
            **({"nearest gene": row["NEAREST_GENE"] or ""} if genes else {}),
            "p": "" if row["P_JOINT"] is None else plain_p(row["P_JOINT"]),
            "signals": "" if row["N"] is None else f"{row['N_SIGNALS']:,}",
            "samples": "" if row["N"] is None else f"{row['N']:,}",
        }
        for row in table.iter_rows(named=True)
    ]
    context.note("", *(aligned(lines, left=len(lines[0]) - 3) if lines else ()), "")
    return result


def _names(inputs: Inputs, context: Context) -> list[str]:
    tables = sample_tables(inputs, context)
    table, wanted = tables["PHENO"], inputs.pheno_name or ""
    if wanted.lower() in map(str.lower, table.names):
        raise _OneColumnError
    if wanted.lower() != "all":
        return comma_list(wanted)
    covariates = table.expand(inputs.covariate_names or []) if tables.get("COVAR") is table else []
    return [name for name in table.usual("PB") if name not in covariates]


def _labels(names: Iterable[str]) -> list[str]:
    """The names as parts of file names, distinct even where letter case is ignored."""
    labels: dict[str, str] = {}
    for name in names:
        label = stem = (
            re.sub(r"[^\w.+-]", "_", name).encode()[:LONGEST_LABEL].decode(errors="ignore")
        )
        number = 1
        while label.lower() in labels:
            label = f"{stem}_{(number := number + 1)}"
        labels[label.lower()] = label
    return list(labels.values())


def _chromosome_ends(result: Result) -> dict[str, int]:
    """The last tested position of each, for a report's map of the signals."""
    files = result.files()
    tests = files.get("assoc.tsv", files.get("marginal.tsv"))
    assert isinstance(tests, pl.DataFrame)
    placed = tests.filter(pl.col("POS") > 0)
    return dict(placed.group_by("CHROM", maintain_order=True).agg(pl.max("POS")).rows())


def _row(result: Any) -> dict[str, Any]:
    counts, signals = result.counts, result.signals
    lead = signals.select("P_JOINT", "NEAREST_GENE", LEAD="ID").head(1).to_dicts() or [{}]
    return {
        "STATUS": "ok",
        "N": counts["samples"],
        "CASES": counts.get("cases"),
        "N_SIGNALS": signals.height,
        **lead[0],
    }
