"""The options that commands share, declared once and shown in groups."""

import atexit
import gc
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from itertools import groupby
from typing import Any, TypeVar

import click

from slsgwas.cli.console import Console
from slsgwas.runtime import budget
from slsgwas.runtime.estimate import DryRunFinished
from slsgwas.settings.checks import flag
from slsgwas.settings.running import CLUSTERS, Run
from slsgwas.settings.study import GENE_FORMATS, HWE_SAMPLES, TRAIT_KINDS, Filters, Inputs

Settings = TypeVar("Settings")


class Option(click.Option):
    """The flag of one settings field.

    `bare` is its value when given alone. With `words`, it takes the words that follow it as one
    comma list, as PLINK's `--chr 1 2` does.
    """

    heading = "Options"

    def __init__(
        self, field: str, help: str, *, bare: object = None, words: bool = False, **details: Any
    ) -> None:
        if bare is not None:
            details |= {"is_flag": False, "flag_value": bare}
        if details.get("metavar") in ("FILE", "PREFIX"):  # for shell completion; readers check it
            details["type"] = click.Path(readable=False)
        super().__init__([flag(field), field], help=help, **details)
        self.words = words


class RunPrefix(click.Argument):
    """The finished run to read, under a heading of its own in --help."""

    heading = "Argument"

    def __init__(self, description: str) -> None:
        super().__init__(["run_prefix"], type=click.Path(readable=False))
        self.description = description

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.make_metavar(ctx), self.description


def group(heading: str, settings: Any, **declared: Mapping[str, Any]) -> list[Option]:
    """Options under one heading of --help, with the defaults of a settings dataclass (or None).

    Each keyword is a field's name, and holds the arguments of its `Option`.
    """
    defaults = {field.name: field.default for field in fields(settings)} if settings else {}
    options = []
    for field, details in declared.items():
        default = defaults.get(field)
        if isinstance(default, bool):
            details = {"is_flag": True, **details}
        elif default not in (None, MISSING, ()):
            details = {"default": default, "show_default": True, **details}
        options.append(Option(field, **details))
        options[-1].heading = heading
    return options


def option(metavar: str | None, help: str, **details: Any) -> dict[str, Any]:
    """One entry of a `group`. Further keywords go to `Option` and click."""
    return {"metavar": metavar, "help": help, **details}


class Command(click.Command):
    """A command whose --help lists its options by group."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {p.opts[0]: p for p in self.params if isinstance(p, Option)}
        joined: list[str] = []
        for word in args:
            listing = len(joined) > 1 and joined[-2] in options and options[joined[-2]].words
            if listing and not word.startswith("-") and not joined[-1].startswith("--"):
                joined[-1] += f",{word}"
                continue
            # click would keep the last, and silently drop the first --keep or --covar.
            if word in joined and word in options and options[word].metavar == "FILE":
                raise click.UsageError(f"{word} is given twice. It takes one file.", ctx)
            joined.append(word)
        return super().parse_args(ctx, joined)

    def invoke(self, ctx: click.Context) -> None:
        with suppress(DryRunFinished):
            super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        by_heading = groupby(self.get_params(ctx), lambda p: getattr(p, "heading", "Help"))
        for heading, options in by_heading:
            if rows := [row for option in options if (row := option.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def command(*groups: Iterable[click.Parameter]) -> Callable[[Callable[..., None]], Command]:
    """Make a command of a function that takes the groups' options as keywords."""
    return click.command(cls=Command, params=[option for each in groups for option in each])


def build(settings: type[Settings], given: Mapping[str, Any]) -> Settings:
    """A settings dataclass from click's keywords. Options not given keep the field's default."""
    names = [field.name for field in fields(settings)]  # type: ignore[arg-type]
    return settings(**{name: given[name] for name in names if given.get(name) is not None})


def start(given: Mapping[str, Any]) -> tuple[Run, Console]:
    """The RUNNING options' settings and display. Call it before importing `slsgwas.api`."""
    run = build(Run, given)
    budget.limit_libraries(run.threads or budget.default_threads())
    # Imports make many lasting objects, which the collector would walk often, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return run, Console(quiet=given["quiet"] and not run.dry_run)


GENOTYPES = group(
    "Genotypes",
    Inputs,
    bfile=option(
        "PREFIX",
        "PLINK .bed, .bim and .fam. Repeat it for one fileset per chromosome.",
        multiple=True,
    ),
    pfile=option("PREFIX", "PLINK 2 .pgen, .pvar and .psam, likewise.", multiple=True),
    matrix=option("FILE", "Continuous predictors instead: a table with samples in rows."),
    chr_set=option("N", "Number of autosomes, if the species is not human.", type=int),
)
TRAITS = group(
    "Trait and covariates",
    Inputs,
    pheno=option("FILE", "Table of traits, joined by ID. Without it, column 6 of the .fam."),
    pheno_name=option("NAME", "The column of --pheno to use."),
    trait=option(None, "The kind of trait, if it is unclear.", type=click.Choice(TRAIT_KINDS)),
    case=option("VALUE", "The trait value that marks a case."),
    covar=option("FILE", "Table of covariates, joined by ID."),
    covar_name=option("A,B", "The columns of --covar to use.  [default: all]", words=True),
    sex=option(None, "Add the .fam's sex as covariate SEX."),
    pcs=option("K", "Add this many principal components as covariates.", type=int),
    id_column=option("NAME", "The column of sample IDs, if its name is unusual."),
)
SUBSETS = group(
    "Subsets",
    Inputs,
    keep=option("FILE", "Use only these samples."),
    remove=option("FILE", "Leave these samples out."),
    extract=option("FILE", "Use only these variants."),
    exclude=option("FILE", "Leave these variants out."),
    chr=option("LIST", "Use only these chromosomes, such as 1-4,22,X.", words=True),
)
GENES = group(
    "Genes",
    Inputs,
    genes=option("FILE", "Gene ranges: a PLINK range list, BED, GTF or GFF3. Names the hits."),
    genes_format=option(None, "Its format, if that is unclear.", type=click.Choice(GENE_FORMATS)),
    gene_set=option("FILE", "Use only variants in these genes: a list of names, or a GMT file."),
    gene_set_name=option("A,B", "The sets of the GMT to use.  [default: all]", multiple=True),
    gene_flank_kb=option("KB", "Extend each gene by this much on both sides.", type=float),
)
QC = group(
    "Quality control",
    Filters,
    mind=option("[SHARE]", "Drop samples missing more calls. Alone, 0.1.", type=float, bare=0.1),
    geno=option("[SHARE]", "Drop variants missing more calls.", type=float, bare=0.1),
    hwe=option("P", "Drop variants with a lower exact Hardy-Weinberg p-value.", type=float),
    hwe_in=option(None, "Where a variant must fail --hwe.", type=click.Choice(HWE_SAMPLES)),
    maf=option("[FREQ]", "Drop variants with a rarer allele. Alone, 0.01.", type=float, bare=0.01),
)
RUNNING = group(
    "Running",
    Run,
    out=option("PREFIX", "Start of the output files' names.", default="slsgwas", show_default=True),
    threads=option("N", "[default: the job's cores, or at most 4 outside a job]", type=int),
    memory=option("MB", "[default: 80% of the job's memory, or half the machine's]", type=int),
    seed=option("N", "Seed of every random choice.", type=int),
    quiet=option(None, "Print only errors. The log is still written.", is_flag=True),
    dry_run=option(None, "Check the inputs and estimate memory and time. Write nothing."),
) + group(
    "Cluster",
    Run,
    cluster=option(None, "Start Dask workers in this queue, or here.", type=click.Choice(CLUSTERS)),
    workers=option("N", "[default: 4 jobs, or locally one for each thread]", type=int),
    worker_threads=option("N", "[default: 4, or locally a share of --threads]", type=int),
    worker_memory=option("MB", "[default: --memory or 8000, or locally a share]", type=int),
    worker_wait=option("SECONDS", "Give up after this long without a worker.", type=float),
    queue=option("NAME", "The workers' queue or partition."),
    account=option("NAME", "The account or project to charge."),
    walltime=option("H:MM:SS", "The time limit of each worker's job.  [default: 4:00:00]"),
    job_option=option("TEXT", "Another directive, as in --job-option=--qos=long.", multiple=True),
    interface=option("NAME", "The network that joins the nodes, such as ib0."),
    scheduler=option("ADDRESS", "Join a running Dask cluster instead: tls://HOST:PORT."),
    tls_ca_file=option("FILE", "The certificate authority of --scheduler."),
    tls_cert=option("FILE", "Your certificate for it."),
    tls_key=option("FILE", "Your private key, unless --tls-cert holds it."),
)
# What every command needs to get from the files to a filtered study.
STUDY = [*GENOTYPES, *TRAITS, *SUBSETS, *GENES, *QC]
