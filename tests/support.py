"""Helpers that many tests share."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "slsgwas"]


def random_genotypes(n_samples, n_variants, *, seed=0, missing=0.0, maf=(0.1, 0.5)):
    """Independent SNPs in equilibrium: samples × variants, NaN where missing."""
    rng = np.random.default_rng(seed)
    copies = rng.binomial(2, rng.uniform(*maf, n_variants), (n_samples, n_variants))
    return np.where(rng.random(copies.shape) < missing, np.nan, copies)


def pack(genotypes):
    """The .bed rows (variants × bytes) of copies of A1 (samples × variants, NaN missing)."""
    copies = np.nan_to_num(np.asarray(genotypes, float), nan=3).astype(int).T
    codes = np.pad(np.array([3, 2, 0, 1])[copies], [(0, 0), (0, -copies.shape[1] % 4)])
    return (codes.reshape(len(codes), -1, 4) @ [1, 4, 16, 64]).astype(np.uint8)


def write_fileset(prefix, genotypes, **columns) -> Path:
    """Write a fileset from copies of A1 (samples × variants, NaN missing); return its prefix.

    Keywords replace a column with one value or one per row, written as given:
    fid, iid, father, mother, sex, trait (.fam) and chrom, id, cm, pos, a1, a2 (.bim).
    """
    n_samples, n_variants = np.shape(genotypes)
    people, snps = range(n_samples), range(n_variants)
    fam = {"fid": [f"F{i}" for i in people], "iid": [f"I{i}" for i in people]}
    fam |= {"father": 0, "mother": 0, "sex": 2, "trait": -9}
    bim = {"chrom": 1, "id": [f"snp{j}" for j in snps], "cm": 0}
    bim |= {"pos": [1000 * (j + 1) for j in snps], "a1": "A", "a2": "G"}
    for suffix, defaults, length in [("fam", fam, n_samples), ("bim", bim, n_variants)]:
        cells = [np.broadcast_to(columns.pop(k, v), length) for k, v in defaults.items()]
        write_rows(f"{prefix}.{suffix}", zip(*cells, strict=True))
    assert not columns, f"unknown columns: {list(columns)}"
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + pack(genotypes).tobytes())
    return Path(prefix)


def write_rows(path, rows) -> Path:
    """Write rows of cells as tab-separated text."""
    Path(path).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return Path(path)


def read_tsv(path) -> pl.DataFrame:
    """An output table, with names and alleles as text."""
    header = Path(path).read_text().partition("\n")[0].split("\t")
    text = {"ID", "ID_A", "ID_B", "FID", "IID", "CHROM", "A1", "A2", "A1_A", "A1_B"}
    return pl.read_csv(
        path,
        separator="\t",
        quote_char=None,
        null_values="NA",
        infer_schema_length=None,
        schema_overrides={name: pl.String for name in header if name in text},
    )


def run_cli(*arguments, code=0, env=None, **options) -> subprocess.CompletedProcess:
    """Run slsgwas in a new process, and check its exit code and that it shows no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | (env or {}),
        **options,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def shared(relative: str = "") -> Path:
    """A path under the public data in ../shared/data. Skips the test without that folder."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder / relative


def run_plink(program: str, *arguments) -> None:
    """Run plink1.9 or plink2. Skips the test if it is not installed."""
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    command = [program, *map(str, arguments), "--threads", "1", "--memory", "1000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def read_plink_report(path) -> dict[str, Sequence[str]]:
    """The columns of a PLINK report, as text."""
    header, *rows = (line.split() for line in Path(path).read_text().splitlines())
    return {name.lstrip("#"): [row[i] for row in rows] for i, name in enumerate(header)}
