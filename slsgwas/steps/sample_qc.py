"""Checks of samples against their genotypes: sex from X, and outliers in ancestry."""

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.genotypes import HETEROZYGOUS_CODE
from slsgwas.data.study import FEMALE, MALE, Study
from slsgwas.errors import InputError
from slsgwas.model.components import principal_components, prune
from slsgwas.model.packed import PackedPredictors
from slsgwas.runtime.context import Context
from slsgwas.settings.ancestry import Pruning, SampleChecks

# A female who is expected to have fewer heterozygous calls can look male by chance.
FEWEST_EXPECTED = 20


def check_sex(study: Study, settings: SampleChecks, context: Context) -> pl.DataFrame:
    """PEDSEX SNPSEX F SEX_CHECK for each sample."""
    observed, expected = _heterozygous_on_x(study, context)
    with np.errstate(invalid="ignore"):
        f = 1 - observed / expected
    recorded = study.samples["SEX"].to_numpy()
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


def _heterozygous_on_x(study: Study, context: Context) -> tuple[Ints, Floats]:
    """Each sample's heterozygous calls, and the number expected of a female, as in PLINK 1.9."""
    calls = study.calls.select(variants=np.flatnonzero((study.variants["KIND"] == "X").to_numpy()))
    male = study.samples["SEX"].to_numpy() == MALE
    males, others = calls.counts(context, [male, ~male])
    # A male has one allele, and his heterozygous calls count for neither.
    a1, a2 = (males[:, copies] + 2.0 * others[:, copies] + others[:, 1] for copies in (2, 0))
    varying = np.flatnonzero(a1 * a2 > 0)
    if not len(varying):
        raise InputError(
            "--check-sex needs polymorphic variants on X, and none passes QC.\n"
            "Check the .bim, --chr and --extract. If many sexes are wrong, X fails HWE: "
            "give --hwe 0."
        )
    calls, a1, a2 = calls.select(variants=varying), a1[varying], a2[varying]
    shares = (2 * a1 * a2 / (a1 + a2) ** 2)[None]
    predictors, expected = PackedPredictors(calls, context), np.zeros(calls.n_samples)
    for rows in predictors.slices():
        called = predictors.streamed(rows, "called")
        expected += called.combine(shares[:, rows])[0, predictors.places]
        predictors.release()
    return calls.count_by_sample(HETEROZYGOUS_CODE, context), expected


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
        components = principal_components(left, count, context, anonymous=False)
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
