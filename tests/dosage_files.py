"""Imputed dosages, and their files in each format."""

import numpy as np
from support import random_genotypes, run_plink, write_rows

HEADER = [
    "##fileformat=VCFv4.2",
    "##contig=<ID=1>",
    "##contig=<ID=X>",
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">',
]


def random_dosages(n_samples, n_variants, *, seed=0, missing=0.02, linked=False):
    """Samples × variants in steps of 0.01, NaN where missing. Imputation r² is near 0.8."""
    rng, calls = np.random.default_rng(seed), random_genotypes(n_samples, n_variants, seed=seed)
    for j in range(1, n_variants if linked else 0):
        calls[:, j] = np.where(
            rng.random(n_samples) < 0.6 * (j % 5 > 0), calls[:, j - 1], calls[:, j]
        )
    doubt = rng.uniform(0, 0.25, calls.shape)
    values = ((1 - doubt) * calls + doubt * calls.mean(axis=0)).round(2)
    return np.where(rng.random(calls.shape) < missing, np.nan, values)


def write_vcf(path, samples, records):
    """`records` are lines with spaces for tabs, and without QUAL, FILTER and INFO."""
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    rows = ([*each[:5], ".", ".", ".", *each[5:]] for each in map(str.split, records))
    return write_rows(path, [*([line] for line in HEADER), names, *rows])


def write_formats(prefix, dosages):
    """Write a .vcf of ALT dosages, and plink2's .pgen and .bgen of it. Returns their inputs."""
    records = [
        f"1 {1000 * j + 1} snp{j} G A DS " + " ".join(f"{x:g}".replace("nan", ".") for x in column)
        for j, column in enumerate(dosages.T)
    ]
    vcf = write_vcf(f"{prefix}.vcf", [f"I{i}" for i in range(len(dosages))], records)
    export = ["--export", "bgen-1.2", "ref-first"]
    run_plink("plink2", "--vcf", vcf, "dosage=DS", "--make-pgen", *export, "--out", prefix)
    return {
        "pgen": {"pfile": prefix},
        "bgen": {"bgen": f"{prefix}.bgen", "sample": f"{prefix}.sample"},
        "vcf": {"vcf": vcf},
    }
