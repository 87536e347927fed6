"""FittedModel a table's ID columns, and the .fam sample that each row is about."""

import shlex
from pathlib import Path

import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.layout import Layout, canonical
from slsgwas.io.numbers import MISSING, NUMBER, as_text
from slsgwas.io.text import ROW_NAMES, column_name, split_rows
from slsgwas.runtime.context import Context

_STEMS = ["SAMPLE", "SUBJECT", "INDIVIDUAL", "PARTICIPANT", "PATIENT"]
ID_NAMES = frozenset(
    ["FID", "IID", "ID", "EID", "F.EID", "SAMPLES", *_STEMS]
    + [f"{stem}{joint}ID" for stem in _STEMS for joint in ("", "_", ".", " ")]
)


def known_names(id_column: str | None) -> frozenset[str]:
    """The names that mark a line as the header."""
    return ID_NAMES | {canonical(id_column)} if id_column else ID_NAMES


def starts_with_header(data: bytes, layout: Layout, samples: pl.DataFrame, path: Path) -> bool:
    """A header without a known name has no ID, no number and no word that rows below repeat."""
    first = pl.Series(layout.cells).replace("", "unnamed")
    if first.str.contains(NUMBER).any() or first.str.to_uppercase().is_in(MISSING).any():
        return False
    if count_matches(first.head(2).to_frame("ID"), ["ID"], samples):
        return False
    below = split_rows(data, layout, layout.line + 1, path).drop("LINE")
    return not any((column == cell).any() for column, cell in zip(below, first, strict=False))


def id_columns(
    rows: pl.DataFrame, samples: pl.DataFrame, id_column: str | None, path: Path
) -> list[str]:
    """The one or two columns of a headed table that identify its samples."""
    # One --id-column serves all of a run's files, so a file may do without it.
    if id_column and (chosen := column_name(canonical(id_column))) in rows.columns:
        return [chosen]
    family = ["FID"] if "FID" in rows.columns else []
    if "IID" in rows.columns:
        return [*family, "IID"]
    others = [name for name in rows.columns if name in ID_NAMES and name != "FID"]
    if len(others) < 2 and (family or others):
        return family + others
    # Row names that are numbers may be no more than row numbers.
    if not others and ROW_NAMES in rows.columns and rows[ROW_NAMES].str.contains(r"\D").any():
        return [ROW_NAMES]
    cause = f"has no column {id_column}" if id_column else "does not say which column is the ID"
    names = [name for name in rows.columns if name != "LINE"]
    best = max(names, key=lambda name: count_matches(rows, [name], samples))
    fix = best if count_matches(rows, [best], samples) else "NAME"
    raise InputError(
        f"{path} {cause}. Its columns are {', '.join(names[:12])}. "
        f"Add --id-column {shlex.quote(fix)}."
    )


def count_matches(rows: pl.DataFrame, ids: list[str], samples: pl.DataFrame) -> int:
    """How many different IDs in these columns are in the .fam."""
    keys = _keys(rows, ids)
    return int(_among(keys.unique(), _fam_keys(keys, ids, samples)).sum())


def match_rows(
    rows: pl.DataFrame, ids: list[str], samples: pl.DataFrame, path: Path, context: Context
) -> pl.Series:
    """For each row, its sample's row in the .fam, or null. Logs the counts."""
    keys = _keys(rows, ids)
    fam = _fam_keys(keys, ids, samples)
    found = _among(keys, fam)
    if not found.any():
        alone = len(ids) == 2 and ids[1] in ID_NAMES and count_matches(rows, ids[1:], samples)
        raise InputError(
            f"No sample in {path} is in the genotype files.\n"
            f"  Its IDs: {_examples(keys)}\n"
            f"  Their FID and IID: {_examples(_keys(samples, ['FID', 'IID']))}\n"
            + (
                f"The FIDs differ. Add --id-column {ids[1]} to match without them."
                if alone
                else "IDs must match as written. --id-column NAME picks another column of a header."
            )
        )
    shared = _among(keys, fam.filter(fam.is_duplicated()))
    if shared.any():
        row = shared.arg_true()[0]
        raise InputError(
            f"{path}, line {rows['LINE'][row]}: several genotyped samples have the ID "
            f"{keys[row]}. Give FID and IID columns that tell them apart."
        )
    # Half an ID would lose a genotyped sample unnoticed.
    either = pl.concat([_keys(samples, ["FID"]), _keys(samples, ["IID"])])
    half = keys.is_null() & _among(_keys(rows, ids[:1]), either)
    if half.any():
        line = rows["LINE"][half.arg_true()[0]]
        raise InputError(f"{path}, line {line}: one ID, where other lines have FID and IID.")

    listed = _among(fam, keys)
    _refuse_near_misses(keys.filter(~found), rows["LINE"].filter(~found), fam.filter(~listed), path)
    context.note(
        f"{path}: matched {listed.sum():,} of {len(fam):,} samples by {fam.name}; "
        f"{(~found).sum():,} other rows ignored."
    )
    positions = fam.to_frame("key").with_row_index().unique("key")
    joined = keys.to_frame("key").join(positions, on="key", how="left", maintain_order="left")
    return joined["index"]


def _refuse_near_misses(
    strays: pl.Series, lines: pl.Series, unlisted: pl.Series, path: Path
) -> None:
    """A spreadsheet that turns 02003 into 2003 would lose that sample unnoticed."""
    if (alike := _among(_blur(strays), _blur(unlisted))).any():
        stray = strays.filter(alike)
        meant = unlisted.filter(_blur(unlisted) == _blur(stray)[0])[0]
        raise InputError(
            f"{path}, line {lines.filter(alike)[0]}: no sample is {stray[0]}, but one is {meant}."
            f"\nIDs that differ only in leading zeros, letter case or a final .0: {len(stray):,}. "
            "Write them as in the genotype files, or delete their rows if they are other samples."
        )


def _keys(rows: pl.DataFrame, ids: list[str]) -> pl.Series:
    """One text per row. A table loses its quotes when it is read, so the .fam's go too."""
    parts = [as_text(rows[name]).str.strip_chars('"').str.replace_all('""', '"') for name in ids]
    return pl.select(pl.concat_str(parts, separator=" ").alias(" and ".join(ids))).to_series()


def _fam_keys(keys: pl.Series, ids: list[str], samples: pl.DataFrame) -> pl.Series:
    """The .fam's side of the match. A lone ID is the IID, unless only FIDs tell samples apart."""
    if len(ids) == 2:
        return _keys(samples, ["FID", "IID"])
    family, individual = _keys(samples, ["FID"]), _keys(samples, ["IID"])
    by_family = individual.is_duplicated().any() and family.is_unique().all()
    if ids == ["FID"] or (
        by_family and _among(keys, family).sum() > _among(keys, individual).sum()
    ):
        return family
    return individual


def _among(keys: pl.Series, others: pl.Series) -> pl.Series:
    return keys.is_in(others.implode()).fill_null(False)


def _blur(keys: pl.Series) -> pl.Series:
    return keys.str.to_lowercase().str.replace_all(r"\b0+|\.0\b", "")


def _examples(keys: pl.Series) -> str:
    return ", ".join(keys.drop_nulls().head(3)) or "none"
