"""The `predict` command."""

from typing import Literal

from slsgwas.options import Settings, check_share, option


class Scoring(Settings):
    """How a saved model meets a new cohort."""

    prevalence: float | None = option(
        None, "SHARE", "Give risks for a population with this share of cases."
    )
    max_lost: float = option(
        0.25, "SHARE", "Refuse if more of the model's weight is unmatched.", 0, 1
    )
    ambiguous: Literal["auto", "keep", "drop"] = option(
        "auto", "", "What to do with A/T and C/G SNPs."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prevalence", self.prevalence)
