"""Samples, variants and genotypes from any format, checked and joined."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from slsgwas.data import chromosomes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.matrix import Matrix
from slsgwas.data.store import Block
from slsgwas.errors import InputError
from slsgwas.io.text import refuse_rows
from slsgwas.runtime.context import Context

FAM_COLUMNS = ["FID", "IID", "FATHER", "MOTHER", "SEX", "TRAIT"]
BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "A1", "A2"]
FAM_BLANKS = {"FATHER": "0", "MOTHER": "0", "SEX": "0", "TRAIT": "-9"}
_SEXES = {"1": 1, "M": 1, "m": 1, "2": 2, "F": 2, "f": 2}
MOST_SAMPLES = 2_000_000


@dataclass(frozen=True)
class Fileset:
    """Everything in one or several filesets of the same samples, in file order."""

    # FAM_COLUMNS and LINE. SEX is 1, 2 or 0; the rest is text. With SID, FILE_IID is as written.
    fam: pl.DataFrame
    # BIM_COLUMNS with a unique ID and a normalised CHROM; KIND; FILE_ID and FILE_CHROM as written.
    bim: pl.DataFrame
    genotypes: Matrix
    species: Chromosomes | None = None  # if a flag or the files say which


class Part(NamedTuple):
    """One fileset's tables: the results of `checked_samples` and `checked_variants`."""

    fam_path: Path
    fam: pl.DataFrame
    bim: pl.DataFrame
    species: Chromosomes | None = None


def join_parts(parts: Sequence[Part], blocks: Sequence[Block], context: Context) -> Fileset:
    """One fileset from the tables and the packed rows of each."""
    fam, bim = join_tables(parts, context)
    return Fileset(fam, bim, Genotypes(blocks, fam.height), parts[0].species)


def join_tables(parts: Sequence[Part], context: Context) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The samples that all parts must share, and all their variants with unique IDs."""
    first = parts[0]
    for part in parts[1:]:
        _require_same_samples(first, part, context)
    bim = _name_variants(pl.concat([part.bim for part in parts], rechunk=True), context)
    return first.fam, bim


def checked_samples(fam: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Takes FAM_COLUMNS as text, and LINE."""
    if fam.height > MOST_SAMPLES:
        raise InputError(
            f"{path} has {fam.height:,} samples, and the limit is {MOST_SAMPLES:,}.\n"
            "Take a subset with plink2 --keep."
        )
    repeats = fam.filter(~pl.struct("FID", "IID").is_first_distinct())
    if repeats.height:
        fid, iid = repeats["FID"][0], repeats["IID"][0]
        first, second = fam.filter(FID=fid, IID=iid)["LINE"][:2]
        raise InputError(
            f"{path}, lines {first} and {second}: sample {fid} {iid} appears twice.\n"
            "Give one of them another IID, and keep the order of the lines."
        )
    return fam.with_columns(pl.col("SEX").replace_strict(_SEXES, default=0, return_dtype=pl.Int8))


def _require_same_samples(first: Part, part: Part, context: Context) -> None:
    fam, other = first.fam, part.fam
    if other.height != fam.height:
        problem = (
            f"{part.fam_path} has {other.height:,} samples, but {first.fam_path} has {fam.height:,}"
        )
    elif (differs := (other["FID"] != fam["FID"]) | (other["IID"] != fam["IID"])).any():
        found, wanted = (table.filter(differs).row(0, named=True) for table in (other, fam))
        problem = (
            f"{part.fam_path}, line {found['LINE']}: sample {found['FID']} {found['IID']} "
            f"stands where {first.fam_path} has {wanted['FID']} {wanted['IID']}"
        )
    else:
        if not other.select("SEX", "TRAIT").equals(fam.select("SEX", "TRAIT")):
            context.note(
                f"Sex or trait differs in {part.fam_path}; those of {first.fam_path} are used."
            )
        return
    raise InputError(
        f"{problem}.\nEvery fileset needs the same samples in the same order; "
        "plink2's --keep and --indiv-sort file make them so."
    )


def checked_variants(
    bim: pl.DataFrame, path: Path, species: Chromosomes, unit: str = "line"
) -> pl.DataFrame:
    """Takes BIM_COLUMNS as text, and LINE, which counts in this `unit`."""
    positions = bim["POS"].cast(pl.Float64, strict=False)  # R writes 100000 as 1e+05
    whole = ((positions == positions.floor()) & (positions.abs() < 2.0**53)).fill_null(False)
    advice = f"Write 0 if it is unknown. A .bim has no header, and holds {' '.join(BIM_COLUMNS)}"
    refuse_rows(bim, ~whole, "the position {POS!r} is not a whole number.\n" + advice, path)
    runs = bim["CHROM"].rle().struct.unnest()  # few, so the work on codes is cheap
    codes = runs["value"].unique(maintain_order=True).to_list()
    for code in codes:
        if not species.allows(code):
            raise InputError(
                f"{path}, {unit} {bim.filter(CHROM=code)['LINE'][0]}: there is no chromosome "
                f"{code} in a species with {species.autosomes} autosomes.\n"
                "Give the number of autosomes with --chr-set N (sheep 26, cattle 29, dog 38). If "
                "all numbers are autosomes or scaffolds, add "
                f"--chr-set {max(chromosomes.number(each) or 0 for each in codes)}."
            )
    names = {code: species.name(code) for code in codes}
    kinds = {code: chromosomes.kind(name) for code, name in names.items()}
    run_of_row = np.repeat(np.arange(runs.height), runs["len"].to_numpy())
    return bim.select(
        "ID",
        "CM",
        "A1",
        "A2",
        CHROM=runs["value"].replace_strict(names).gather(run_of_row),
        KIND=runs["value"].replace_strict(kinds).gather(run_of_row),
        POS=positions.cast(pl.Int64),
        FILE_ID="ID",
        FILE_CHROM="CHROM",
    )


def _name_variants(bim: pl.DataFrame, context: Context) -> pl.DataFrame:
    """Name `.` and repeated IDs CHROM:POS:A2:A1, with :2, :3… where that is taken too."""
    hashes = np.sort(bim["ID"].hash().to_numpy())  # a quick way to rule repeats out
    if (hashes[1:] != hashes[:-1]).all() and not (bim["ID"] == ".").any():
        return bim
    bim = bim.with_columns(renamed=(pl.col("ID") == ".") | pl.col("ID").is_duplicated())
    by_position = pl.concat_str("CHROM", "POS", "A2", "A1", separator=":")
    bim = bim.with_columns(ID=pl.when("renamed").then(by_position).otherwise("ID"))
    bim = bim.with_row_index().sort("renamed", "index")  # a file's own unique ID stays as it is
    while not (first := bim["ID"].is_first_distinct()).all():
        counted = pl.format("{}:{}", "ID", pl.int_range(1, pl.len() + 1).over("ID"))
        bim = bim.with_columns(ID=pl.when(first).then("ID").otherwise(counted))
    renamed = context.counts["variants_renamed"] = int(bim["renamed"].sum())
    context.note(f"Variants named CHROM:POS:A2:A1 because their ID is . or repeated: {renamed:,}.")
    return bim.sort("index").drop("index", "renamed")
