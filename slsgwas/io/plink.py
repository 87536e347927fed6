"""Checking, opening and writing PLINK 1 filesets."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import Genotypes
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
from slsgwas.io.output import Content
from slsgwas.io.text import read_whitespace
from slsgwas.io.tsv import tsv
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

MAGIC = b"\x6c\x1b"
VARIANT_MAJOR, INDIVIDUAL_MAJOR = b"\x01", b"\x00"
HEADER_BYTES = 3
# The plink2 arguments that read each other format.
_OTHER_FORMATS = {
    ".vcf": "--vcf {file}",
    ".vcf.gz": "--vcf {file}",
    ".vcf.bgz": "--vcf {file}",
    ".bcf": "--bcf {file}",
    ".bgen": "--bgen {file} ref-first --sample {stem}.sample",
}


def read_filesets(prefixes: Sequence[str], species: Chromosomes, context: Context) -> Fileset:
    """Check the filesets and map their genotypes, without reading those."""
    for prefix in prefixes:
        require_files(prefix, "--bfile", [".bed", ".bim", ".fam"])
    parts = []
    for prefix in prefixes:
        fam_path, bim_path = Path(f"{prefix}.fam"), Path(f"{prefix}.bim")
        fam, bim = read_fam(fam_path, context.memory), read_bim(bim_path, species, context.memory)
        parts.append(Part(fam_path, fam, bim, _open_bed(prefix, fam.height, bim.height, context)))
    return join_parts(parts, context)


def fileset_contents(
    fam: pl.DataFrame, bim: pl.DataFrame, genotypes: Genotypes
) -> dict[str, Content]:
    """The outputs "bed", "bim" and "fam"."""

    def bed() -> Iterator[bytes | memoryview]:
        yield MAGIC + VARIANT_MAJOR
        yield from (rows.data for rows in genotypes.bed_slices())

    return {
        "bed": bed(),
        "bim": tsv([bim.select(BIM_COLUMNS)], header=False),
        "fam": tsv([fam.select(FAM_COLUMNS)], header=False),
    }


def require_files(prefix: str, flag: str, suffixes: Sequence[str]) -> None:
    """Refuse an incomplete fileset, with the way to use another format if one lies there."""
    absent = [prefix + suffix for suffix in suffixes if not is_file(prefix + suffix)]
    if not absent:
        return
    if prefix + suffixes[0] in absent:
        for suffix, other_flag in {".bed": "--bfile", ".pgen": "--pfile"}.items():
            if Path((stem := prefix.removesuffix(suffix)) + suffix).is_file():
                raise InputError(
                    f"{stem}{suffix} needs {other_flag} {shlex.quote(stem)}, not {flag}."
                )
        for suffix, arguments in _OTHER_FORMATS.items():
            stem = prefix.removesuffix(suffix)
            if is_file(stem + suffix):
                source = arguments.format(file=shlex.quote(stem + suffix), stem=shlex.quote(stem))
                raise InputError(
                    f"{stem}{suffix} is not a {suffixes[0]}. {conversion(source, stem)}"
                )
    raise InputError(
        f"Cannot find {', '.join(absent)}.\n"
        f"{flag} takes the path that the {', '.join(suffixes)} share, without the extension."
    )


def conversion(source: str, stem: str) -> str:
    """How to make a .bed from the input that these plink2 arguments name."""
    out = shlex.quote(f"{Path(stem).name}_bed")
    command = f"plink2 {source} --max-alleles 2 --make-bed --out {out}"
    return f"Convert it, then use --bfile {out}:\n  {command}"


def _read_columns(
    path: Path, names: list[str], optional: str, default: str, memory: int | None
) -> pl.DataFrame:
    """The six columns of a .fam or .bim, of which one may be left out of the whole file."""
    table = read_whitespace(path, memory)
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


def read_fam(path: Path, memory: int | None = None) -> pl.DataFrame:
    return checked_samples(_read_columns(path, FAM_COLUMNS, "TRAIT", "-9", memory), path)


def read_bim(path: Path, species: Chromosomes, memory: int | None = None) -> pl.DataFrame:
    return checked_variants(_read_columns(path, BIM_COLUMNS, "CM", "0", memory), path, species)


def _open_bed(prefix: str, n_samples: int, n_variants: int, context: Context) -> Block:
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
            f"Allow that, or convert it once: plink2 --bfile {shlex.quote(prefix)} --make-bed "
            "--out converted"
        )
    context.note(f"{path} is individual-major, and is turned in memory.")
    context.pool.require(2 * actual, f"Turning {path}", "convert it with plink2 --make-bed")
    return _transpose(block.head(n_samples), n_variants)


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
