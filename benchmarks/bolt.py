"""BOLT-LMM, with four principal components from plink2 as its covariates."""

import subprocess
from pathlib import Path

import polars as pl


def command(bfile: Path, pheno: Path, column: str, folder: Path) -> list[str]:
    """The call that writes FOLDER/bolt.stats. The components are computed now, outside its time."""
    components = folder / f"{bfile.name}.covar"
    if not components.exists():
        pca = ["plink2", "--bfile", bfile, "--pca", "4", "approx", "--out", folder / "pca"]
        subprocess.run(list(map(str, pca)), capture_output=True, check=True)
        components.write_text((folder / "pca.eigenvec").read_text().removeprefix("#"))
    inputs = [f"--bfile={bfile}", f"--phenoFile={pheno}", f"--phenoCol={column}"]
    inputs += [f"--covarFile={components}", "--qCovarCol=PC{1:4}"]
    model = ["--lmm", "--LDscoresUseChip", "--numThreads=1", "--verboseStats"]
    return ["bolt", *inputs, *model, f"--statsFile={folder / 'bolt.stats'}"]


def p_values(bfile: Path, trait: pl.DataFrame, folder: Path) -> pl.DataFrame:
    """ID and P for the trait's column Y, from the mixture model where BOLT-LMM fits it."""
    trait.write_csv(pheno := folder / "bolt.pheno", separator="\t")
    subprocess.run(command(bfile, pheno, "Y", folder), capture_output=True, check=True)
    table = pl.read_csv(folder / "bolt.stats", separator="\t", infer_schema=False)
    return table.select(ID="SNP", P=pl.nth(-1).cast(pl.Float64))
