"""Checking, opening and writing PLINK 1 filesets."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes
from slsgwas.data import chromosomes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.output import Outputs
from slsgwas.data.text import read_whitespace
from slsgwas.errors import InputError
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

MAGIC = b"\x6c\x1b"
VARIANT_MAJOR, INDIVIDUAL_MAJOR = b"\x01", b"\x00"
HEADER_BYTES = 3
FAM_COLUMNS = ["FID", "IID", "FATHER", "MOTHER", "SEX", "TRAIT"]
BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "A1", "A2"]
_SEXES = {"1": 1, "M": 1, "m": 1, "2": 2, "F": 2, "f": 2}
# The plink2 arguments that read each other format.
_OTHER_FORMATS = {
    ".vcf": "--vcf {file}",
    ".vcf.gz": "--vcf {file}",
    ".vcf.bgz": "--vcf {file}",
    ".bcf": "--bcf {file}",
    ".bgen": "--bgen {file} ref-first --sample {stem}.sample",
    ".pgen": "--pfile {stem}",
}


@dataclass(frozen=True)
class Fileset:
    """Everything in one or several filesets of the same samples, in file order."""

    # FAM_COLUMNS and LINE. SEX is 1, 2 or 0; the rest is text as written.
    fam: pl.DataFrame
    # BIM_COLUMNS with a unique ID and a normalised CHROM; KIND; FILE_ID and FILE_CHROM as written.
    bim: pl.DataFrame
    genotypes: Genotypes


def read_filesets(prefixes: Sequence[str], species: Chromosomes, context: Context) -> Fileset:
    """Check the filesets and map their genotypes, without reading those."""
    for prefix in prefixes:
        _require_files(prefix)
    fam = _read_fam(Path(f"{prefixes[0]}.fam"))
    for prefix in prefixes[1:]:
        _require_same_samples(fam, prefixes[0], prefix, context)
    bims = [_read_bim(Path(f"{prefix}.bim"), species) for prefix in prefixes]
    blocks = [
        _open_bed(prefix, fam.height, bim.height, context)
        for prefix, bim in zip(prefixes, bims, strict=True)
    ]
    stream = sum(block.nbytes for block in blocks) > context.memory // 2
    bim = _name_variants(pl.concat(bims, rechunk=True), context)
    return Fileset(fam, bim, Genotypes(blocks, fam.height, stream))


def write_fileset(fileset: Fileset, outputs: Outputs, context: Context) -> None:
    """Stage the outputs "bed", "bim" and "fam"."""
    outputs.table("fam", fileset.fam.select(FAM_COLUMNS), header=False)
    outputs.table("bim", fileset.bim.select(BIM_COLUMNS), header=False)
    with context.progress("Writing genotypes", fileset.bim.height) as advance:

        def counted(rows: Bytes) -> Bytes:
            advance(len(rows))
            return rows

        slices = map(counted, fileset.genotypes.bed_slices())
        outputs.binary("bed", chain([MAGIC + VARIANT_MAJOR], slices))


def _require_files(prefix: str) -> None:
    absent = [prefix + end for end in (".bed", ".bim", ".fam") if not Path(prefix + end).is_file()]
    if not absent:
        return
    if f"{prefix}.bed" in absent:
        for suffix, arguments in _OTHER_FORMATS.items():
            stem = prefix.removesuffix(suffix)
            if Path(stem + suffix).is_file():
                source = arguments.format(file=shlex.quote(stem + suffix), stem=shlex.quote(stem))
                out = shlex.quote(f"{Path(stem).name}_bed")
                raise InputError(
                    f"{stem}{suffix} is not a .bed. Convert it, then use --bfile {out}:\n"
                    f"  plink2 {source} --max-alleles 2 --make-bed --out {out}"
                )
    raise InputError(
        f"Cannot find {', '.join(absent)}.\n"
        "--bfile takes the path that the .bed, .bim and .fam share, without the extension."
    )


def _read_columns(path: Path, names: list[str], optional: str, default: str) -> pl.DataFrame:
    """The six columns of a .fam or .bim, of which one may be left out of the whole file."""
    table = read_whitespace(path)
    if table.is_empty():
        raise InputError(f"{path} is empty.\nCopy or make the fileset again.")
    present = [name for name in names if name != optional or table.width > len(names)]
    needed = str(len(present) - 1)
    short = table.filter(pl.col(needed).is_null()) if needed in table.columns else table
    if short.height:
        raise InputError(
            f"{path}, line {short['LINE'][0]}: too few columns.\n"
            f"Every line of a {path.suffix} needs six: {' '.join(names)}."
        )
    columns = {optional: pl.lit(default)} | {name: pl.col(str(i)) for i, name in enumerate(present)}
    return table.select("LINE", **columns)


def _read_fam(path: Path) -> pl.DataFrame:
    fam = _read_columns(path, FAM_COLUMNS, "TRAIT", "-9")
    repeats = fam.filter(~pl.struct("FID", "IID").is_first_distinct())
    if repeats.height:
        fid, iid = repeats["FID"][0], repeats["IID"][0]
        first, second = fam.filter(FID=fid, IID=iid)["LINE"][:2]
        raise InputError(
            f"{path}, lines {first} and {second}: sample {fid} {iid} appears twice.\n"
            "Give one of them another IID, and keep the order of the lines."
        )
    return fam.with_columns(pl.col("SEX").replace_strict(_SEXES, default=0, return_dtype=pl.Int8))


def _require_same_samples(fam: pl.DataFrame, first: str, prefix: str, context: Context) -> None:
    other = _read_fam(Path(f"{prefix}.fam"))
    if other.height != fam.height:
        problem = f"{prefix}.fam has {other.height:,} samples, but {first}.fam has {fam.height:,}"
    elif (differs := (other["FID"] != fam["FID"]) | (other["IID"] != fam["IID"])).any():
        found, wanted = (table.filter(differs).row(0, named=True) for table in (other, fam))
        problem = (
            f"{prefix}.fam, line {found['LINE']}: sample {found['FID']} {found['IID']} "
            f"stands where {first}.fam has {wanted['FID']} {wanted['IID']}"
        )
    else:
        if not other.select("SEX", "TRAIT").equals(fam.select("SEX", "TRAIT")):
            context.note(f"Sex or trait differs in {prefix}.fam; those of {first}.fam are used.")
        return
    raise InputError(
        f"{problem}.\nEvery --bfile needs the same samples in the same order; "
        "plink2's --keep and --indiv-sort file make them so."
    )


def _read_bim(path: Path, species: Chromosomes) -> pl.DataFrame:
    bim = _read_columns(path, BIM_COLUMNS, "CM", "0")
    positions = bim["POS"].cast(pl.Float64, strict=False)  # R writes 100000 as 1e+05
    whole = ((positions == positions.floor()) & (positions.abs() < 2.0**53)).fill_null(False)
    if not whole.all():
        line, position = bim.filter(~whole).select("LINE", "POS").row(0)
        raise InputError(
            f"{path}, line {line}: the position {position!r} is not a whole number.\n"
            f"A .bim has no header and six columns: {' '.join(BIM_COLUMNS)}. "
            "Write 0 for an unknown position."
        )
    runs = bim["CHROM"].rle().struct.unnest()  # few, so the work on codes is cheap
    codes = runs["value"].unique(maintain_order=True).to_list()
    for code in codes:
        if not species.allows(code):
            raise InputError(
                f"{path}, line {bim.filter(CHROM=code)['LINE'][0]}: there is no chromosome {code} "
                f"in a species with {species.autosomes} autosomes.\n"
                "Give the number of autosomes with --chr-set N (sheep 26, cattle 29, dog 38)."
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


def _open_bed(prefix: str, n_samples: int, n_variants: int, context: Context) -> Bytes:
    path = Path(f"{prefix}.bed")
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if header not in (MAGIC + VARIANT_MAJOR, MAGIC + INDIVIDUAL_MAJOR):
        raise InputError(
            f"{path} is not a PLINK 1 .bed: it starts with {header.hex(' ') or 'nothing'}, "
            "not 6c 1b 01.\nDecompress it or copy it again, or remake it with plink2 --make-bed."
        )
    by_variant = header.endswith(VARIANT_MAJOR)
    rows, fields = (n_variants, n_samples) if by_variant else (n_samples, n_variants)
    shape = rows, -(-fields // 4)
    expected, actual = HEADER_BYTES + shape[0] * shape[1], path.stat().st_size
    if actual != expected:
        raise InputError(
            f"{path} has {actual:,} bytes, but the {n_samples:,} samples of its .fam and the "
            f"{n_variants:,} variants of its .bim need {expected:,}.\n"
            "The .bed is incomplete, or the .bim or .fam has lost or gained lines. "
            "Copy or make the three files again."
        )
    block = np.memmap(path, np.uint8, "r", HEADER_BYTES, shape)
    if by_variant:
        if n_samples % 4 and (block[:100, -1] >> 2 * (n_samples % 4)).any():
            context.note(
                f"{path} has data after its last sample, which is ignored. "
                "Check that the .fam has not lost a line."
            )
        return block
    if actual > context.memory // 2:
        raise InputError(
            f"{path} is individual-major, and turning it needs --memory {2 * actual // MB + 1}.\n"
            f"Allow that, or convert it once: plink2 --bfile {shlex.quote(prefix)} --make-bed "
            "--out converted"
        )
    context.note(f"{path} is individual-major, and is turned in memory.")
    return _transpose(block, n_variants)


def _transpose(by_sample: Bytes, n_variants: int) -> Bytes:
    """Variant-major rows from individual-major ones."""
    n_samples, width = by_sample.shape
    turned = np.zeros((4 * width, -(-n_samples // 4)), np.uint8)
    step = max(4 * MB // n_samples, 1)
    for start in range(0, width, step):
        for sample in range(4):  # its place in the new byte
            source = np.ascontiguousarray(by_sample[sample::4, start : start + step].T)
            for variant in range(4):  # its place in the old byte
                rows = slice(4 * start + variant, 4 * (start + step), 4)
                turned[rows, : source.shape[1]] |= (source >> 2 * variant & 3) << 2 * sample
    return turned[:n_variants]
