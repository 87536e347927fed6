"""Catching one category of a text covariate that is written in two ways."""

import re
import unicodedata
from collections import Counter
from itertools import permutations
from pathlib import Path

import polars as pl

from slsgwas.arrays import Ints
from slsgwas.errors import InputError

RARER = 4  # a slip is at least this many times rarer than the level that was meant
LABEL = re.compile(r".{1,3}|[acgt]+|[ivx]+")  # no word to misspell: B, CHS, AACT, VIII
WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\S")
# Accents, joints between words, and marks at either end. 1_11 is not 11_1, nor is A- A.
IGNORED = re.compile(
    r"[\u0300-\u036f]|(?<!\d)[ _]|[ _](?!\d)|(?<=[a-z])-(?=[a-z])|^[*'\"]+\b|\b[*'\".,;:]+$"
)


def check_levels(cells: pl.Series, lines: Ints, path: Path) -> None:
    """Refuse a text column in which a level would silently split in two."""
    counts = Counter(cells.drop_nulls().to_list())

    def line(level: str) -> int:
        return int(lines[(cells == level).arg_true()].min())

    for level in counts:
        if re.search(r"[\x00-\x1f]", level):
            raise InputError(
                f"{path}, line {line(level)}: {cells.name} is {level!r}. "
                "Remove its control characters."
            )
    levels = list(counts)
    if pair := _respelt(levels) or _abbreviated(levels) or _mistyped(counts):
        first, second = sorted(pair, key=line)
        raise InputError(
            f"{path}, lines {line(first)} and {line(second)}: {cells.name} holds both {first} and "
            f"{second}. Spell one category one way. If they are two, number them: "
            f"{first}1 and {second}2."
        )


def _respelt(levels: list[str]) -> tuple[str, str] | None:
    """Such as New York and new_york."""
    seen: dict[str, str] = {}
    for level in levels:
        key = IGNORED.sub("", unicodedata.normalize("NFKD", level).casefold())
        if (other := seen.setdefault(key, level)) != level:
            return other, level
    return None


def _abbreviated(levels: list[str]) -> tuple[str, str] | None:
    """Such as Male and M. Blood groups A and AB differ, and so do the grades A, B and Absent."""
    letters = [level for level in levels if len(level) == 1 and level.isalpha()]
    words = {x[0].lower(): x for x in levels if x.isalpha() and len(x) > 1 + x.isupper()}
    if letters and all(letter.lower() in words for letter in letters):
        return words[letters[0].lower()], letters[0]
    return None


def _mistyped(counts: Counter[str]) -> tuple[str, str] | None:
    """Such as many Bergen and a few Bregen."""
    words = {level: [word.lower() for word in WORD.findall(level)] for level in counts}
    for common, rare in permutations(counts, 2):
        if counts[common] >= RARER * counts[rare] and len(words[common]) == len(words[rare]):
            odd = [(a, b) for a, b in zip(words[common], words[rare], strict=True) if a != b]
            if len(odd) == 1 and _is_slip(*odd[0]):
                return common, rare
    return None


def _is_slip(meant: str, typed: str) -> bool:
    """Whether a letter is wrong, dropped, added, or swapped with the next."""
    if LABEL.fullmatch(meant) or f"a{meant}" == typed or f"a{typed}" == meant:  # atypical
        return False
    a, b = meant, typed
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    return a[1:] in (b[1:], b) or a == b[1:] or a[1::-1] + a[2:] == b
