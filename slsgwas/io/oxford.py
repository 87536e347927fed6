"""The samples of a BGEN or a VCF: from an Oxford .sample, or else from the file's own IDs."""

from pathlib import Path

import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.fileset import FAM_BLANKS, checked_samples
from slsgwas.io.plink import plink_columns
from slsgwas.io.text import read_text

ANONYMOUS = "(anonymous_sample_"  # how QCTOOL starts the names that it makes up


def read_sample_file(path: Path, memory: int) -> pl.DataFrame:
    """A .sample as a checked .fam. A single column of type B or P is its trait."""
    text = read_text(path, memory)
    names, types, *_ = (line.split() for line in [*text.split("\n", 2)[:2], ""])
    if len(names) != len(types) or types[:1] != ["0"] or not {*types} <= {*"0DCBP"}:
        raise InputError(
            f"{path} is not an Oxford .sample.\nThat starts with a line of names, such as "
            "`ID_1 ID_2 missing sex`, and a line of their types, such as `0 0 0 D`."
        )
    upper = [name.upper() for name in names]
    places = {"FID": 0, "IID": 1} if upper[1:2] in (["ID_2"], ["IID"]) else {"IID": 0}
    if "SEX" in upper:
        places["SEX"] = upper.index("SEX")
    traits = [i for i, kind in enumerate(types) if kind in "BP" and upper[i] != "SEX"]
    if len(traits) == 1:
        places["TRAIT"] = traits[0]
    fam = _filled(plink_columns(text, places, names, path, 3))
    words = pl.col("SEX").str.to_lowercase().replace({"male": "1", "female": "2"})
    return checked_samples(fam.with_columns(words), path)


def samples_of(
    path: Path, count: int, ids: list[str] | None, listed: tuple[Path, pl.DataFrame] | None
) -> tuple[Path, pl.DataFrame]:
    """The file that lists the samples of `path`, and its table.

    `path` has `count` samples, and may hold their `ids`. `listed` is a .sample and its table.
    """
    if not count:
        raise InputError(
            f"{path} has no samples.\nGive a file with genotypes, not a list of sites."
        )
    own = None if not ids or ids[0].startswith(ANONYMOUS) else pl.Series("IID", ids)
    if listed is None:
        if own is None:
            raise InputError(f"{path} holds no sample IDs.\nGive its .sample with --sample FILE.")
        if len(repeats := own.filter(own.is_duplicated())):
            raise InputError(
                f"{path} names sample {repeats[0]} twice.\nGive one of them another ID."
            )
        if len(spaced := own.filter(~own.str.contains(r"^\S+$"))):
            raise InputError(
                f"{path} has the sample ID {spaced[0]!r}, which a .fam or a list of samples could "
                "not hold.\nGive it an ID without spaces, for example with `bcftools reheader`."
            )
        return path, checked_samples(_filled(own.to_frame().with_row_index("LINE", 1)), path)
    sample, fam = listed
    advice = "Give the .sample that was written with it."
    if fam.height != count:
        raise InputError(
            f"{sample} has {fam.height:,} samples, but {path} has {count:,}.\n{advice}"
        )
    if own is not None:
        joined = fam["FID"] + "_" + fam["IID"]  # as plink2 writes them
        agreeing = max(
            (own == each for each in (fam["IID"], joined, fam["FID"])), key=pl.Series.sum
        )
        if not agreeing.all():
            row = (~agreeing).arg_true()[0]
            raise InputError(
                f"{sample}, line {fam['LINE'][row]}: sample {fam['IID'][row]} stands where {path} "
                f"has {own[row]}.\n{advice} Without --sample, its own IDs are used."
            )
    return listed


def _filled(fam: pl.DataFrame) -> pl.DataFrame:
    blanks = {"FID": "0", **FAM_BLANKS}
    return fam.with_columns(pl.lit(y).alias(x) for x, y in blanks.items() if x not in fam)
