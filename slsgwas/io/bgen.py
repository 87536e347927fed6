"""BGEN files, read by the bgen library. A1 is a variant's second allele."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import polars as pl
lazy from bgen.reader import BgenReader, BgenVar

from slsgwas.arrays import Floats, Ints
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.errors import InputError
from slsgwas.io.decoding import Source, at_sites, needing, rows_per_read, site_table
from slsgwas.io.fileset import Part
from slsgwas.io.oxford import samples_of


def open_bgen(
    path: Path, listed: tuple[Path, pl.DataFrame] | None, species: Chromosomes | None
) -> Source:
    """Check a BGEN and list its variants. `listed` is a .sample and its table."""
    with _reader(path) as reader:
        ids = reader.samples if reader.header.has_sample_ids else None
        fam_path, fam = samples_of(path, reader.header.nsamples, ids, listed)
        sites = (
            (
                each.chrom,
                each.pos,
                each.varid if each.rsid in ("", ".") else each.rsid,
                each.alleles,
            )
            for each in reader
        )
        bim = site_table(sites, path, species)
    return Source(path, Part(fam_path, fam, bim, species), partial(_read, path))


@contextmanager
def _reader(path: Path) -> Iterator[BgenReader]:
    try:
        with needing("bgen", "--bgen"), BgenReader(path) as reader:
            yield reader
    except (ValueError, OSError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a BGEN: {error}.\nCopy or make the file again."
        ) from None


def _read(path: Path, sites: Ints, alleles: Ints) -> Generator[Floats]:
    with _reader(path) as reader:
        rows = map(partial(_copies, path), at_sites(reader, sites), alleles.tolist(), strict=False)
        for batch in batched(rows, rows_per_read(reader.header.nsamples), strict=False):
            yield np.stack(batch, dtype=np.float32)


def _copies(path: Path, variant: BgenVar, allele: int) -> Floats:
    """Of one allele, or of all but the first if that is -1. A haploid sample counts twice."""
    ploidy, count = variant.ploidy, len(variant.alleles)
    diploid = ploidy.tobytes() == b"\2" * len(ploidy)  # several times faster than NumPy
    if not diploid and ploidy.max() > 2:
        raise InputError(
            f"{path}: {variant.rsid} has a ploidy of {ploidy.max()}.\n"
            "slsgwas takes diploid and haploid genotypes only."
        )
    if count == 2:
        copies: Floats = variant.alt_dosage
    else:
        counted = 1.0 * (np.arange(count) > 0 if allele < 0 else np.arange(count) == allele)
        pairs = [counted[a] + counted[b] for b in range(count) for a in range(b + 1)]
        chances: Floats = variant.probabilities
        copies = np.zeros(len(ploidy), np.float32)
        of_two = np.tile(counted, 2) if variant.is_phased else np.array(pairs)
        for size, weights in enumerate([counted, of_two], 1):
            if (own := ploidy == size).any():
                copies[own] = chances[own, : len(weights)] @ weights
    if not diploid:
        copies = copies * np.array([np.nan, 2, 1], np.float32)[ploidy]
    return copies
