"""From files that a library decodes to rows of calls or dosages, in memory or in a scratch file."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes, Floats, Ints
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.dosages import Dosages
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.store import Block, FileRows
from slsgwas.errors import ChangedError, InputError
from slsgwas.genetics.matching import counted_alleles
from slsgwas.io.fileset import Fileset, Part, checked_variants, join_tables
from slsgwas.kernels.dosages import encode, nearest_calls
from slsgwas.kernels.primitives import row_addresses
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

CALLS_PER_READ = 2**18
HELD_SHARE = 1 / 3  # of the budget, up to which the rows stay in memory


@dataclass(frozen=True)
class Source:
    """One file's checked tables, in which A1 is a comma list at a multiallelic site.

    `read` takes SITE and ALLELE of `counted_alleles`, in the file's order. It yields those rows a
    few at a time, as float32 copies from 0 to 2. A missing one is NaN or negative.
    """

    path: Path
    part: Part
    read: Callable[[Ints, Ints], Generator[Floats]]


@dataclass(frozen=True)
class Wanted:
    """What a saved model asks of the files.

    Its `variants` choose the allele to count at a multiallelic site. If `rows` is given, it takes
    the joined table of variants, and only the rows that it returns are decoded.
    """

    variants: pl.DataFrame
    rows: Callable[[pl.DataFrame], Ints] | None = None


class _FractionError(Exception):
    """A dosage that two bits cannot hold."""


def rows_per_read(n_samples: int) -> int:
    """How many rows a `Source` should yield at a time."""
    return max(CALLS_PER_READ // n_samples, 1)


@contextmanager
def needing(extra: str, flag: str) -> Iterator[None]:
    """Turn the absence of a format's library into advice."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{flag} needs the {extra} extra ({error}).\n"
            f"In the folder of the slsgwas source, run: pip install '.[{extra}]'"
        ) from None


def site_table(
    sites: Iterable[tuple[str, int, str | None, Sequence[str]]],
    path: Path,
    species: Chromosomes | None,
) -> pl.DataFrame:
    """The checked table of a file's chromosomes, positions, IDs and alleles. A2 is the first."""
    schema = {
        "CHROM": pl.String,
        "POS": pl.Int64,
        "ID": pl.String,
        "A1": pl.String,
        "A2": pl.String,
    }
    rows = (
        (chrom or "0", position, name or ".", ",".join(alleles[1:]) or ".", alleles[0])
        for chrom, position, name, alleles in sites
    )
    parts = [
        pl.DataFrame(each, schema, orient="row") for each in batched(rows, 2**14, strict=False)
    ]
    if not parts:
        raise InputError(f"{path} has no variants.\nCopy or make the file again.")
    table = pl.concat(parts).with_columns(CM=pl.lit("0")).with_row_index("LINE", 1)
    return checked_variants(table, path, species or Chromosomes(), "variant")


def at_sites[T](records: Iterable[T], sites: Ints) -> Iterator[T]:
    """The records at these places, which never fall. Nothing is read past the last."""
    numbered, place = enumerate(records), -1
    for site in sites.tolist():
        while place < site:
            if (found := next(numbered, None)) is None:
                return
            place, record = found
        yield record


def decode(sources: Sequence[Source], wanted: Wanted | None, context: Context) -> Fileset:
    """The sources as one fileset: of packed calls if every dosage is whole, and else of bytes."""
    tables = [
        counted_alleles(each.part.bim, wanted.variants if wanted else None) for each in sources
    ]
    parts = [
        each.part._replace(bim=table.with_columns(FILE=pl.lit(number, pl.UInt32)))
        for number, (each, table) in enumerate(zip(sources, tables, strict=True))
    ]
    fam, bim = join_tables(parts, context)
    if multiallelic := int(bim["A1"].str.contains(",").sum()):
        context.note(f"Multiallelic variants, whose ALT alleles count together: {multiallelic:,}.")
    places = bim.select("FILE", "SITE", "ALLELE")
    bim = bim.drop(places.columns)
    rows = None
    if wanted and wanted.rows:
        # Loading checks Y and MT, and an absent variant reads the first row.
        checked = np.flatnonzero(bim["KIND"].is_in(["Y", "MT"]))
        places = places[rows := np.unique(np.r_[0, checked, wanted.rows(bim)])]
    genotypes = _genotypes(sources, places, fam.height, context)
    if rows is not None:  # the others lie past the last row, where reading them is an error
        genotypes.variants = np.full(bim.height, len(rows), np.int32)
        genotypes.variants[rows] = np.arange(len(rows))
    return Fileset(fam, bim, genotypes, parts[0].species)


def _genotypes(
    sources: Sequence[Source], places: pl.DataFrame, n_samples: int, context: Context
) -> Genotypes:
    with suppress(_FractionError):  # the first of which starts the reading again
        return Genotypes([_rows(sources, places, True, context)], n_samples)
    context.note("The genotypes are dosages, which are held in steps of 0.01 copies.")
    return Dosages([_rows(sources, places, False, context)], n_samples)


def _rows(sources: Sequence[Source], places: pl.DataFrame, whole: bool, context: Context) -> Block:
    n_samples, pool = sources[0].part.fam.height, context.pool
    shape = places.height, -(-n_samples // 4) if whole else n_samples
    size = shape[0] * shape[1]
    with closing(_encoded(sources, places, whole, context)) as batches:
        # A cluster's workers read the file themselves.
        if not pool.executor.slots and size <= HELD_SHARE * pool.memory and pool.fits(2 * size):
            rows, start = np.empty(shape, np.uint8), 0
            for batch in batches:
                rows[start : (start := start + len(batch))] = batch
            return rows
        first = next(batches)  # which mostly shows whether they are whole, and so the true size
        with context.scratch.writing(size) as (path, file):
            file.write(first.data)
            file.writelines(batch.data for batch in batches)
    context.note(f"The decoded genotypes ({size // MB + 1:,} MB) are in a scratch file, {path}.")
    return FileRows(path, 0, shape)


def _encoded(
    sources: Sequence[Source], places: pl.DataFrame, whole: bool, context: Context
) -> Generator[Bytes]:
    with context.pool.progress("Decoding genotypes", places.height) as advance:
        for (number,), own in places.group_by("FILE", maintain_order=True):
            source, count = sources[number], 0
            with closing(source.read(own["SITE"].to_numpy(), own["ALLELE"].to_numpy())) as batches:
                for copies in batches:
                    context.pool.poll()
                    yield _encode(copies, whole)
                    advance(len(copies))
                    count += len(copies)
            if count != own.height:
                raise ChangedError(source.path)


def _encode(copies: Floats, whole: bool) -> Bytes:
    codes: Ints = np.empty(copies.shape, np.int8)
    all_whole = encode(copies, codes)
    if not whole:
        return codes.view(np.uint8)
    if not all_whole:
        raise _FractionError
    calls = np.empty((len(codes), -(-codes.shape[1] // 4)), np.uint8)
    nearest_calls(row_addresses(codes), codes.shape[1], calls)
    return calls
