"""What to say about a flag that a command does not have."""

from collections.abc import Mapping

import click

_PLINK_FLAGS = {
    "--bcf": "Give the file as --vcf.",
    "--file --ped --map": (
        "Give the file as --bfile, and slsgwas shows the PLINK command that converts it."
    ),
    "--tfile --gen --data": "Convert the data with plink1.9 --make-bed, and give --bfile PREFIX.",
    "--bed --bim --fam": "Give the three files one prefix, and name it with --bfile PREFIX.",
    "--pgen --pvar --psam": "Give the three files one prefix, and name it with --pfile PREFIX.",
    "--assoc --logistic --linear --glm --adjust": "`slsgwas screen` tests each SNP on its own.",
    "--lasso": "Use `slsgwas fit --penalty lasso`.",
    "--freq --missing --hardy --write-snplist": "`slsgwas qc` always writes that.",
    "--make-pgen --recode --export": "`slsgwas qc --make-bed` writes a fileset to convert.",
    "--pca": "Use `slsgwas pca --pcs K`, or --pcs K to add components as covariates.",
    "--r --r2 --r-unphased --r2-unphased": "`slsgwas network` writes the correlated pairs.",
    "--ld-window --ld-window-kb": "The window is --window-kb, whatever number of SNPs it holds.",
    "--ld-window-r2": "Use --min-r, which takes |r| and not its square.",
    "--indep --indep-pairwise": "A fit needs no LD pruning, and `slsgwas pca` does its own.",
    "--clump": "`slsgwas screen` and `fit` write the independent signals to PREFIX.signals.tsv.",
    "--score": "`slsgwas predict --model FILE` scores a cohort with a saved model.",
    "--1": "Drop it: a trait coded 0/1 is read as controls and cases.",
    "--missing-phenotype --input-missing-phenotype": "Use --missing-code.",
    "--split-cat-pheno --dummy-coding": "Drop it, and give --covar-type NAME=levels for numbers.",
    "--mpheno --pheno-col-nums": "Name the columns with --pheno-name.",
    "--all-pheno": "Use --pheno-name all, with screen or fit.",
    "--covar-number --covar-col-nums": "Name the columns with --covar-name.",
    "--covar-variance-standardize": "Drop it: the scale of a covariate does not matter.",
    "--allow-no-sex --prune": "Drop it: samples leave only for a value that the analysis needs.",
    "--allow-extra-chr --aec": "Drop it: any chromosome name is accepted.",
    "--keep-allele-order": "Drop it: A1 is always the allele in column 5 of the .bim.",
    "--nonfounders": "Drop it: all analysed samples count, founders or not.",
    "--autosome --not-chr": "List the chromosomes to use, such as --chr 1-22.",
    "--snp --snps --from-bp --to-bp": "List the variants in a file, and give --extract FILE.",
    "--cow --dog --horse --mouse --sheep --autosome-num": "Give the autosomes as --chr-set N.",
    "--silent": "Use --quiet.",
}
ADVICE = {flag: advice for flags, advice in _PLINK_FLAGS.items() for flag in flags.split()}


def hint(flag: str, command: str | None, commands: Mapping[str, click.Command]) -> str | None:
    """Advice for another command's flag or PLINK's. None leaves a misspelling to click."""
    owners = [name for name, each in commands.items() if any(flag in p.opts for p in each.params)]
    if command is None and owners:
        example = "fit" if "fit" in owners else owners[0]
        return f"Name the command first, as in `slsgwas {example} {flag} ...`."
    advice = [f"That is PLINK's flag. {ADVICE[flag]}"] if flag in ADVICE else []
    if owners:
        advice.append(f"{'Here it' if advice else 'It'} belongs to: {', '.join(owners)}.")
    return "\n".join(advice) or None
