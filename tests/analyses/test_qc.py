from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import (
    pack,
    random_genotypes,
    read_plink_report,
    read_tsv,
    run_plink,
    shared,
    write_fileset,
    write_rows,
)

from slsgwas.api import Filters, InputError, Inputs, Run, qc
from slsgwas.io.tsv import rounded

OFF = Filters(geno=1, hwe=0, maf=0)
PUBLIC = [
    "asthma/asthma",
    "eur_chr20/eur_chr20",
    "mouse/mouse",
    "penncath/penncath",
    "sheep/sheep",
    "odd/bed_sample_files/small",
    "odd/bed_sample_files/some_missing",
    "odd/individual_major/plinkhapmap",
    "odd/individual_major/plinkhapmap_indmajor",
    "odd/individual_major/smallmode0",
    "odd/kg_chr21/kg_chr21",
    "odd/kg_chrX/kg_chrX",
    "odd/pandas_plink/data",
    "odd/pyseer/pneumo",
    "odd/regenie/example",
    "odd/saige/22chr_random1000",
    "odd/snpstats_sample/sample",
]


@pytest.fixture
def simulated(tmp_path):
    """Variants and samples on both sides of every threshold."""
    rng = np.random.default_rng(1)
    genotypes = random_genotypes(403, 600, maf=(0.01, 0.5))
    genotypes[(genotypes == 1) & (rng.random(genotypes.shape) < rng.random(600) ** 4)] = 2
    genotypes[rng.random(genotypes.shape) < np.outer(rng.random(403), rng.random(600)) / 4] = np.nan
    chrom = np.repeat([1, 2], 300)
    return write_fileset(tmp_path / "s", genotypes, chrom=chrom, trait=rng.integers(1, 3, 403))


def numbers(cells):
    return np.array([np.nan if cell == "NA" else float(cell) for cell in cells])


@pytest.mark.parametrize("name", ["simulated", *PUBLIC])
def test_statistics_match_plink2(request, tmp_path, name):
    bfile = request.getfixturevalue(name) if name == "simulated" else shared(name)
    chr_set = 26 if "sheep" in name else None
    ours = qc(Inputs(bfile=bfile, chr_set=chr_set), OFF).variants
    ours = ours.filter(pl.col("STATUS") == "pass")
    for suffix in ["bed", "bim"]:  # PLINK writes beside an individual-major file
        (tmp_path / f"copy.{suffix}").write_bytes(Path(f"{bfile}.{suffix}").read_bytes())
    fam = [line.split() for line in Path(f"{bfile}.fam").read_text().splitlines()]
    write_rows(tmp_path / "copy.fam", [(*row[:2], 0, 0, row[4], -9) for row in fam])
    run_plink(
        *["plink2", "--bfile", tmp_path / "copy", "--allow-extra-chr", "--not-chr", "Y,MT"],
        *["--chr-set", chr_set or 22, "--freq", "--missing", "--hardy", "--out", tmp_path / "p"],
    )
    for column, report, theirs in [
        ("A1_FREQ", "afreq", "ALT_FREQS"),
        ("MISSING", "vmiss", "F_MISS"),
    ]:
        expected = numbers(read_plink_report(tmp_path / f"p.{report}")[theirs])
        np.testing.assert_allclose(ours[column].to_numpy(), expected, rtol=1e-5)
    if (autosomal := ours.filter(pl.col("CHROM") != "X")).height:
        expected = numbers(read_plink_report(tmp_path / "p.hardy")["P"])
        np.testing.assert_allclose(autosomal["HWE_P"].to_numpy(), expected, rtol=1e-5, atol=1e-290)


@pytest.mark.parametrize(("program", "hwe_in"), [("plink1.9", "controls"), ("plink2", "all")])
def test_the_filtered_fileset_matches_plink(simulated, tmp_path, program, hwe_in):
    filters, ours = Filters(mind=0.1, geno=0.08, hwe_in=hwe_in), tmp_path / "ours"
    result = qc(Inputs(bfile=simulated), filters, Run(out=ours), make_bed=True)
    run_plink(
        *[program, "--bfile", simulated, "--mind", 0.1, "--geno", 0.08, "--hwe", 1e-6],
        *["--maf", 0.05, "--keep-allele-order", "--make-bed", "--write-snplist"],
        *["--out", tmp_path / "p"],
    )
    assert set(result.variants["STATUS"]) == {"pass", "geno", "hwe", "maf"}
    assert set(result.samples["STATUS"]) == {"pass", "mind"}
    assert Path(f"{ours}.bed").read_bytes() == (tmp_path / "p.bed").read_bytes()
    for suffix in ["bim", "fam", "snplist"]:
        expected = (tmp_path / f"p.{suffix}").read_text().split()
        assert Path(f"{ours}.{suffix}").read_text().split() == expected


def test_make_bed_keeps_parents_and_cm_and_takes_the_chosen_trait(tmp_path):
    genotypes = random_genotypes(5, 2)
    bfile = write_fileset(tmp_path / "s", genotypes, father="dad", cm="0.120", id=[".", "b"])
    pheno = write_rows(tmp_path / "y", [("IID", "y"), ("I4", 1), ("I1", 0)])
    qc(Inputs(bfile=bfile, pheno=pheno), OFF, Run(out=tmp_path / "o"), make_bed=True)
    assert (tmp_path / "o.fam").read_text() == "F1\tI1\tdad\t0\t2\t1\nF4\tI4\tdad\t0\t2\t2\n"
    assert (tmp_path / "o.bim").read_text().startswith("1\t1:1000:G:A\t0.120\t1000\tA\tG\n")
    assert (tmp_path / "o.bed").read_bytes()[3:] == pack(genotypes[[1, 4]]).tobytes()


def test_threads_and_streaming_change_nothing(tmp_path, no_room):
    inputs = Inputs(bfile=write_fileset(tmp_path / "s", random_genotypes(130, 20_000)))
    qc(inputs, run=Run(out=tmp_path / "a", threads=1), make_bed=True)
    no_room()
    result = qc(inputs, run=Run(out=tmp_path / "b", threads=3), make_bed=True)
    for suffix in ["variants.tsv", "samples.tsv", "bed"]:
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    assert read_tsv(tmp_path / "b.variants.tsv")["HWE_P"].equals(rounded(result.variants)["HWE_P"])


def test_without_a_prefix_nothing_is_written_or_printed(simulated, monkeypatch, capsys):
    monkeypatch.chdir(simulated.parent)
    assert qc(Inputs(bfile="s"), make_bed=True).counts["samples"] == 403
    assert len(list(simulated.parent.iterdir())) == 3
    assert capsys.readouterr() == ("", "")


def test_every_public_fileset_runs_or_names_a_flag():
    refused = {}
    for bed in shared().rglob("*.bed"):
        try:
            qc(Inputs(bfile=bed))
        except InputError as error:
            refused[bed.stem] = str(error)
    flags = {"sheep": "--chr-set", "some_missing": "--geno"}
    assert refused.keys() == flags.keys()
    assert all(flag in refused[name] for name, flag in flags.items())


def test_the_top_mouse_snps_survive_the_default_hwe_rule():
    inputs = Inputs(
        bfile=shared("mouse/mouse"), pheno=shared("mouse/coat_colour.tsv"), pheno_name="black"
    )
    result = qc(inputs)
    assert (result.counts["cases"], result.counts["controls"]) == (485, 1165)
    locus = result.variants.filter(pl.col("POS").is_between(79e6, 81e6), CHROM="4", STATUS="pass")
    assert (locus["HWE_P_CONTROLS"] < 1e-6).sum() >= 6
