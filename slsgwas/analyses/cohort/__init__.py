"""From the inputs to a filtered study, and to the cohort that models are fitted to."""

from typing import Literal

from slsgwas.options import Settings, option

DEFAULT_PCS = 10


class Filters(Settings):
    """Quality-control thresholds. A value equal to its threshold passes."""

    mind: float = option(
        1.0, "[SHARE]", "Drop samples missing more calls. Alone, 0.1.", 0, 1, bare=0.1
    )
    geno: float = option(0.1, "[SHARE]", "Drop variants missing more calls.", 0, 1, bare=0.1)
    min_info: float = option(
        0.3, "R2", "Drop variants whose dosages have a lower imputation quality.", 0, 1
    )
    test_missing: float = option(
        1e-5, "P", "Drop variants whose missingness differs between cases and controls.", 0, 1
    )
    hwe: float = option(1e-6, "P", "Drop variants with a lower exact Hardy-Weinberg p-value.", 0, 1)
    hwe_in: Literal["both", "controls", "all"] | None = option(
        None, "", "Where a variant must fail --hwe.  [default: both, allowing for structure]"
    )
    maf: float = option(
        0.05, "[FREQ]", "Drop variants with a rarer allele. Alone, 0.01.", 0, 0.5, bare=0.01
    )

    @property
    def of_samples(self) -> Filters:
        """The same, with every variant filter off."""
        return Filters(mind=self.mind, geno=1, min_info=0, test_missing=0, hwe=0, maf=0)


class Pruning(Settings):
    """No two SNPs that enter the components are this close and more correlated than this."""

    prune_r2: float = option(
        0.2, "R2", "Keep no two close SNPs with a higher r2; 1 keeps all.", 0.01, 1
    )
    prune_kb: float = option(500, "KB", "How close those SNPs are.", 0)
