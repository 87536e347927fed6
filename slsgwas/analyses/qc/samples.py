"""Checks of samples against their genotypes: sex from X, and outliers in ancestry."""

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Pruning
from slsgwas.analyses.cohort.components import principal_components, prune
from slsgwas.analyses.qc import SampleChecks
from slsgwas.data.study import FEMALE, MALE, Study
from slsgwas.errors import InputError
from slsgwas.genetics.qc import heterozygosity_on_x
from slsgwas.runtime.context import Context

# A female who is expected to have fewer heterozygous calls can look male by chance.
FEWEST_EXPECTED = 20


def check_sex(study: Study, settings: SampleChecks, context: Context) -> pl.DataFrame:
    """PEDSEX SNPSEX F SEX_CHECK for each sample."""
    recorded, on_x = (
        study.samples["SEX"].to_numpy(),
        study.calls.select(variants=study.rows_of("X")),
    )
    observed, expected = heterozygosity_on_x(on_x, recorded == MALE, context.pool)
    if not expected.any():
        raise InputError(
            "--check-sex needs polymorphic variants on X, and none passes QC.\n"
            "Check the .bim, --chr and --extract. If many sexes are wrong, X fails HWE: "
            "give --hwe 0."
        )
    with np.errstate(invalid="ignore"):
        f = 1 - observed / expected
    inferred = np.select([f > settings.male_min_f, f < settings.female_max_f], [MALE, FEMALE], 0)
    verdicts = np.select(
        [inferred == 0, recorded == 0, inferred == recorded, expected < FEWEST_EXPECTED],
        ["ambiguous", "unknown", "ok", "ambiguous"],
        "mismatch",
    )
    kinds = ["ok", "mismatch", "ambiguous", "unknown"]
    tally = ", ".join(f"{np.count_nonzero(verdicts == kind):,} {kind}" for kind in kinds)
    context.note(f"Sex check: {tally}. Only mismatches are removed.")
    if scant := np.count_nonzero(expected < FEWEST_EXPECTED):
        context.note(f"Samples with too few informative calls on X to be a mismatch: {scant:,}.")
    return pl.DataFrame(
        {"PEDSEX": recorded, "SNPSEX": inferred, "F": f, "SEX_CHECK": verdicts}, nan_to_null=True
    )


def find_outliers(
    autosomes: Study, count: int, settings: SampleChecks, context: Context
) -> pl.DataFrame:
    """OUTLIER_ROUND OUTLIER_PC OUTLIER_SD for each sample, by EIGENSTRAT's rule.

    The last two give the sample's most extreme component in the last round that it took part in.
    """
    pruned, size = prune(autosomes, Pruning(), context), autosomes.samples.height
    staying = np.arange(size)
    rounds, axes, distances = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size)
    for number in range(1, settings.outlier_rounds + 1):
        left = pruned.select(samples=staying)
        components = principal_components(left, count, context)
        # Scores have mean 0 and length 1.
        z = abs(components.scores.to_numpy()) * len(staying) ** 0.5
        axes[staying], distances[staying] = z.argmax(axis=1) + 1, z.max(axis=1)
        far = distances[staying] > settings.outlier_sd
        context.note(
            f"Outlier round {number}: {far.sum():,} samples lie over {settings.outlier_sd:g} SD "
            f"out on one of {z.shape[1]} components."
        )
        rounds[staying[far]] = number
        staying = staying[~far]
        if not far.any() or len(staying) < 2:
            break
    table = pl.DataFrame({"OUTLIER_ROUND": rounds, "OUTLIER_PC": axes, "OUTLIER_SD": distances})
    return table.with_columns(pl.col("OUTLIER_ROUND").replace(0, None))
