"""Help, suggestions and shell completion."""

import inspect
import pkgutil
import re
import shlex
import subprocess

import click
import pytest
from click.testing import CliRunner
from support import COMMAND, run_cli

from slsgwas.cli import commands
from slsgwas.cli.hints import ADVICE
from slsgwas.cli.main import cli, main

NAMES = sorted(module.name for module in pkgutil.iter_modules(commands.__path__))
HELPS = "--help", "--help-all"


def command(name):
    return cli.get_command(click.Context(cli), name)


def test_the_top_help_lists_every_command_whole_and_in_workflow_order():
    text = run_cli("--help").stdout
    listed = [line.split()[0] for line in text.splitlines() if line[:2] == "  " and line[2] != " "]
    listed = [name for name in listed if name in NAMES]
    assert sorted(listed) == NAMES
    assert listed.index("qc") < listed.index("fit") < listed.index("predict")
    assert "Select SNPs:" in text and "...\n" not in text.partition("Options:")[2]


@pytest.mark.parametrize("name", NAMES)
def test_a_commands_help_has_groups_and_examples_that_parse(name):
    text = command(name).get_help(click.Context(command(name), terminal_width=80))
    headings = [line for line in text.splitlines() if line.endswith(":") and line[0] != " "]
    assert len(headings) == len(set(headings)) >= 3
    examples = inspect.cleandoc(command(name).help).partition("\b\nExample:\n")[2].splitlines()
    assert examples
    for example in examples:
        program, called, *arguments = shlex.split(example)
        assert (program, called) == ("slsgwas", name) and f"\n  {example}\n" in text
        assert len(example) <= 78
        command(name).make_context(name, arguments)


@pytest.mark.parametrize("name", NAMES)
def test_help_is_short_and_help_all_has_every_flag(name):
    short, whole = (CliRunner().invoke(cli, [name, f], terminal_width=100).output for f in HELPS)
    assert short.count("\n") <= 62 and "Example:" in short and "--help-all" in short
    assert max(map(len, whole.splitlines())) <= 100
    for option in command(name).params:
        if isinstance(option, click.Option) and not option.hidden:
            assert re.search(rf"^  (-\w, )?{option.opts[0]}\s", whole, re.MULTILINE), option.name
            assert not option.required or option.opts[0] in short


@pytest.mark.parametrize("name", NAMES)
def test_every_flag_has_help_that_shows_its_default(name):
    context = click.Context(command(name))
    for option in command(name).params:
        if isinstance(option, click.Option):
            assert option.help, option.name
            if isinstance(option.default, str | int | float) and not option.is_flag:
                assert "default: " in option.get_help_record(context)[1], option.name


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("fti", "Did you mean 'fit'?"),
        ("fit --penatly lasso", "'--penalty'"),
        ("fit --bfile s --glm", "`slsgwas screen`"),
        ("fit --ped=s.ped", "Give the file as --bfile"),
        ("qc --1", "coded 0/1"),
        ("fit --make-bed", "It belongs to: qc."),
        ("fit --snp rs1", "--extract FILE.\nHere it belongs to: report, subnetwork"),
        ("--bfile s --logistic", "`slsgwas fit --bfile ...`"),
    ],
)
def test_a_wrong_name_gets_advice(arguments, advice):
    assert advice in run_cli(*arguments.split(), code=2).stderr


def test_no_advice_is_for_a_flag_that_fit_has():
    assert not {flag for option in command("fit").params for flag in option.opts} & set(ADVICE)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("p", ["plain,pca", "plain,pathways", "plain,predict"]),
        ("fit --bfile s --lambda", ["plain,--lambda-grid", "plain,--lambda2-grid"]),
        ("fit --chr 1 2 --rule ", ["plain,guarded", "plain,min", "plain,1se"]),
        ("fit --bfile stu", ["file,stu"]),
        ("predict --model ", ["file,"]),
        ("subnetwork ru", ["file,ru"]),
        ("report ru", ["file,ru"]),
    ],
)
def test_completion(line, expected, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("_SLSGWAS_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"slsgwas {line}")
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
    with pytest.raises(SystemExit, match="0"):
        main([])
    assert capsys.readouterr().out.splitlines() == expected


def test_bash_completes_through_the_program(tmp_path):
    program = tmp_path / "slsgwas"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    script = """
        eval "$(_SLSGWAS_COMPLETE=bash_source ./slsgwas)"
        COMP_WORDS=(slsgwas fit --penal) COMP_CWORD=2
        _slsgwas_completion ./slsgwas
        echo "${COMPREPLY[@]}"
    """
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "--penalty\n", done.stderr
