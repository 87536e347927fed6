"""The `report` command: figures and one page, from results."""

from typing import Literal

from slsgwas.analyses.subnetwork import Subnetwork
from slsgwas.data.models import PenaltyName
from slsgwas.errors import UsageError
from slsgwas.options import Names, comma_list, option

FORMATS = ("png", "pdf", "svg")


class Report(Subnetwork):
    """The figure files, the model that leads the report, and the places to draw."""

    format: Names = option("png", "LIST", "Save figures as png, pdf, svg or a comma list.")
    dpi: int = option(200, "N", "Dots per inch of PNG figures.", 50, 1200)
    penalty: PenaltyName | None = option(
        None, "", "The model whose SNPs are marked.  [default: the first with any]"
    )
    screen_top: int | None = option(
        None, "K", "The screening size to draw.  [default: the largest]", 1
    )
    sample_ids: bool = option(
        False, "", "List removed samples, and each sample's components, by ID."
    )
    top_loci: int | None = option(
        None,
        "N",
        "Top regions and subnetworks.  [default: 5 and 3; 0 with --gene or --snp]",
        0,
        100,
    )
    labels: Literal["snp", "gene"] = option("snp", "", "What names a node.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise UsageError(
                f"--format takes {', '.join(FORMATS)} or a comma list of them, not {self.format!r}."
            )

    @property
    def formats(self) -> list[str]:
        return comma_list([name.lower() for name in comma_list(self.format)])

    @property
    def n_regions(self) -> int:
        return self._top(5)

    @property
    def n_loci(self) -> int:
        return self._top(3)

    def _top(self, usual: int) -> int:
        if self.top_loci is not None:
            return self.top_loci
        return 0 if self.gene or self.snp else usual
