"""The settings of `pathways` and `subnetwork`."""

from collections.abc import Sequence
from dataclasses import dataclass

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_range


@dataclass(frozen=True, kw_only=True)
class Pathways:
    """The sizes of the sets to fit, in SNPs that pass QC."""

    min_snps: int = 1
    max_snps: int | None = None

    def __post_init__(self) -> None:
        check_range(self, "min_snps", 1, whole=True)
        check_range(self, "max_snps", self.min_snps, whole=True)


@dataclass(frozen=True, kw_only=True)
class Subnetwork:
    """The genes and SNPs whose subnetworks are wanted. With none, the whole selected network."""

    gene: str | Sequence[str] = ()  # each a name or a comma list
    snp: str | Sequence[str] = ()
    steps: int = 1  # edges to follow from a target's own SNPs

    def __post_init__(self) -> None:
        check_range(self, "steps", 0, whole=True)
        for field in ("gene", "snp"):
            given = getattr(self, field)
            values = (given,) if isinstance(given, str) else tuple(given)
            if not all(value.strip(", ") for value in values):
                raise UsageError(f"--{field} is given no name.")
            object.__setattr__(self, field, values)
