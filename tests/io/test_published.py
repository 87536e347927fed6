"""Public tables and lists, as published. The filesets meet PLINK in test_qc.py and test_pgen.py."""

import csv
import gzip
import re

import numpy as np
import pytest
from support import read_plink_report, run_plink, shared, write_rows

from slsgwas import api
from slsgwas.analyses.cohort.load import load
from slsgwas.io.inputs import Inputs

# Each table's fileset, and the column that holds its IDs.
TABLES = {
    "asthma/asthma_clinical.csv": ("asthma", "id"),
    "eur_chr20/samples.panel": ("eur_chr20", "sample"),
    "mouse/coat_colour.tsv": ("mouse", "IID"),
    "penncath/pcs.eigenvec": ("penncath", "#FID"),
    "penncath/penncath_clinical.csv": ("penncath", "FamID"),
    "penncath/pheno_covar.tsv": ("penncath", "FID"),
    "odd/pyseer/covariates.txt": ("pneumo", "sample"),
    "odd/pyseer/covariates_missing.txt": ("pneumo", "sample"),
    "odd/pyseer/example.pheno": ("pneumo", "samples"),
    "odd/pyseer/subset.pheno": ("pneumo", "samples"),
    "odd/regenie/covariates.txt": ("example", "IID"),
    "odd/regenie/covariates.txt.gz": ("example", "IID"),
    "odd/regenie/covariates_wBin.txt": ("example", "IID"),
    "odd/regenie/phenotype_bin.txt": ("example", "IID"),
    "odd/regenie/phenotype_bin_wNA.txt": ("example", "IID"),
    "odd/saige/pheno_1000samples.txt": ("22chr_random1000", "IID"),
    "odd/saige/pheno_1000samples.txt_withdosages_withBothTraitTypes.txt": (
        "22chr_random1000",
        "IID",
    ),
}
OFF = api.Filters(geno=1, hwe=0, maf=0)


def plain_rows(path):
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()
    separator = next(mark for mark in "\t, " if mark in lines[0])
    return list(csv.DictReader((line.rstrip("\t") for line in lines), delimiter=separator))


def value(cell):
    return float(cell) if re.fullmatch(r"-?[\d.]+(e-?\d+)?", cell) else cell


@pytest.mark.parametrize("name", TABLES)
def test_every_cell_of_every_table(name, context):
    path, (stem, key) = shared(name), TABLES[name]
    files = {"bfile": path.with_name(stem), "covar": path, "keep": path}
    if key == "FamID":
        with pytest.raises(api.InputError, match="Add --id-column FamID"):
            load(Inputs(**files), context)
        files["id_column"] = key
    study = load(Inputs(**files), context)
    rows = {row[key]: row for row in plain_rows(path)}
    names = [column for column in next(iter(rows.values())) if column not in (key, "FID", "IID")]
    ids = study.fileset.fam["FID" if stem == "penncath" else "IID"].str.strip_chars('"')
    cells = [[rows[i][column] for column in names] for i in ids if i in rows]
    complete = [tuple(map(value, row)) for row in cells if not {"NA", ""} & set(row)]
    assert study.covariates.columns == names
    assert study.covariates.rows() == complete


@pytest.mark.parametrize(
    ("table", "name", "cases", "controls"),
    [
        ("mouse/coat_colour.tsv", "black", 485, 1165),
        ("mouse/coat_colour.tsv", "albino", 164, 1650),
        ("penncath/penncath_clinical.csv", "CAD", 933, 468),
        ("penncath/pheno_covar.tsv", "CAD", 933, 468),
        ("asthma/asthma_clinical.csv", "casecontrol", 340, 1238),
    ],
)
def test_published_case_counts(table, name, cases, controls, context):
    bfile = shared(table).with_name(TABLES[table][0])
    inputs = Inputs(bfile=bfile, pheno=shared(table), pheno_name=name, id_column="FamID")
    values = load(inputs, context).trait.values
    assert ((values == 1).sum(), (values == 0).sum()) == (cases, controls)


def test_regenies_traits_and_lists_match_plink(tmp_path):
    files = {
        "bfile": "example",
        "pheno": "phenotype_bin_wNA.txt",
        "remove": "fid_iid_to_remove.txt",
        "exclude": "snplist_rm.txt",
    }
    files = {flag: shared(f"odd/regenie/{name}") for flag, name in files.items()}
    ours = api.qc(Inputs(**files, pheno_name="Y1"), OFF)
    run_plink(
        *["plink2", *(word for flag in files for word in (f"--{flag}", files[flag]))],
        *["--pheno-name", "Y1", "--1", "--no-psam-pheno", "--require-pheno"],
        *["--freq", "--make-just-psam", "--out", tmp_path / "p"],
    )
    samples, variants = (read_plink_report(tmp_path / f"p.{end}") for end in ("psam", "afreq"))
    assert ours.samples.filter(STATUS="pass")["IID"].to_list() == samples["IID"]
    assert [ours.counts["controls"], ours.counts["cases"]] == [samples["Y1"].count(x) for x in "12"]
    passing = ours.variants.filter(STATUS="pass")
    assert passing["ID"].to_list() == variants["ID"]
    np.testing.assert_allclose(passing["A1_FREQ"], np.array(variants["ALT_FREQS"], float), 1e-5)


def test_positions_with_exponents_match_plink_once_written_out(tmp_path):
    bfile = shared("odd/bigsnpr_missing/example-missing")
    rows = [line.split() for line in bfile.with_suffix(".bim").read_text().splitlines()]
    positions = [int(float(row[3])) for row in rows]
    bim = [[*row[:3], position, *row[4:]] for row, position in zip(rows, positions, strict=True)]
    run_plink(
        *["plink2", "--bfile", bfile, "--bim", write_rows(tmp_path / "p.bim", bim)],
        *["--nonfounders", "--freq", "--out", tmp_path / "p"],
    )
    ours = api.qc(Inputs(bfile=bfile), OFF).variants
    assert ours["POS"].to_list() == positions
    expected = np.array(read_plink_report(tmp_path / "p.afreq")["ALT_FREQS"], float)
    np.testing.assert_allclose(ours["A1_FREQ"], expected, 1e-5)


@pytest.mark.parametrize(
    ("name", "inputs", "filters"),
    [
        ("sheep/sheep", {"chr_set": 26}, {}),
        ("odd/pyseer/pneumo", {}, {"maf": 0}),
        ("odd/bed_sample_files/some_missing", {}, {"geno": 1}),
    ],
)
def test_the_flag_that_a_refusal_names_works(name, inputs, filters):
    result = api.qc(Inputs(bfile=shared(name), **inputs), api.Filters(**filters))
    assert result.counts["variants"] > 0
