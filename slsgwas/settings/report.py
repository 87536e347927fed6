"""The settings of `report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_choice, check_range
from slsgwas.settings.genes import Subnetwork
from slsgwas.settings.models import PENALTIES

FORMATS = ("png", "pdf", "svg")
LABELS = ("snp", "gene")


@dataclass(frozen=True, kw_only=True)
class Report(Subnetwork):
    """The figure files, the model that leads the report, and the subnetworks to draw."""

    format: str | Sequence[str] = "png"  # a name or a comma list
    dpi: int = 200
    penalty: str | None = None  # None takes the first model that selected something
    screen_top: int | None = None  # None takes the largest screening size
    top_loci: int | None = None  # None is three, or none if genes or SNPs are named
    labels: Literal["snp", "gene"] = "snp"
    sample_ids: bool = False  # without it, nothing in the report names a sample

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "dpi", 50, 1200, whole=True)
        check_range(self, "screen_top", 1, whole=True)
        check_range(self, "top_loci", 0, 100, whole=True)
        check_choice(self, "penalty", PENALTIES)
        check_choice(self, "labels", LABELS)
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise UsageError(
                f"--format takes {', '.join(FORMATS)} or a comma list of them, not {self.format!r}."
            )

    @property
    def formats(self) -> list[str]:
        given = self.format.split(",") if isinstance(self.format, str) else self.format
        return list(dict.fromkeys(name.strip().lower() for name in given))

    @property
    def n_loci(self) -> int:
        if self.top_loci is not None:
            return self.top_loci
        return 0 if self.gene or self.snp else 3
