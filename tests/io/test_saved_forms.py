"""Random tables, saved in random ordinary forms, read back as the values that they were made of."""

import csv
import datetime
import gzip
import io
import random

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from support import random_genotypes, write_fileset

from slsgwas.analyses.cohort.load import load
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context

N = 24
IDS = [*(f"{i:04d}" for i in range(1, 9)), "NA", "1e5", "O'Neil", "a#b", "é7", *"abcdefghijk"]
SITES = ["Genève", "New York", "Oslo, north", 'the "old" one', "a;b", "Iran", "Iraq"]


@pytest.fixture(scope="module")
def bfile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    return write_fileset(folder / "s", random_genotypes(N, 2), fid=IDS, iid=IDS)


def random_table(rng):
    """Columns in the .fam's order, with a few values missing."""
    columns = {
        "BMI": [round(rng.uniform(18, 35), 2) for _ in IDS],
        "change": [round(rng.uniform(-5, 5), 4) for _ in IDS],
        "Hôpital": rng.choices(SITES, k=N),
        "seen": [datetime.date(2020, rng.randint(1, 12), rng.randint(13, 28)) for _ in IDS],
    }
    for values in columns.values():
        values[rng.randrange(N)] = None
    return columns


def save(path, columns, rng):
    ids = rng.choice([["FID", "IID"], ["#FID", "IID"], ["IID"], ["sample_id"], ["eid"]])
    rows = [
        [*[name] * len(ids), *cells] for name, *cells in zip(IDS, *columns.values(), strict=True)
    ]
    rows.append([*["other"] * len(ids), *rows[0][len(ids) :]])
    order = rng.sample(range(len(rows[0])), len(rows[0])) if rng.random() < 0.3 else None
    rows = [[*ids, *columns], *rng.sample(rows, len(rows))]
    rows = [[row[i] for i in order] for row in rows] if order else rows
    rows.insert(rng.randrange(1, len(rows) + 1), [])
    rows = [["Exported"], []] * rng.randrange(2) + rows
    if rng.random() < 0.15:
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
            if rng.random() < 0.5:
                book.add_worksheet("Notes").write(0, 0, "See the next sheet")
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
        return
    separator, mark = rng.choice("\t,;| "), rng.choice("..,")
    absent = rng.choice(["NA", "#N/A", ".", "nan", *[""] * (separator != " ")])
    dates = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])

    def spelt(cell):
        if isinstance(cell, datetime.date):
            return cell.strftime(dates)
        return absent if cell is None else str(cell).replace(".", mark)

    csv.writer(
        text := io.StringIO(),
        delimiter=separator,
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
    ).writerows(map(spelt, row) for row in rows)
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path.write_bytes(gzip.compress(data) if rng.random() < 0.2 else data)


@pytest.mark.parametrize("seed", range(3))
def test_traits_covariates_and_lists(seed, bfile, tmp_path):
    rng, path = random.Random(seed), tmp_path / "table"
    for _ in range(15):
        save(path, columns := random_table(rng), rng)
        flags = {"pheno_name": "bmi", "covar_name": "change,Hôpital,seen"}
        study = load(Inputs(bfile=bfile, pheno=path, covar=path, keep=path, **flags), Context())
        expected = pl.DataFrame(columns).drop_nulls().with_columns(pl.col("seen").cast(float))
        assert study.covariates.equals(expected.drop("BMI")), path.read_bytes()
        assert study.trait.values.tolist() == expected["BMI"].to_list()


def test_matrices(tmp_path):
    rng, path = random.Random(0), tmp_path / "matrix"
    for _ in range(25):
        columns = {name: random_table(rng)[name] for name in ("BMI", "change")}
        columns["count"] = [rng.randrange(900) for _ in IDS]
        save(path, columns, rng)
        study = load(Inputs(matrix=path), Context())
        rows = [study.samples["IID"].to_list().index(name) for name in IDS]
        expected = pl.DataFrame(columns).select(*study.variants["ID"]).to_numpy()
        np.testing.assert_array_equal(study.genotypes.dense()[rows], expected)


def test_a_spreadsheets_error_is_no_missing_value(bfile, tmp_path, context):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("id", "y"), ("a", 1.5), ("b", 2.5)]):
            sheet.write_row(number, 0, row)
        sheet.write_row(3, 0, ["c"])
        sheet.write_formula(3, 1, "=1/0", value="#DIV/0!")
    with pytest.raises(InputError, match="line 4: y is '#DIV/0!'"):
        load(Inputs(bfile=bfile, pheno=path), context)
