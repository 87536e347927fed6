"""Why samples and variants left an analysis, in the words of a paper."""

from slsgwas.analyses.wording import percent, scientific
from slsgwas.report.sources import Source

FIXED = {
    "keep": "not on the list to keep",
    "remove": "on the list to remove",
    "no_trait": "without a trait value",
    "no_covariate": "lacking a covariate",
    "holdout": "set aside as a test set",
    "extract": "not on the list to extract",
    "exclude": "on the list to exclude",
    "gene_set": "outside the gene set",
    "y_or_mt": "on Y or MT",
    "negative_position": "with a negative position",
    "trait_or_covariate": "named like the trait or a covariate",
}
HWE_TEST = "the exact Hardy–Weinberg test"
HWE_SAMPLES = {"both": " in both the controls and all samples", "controls": " in the controls"}


def reasons(source: Source) -> dict[str, str]:
    """By the step's name in the run's counts."""
    chromosomes = {"chr": f"outside the chosen chromosomes ({source.settings['chr']})"}
    return FIXED | chromosomes | filters(source, "samples") | filters(source, "variants")


def filters(source: Source, axis: str) -> dict[str, str]:
    """The quality filters that were on."""
    settings, found = source.settings, {}
    if axis == "samples":
        if settings["mind"] < 1:
            found["mind"] = f"missing more than {percent(settings['mind'])} of the values"
        if settings.get("check_sex"):
            found["sex"] = "whose X heterozygosity contradicted the recorded sex"
        if settings.get("pca_outliers"):
            found["pca_outlier"] = (
                f"beyond {settings['outlier_sd']:g} standard deviations on a principal component"
            )
        return found
    if settings["geno"] < 1:
        found["geno"] = f"missing in more than {percent(settings['geno'])} of samples"
    if settings.get("min_info") and "variants_removed_info" in source.counts:
        found["info"] = f"with an imputation quality (INFO) below {settings['min_info']:g}"
    if "variants_removed_test_missing" in source.counts:
        level = scientific(settings["test_missing"], 6)
        found["test_missing"] = f"missing unequally in cases and controls (p < {level})"
    if settings["hwe"] and source.noun == "SNP":
        where = HWE_SAMPLES.get(settings["hwe_in"], "") if source.counts.get("controls") else ""
        found["hwe"] = f"failing {HWE_TEST} at p < {scientific(settings['hwe'], 6)}{where}"
    if settings["maf"] and source.noun == "SNP":
        found["maf"] = f"with a minor allele frequency below {settings['maf']:g}"
    return found
