"""PLINK 2 filesets, decoded into packed hard calls."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy import pgenlib

from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genotypes import pack
from slsgwas.errors import InputError
from slsgwas.genetics.matching import counted_alleles
from slsgwas.io.fileset import Fileset, Part, checked_samples, checked_variants, join_parts
from slsgwas.io.inputs import member
from slsgwas.io.plink import conversion, plink_columns, require_files, six_columns
from slsgwas.io.text import read_text
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

CALLS_PER_READ = 2**22
PSAM_NAMES = {"FID": "FID", "IID": "IID", "FATHER": "PAT", "MOTHER": "MAT", "SEX": "SEX"}
PVAR_NAMES = {"CHROM": "CHROM", "ID": "ID", "CM": "CM", "POS": "POS", "A1": "ALT", "A2": "REF"}


@dataclass(frozen=True)
class PgenFileset:
    """One fileset's checked tables. A1 is ALT, which is a comma list at a multiallelic site."""

    prefix: str
    fam: pl.DataFrame
    bim: pl.DataFrame
    species: Chromosomes | None

    @staticmethod
    def at(prefix: str, species: Chromosomes | None, memory: int) -> PgenFileset:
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
        return PgenFileset(prefix, _read_psam(Path(f"{prefix}.psam"), memory), bim, species)

    @contextmanager
    def reader(self) -> Iterator[Any]:
        """pgenlib's reader, whose errors name the files."""
        path, n_samples, n_variants = f"{self.prefix}.pgen", self.fam.height, self.bim.height
        alleles = self.bim["A1"].str.count_matches(",", literal=True).to_numpy() + 2
        offsets = np.r_[0, alleles].cumsum().astype(np.uintp) if alleles.max() > 2 else None
        try:
            with pgenlib.PgenReader(
                os.fsencode(path), n_samples, n_variants, allele_idx_offsets=offsets
            ) as reader:
                yield reader
        except ImportError:
            raise InputError("--pfile needs pgenlib. Install it: pip install pgenlib") from None
        except RuntimeError as error:
            cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
            raise InputError(
                f"{path} is damaged, or does not match the {n_samples:,} samples of its .psam and "
                f"the {n_variants:,} variants of its .pvar.\npgenlib says: {str(cause).strip()}"
            ) from None

    def hard_calls(self, context: Context, wanted: pl.DataFrame | None = None) -> Part:
        """A site's ALT alleles count together, unless the table `wanted` names one of them."""
        bim, n_samples = counted_alleles(self.bim, wanted), self.fam.height
        sites, alleles = bim["SITE"].to_numpy(writable=True), bim["ALLELE"].to_numpy()
        rows = np.empty((bim.height, -(-n_samples // 4)), np.uint8)
        step = max(CALLS_PER_READ // n_samples, 1)
        copies = np.empty((step, n_samples), np.int8)
        with (
            self.reader() as reader,
            context.pool.progress("Decoding genotypes", len(rows)) as advance,
        ):
            for start in range(0, len(rows), step):
                count = len(part := sites[start : start + step])
                reader.read_list(part, copies[:count], allele_idx=0)
                rows[start : start + count] = pack(copies[:count], of_a2=True)
                advance(count)
            for row in np.flatnonzero(alleles >= 0):
                reader.read(sites[row], copies[0], allele_idx=alleles[row])
                rows[row] = pack(copies[:1])
        psam = Path(f"{self.prefix}.psam")
        return Part(psam, self.fam, bim.drop("SITE", "ALLELE"), rows, self.species)


def read_pgen_filesets(
    prefixes: Sequence[str],
    species: Chromosomes | None,
    context: Context,
    wanted: pl.DataFrame | None = None,
) -> Fileset:
    filesets = [PgenFileset.at(prefix, species, context.memory) for prefix in prefixes]
    if (size := sum(x.fam.height * x.bim.height // 4 for x in filesets)) > context.memory // 2:
        lines = [f"Decoding the .pgen needs --memory {2 * size // MB + 1}, while a .bed streams."]
        for x in prefixes:
            source = ["--pfile", x, *["vzs"] * (member(x, ".pvar").suffix == ".zst")]
            lines.append(conversion(["plink2", *source, "--max-alleles", "2"], x, species))
        raise InputError("\n".join(lines))
    parts = [each.hard_calls(context, wanted) for each in filesets]
    if multiallelic := sum(int(part.bim["A1"].str.contains(",").sum()) for part in parts):
        context.note(f"Multiallelic variants, whose ALT alleles count together: {multiallelic:,}.")
    context.note("The .pgen's hard calls are used; dosages and phase are not.")
    return join_parts(parts, context)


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
