"""PLINK 2 filesets, decoded into packed hard calls."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
lazy import pgenlib

from slsgwas.arrays import Bytes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import pack
from slsgwas.errors import InputError
from slsgwas.files import is_file
from slsgwas.io.fileset import Fileset, Part, checked_samples, checked_variants, join_parts
from slsgwas.io.plink import conversion, read_bim, read_fam, require_files
from slsgwas.io.text import column_name, read_bytes, split_whitespace
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

CALLS_PER_READ = 2**22
PSAM_IDENTITY = {"FID", "IID", "SID", "PAT", "MAT", "SEX", "LINE"}


def read_pgen_filesets(prefixes: Sequence[str], species: Chromosomes, context: Context) -> Fileset:
    """A1 is ALT. At a multiallelic site it is all the ALT alleles together."""
    tables = []
    for prefix in prefixes:
        source = f"--pfile {shlex.quote(prefix)}"
        if is_file(f"{prefix}.pvar.zst") and not is_file(f"{prefix}.pvar"):
            raise InputError(
                f"{prefix}.pvar.zst is compressed. Unpack it:\n  plink2 --zst-decompress "
                + shlex.join([f"{prefix}.pvar.zst", f"{prefix}.pvar"])
            )
        require_files(prefix, "--pfile", [".pgen", ".pvar", ".psam"])
        fam = _read_psam(Path(f"{prefix}.psam"), context.memory)
        tables.append((fam, _read_pvar(Path(f"{prefix}.pvar"), species, context.memory)))
    if (size := sum(fam.height * bim.height // 4 for fam, bim in tables)) > context.memory // 2:
        raise InputError(
            f"Decoding the .pgen needs --memory {2 * size // MB + 1}, while a .bed can stream.\n"
            + conversion(source, prefix)
        )
    parts = [
        Part(
            Path(f"{prefix}.psam"),
            fam,
            bim,
            _decode(f"{prefix}.pgen", fam.height, bim.height, context),
        )
        for prefix, (fam, bim) in zip(prefixes, tables, strict=True)
    ]
    if multiallelic := sum(int(part.bim["A1"].str.contains(",").sum()) for part in parts):
        context.note(f"Multiallelic variants, whose ALT alleles count together: {multiallelic:,}.")
    context.note("The .pgen's hard calls are used; dosages and phase are not.")
    return join_parts(parts, context)


def _headed(path: Path, needed: Sequence[str], memory: int) -> pl.DataFrame | None:
    """The columns under a # header line, or None for the headerless layout of PLINK 1."""
    data, start, line = read_bytes(path, memory), 0, 1
    while data.startswith(b"##", start):
        start, line = data.find(b"\n", start) + 1 or len(data), line + 1
    if not data.startswith(b"#", start):
        return None
    rows = split_whitespace(data[start + 1 :], line, path)
    names = rows.row(0)[:-1] if rows.height else []
    header = {str(i): column_name(name) for i, name in enumerate(names) if name}
    if len(set(header.values())) < len(header) or not set(needed) <= set(header.values()):
        raise InputError(f"{path}, line {line}: the header needs {', '.join(needed)}, once each.")
    table = rows[1:].select(*header, "LINE").rename(header)
    short = table.filter(pl.any_horizontal(pl.col(needed).is_null()))
    if table.is_empty() or short.height:
        where = f", line {short['LINE'][0]}: too few columns" if short.height else " has no rows"
        raise InputError(f"{path}{where}.\nCopy or make the fileset again.")
    return table


def _read_psam(path: Path, memory: int) -> pl.DataFrame:
    table = _headed(path, ["IID"], memory)
    if table is None:
        return read_fam(path, memory)
    traits = [name for name in table.columns if name not in PSAM_IDENTITY]
    # Several traits are a choice for --pheno and --pheno-name to make.
    sources = {"FID": "FID", "FATHER": "PAT", "MOTHER": "MAT", "SEX": "SEX"}
    fam = table.select(
        "IID",
        "LINE",
        TRAIT=pl.col(traits[0]) if len(traits) == 1 else pl.lit("-9"),
        **{ours: pl.col(name) if name in table else pl.lit("0") for ours, name in sources.items()},
    )
    return checked_samples(fam.fill_null("0"), path)


def _read_pvar(path: Path, species: Chromosomes, memory: int) -> pl.DataFrame:
    table = _headed(path, ["CHROM", "POS", "ID", "REF", "ALT"], memory)
    if table is None:
        return read_bim(path, species, memory)
    distance = pl.col("CM") if "CM" in table else pl.lit("0")
    bim = table.select("LINE", "CHROM", "ID", "POS", CM=distance, A1="ALT", A2="REF")
    return checked_variants(bim, path, species)


def _decode(path: str, n_samples: int, n_variants: int, context: Context) -> Bytes:
    try:
        open_reader = pgenlib.PgenReader
    except ImportError:
        raise InputError(
            "--pfile needs the package pgenlib. Install it with: pip install pgenlib"
        ) from None
    rows = np.empty((n_variants, -(-n_samples // 4)), np.uint8)
    step = max(CALLS_PER_READ // n_samples, 1)
    references = np.empty((step, n_samples), np.int8)
    try:
        with (
            open_reader(os.fsencode(path), n_samples, n_variants) as reader,
            context.pool.progress("Decoding genotypes", n_variants) as advance,
        ):
            for start in range(0, n_variants, step):
                count = min(step, n_variants - start)
                reader.read_range(start, start + count, references[:count], allele_idx=0)
                rows[start : start + count] = pack(references[:count], of_a2=True)
                advance(count)
    except RuntimeError as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise InputError(
            f"{path} is damaged, or does not match the {n_samples:,} samples of its .psam and the "
            f"{n_variants:,} variants of its .pvar.\npgenlib says: {str(cause).strip()}"
        ) from None
    return rows
