"""Checking, opening and writing PLINK 1 filesets."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import Genotypes, pack
from slsgwas.data.store import Block, FileRows
from slsgwas.errors import InputError
from slsgwas.files import is_file
from slsgwas.io.fileset import (
    BIM_COLUMNS,
    FAM_COLUMNS,
    Fileset,
    Part,
    checked_samples,
    checked_variants,
    join_parts,
)
from slsgwas.io.inputs import member
from slsgwas.io.output import Content
from slsgwas.io.text import read_text, single_spaced
from slsgwas.io.tsv import tsv
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

MAGIC = b"\x6c\x1b"
VARIANT_MAJOR, INDIVIDUAL_MAJOR = b"\x01", b"\x00"
HEADER_BYTES = 3
_FLAGS = {".bed": "--bfile", ".pgen": "--pfile", ".bgen": "--bgen"}
_FLAGS |= dict.fromkeys([".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"], "--vcf")


def read_filesets(
    prefixes: Sequence[str], species: Chromosomes | None, context: Context
) -> Fileset:
    """Check the filesets and map their genotypes, without reading those."""
    for prefix in prefixes:
        require_files(prefix, "--bfile", [".bed", ".bim", ".fam"], species)
    parts, blocks = [], []
    for prefix in prefixes:
        fam_path, bim_path = Path(f"{prefix}.fam"), member(prefix, ".bim")
        fam = six_columns(read_text(fam_path, context.memory), FAM_COLUMNS, fam_path)
        bim = six_columns(read_text(bim_path, context.memory), BIM_COLUMNS, bim_path)
        bim = checked_variants(bim, bim_path, species or Chromosomes())
        blocks.append(_open_bed(prefix, fam.height, bim.height, species, context))
        parts.append(Part(fam_path, checked_samples(fam, fam_path), bim, species))
    return join_parts(parts, blocks, context)


def fileset_contents(
    fam: pl.DataFrame, bim: pl.DataFrame, genotypes: Genotypes
) -> dict[str, Content]:
    """The outputs "bed", "bim" and "fam". PLINK allows no comma in a .bim's allele: C,T is C/T."""
    bim = bim.with_columns(pl.col("A1").str.replace_all(",", "/", literal=True))

    def bed() -> Iterator[bytes | memoryview]:
        yield MAGIC + VARIANT_MAJOR
        yield from (rows.data for rows in genotypes.bed_slices())

    return {
        "bed": bed(),
        "bim": tsv([bim.select(BIM_COLUMNS)], header=False),
        "fam": tsv([fam.select(FAM_COLUMNS)], header=False),
    }


def require_files(
    prefix: str, flag: str, suffixes: Sequence[str], species: Chromosomes | None
) -> None:
    """Refuse an incomplete fileset, with the way to use another format if one lies there."""
    absent = [prefix + suffix for suffix in suffixes if not is_file(member(prefix, suffix))]
    if not absent:
        return
    if prefix + suffixes[0] in absent:
        for suffix, other_flag in _FLAGS.items():
            if Path(file := (stem := prefix.removesuffix(suffix)) + suffix).is_file():
                value = shlex.quote(stem if other_flag.endswith("file") else file)
                raise InputError(f"{file} needs {other_flag} {value}, not {flag}.")
        if is_file((stem := prefix.removesuffix(".ped")) + ".ped"):
            advice = conversion(["plink1.9", "--file", stem], stem, species)
            raise InputError(f"{stem}.ped is not a {suffixes[0]}. {advice}")
    raise InputError(
        f"Cannot find {', '.join(absent)}.\n"
        f"{flag} takes the path that the {', '.join(suffixes)} share, without the extension."
    )


def conversion(source: list[str], stem: str, species: Chromosomes | None) -> str:
    """How to make a .bed with the PLINK command that starts with these words."""
    out, count = f"{Path(stem).name}_bed", ["--chr-set", str(species.autosomes)] if species else []
    command = shlex.join([*source, *count, "--allow-extra-chr", "--make-bed", "--out", out])
    return f"Convert it, then use --bfile {shlex.quote(out)}:\n  {command}"


def six_columns(text: str, names: list[str], path: Path) -> pl.DataFrame:
    """A .fam's or a .bim's columns. The trait or the centimorgans may be left out of every line."""
    six = re.search(r"(?m)^[ \t]*+(\S++[ \t]++){5}\S", text)
    blanks = {x: pl.lit(y) for x, y in {"TRAIT": "-9", "CM": "0"}.items() if x in names and not six}
    places = {x: i for i, x in enumerate(x for x in names if x not in blanks)}
    return plink_columns(text, places, names, path).with_columns(**blanks)


def plink_columns(
    text: str, places: dict[str, int], names: list[str], path: Path, first: int = 1
) -> pl.DataFrame:
    """LINE and some columns of a file that PLINK divides at spaces, where quotes mean nothing."""
    schema = {str(i): pl.String for i in range(max(places.values()) + 1)}
    table = pl.read_csv(
        single_spaced(text, "\t").encode(),
        has_header=False,
        separator="\t",
        quote_char=None,
        skip_lines=first - 1,
        schema=schema,
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
    ).with_row_index("LINE", first)
    table = table.drop_nulls("0").select("LINE", **{x: str(i) for x, i in places.items()})
    if table.is_empty():
        raise InputError(f"{path} is empty.\nCopy or make the fileset again.")
    if len(short := table.filter(pl.col(max(places, key=places.__getitem__)).is_null())):
        raise InputError(
            f"{path}, line {short['LINE'][0]}: too few columns.\nIt needs {' '.join(names)}."
        )
    return table


def _open_bed(
    prefix: str, n_samples: int, n_variants: int, species: Chromosomes | None, context: Context
) -> Block:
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
    block = FileRows(path, HEADER_BYTES, shape)
    if by_variant:
        if n_samples % 4 and (block.head(100)[:, -1] >> 2 * (n_samples % 4)).any():
            context.note(
                f"{path} has data after its last sample, which is ignored. "
                "Check that the .fam has not lost a line."
            )
        return block
    if actual > context.memory // 2:
        raise InputError(
            f"{path} is individual-major, and turning it needs --memory {2 * actual // MB + 1}.\n"
            + conversion(["plink2", "--bfile", prefix], prefix, species)
        )
    context.note(f"{path} is individual-major, and is turned in memory.")
    context.pool.require(2 * actual, f"Turning {path}", "convert it with plink2 --make-bed")
    return _transpose(block.head(n_samples), n_variants)


def _transpose(by_sample: Bytes, n_variants: int) -> Bytes:
    """Variant-major rows from individual-major ones."""
    n_samples, width = by_sample.shape
    in_byte = np.array([2, -9, 1, 0], np.int8)[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    turned, step = np.empty((4 * width, -(-n_samples // 4)), np.uint8), max(MB // n_samples, 1)
    for start in range(0, width, step):
        copies = in_byte[by_sample[:, start : start + step]].reshape(n_samples, -1)
        turned[4 * start : 4 * (start + step)] = pack(copies.T)
    return turned[:n_variants]
