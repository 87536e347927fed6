"""The `subnetwork` command."""

from slsgwas.errors import UsageError
from slsgwas.options import Names, Settings, option


class Subnetwork(Settings):
    """The genes and SNPs whose subnetworks are wanted. With none, the whole selected network."""

    gene: Names = option((), "A,B", "Genes to draw subnetworks around.")
    snp: Names = option((), "A,B", "SNPs to draw subnetworks around.")
    steps: int = option(1, "N", "Edges to follow from the target's own SNPs.", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in ("gene", "snp"):
            given = getattr(self, field)
            values = (given,) if isinstance(given, str) else tuple(given)
            if not all(value.strip(", ") for value in values):
                raise UsageError(f"--{field} is given no name.")
            object.__setattr__(self, field, values)
