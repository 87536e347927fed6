"""Reading the manual's Markdown."""

import os
import re
import shlex
import subprocess
import sys

from support import COMMAND, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "testdata" / "README.md"])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language) -> list[str]:
    """A page's fenced blocks in one language. Its path may be relative to the checkout."""
    return [code for kind, code in FENCED.findall((ROOT / page).read_text()) if kind == language]


def prose(page) -> str:
    return FENCED.sub("", (ROOT / page).read_text())


def shell(script, folder) -> str:
    """Run a script with the package under test as slsgwas and as .venv/bin/slsgwas."""
    program = folder / ".venv" / "bin" / "slsgwas"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    environment = os.environ | {
        "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
