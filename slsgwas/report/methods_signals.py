"""The methods text on structure, the association test and the signals, from a run's record."""

from collections.abc import Iterator

from slsgwas.analyses.cohort import Pruning
from slsgwas.analyses.wording import counted, listed, percent
from slsgwas.genetics.relatives import DUPLICATE, FIRST_DEGREE
from slsgwas.report.sources import Source


def adjustments(source: Source) -> list[str]:
    """The covariates and components of a run that recorded its cohort."""
    cohort = source.record["cohort"]
    count = cohort["components"]
    return [*cohort["covariates"], *[counted(count, "principal component")] * bool(count)]


def describe(source: Source) -> Iterator[str]:
    """The sentences for a screen or a fit that recorded its cohort."""
    yield from _structure(source)
    yield from _test(source)
    found, noun = source.record["association"], source.noun
    yield (
        f"Independent signals were sought by forward selection with exchange, each lead {noun} "
        f"being tested given the others, at a false discovery rate of {percent(found['fdr'])} "
        "(Benjamini and Hochberg 1995)."
    )
    count = counted(found["signals"], "signal") if found["signals"] else "no signal"
    yield f"The {'screen' if source.command == 'screen' else 'search'} found {count}."
    if found["signals"]:
        yield (
            "Their effects were estimated jointly and without penalty, and each 95% credible set "
            "came from the posterior of a single effect."
        )


def _structure(source: Source) -> Iterator[str]:
    counts, cohort = source.counts, source.record["cohort"]
    if source.settings["structure"] == "none":
        yield "We did not look for ancestry or relatives."
        return
    if not source.record["association"]["ancestry_controlled"]:
        yield "The data could not show ancestry, which is therefore uncontrolled."
        return
    yield (
        f"Population structure was estimated from {counts['structure_variants']:,} common "
        f"autosomal SNPs, pruned to r² < {Pruning.prune_r2:g}."
    )
    if (count := counts.get("ancestry_components")) is not None:
        yield (
            "A principal component of one half of the genome counted as ancestry if the other half "
            f"varied along it too, and {count or 'none'} did."
        )
    if (lowest := cohort["lowest_kinship"]) < 0.5:
        kind = f"relatives down to the {'first' if lowest == FIRST_DEGREE else 'second'} degree"
        pairs = counted(n, "pair") if (n := cohort["related_pairs"]) else "no pair"
        yield (
            f"KING's robust kinship (Manichaikul et al. 2010) showed {pairs} of "
            f"{'duplicates' if lowest >= DUPLICATE else kind} among the analysed samples."
        )


def _test(source: Source) -> Iterator[str]:
    found, binary, noun = source.record["association"], "cases" in source.counts, source.noun
    mixed, names = found["mixed_model"] or {}, adjustments(source)
    yield (
        f"Each {noun} was tested by a score test in a {'logistic' if binary else 'linear'} "
        f"{'mixed model' if mixed else 'regression'}"
        f"{f', adjusted for {listed(names)}' if names else ''}"
        f"{', with a saddlepoint correction (Dey et al. 2017)' if binary else ''}."
    )
    terms = {
        "genomic_share": "a relationship matrix that left out the tested part of the genome "
        "(Yang et al. 2014)",
        "family_share": "a shared effect for each family",
    }
    if used := [key for key in terms if mixed.get(key) is not None]:
        yield (
            f"The covariance of the {'Pearson ' * binary}residuals had "
            f"{listed(terms[key] for key in used)}, to which REML gave "
            f"{listed(f'{mixed[key]:.0%}' for key in used)} of their variance."
        )
    if found["signals"] and noun == "SNP":
        yield "Signals elsewhere in the genome were fixed effects."
    if found["transform"] == "rank":
        yield "The tests used the normal scores of the trait's residuals; effects keep its units."
    if copies := found["duplicates_left_out"]:
        yield f"Duplicates and twins were tested once, which left out {copies:,}."
