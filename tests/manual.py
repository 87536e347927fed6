"""Reading the manual's Markdown."""

import re

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "testdata" / "README.md"])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language) -> list[str]:
    """A page's fenced blocks in one language. Its path may be relative to the checkout."""
    return [code for kind, code in FENCED.findall((ROOT / page).read_text()) if kind == language]


def prose(page) -> str:
    return FENCED.sub("", (ROOT / page).read_text())
