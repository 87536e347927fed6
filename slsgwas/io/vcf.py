"""VCF and BCF files, read by pysam: each sample's DS, or else its GT. A1 is ALT.

pysam makes an object of each call, which is slow. So it prints the records that it has parsed, and
polars turns their samples' columns into numbers.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
lazy import pysam

from slsgwas.arrays import Floats, Ints
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.errors import InputError
from slsgwas.io.decoding import Source, at_sites, needing, rows_per_read, site_table
from slsgwas.io.fileset import Part
from slsgwas.io.oxford import samples_of

SLACK = 0.01  # by which rounded dosages may pass their range


class _Layout(NamedTuple):
    """What records need in common to be converted together."""

    fields: str  # FORMAT
    n_alts: int
    allele: int  # to count: 0 for REF, or -1 for any ALT
    on_x: bool


class _Record(NamedTuple):
    layout: _Layout
    site: str
    calls: bytes  # a line for each sample


def open_vcf(
    path: Path, listed: tuple[Path, pl.DataFrame] | None, species: Chromosomes | None
) -> Source:
    """Check a VCF or BCF and list its variants. `listed` is a .sample and its table."""
    with _reader(path) as reader:
        ids = list(reader.header.samples)
        fam_path, fam = samples_of(path, len(ids), ids, listed)
        if reader.format == "VCF" and reader.compression == "NONE":
            _require_last_line(path)
        reader.subset_samples([])
        bim = site_table(((x.chrom, x.pos, x.id, x.alleles or ()) for x in reader), path, species)
    on_x = (bim["KIND"] == "X").to_numpy()
    return Source(path, Part(fam_path, fam, bim, species), partial(_read, path, on_x))


@contextmanager
def _reader(path: Path) -> Iterator[pysam.VariantFile]:
    with needing("vcf", "--vcf"):
        verbosity = pysam.set_verbosity(0)
    try:
        with path.open("rb") as file, pysam.VariantFile(file) as reader:  # by name, gzip fails
            yield reader
    except (ValueError, OSError, TypeError) as error:
        # pysam raises the TypeError as it tries to name a file that it could not read.
        cause = "a block cannot be read" if isinstance(error, TypeError) else error
        raise InputError(
            f"{path} is cut short, damaged or not a VCF or BCF: {cause}.\nCopy or make the file "
            "again. `bcftools view` shows where it fails."
        ) from None
    finally:
        pysam.set_verbosity(verbosity)


def _require_last_line(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(-1, 2)
        if file.read() != b"\n":
            raise InputError(
                f"{path} ends within a line, so it seems to be cut short.\n"
                "Copy it again or, if it is whole, end its last line."
            )


def _read(path: Path, on_x: Ints, sites: Ints, alleles: Ints) -> Generator[Floats]:
    with _reader(path) as reader:
        n_samples = len(reader.header.samples)
        records = map(
            _record, at_sites(reader, sites), alleles.tolist(), on_x[sites].tolist(), strict=False
        )
        for batch in batched(records, rows_per_read(n_samples), strict=False):
            copies = np.empty((len(batch), n_samples), np.float32)
            for layout in dict.fromkeys(each.layout for each in batch):
                rows = [row for row, each in enumerate(batch) if each.layout == layout]
                copies[rows] = _copies(path, [batch[row] for row in rows]).reshape(len(rows), -1)
            yield copies


def _record(record: pysam.VariantRecord, allele: int, on_x: bool) -> _Record:
    *_, fields, calls = str(record).encode().split(b"\t", 9)
    layout = _Layout(fields.decode(), len(record.alts or ()), allele, on_x)
    return _Record(layout, f"{record.chrom}:{record.pos}", calls.replace(b"\t", b"\n"))


def _copies(path: Path, records: Sequence[_Record]) -> Floats:
    """Each call of records with one layout, from 0 to 2 or NaN. A haploid call counts twice."""
    layout = records[0].layout
    names = layout.fields.split(":")
    if not (used := [name for name in names if name in ("GT", "DS")]):
        raise InputError(
            f"{path}: the variant at {records[0].site} has {layout.fields}, but neither DS nor GT."
            "\nAdd DS, for example with `bcftools +dosage` or `plink2 --vcf FILE dosage=GP`."
        )
    if layout.on_x and "GT" not in used:
        raise InputError(
            f"{path}: the variant at {records[0].site} has DS but no GT to show whether a male's "
            "dosage goes up to 1 or to 2.\nKeep GT in the file, or leave chromosome X out of it."
        )
    table = pl.read_csv(
        b"".join(record.calls for record in records),
        has_header=False,
        separator=":",
        quote_char=None,
        schema=dict.fromkeys(names, pl.String),
        columns=[names.index(name) for name in used],
    )
    called, ploidy = np.full(table.height, np.nan, np.float32), np.full(table.height, 2, np.int8)
    if "GT" in used:
        kinds = table["GT"].unique().to_list()
        codes = table["GT"].cast(pl.Enum(kinds)).to_physical().to_numpy()
        meanings = np.array([_call(kind, layout) for kind in kinds], np.float32)
        called, ploidy = meanings[:, 0].take(codes), meanings[:, 1].take(codes)
    copies, wrong = called, np.isinf(called)
    if "DS" in used:
        doses = _doses(table["DS"], layout)
        # A lone dot is a haploid call's GT, but also stands for ./.
        ploidy = np.where(np.isnan(called) & (doses > 1 + SLACK), 2, ploidy)
        wrong |= (doses < -SLACK) | (doses > ploidy + SLACK)
        doses = ploidy - doses if layout.allele == 0 else doses
        copies = np.where(np.isnan(doses), called, doses.clip(0))
    if wrong.any():
        row, sample = divmod(place := int(wrong.argmax()), table.height // len(records))
        raise InputError(
            f"{path}: sample {sample + 1:,} has {':'.join(used)} {':'.join(table.row(place))} at "
            f"{records[row].site}.\nA call needs one or two of the site's alleles, and a DS for "
            "each ALT that sum to no more than that."
        )
    copies *= 3 - ploidy
    return copies


def _call(text: str, layout: _Layout) -> tuple[float, int]:
    """A GT's copies and ploidy. The copies are NaN if it is missing, and infinite if invalid."""
    alleles = re.findall(r"\d+|\.", text)
    if len(alleles) > 2:
        return np.inf, 2
    if "." in alleles:
        return np.nan, len(alleles) if layout.on_x else 2
    numbers = list(map(int, alleles))
    if max(numbers) > layout.n_alts:
        return np.inf, 2
    return sum(x > 0 if layout.allele < 0 else x == layout.allele for x in numbers), len(numbers)


def _doses(cells: pl.Series, layout: _Layout) -> Floats:
    """DS of the counted ALT allele, or else of all. NaN if missing, and infinite if invalid."""
    if layout.n_alts <= 1:
        doses = cells.cast(pl.Float32, strict=False)
    else:
        lists = cells.str.split(",").cast(pl.List(pl.Float32), strict=False)
        each = [lists.list.get(k, null_on_oob=True) for k in range(layout.n_alts)]
        doses = each[layout.allele - 1] if layout.allele > 0 else sum(each[1:], each[0])
    unread = doses.is_null().arg_true()
    invalid = unread.filter(~cells.gather(unread).str.contains(r"(^|,)\.(,|$)"))
    return doses.scatter(invalid, np.inf).to_numpy()
