"""Finding a saved model's variants in another cohort, from names and alleles alone.

Genotypes and frequencies play no part, so the result does not depend on who is in the cohort.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints
from slsgwas.data.variants import SITE

REFERENCE_VARIANTS = 200
FEWEST_FOR_OTHER_STRAND = 10
COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}
UNSEEN = ["0", "."]  # PLINK's codes for an allele that no sample in the file carries
# Every STATUS, as the log describes it. The first four are used.
STATUSES = {
    "same": "with the same alleles",
    "swapped": "with the alleles swapped",
    "strand": "on the other strand",
    "strand_swapped": "on the other strand and swapped",
    "absent": "absent",
    "other_alleles": "with other alleles",
    "ambiguous": "left out as ambiguous",
}
USED = list(STATUSES)[:4]
# AT/A and A/AT at one position may be an insertion and a deletion, and not one variant swapped.
_DOUBTFUL_INDEL = pl.col("indel") & pl.col("way").eq_missing(1) & (pl.col("key") > 0)


@dataclass(frozen=True)
class Alignment:
    """How a cohort's labels relate to those of the training data."""

    strand: str  # "same", "other" or "unknown": the strand taken for A/T and C/G
    same_order: bool  # whether a variant with two equal allele codes is taken as it stands
    swapped_indels: bool  # whether an indel that its ID does not identify may be swapped
    same_build: bool  # whether positions identify variants
    reason: str


@dataclass(frozen=True)
class Matches:
    """One row per saved variant, in the saved order."""

    # ROW (null where unused), FLIP, STATUS, BY ("id" or "position"), and PALINDROME (A/T or C/G).
    table: pl.DataFrame
    alignment: Alignment

    @property
    def found(self) -> Bools:
        return self.table["ROW"].is_not_null().to_numpy()

    @property
    def rows(self) -> Ints:
        """Each variant's row among the cohort's variants, or -1."""
        return self.table["ROW"].fill_null(-1).to_numpy()

    @property
    def flips(self) -> Bools:
        """Where the saved A1 is the cohort's A2, so that its copies are 2 minus the cohort's."""
        return self.table["FLIP"].to_numpy()

    def describe(self) -> str:
        """The count of each status, for the log."""
        counts = {text: (self.table["STATUS"] == key).sum() for key, text in STATUSES.items()}
        return ", ".join(f"{count:,} {text}" for text, count in counts.items() if count)


def match_variants(saved: pl.DataFrame, variants: pl.DataFrame, alignment: Alignment) -> Matches:
    """Match a table of SITE to a cohort's variants. If they have FILE_ID, that counts too."""
    pairs = _best(_candidates(saved, variants), alignment.same_build)
    palindrome, way = pl.col("palindrome"), pl.col("way")
    if alignment.strand == "other":  # what looks the same is swapped, and the reverse
        way = pl.when(palindrome & (way < 2)).then(3 - way).otherwise(way)
    unknown = (palindrome & (alignment.strand == "unknown")) | (
        pl.col("equal") & (not alignment.same_order)
    )
    unknown |= _DOUBTFUL_INDEL & (not alignment.swapped_indels)
    status = (
        pl.when(pl.col("row").is_null())
        .then(pl.lit("absent"))
        .when(way.is_null())
        .then(pl.lit("other_alleles"))
        .when(unknown)
        .then(pl.lit("ambiguous"))
        .otherwise(way.replace_strict(dict(enumerate(USED)), default=None))
    )
    table = pl.DataFrame({"saved": np.arange(saved.height)})
    table = table.join(pairs, on="saved", how="left", maintain_order="left")
    used = pl.col("STATUS").is_in(USED)
    table = table.with_columns(STATUS=status).select(
        "STATUS",
        ROW=pl.when(used).then("row"),
        FLIP=used & (way % 2 == 1),
        BY=pl.when(used).then(pl.when("by_id").then(pl.lit("id")).otherwise(pl.lit("position"))),
        PALINDROME=palindrome.fill_null(False),
    )
    return Matches(table, alignment)


def reference_variants(variants: pl.DataFrame) -> pl.DataFrame:
    """Evenly spaced variants whose alleles show their strand and order."""
    a1, a2 = (pl.col(name).str.to_uppercase() for name in ("A1", "A2"))
    spaced = variants.select(*SITE).gather_every(
        max(variants.height // (10 * REFERENCE_VARIANTS), 1)
    )
    clear = spaced.filter((a1 != a2) & _complement(a1).ne_missing(a2))
    rows = np.linspace(0, clear.height - 1, min(REFERENCE_VARIANTS, clear.height)).astype(np.int64)
    return clear[rows]


def counted_alleles(bim: pl.DataFrame, wanted: pl.DataFrame | None) -> pl.DataFrame:
    """The variants, with a multiallelic site replaced by each `wanted` variant that it holds.

    SITE is a row of `bim`. ALLELE is A1's place after REF, which is 0, or -1 for all ALT alleles.
    """
    sites = bim.with_row_index("SITE").with_columns(ALLELE=pl.lit(-1, pl.Int32))
    if wanted is None or not (several := sites.filter(pl.col("A1").str.contains(","))).height:
        return sites
    asked = wanted.select(*SITE).rename({"A1": "first", "A2": "second"})
    keys = ["ID"], ["CHROM", "POS"]
    pairs = pl.concat(several.join(asked.select(*on, "first", "second"), on) for on in keys)
    alleles = pl.concat_str("A2", "A1", separator=",").str.to_uppercase().str.split(",")
    first, second = (pl.col(name).str.to_uppercase() for name in ("first", "second"))
    pairs = pairs.filter(alleles.list.contains(first), alleles.list.contains(second))
    found = pairs.with_columns(A1=first, A2=second, ALLELE=alleles).unique(["SITE", "A1", "A2"])
    places = [each.index(a1) for each, a1 in found.select("ALLELE", "A1").rows()]
    found = found.select(sites.columns).with_columns(ALLELE=pl.Series(places, dtype=pl.Int32))
    # A site stays as well where a variant that counts all its ALT alleles is wanted.
    whole = pl.col("A1").is_in(wanted["A1"].implode()) & pl.col("POS").is_in(
        wanted["POS"].implode()
    )
    rest = sites.filter(whole | ~pl.col("SITE").is_in(found["SITE"].implode()))
    return pl.concat([rest, found]).sort("SITE", "ALLELE", "A2")


def possible_rows(saved: pl.DataFrame, variants: pl.DataFrame) -> Ints:
    """Every row of `variants` that a `saved` variant could match, whatever the strand or build."""
    return _candidates(saved, variants)["row"].to_numpy()


def _complement(allele: pl.Expr) -> pl.Expr:
    """Null for anything but a single base."""
    return allele.replace_strict(COMPLEMENT, default=None, return_dtype=pl.String)


def _spelt(alleles: pl.Series) -> pl.Series:
    """One spelling, also for several ALT alleles: T,C in a .pvar is C/T in our .bim."""
    alleles = alleles.str.to_uppercase().str.replace_all("/", ",", literal=True)
    return alleles.str.split(",").list.sort().list.join(",")


def _candidates(saved: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    """Every pair that shares a name or a position, and the `way` (in USED) its alleles agree."""
    ours = saved.select(*SITE, saved=pl.int_range(pl.len()))
    theirs = variants.with_columns(row=pl.int_range(pl.len()))
    # A name made from the alleles changes when they swap.
    made, swapped = (
        pl.concat_str("CHROM", "POS", *alleles, separator=":")
        for alleles in (("A2", "A1"), ("A1", "A2"))
    )
    renamed = ours.filter(pl.col("ID").str.starts_with(made))
    renamed = renamed.with_columns(ID=swapped + pl.col("ID").str.strip_prefix(made))
    joins = [(ours, "ID"), (renamed, "ID")]
    if "FILE_ID" in theirs and not theirs["FILE_ID"].equals(theirs["ID"]):
        joins.append((ours, "FILE_ID"))
    found = [
        theirs.select("row", ID=column).join(side.select("saved", "ID"), on="ID")
        for side, column in joins
    ]
    placed = ours.filter(pl.col("POS") > 0, pl.col("CHROM") != "0").select("saved", "CHROM", "POS")
    near = theirs.select("row", "CHROM", pl.col("POS").cast(pl.Int64))
    near = near.filter(pl.col("POS").is_in(placed["POS"].implode()))
    found.append(near.join(placed, on=["CHROM", "POS"]))
    pairs = pl.concat(each.select("saved", "row", key=pl.lit(i)) for i, each in enumerate(found))

    left, right = ours[pairs["saved"]], theirs.select(*SITE)[pairs["row"]]
    # A name such as snp12 on another autosome is another variant, whatever the build.
    here, there = (side["CHROM"].cast(pl.Int64, strict=False) for side in (left, right))
    elsewhere = ((here != there) & (here > 0) & (there > 0)).fill_null(False)
    pairs, left, right = (each.filter(~elsewhere) for each in (pairs, left, right))
    a1, a2, b1, b2 = map(pl.col, ["a1", "a2", "b1", "b2"])
    pairs = pairs.with_columns(
        a1=_spelt(left["A1"]),
        a2=_spelt(left["A2"]),
        b1=_spelt(right["A1"]),
        b2=_spelt(right["A2"]),
        by_id=pl.col("key") < len(joins),
        placed=(left["POS"] > 0) & (right["POS"] > 0),
        moved=left["POS"] != right["POS"],
    ).with_columns(c1=_complement(a1), c2=_complement(a2), u1=b1.is_in(UNSEEN), u2=b2.is_in(UNSEEN))
    c1, c2, u1, u2 = map(pl.col, ["c1", "c2", "u1", "u2"])
    snp = c1.is_not_null() & c2.is_not_null()
    ways = [(a1, a2, pl.lit(True)), (a2, a1, pl.lit(True)), (c1, c2, snp), (c2, c1, snp)]
    tests = [(b1 == x) & (b2 == y) & allowed for x, y, allowed in ways]
    tests += [((u1 & (b2 == y)) | ((b1 == x) & u2)) & allowed for x, y, allowed in ways]
    fit = pl.coalesce(pl.when(test).then(rank) for rank, test in enumerate(tests))
    return pairs.with_columns(fit=fit).select(
        *["saved", "row", "key", "by_id", "placed", "moved", "fit"],
        way=pl.col("fit") % 4,
        palindrome=c1.eq_missing(a2),
        equal=a1 == a2,
        snp=snp,
        indel=a1.str.len_bytes() != a2.str.len_bytes(),
    )


def _best(pairs: pl.DataFrame, same_build: bool) -> pl.DataFrame:
    """Each saved variant's best candidate: by ID, then by closest alleles, then the first."""
    pairs = pairs if same_build else pairs.filter("by_id")
    # A row that is one saved indel as it stands is not also another one swapped.
    claimed = pl.col("row").is_in(pairs.filter(fit=0)["row"].implode())
    pairs = pairs.filter(~(_DOUBTFUL_INDEL & claimed))
    order = [pl.col("fit").is_null(), "key", "fit", "moved", "row"]
    return pairs.sort(order).unique("saved", keep="first")


def align(known: pl.DataFrame, bim: pl.DataFrame, ambiguous: str) -> Alignment:
    """The strand and build of a .bim, from variants known in training.

    `ambiguous` is auto, keep or drop.
    """
    pairs = _candidates(known.unique("ID", maintain_order=True), bim)
    named = pairs.filter("by_id", "placed", pl.col("fit").is_not_null()).unique("saved")
    same_build = 2 * named["moved"].sum() <= named.height
    # Without names in common, another build shows as other variants at the same positions.
    fits = pairs.filter(~pl.col("by_id")).group_by("saved").agg(pl.col("fit").count() > 0)["fit"]
    if not named.height and len(fits) >= FEWEST_FOR_OTHER_STRAND:
        same_build = 2 * fits.sum() > len(fits)
    if ambiguous != "auto":
        keep, reason = ambiguous == "keep", f"--ambiguous {ambiguous}"
        return Alignment("same" if keep else "unknown", keep, keep, same_build, reason)
    agreeing = _best(pairs, same_build).drop_nulls("way")
    clear = agreeing.filter("snp", ~pl.col("palindrome"), ~pl.col("equal"))
    other = int((clear["way"] >= 2).sum())
    strand = "unknown" if other else "same"
    if other == clear.height >= FEWEST_FOR_OTHER_STRAND:
        strand = "other"
    reason = f"{other:,} of {clear.height:,} other SNPs are on the other strand"
    reordered = bool((agreeing.filter(~_DOUBTFUL_INDEL)["way"] % 2).sum())
    return Alignment(strand, not reordered, reordered, same_build, reason)
