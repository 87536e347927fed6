"""PLINK 2 filesets, whose dosages or calls pgenlib reads. A1 is ALT."""

import os
import re
from collections.abc import Generator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
lazy import pgenlib

from slsgwas.arrays import Floats, Ints
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.errors import InputError
from slsgwas.io.decoding import Source, needing, rows_per_read
from slsgwas.io.fileset import Part, checked_samples, checked_variants
from slsgwas.io.inputs import member
from slsgwas.io.plink import plink_columns, require_files, six_columns
from slsgwas.io.text import read_text

PSAM_NAMES = {"FID": "FID", "IID": "IID", "FATHER": "PAT", "MOTHER": "MAT", "SEX": "SEX"}
PVAR_NAMES = {"CHROM": "CHROM", "ID": "ID", "CM": "CM", "POS": "POS", "A1": "ALT", "A2": "REF"}
VARIABLE_WIDTH = b"\x10"  # the first storage mode with multiallelic variants


def open_pgen(prefix: str, species: Chromosomes | None, memory: int) -> Source:
    """Check a fileset's tables, of which none may take more than `memory` bytes."""
    require_files(prefix, "--pfile", [".pgen", ".pvar", ".psam"], species)
    text = read_text(path := member(prefix, ".pvar"), memory)
    if stated := re.match(r"(?:##.*\n)*?##chrSet=.*?(?:Pair|Autosome)Ct=(\d{1,6})", text):
        if species and species.autosomes != int(stated[1]):
            raise InputError(f"{path} states {stated[1]} autosomes. Drop --chr-set.")
        species = Chromosomes(int(stated[1]))
    if (found := _header(text, "CHROM", ["POS", "ID", "REF", "ALT"], path)) is None:
        bim = six_columns(text, list(PVAR_NAMES), path)
    else:
        bim = _columns(text, *found, PVAR_NAMES, path)
    bim = checked_variants(bim, path, species or Chromosomes())
    psam, pgen = Path(f"{prefix}.psam"), Path(f"{prefix}.pgen")
    part = Part(psam, _read_psam(psam, memory), bim, species)
    return Source(pgen, part, partial(_read, pgen, part))


def _read(path: Path, part: Part, sites: Ints, alleles: Ints) -> Generator[Floats]:
    n_samples, n_variants = part.fam.height, part.bim.height
    counts = part.bim["A1"].str.count_matches(",", literal=True).to_numpy() + 2
    offsets = np.r_[0, counts].cumsum().astype(np.uintp) if counts.max() > 2 else None
    step = rows_per_read(n_samples)
    with path.open("rb") as file:
        if offsets is not None and file.read(3)[2:] < VARIABLE_WIDTH:  # pgenlib would crash
            raise InputError(
                f"The .pvar of {path} has multiallelic variants, which this kind of .pgen cannot "
                "hold.\nCheck that the two files belong together."
            )
    try:
        with (
            needing("pgen", "--pfile"),
            pgenlib.PgenReader(
                os.fsencode(path), n_samples, n_variants, allele_idx_offsets=offsets
            ) as reader,
        ):
            for start in range(0, len(sites), step):
                own = sites[start : start + step].astype(np.uint32)
                reader.read_dosages_list(own, copies := np.empty((len(own), n_samples), np.float32))
                for row in np.flatnonzero(counts[own] > 2):
                    allele, out = alleles[start + row], copies[row]
                    reader.read_dosages(own[row], out, allele_idx=max(allele, 0))
                    if allele < 0:
                        np.subtract(2, out, out, where=out >= 0)
                yield copies
    except RuntimeError as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise InputError(
            f"{path} is damaged, or does not match the {n_samples:,} samples of its .psam and "
            f"the {n_variants:,} variants of its .pvar.\npgenlib says: {str(cause).strip()}"
        ) from None


def _header(text: str, first: str, needed: list[str], path: Path) -> tuple[int, list[str]] | None:
    """The last of the # lines at the top and its names, or None for the layout of PLINK 1."""
    if not (top := re.match(rf"(?:#.*\n)*#((?:{first})\b.*\n)", text)):
        return None
    line, names = top[0].count("\n"), top[1].split()
    if len(set(names)) < len(names) or not set(needed) <= set(names):
        raise InputError(f"{path}, line {line}: the header needs {', '.join(needed)}, once each.")
    return line, names


def _columns(
    text: str, line: int, names: list[str], ours: dict[str, str], path: Path
) -> pl.DataFrame:
    """The columns under our names. An absent one is 0."""
    places = {key: names.index(name) for key, name in ours.items() if name in names}
    table = plink_columns(text, places, names, path, line + 1)
    return table.with_columns(pl.lit("0").alias(key) for key in ours if key not in places)


def _read_psam(path: Path, memory: int) -> pl.DataFrame:
    if (found := _header(text := read_text(path, memory), "FID|IID", ["IID"], path)) is None:
        return checked_samples(six_columns(text, [*PSAM_NAMES, "TRAIT"], path), path)
    # Several traits are a choice for --pheno and --pheno-name to make.
    traits = [name for name in found[1] if name not in {*PSAM_NAMES.values(), "SID"}]
    extra = {"TRAIT": traits[0]} if len(traits) == 1 else {}
    fam = _columns(text, *found, PSAM_NAMES | extra | {x: x for x in {"SID"} & {*found[1]}}, path)
    if "SID" in fam:  # one person's samples are named IID_SID
        repeated = pl.struct("FID", "IID").is_duplicated()
        name = pl.when(repeated).then(pl.concat_str("IID", "SID", separator="_")).otherwise("IID")
        fam = fam.with_columns(IID=name, FILE_IID="IID")
    return checked_samples(fam if extra else fam.with_columns(TRAIT=pl.lit("-9")), path)
