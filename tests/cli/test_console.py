import io
import sys

import pytest

from slsgwas.cli import console
from slsgwas.cli.console import Console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def work(observer):
    with observer.progress("[/bold] step", 4) as advance:
        advance(1)
        observer.note("[red]ID[/x]")
        advance(1)


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(console, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(console, "SECONDS_BETWEEN_LINES", 0)


def test_short_work_shows_no_progress(capsys):
    work(Console())
    assert capsys.readouterr() == ("[red]ID[/x]\n", "")


def test_lines_fit_the_terminal_and_hold_no_control_codes(capsys):
    path = "/long" * 30
    Console().note(text := f"Read \x1b[31m from {path}, {'and more words, ' * 12}to the end.")
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if len(line) > 100] == [f"  {path},"]
    assert " ".join(lines).split() == text.replace("\x1b", "\\x1b").split()


def test_a_batch_log_gets_plain_lines(slow, capsys):
    work(Console())
    assert capsys.readouterr().err == "[/bold] step: 25%\n[/bold] step: 50%\n"
    work(Console(quiet=True))
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_a_bar(slow, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for stream in ["stdout", "stderr"]:
        monkeypatch.setattr(sys, stream, Terminal())
    work(Console())
    shown = sys.stderr.getvalue()
    assert "[/bold] step" in shown and "[red]ID[/x]" in shown and "\x1b[" in shown
