"""The entry point: commands, exit codes and error messages. Nothing here imports NumPy."""

import importlib
import io
import os
import pkgutil
import signal
from collections.abc import Sequence
from functools import cache

import click

from slsgwas import __version__
from slsgwas.cli import commands
from slsgwas.cli.console import fitted, protect_streams
from slsgwas.cli.flags import Command
from slsgwas.cli.help import with_two_helps
from slsgwas.errors import SlsgwasError, UsageError
from slsgwas.runtime.budget import OLD_PROCESSOR, limit_allocators
from slsgwas.runtime.context import WIDTH
from slsgwas.runtime.memory import count_whole_process
from slsgwas.runtime.signals import SIGNALLED, Terminated, end_on_signals
lazy from slsgwas.cli.hints import hint

FAILED, WRONG_CALL = 1, 2
SECTIONS = ["Prepare", "Select SNPs", "Use the results", "Test the method"]
NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]


class Commands(click.Group):
    """The modules of `commands`, each imported when it is first needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(NAMES, key=lambda name: SECTIONS.index(_load(name).section))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name in [cmd_name] if cmd_name in NAMES else NAMES:  # all, to suggest the nearest
            self.add_command(_load(name))
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, NAMES))
        for heading in SECTIONS:
            names = [name for name in NAMES if _load(name).section == heading]
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _load(name).get_short_help_str(200)) for name in names]
                )


@cache
def _load(name: str) -> Command:
    command: Command = getattr(importlib.import_module(f"slsgwas.cli.commands.{name}"), name)
    return with_two_helps(command)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": WIDTH},
    epilog="""\b
`slsgwas COMMAND --help` lists a command's usual flags, and --help-all the rest.
Completion in bash: eval "$(_SLSGWAS_COMPLETE=bash_source slsgwas)"
""",
)
@click.version_option(__version__, message="slsgwas %(version)s")
def cli() -> None:
    """Joint selection of disease-associated SNPs by network-penalised regression.

    `fit` does the whole job, QC included. `screen` finds the same signals, and fits no model.

    \b
    Example:
      slsgwas fit --bfile study --covar study.covar --out run
      slsgwas report run
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    protect_streams()
    limit_allocators()
    end_on_signals()
    count_whole_process()
    try:
        return cli.main(arguments, "slsgwas", standalone_mode=False) or 0
    except click.ClickException as error:
        advised = _with_advice(error) if isinstance(error, click.NoSuchOption) else error
        advised.show(shown := io.StringIO())
        return _fail(shown.getvalue().removesuffix("\n"), error.exit_code)
    except click.Abort, KeyboardInterrupt:
        return _fail("Interrupted.", SIGNALLED + signal.SIGINT)
    except Terminated as error:
        return _fail("Terminated.", SIGNALLED + error.args[0])
    except SystemExit:
        raise
    except BaseException as error:  # a panic in polars is no Exception
        if os.environ.get("SLSGWAS_TRACEBACK"):
            raise
        code = WRONG_CALL if isinstance(error, UsageError) else FAILED
        return _fail(f"Error: {_explain(error)}", code)


def _with_advice(error: click.NoSuchOption) -> click.UsageError:
    """Put advice, if there is any, in the place of click's guess at a misspelling."""
    known = {name: _load(name) for name in NAMES}
    command = error.ctx.info_name if error.ctx and error.ctx.parent else None
    if advice := hint(error.option_name, command, known):
        return click.UsageError(f"{error.message}\n{advice}", error.ctx)
    return error


def _explain(error: BaseException) -> str:
    if isinstance(error, SlsgwasError):
        return str(error)
    if isinstance(error, MemoryError) or "failed to map segment" in str(error):  # of a library
        return (
            f"Out of memory. {error}".strip()
            + "\nGive the job more, lower --memory or --threads, or take a subset with --chr."
        )
    if isinstance(error, RuntimeWarning) and str(error).startswith(OLD_PROCESSOR):
        return (
            "This processor lacks instructions, such as AVX2, that the usual polars needs.\n"
            "Add its build for older processors: pip install 'polars[rtcompat]'"
        )
    if isinstance(error, RuntimeError) and str(error).startswith("can't start new thread"):
        return "The system refused a thread.\nLower --threads, or raise ulimit -u."
    if isinstance(error, OSError):
        return (f"{error.filename}: " if error.filename else "") + f"{error.strerror or error}."
    return (
        f"Unexpected {type(error).__name__}: {error}\n"
        "This is a fault in slsgwas. Run again with SLSGWAS_TRACEBACK=1 and report the output."
    )


def _fail(message: str, code: int) -> int:
    click.echo(fitted(message), err=True)
    return code
