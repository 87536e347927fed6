"""The manual's links lead somewhere, and its flags exist."""

import re

import click
import flag_reference
import pytest
from manual import PAGES, blocks, prose
from support import ROOT

from slsgwas.cli.hints import ADVICE as PLINK_FLAGS
from slsgwas.cli.main import cli

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
FLAG = re.compile(r"(?<![\w-])--[a-z0-9][\w-]*")
OTHER_PROGRAM = re.compile(
    r"\s*(uv|plink|python|pip|pytest|sbatch|srun|dask|bcftools|tests/|#SBATCH|#\$|#PBS|#BSUB)"
)


@pytest.fixture(scope="module")
def flags():
    """Each command's flags."""
    context = click.Context(cli)
    return {
        name: {"--help", *(f for p in cli.get_command(context, name).params for f in p.opts)}
        for name in cli.list_commands(context)
    }


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_every_page():
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in prose("README.md")
    ] == []


@each_page
def test_flags_exist(page, flags):
    """In a call of a command, they must be that command's. Other programs' calls are skipped."""
    scripts = "".join(code for kind in ("sh", "bash", "console") for code in blocks(page, kind))
    lines = scripts.replace("\\\n", " ").splitlines()
    known = {"--version", *PLINK_FLAGS}.union(*flags.values())
    unknown = []
    for code in [*lines, *re.findall(r"`([^`]+)`", prose(page))]:
        call = re.search(rf"\bslsgwas ({'|'.join(flags)})\b([^|&]*)", code)
        if call:
            unknown += [flag for flag in FLAG.findall(call[2]) if flag not in flags[call[1]]]
        elif not OTHER_PROGRAM.match(code):
            unknown += [flag for flag in FLAG.findall(code) if flag not in known]
    assert unknown == []


def test_the_reference_has_every_flag_as_the_help_does(flags):
    page = flag_reference.PAGE.read_text()
    assert page == flag_reference.reference(), "Run python tests/flag_reference.py"
    assert set(filter(FLAG.match, set().union(*flags.values()))) <= set(FLAG.findall(page))


def test_the_reference_names_only_columns_that_the_program_has():
    """test_examples.py checks the other way round, on the tables that the examples write."""
    source = "".join(path.read_text() for path in ROOT.glob("slsgwas/**/*.py"))
    words = set(re.findall(r"\w+", source))
    measures = {word.upper() for word in re.findall(r"\w+", source)}  # run.json's, in lower case
    named = set(re.findall(r"`([A-Z][A-Z\d_]*)`", prose("docs/outputs.md")))
    assert named - words - measures == set()
