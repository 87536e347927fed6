"""Finding a table's ID columns, and the .fam samples that each row is about."""

import shlex
from pathlib import Path

import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.layout import ROW_NAMES, Layout, canonical, column_name
from slsgwas.io.numbers import MISSING, NUMBER, as_text
from slsgwas.io.text import refuse_rows
from slsgwas.runtime.context import Context

_STEMS = ["SAMPLE", "SUBJECT", "INDIVIDUAL", "PARTICIPANT", "PATIENT"]
INDIVIDUAL_NAMES = ["IID", "ID_2", "ID", "EID", "F.EID", "SAMPLES"]
INDIVIDUAL_NAMES += [stem + end for stem in _STEMS for end in ("", "ID", "_ID", ".ID", " ID")]
ID_NAMES = frozenset(["FID", "ID_1", *INDIVIDUAL_NAMES])
# A long number that a spreadsheet has cut short: 1.23457E+11, or 15 digits and then zeros.
ROUNDED = r"(?i)\d(\.\d+)?e\+(1[1-9]|[2-9]\d)\b|\d{15}0+\b"


def known_names(id_column: str | None) -> frozenset[str]:
    """The names that mark a line as the header."""
    return ID_NAMES | {canonical(id_column)} if id_column else ID_NAMES


def starts_with_header(layout: Layout, fam: pl.DataFrame) -> bool:
    """A header without a known name has no ID, no number and no word that rows below repeat."""
    first = pl.Series(layout.cells).replace("", "unnamed")
    if first.str.contains(NUMBER).any() or first.str.to_uppercase().is_in(MISSING).any():
        return False
    if count_matches(first.head(2).to_frame("ID"), ["ID"], fam):
        return False
    return not any(a == b != "" for row in layout.below for a, b in zip(row, layout.cells))  # noqa: B905


def id_columns(
    rows: pl.DataFrame, fam: pl.DataFrame, id_column: str | None, path: Path
) -> list[str]:
    """The columns of a headed table that identify its samples."""
    # One --id-column serves all of a run's files, so a file may do without it.
    if id_column and (chosen := column_name(canonical(id_column))) in rows:
        return [chosen]
    family = ["FID"] * ("FID" in rows)
    if "IID" in rows:
        return [*family, "IID", *["SID"] * ("SID" in rows and "SID" in fam)]
    others = [name for name in rows.columns if name in ID_NAMES and name != "FID"]
    if others == ["ID_1", "ID_2"] or (len(others) < 2 and (family or others)):
        return (family + others)[-2:]
    # Row names that are numbers may be no more than row numbers.
    if not others and ROW_NAMES in rows and rows[ROW_NAMES].str.contains(r"\D").any():
        return [ROW_NAMES]
    cause = f"has no column {id_column}" if id_column else "does not say which column is the ID"
    names = rows.columns[:-1]
    best = max(names, key=lambda name: count_matches(rows, [name], fam))
    fix = best if count_matches(rows, [best], fam) else "NAME"
    raise InputError(
        f"{path} {cause}. Its columns are {', '.join(names[:12])}. "
        f"Add --id-column {shlex.quote(fix)}."
    )


def unnamed_ids(paired: bool, id_column: str | None) -> tuple[dict[str, int], list[str]]:
    """The places of the ID columns in a table without a header, and those to match by."""
    places = {"FID": 0, "IID": 1} if paired else {"IID": 0}
    return places, ["IID"] if canonical(id_column or "") == "IID" else list(places)


def count_matches(rows: pl.DataFrame, ids: list[str], fam: pl.DataFrame) -> int:
    """How many different IDs in these columns are in the .fam."""
    keys = _keys(rows, ids)
    return int(_among(keys.unique(), _fam_keys(keys, ids, fam)).sum())


def match_rows(
    rows: pl.DataFrame,
    ids: list[str],
    fam: pl.DataFrame,
    path: Path,
    context: Context,
    needed: bool = True,
) -> pl.DataFrame:
    """Each `row` with each `sample` of the .fam that it is about. Unless `needed`, maybe none."""
    theirs = _fam_keys(keys := _keys(rows, ids), ids, fam)
    keys = _respelt(keys, theirs, rows["LINE"], path, context)
    found = _among(keys, theirs)
    if not found.any():
        # Even a list that may match nobody must not miss samples that it names in another way.
        iids = (iids := _keys(fam, ["IID"])).filter(iids.is_unique())
        named = [_among(_keys(rows, [name]), iids).any() for name in ids]
        advice = "IDs must match as written. --id-column NAME picks another column of a header."
        if any(named[1:2]):
            advice = f"The FIDs differ. Add --id-column {ids[1]} to match without them."
        if needed or any(named) or _among(keys, _keys(fam, ["FID"])).any():
            raise InputError(
                f"No sample in {path} is in the genotype files.\n  Its IDs: {examples(keys)}\n"
                f"  Their FID and IID: {examples(_keys(fam, ['FID', 'IID']))}\n{advice}"
            )
    people = theirs
    if "SID" in fam:  # a row without an SID is about all of a person's samples
        people = theirs.filter(_keys(fam, ["FID", "FILE_IID"]).is_first_distinct())
    shared = _among(keys, people.filter(people.is_duplicated()))
    cause = "several genotyped samples have the ID {key}. Give an FID and IID that tell them apart"
    refuse_rows(rows.select("LINE", key=keys), shared, cause, path)
    if keys.has_nulls():  # half an ID would lose a genotyped sample unnoticed
        half = _among(_keys(rows, ids[:1]), _keys(fam, ["FID"]).append(_keys(fam, ["IID"])))
        refuse_rows(rows, keys.is_null() & half, "one ID, where others have FID and IID", path)
    context.note(
        f"{path}: matched {_among(theirs, keys).sum():,} of {len(theirs):,} samples by "
        f"{theirs.name}; {(~found).sum():,} other rows ignored."
    )
    samples = theirs.to_frame("key").with_row_index("sample")
    return keys.to_frame("key").with_row_index("row").join(samples, "key", maintain_order="left")


def _respelt(
    keys: pl.Series, theirs: pl.Series, lines: pl.Series, path: Path, context: Context
) -> pl.Series:
    """The keys, with the .fam's spelling of IDs that a spreadsheet or R has taken for numbers.

    Any other near miss would lose a sample unnoticed, and is an error.
    """
    strays = pl.DataFrame({"ours": keys, "LINE": lines}).filter(~_among(keys, theirs))
    unlisted = theirs.filter(~_among(theirs, keys)).unique().sort().to_frame("theirs")
    if strays.is_empty() or unlisted.is_empty():
        return keys

    def pairs(spelling: pl.Expr, among: pl.Expr) -> pl.DataFrame:
        key = pl.first().str.split(" ").list.eval(spelling).list.join(" ")
        left, right = strays.filter(among).with_columns(key=key), unlisted.with_columns(key=key)
        right = right.with_columns(alone=pl.col("key").is_unique()).unique("key", keep="first")
        return left.join(right, "key", maintain_order="left")

    part, ours = pl.element(), pl.col("ours")
    number = part.cast(pl.Float64, strict=False)
    exact = pl.coalesce(pl.when(number.abs() < 1e15).then(number.cast(pl.String)), part)
    same = pairs(exact, ~ours.str.contains(ROUNDED))
    # A table that keeps some leading zeros has not been through such a change.
    certain = pl.col("alone") & (ours.n_unique().over("key") == 1)
    same = same.filter(certain & (not keys.str.contains(r"(^| )0\d+( |$)").any()))
    blurred = exact.str.to_lowercase().str.replace_all(r"\b0+|[.,'](\d{3})\b|\.0$", "${1}")
    rough = pl.coalesce(number.round_sig_figs(3).cast(pl.String), part)
    near = [pairs(blurred, ~ours.is_in(same["ours"].implode()))]
    if strays["ours"].str.contains(ROUNDED).any():
        near.append(pairs(rough, ours.str.contains(ROUNDED)))
    if (misses := pl.concat(near)).height:
        stray, line, meant = misses.select("ours", "LINE", "theirs").row(0)
        raise InputError(
            f"{path}, line {line}: no sample is {stray}, but one is {meant}.\nIDs that differ only "
            f"in letter case or in how a number is written: {misses.height:,}. Write them as in "
            "the genotype files, or delete their rows if they are other samples."
        )
    if same.height:
        stray, meant = same.select("ours", "theirs").row(0)
        context.note(f"{path}: IDs matched as numbers, as {stray} is {meant}: {same.height:,}.")
    return keys.replace(dict(same.select("ours", "theirs").rows()))


def _keys(rows: pl.DataFrame, ids: list[str]) -> pl.Series:
    """One text per row. A table loses its quotes when it is read, so the .fam's go too."""
    parts = [as_text(rows[name]).str.strip_chars('"').str.replace_all('""', '"') for name in ids]
    return pl.select(pl.concat_str(parts, separator=" ").alias(" and ".join(ids))).to_series()


def _fam_keys(keys: pl.Series, ids: list[str], fam: pl.DataFrame) -> pl.Series:
    """The .fam's side of the match. A lone ID is the IID, unless only FIDs tell samples apart."""
    source = ["SID"] * (ids[-2:] == ["IID", "SID"])
    paired = ["FID"] * (len(ids) - len(source) == 2)
    own = _keys(fam, [*paired, "IID", *source])
    if "SID" in fam:  # the name that our own tables give a repeated sample, or else the .psam's
        own = own.zip_with(_among(own, keys), _keys(fam, [*paired, "FILE_IID", *source]))
    if len(ids) > 1:
        return own
    family = _keys(fam, ["FID"])
    by_family = own.is_duplicated().any() and family.is_unique().all()
    better = by_family and _among(keys, family).sum() > _among(keys, own).sum()
    return family if better or ids == ["FID"] else own


def _among(keys: pl.Series, others: pl.Series) -> pl.Series:
    return keys.is_in(others.implode()).fill_null(False)


def examples(names: pl.Series, count: int = 3) -> str:
    """The first few names, for a message."""
    return ", ".join(names.drop_nulls().head(count)) + ", ..." * (names.count() > count) or "none"
