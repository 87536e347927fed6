"""Chromosome codes as PLINK reads them."""

import re
from dataclasses import dataclass

from slsgwas.errors import UsageError

HUMAN_AUTOSOMES = 22
# These take the numbers that follow the last autosome.
NUMBERED = ("X", "Y", "XY", "MT")
_NAMED = {name: name for name in (*NUMBERED, "PAR1", "PAR2")} | {"M": "MT"}
_NAMED |= {"0X": "X", "0Y": "Y", "0M": "MT"}  # as from --output-chr 0M
_RANGE = re.compile(r"(?:chr)?(\d+|XY?|Y|MT?)-(?:chr)?(\d+|XY?|Y|MT?)", re.IGNORECASE)


def number(code: str) -> int | None:
    """The number in a code such as 7, 07 or chr7. Seven digits or more make a name."""
    bare = code.upper().removeprefix("CHR")
    return int(bare) if bare.isdecimal() and len(bare) < 7 else None


def kind(name: str) -> str:
    """How a chromosome is inherited. Pseudoautosomal regions and contigs are autosomes."""
    return name if name in ("X", "Y", "MT") else "autosome"


@dataclass(frozen=True)
class Chromosomes:
    """A species' chromosome numbering."""

    autosomes: int = HUMAN_AUTOSOMES

    def name(self, code: str) -> str:
        """The one spelling of a code: 1, X, Y, XY, PAR1, PAR2, MT, or a contig as written."""
        value = number(code)
        if value is None:
            return _NAMED.get(code.upper().removeprefix("CHR"), code)
        if 0 < value - self.autosomes <= len(NUMBERED):
            return NUMBERED[value - self.autosomes - 1]
        return str(value)

    def allows(self, code: str) -> bool:
        """False for a number past the last chromosome."""
        return (number(code) or 0) <= self.autosomes + len(NUMBERED)

    def parse(self, text: str) -> set[str]:
        """The names in a --chr list such as "1-4,22,X"."""
        names: set[str] = set()
        for item in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
            ends = _RANGE.fullmatch(item)
            if not all(map(self.allows, ends.groups() if ends else [item])):
                raise UsageError(
                    f"--chr {item} is past the last chromosome of a species with "
                    f"{self.autosomes} autosomes.\nGive the number of autosomes with --chr-set N."
                )
            if ends is None:
                names.add(self.name(item))
                continue
            first, last = map(self._rank, ends.groups())
            if first > last:
                raise UsageError(f"--chr {item} runs backwards. Write a list such as 1-4,22,X.")
            names.update(self.name(str(value)) for value in range(first, last + 1))
        if not names:
            raise UsageError("--chr names no chromosome. Write a list such as 1-4,22,X.")
        return names

    def _rank(self, code: str) -> int:
        name = self.name(code)
        return self.autosomes + 1 + NUMBERED.index(name) if name in NUMBERED else int(name)
