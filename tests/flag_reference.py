"""Write docs/flags.md from the commands themselves: `python tests/flag_reference.py`."""

import re
from collections import defaultdict
from pathlib import Path

import click

from slsgwas.cli.main import cli

PAGE = Path(__file__).parents[1] / "docs" / "flags.md"
OPENING = """# Commands and flags

This page is generated from the program's help. `slsgwas COMMAND --help-all` shows one command's
flags, and `slsgwas --help` shows how to have the shell complete them.
"""


def commands() -> dict[str, click.Command]:
    context = click.Context(cli)
    return {name: cli.get_command(context, name) for name in cli.list_commands(context)}


def describe(parameter: click.Parameter, command: click.Command) -> str:
    usage, text = parameter.get_help_record(click.Context(command))
    text = re.sub(r"\[default: \(?(.*?)\)?\]", r"Default: \1.", " ".join(text.split()))
    return f"`{usage}`: {text.replace('[required]', 'Required.')}"


def reference() -> str:
    """Each flag once under its heading, beside the others that the same commands take."""
    known, takers = commands(), defaultdict(list)
    for name, command in known.items():
        for parameter in command.params:
            if hasattr(parameter, "heading"):
                takers[parameter.heading, describe(parameter, command)].append(name)
    sections = defaultdict(lambda: defaultdict(list))
    for (heading, line), names in takers.items():
        sections[heading][tuple(names)].append(line)

    lines = [OPENING]
    lines += [f"- `{name}`: {each.get_short_help_str(200)}" for name, each in known.items()]
    for heading, groups in sections.items():
        lines += ["", f"## {heading}"]
        for names, flags in groups.items():
            lines += ["", f"In {listed(names, known)}:", "", *(f"- {flag}" for flag in flags)]
    return "\n".join(lines) + "\n"


def listed(names: tuple[str, ...], known: dict[str, click.Command]) -> str:
    others = [name for name in known if name not in names]
    if len(others) < len(names):
        return f"every command but {', '.join(others)}" if others else "every command"
    return ", ".join(names)


if __name__ == "__main__":
    PAGE.write_text(reference())
