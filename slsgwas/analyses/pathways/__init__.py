"""The `pathways` command."""

from slsgwas.errors import UsageError
from slsgwas.options import Settings, option


class Pathways(Settings):
    """The sizes of the sets to fit, in SNPs that pass QC."""

    min_snps: int = option(1, "N", "Skip sets with fewer SNPs after QC.", 1)
    max_snps: int | None = option(None, "N", "Skip sets with more.", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_snps and self.max_snps < self.min_snps:
            raise UsageError("--max-snps must not be below --min-snps.")
