"""Flags made from the fields of settings, and commands made of flags."""

import atexit
import gc
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, fields
from itertools import groupby
from typing import Any

import click

from slsgwas import api
from slsgwas.api import DryRunFinished, Filters, Inputs, Network, Run
from slsgwas.cli.console import Console
from slsgwas.options import Settings, flag, kind_of
from slsgwas.runtime import budget

type Given = dict[str, Any]  # click's keywords


class Flag(click.Option):
    """A flag under a heading of --help.

    `bare` is its value when given alone. With `words`, it takes the words that follow it as one
    comma list, as PLINK's `--chr 1 2` does.
    """

    def __init__(
        self, heading: str, name: str, *, bare: object = None, words: bool = False, **details: Any
    ) -> None:
        if bare is not None:
            details |= {"is_flag": False, "flag_value": bare}
        if details.get("metavar") in ("FILE", "PREFIX"):  # for shell completion; readers check it
            details["type"] = click.Path(readable=False)
        super().__init__([details.pop("flag", flag(name)), name], **details)
        self.heading, self.words = heading, words


class RunPrefix(click.Argument):
    """The finished run to read, under a heading of its own in --help."""

    heading = "Argument"

    def __init__(self, description: str) -> None:
        super().__init__(["run_prefix"], type=click.Path(readable=False))
        self.description = description

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.make_metavar(ctx), self.description


def group(
    heading: str, settings: type[Settings], names: str = "", **changes: Mapping[str, Any]
) -> list[Flag]:
    """The flags of some fields, or of all. A keyword names a field, and overrides its details."""
    known = {each.name: each for each in fields(settings)}
    return [
        Flag(heading, name, **_details(known[name]) | dict(changes.get(name, {})))
        for name in names.split() or known
    ]


def _details(field: Field[Any]) -> dict[str, Any]:
    kind, meaning, default = kind_of(field), field.metadata["option"], field.default
    details = {"help": meaning.help, "metavar": meaning.metavar or None}
    if kind is bool:
        return details | {"is_flag": True}
    details |= {"type": click.Choice(kind) if isinstance(kind, tuple) else kind}
    details |= {"required": default is MISSING, "multiple": default == ()}
    if default not in (None, MISSING, ()):
        details |= {"default": default, "show_default": True}
    return {**details, **meaning.details}


class Command(click.Command):
    """A command whose --help lists its flags by group."""

    section: str  # of the list of commands

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {p.opts[0]: p for p in self.params if isinstance(p, Flag)}
        joined: list[str] = []
        for word in args:
            listing = len(joined) > 1 and joined[-2] in options and options[joined[-2]].words
            if listing and not word.startswith("-") and not joined[-1].startswith("--"):
                joined[-1] += f",{word}"
                continue
            # click would keep the last, and silently drop the first --keep or --covar.
            again = options.get(word) if word in joined else None
            if again and again.metavar == "FILE" and not again.multiple:
                raise click.UsageError(f"{word} is given twice. It takes one file.", ctx)
            joined.append(word)
        return super().parse_args(ctx, joined)

    def invoke(self, ctx: click.Context) -> None:
        with suppress(DryRunFinished):
            assert self.callback
            self.callback(ctx.params)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        by_heading = groupby(self.get_params(ctx), lambda p: getattr(p, "heading", "Help"))
        for heading, options in by_heading:
            if rows := [row for option in options if (row := option.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def command(
    section: str, *groups: Iterable[click.Parameter]
) -> Callable[[Callable[[Given], None]], Command]:
    """Make a command of a function that takes the groups' values."""

    def make(function: Callable[[Given], None]) -> Command:
        made = click.command(cls=Command, params=[each for flags in groups for each in flags])(
            function
        )
        made.section = section
        return made

    return make


def build[S: Settings](settings: type[S], given: Given) -> S:
    """Settings from click's keywords. Flags not given keep the field's default."""
    names = (each.name for each in fields(settings))
    return settings(**{name: given[name] for name in names if given.get(name) is not None})


def call(given: Given, **arguments: object) -> None:
    """Call the command's function with these arguments, and build its other settings from flags."""
    run = build(Run, given)
    budget.limit_libraries(run.threads or budget.default_threads())
    # Imports make many lasting objects, which the collector would walk often, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    function = getattr(api, str(click.get_current_context().command.name))  # imports NumPy
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.annotation
        if name not in arguments and isinstance(kind, type) and issubclass(kind, Settings):
            arguments[name] = build(kind, given)
    function(**arguments, observer=Console(quiet=given["quiet"] and not run.dry_run)).check()


GENOTYPES = group("Genotypes", Inputs, "bfile pfile bgen vcf sample matrix chr_set")
TRAITS = group(
    "Trait and covariates",
    Inputs,
    "pheno pheno_name trait case missing_code keep_extremes covar covar_name covar_type sex "
    "id_column",
)
EVIDENCE = group("Evidence", Inputs, "structure pcs transform fdr")
SUBSETS = group("Subsets", Inputs, "keep remove extract exclude chr")
GENES = group("Genes", Inputs, "genes genes_format gene_set gene_set_name gene_flank_kb")
QC = group("Quality control", Filters)
# What every command needs to get from the files to a filtered study.
STUDY = [*GENOTYPES, *TRAITS, *EVIDENCE, *SUBSETS, *GENES, *QC]
NETWORK = group("Network", Network)
QUIET = Flag("Running", "quiet", help="Print only errors. The log is still written.", is_flag=True)
RUNNING = [
    *group(
        "Running",
        Run,
        "out overwrite threads memory seed dry_run",
        out={"default": "slsgwas", "show_default": True},
    ),
    QUIET,
    *group(
        "Cluster", Run, "cluster workers worker_threads worker_memory worker_wait queue account"
    ),
    *group("Cluster", Run, "walltime job_option interface scheduler tls_ca_file tls_cert tls_key"),
]
