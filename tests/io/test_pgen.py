import numpy as np
import pytest
from support import (
    random_genotypes,
    read_plink_report,
    run_plink,
    shared,
    write_fileset,
    write_rows,
)
from twins import Toy

from slsgwas import api

pytest.importorskip("pgenlib")
LASSO = api.Tuning(penalty="lasso", lambda_grid=0.01, folds=0)


@pytest.mark.parametrize(
    "pfile",
    ["regenie/example", "kg_chr21/kg_chr21_pgen"],
)
def test_published_filesets_match_plink(pfile, tmp_path):
    run_plink("plink2", "--pfile", shared(f"odd/{pfile}"), "--make-bed", "--out", tmp_path / "bed")
    ours = api.qc(api.Inputs(pfile=shared(f"odd/{pfile}")))
    theirs = api.qc(api.Inputs(bfile=tmp_path / "bed"))
    assert ours.variants.equals(theirs.variants)
    assert ours.samples.equals(theirs.samples)


def test_a_fit_equals_that_of_the_bed(tmp_path):
    toy = Toy(tmp_path / "in", 301, missing=0.03)
    run_plink("plink2", "--bfile", toy.bfile, "--make-pgen", "--out", tmp_path / "two")
    expected = api.fit(api.Inputs(bfile=toy.bfile)).selected
    assert api.fit(api.Inputs(pfile=tmp_path / "two.pgen")).selected.equals(expected)


@pytest.fixture
def from_vcf(tmp_path):
    def convert(format_, calls, *flags):
        header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d"
        lines = [
            "##fileformat=VCFv4.2",
            "##FORMAT=<ID=DS,Number=A,Type=Float>",
            header,
            f"1 5 v A {format_} {calls}",
        ]
        vcf = write_rows(tmp_path / "in.vcf", map(str.split, lines))
        run_plink("plink2", "--vcf", vcf, *flags, "--make-pgen", "--out", tmp_path / "in")
        return tmp_path / "in"

    return convert


def variant(prefix):
    table = api.qc(api.Inputs(pfile=prefix), api.Filters(geno=1)).variants
    return table.select("A1", "A2", "A1_FREQ", "MISSING").row(0)


def test_alt_alleles_count_together(from_vcf):
    assert variant(from_vcf("C,T . . . GT", "0/0 0/2 1/2 ./.")) == ("C,T", "A", 0.5, 0.25)


def test_a_psam_of_ids_alone(from_vcf):
    prefix = from_vcf("C . . . GT", "0/0 0/1 1/1 0/1")
    write_rows(f"{prefix}.psam", [["# made by hand"], ["#IID"], *"abcd"])
    assert api.qc(api.Inputs(pfile=prefix)).samples["IID"].to_list() == list("abcd")


def test_uncertain_dosages_are_used(from_vcf):
    prefix = from_vcf("C . . . DS", "0.05 1.95 0.5 2", "dosage=DS")
    assert variant(prefix) == ("C", "A", 4.5 / 8, 0)


@pytest.mark.parametrize("suffix", ["psam", "pvar", "pgen"])
def test_damage_is_named(suffix, tmp_path):
    run_plink(
        "plink2", "--bfile", Toy(tmp_path / "in").bfile, "--make-pgen", "--out", tmp_path / "x"
    )
    data = (path := tmp_path / f"x.{suffix}").read_bytes()
    path.write_bytes(data[:-50] if suffix == "pgen" else data[: data.rindex(b"\n", 0, -1) + 1])
    with pytest.raises(api.InputError, match=r"x\.pgen is damaged, or does not match"):
        api.qc(api.Inputs(pfile=tmp_path / "x"))


N, CALLS = 200, ["A C", "A C,T", "AT A,<DEL>,*", "G <INS:ME>", "G A,C"]


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """A phased fileset with multiallelic sites, each of which raises the trait."""
    folder, rng = tmp_path_factory.mktemp("sites"), np.random.default_rng(0)
    lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"]
    lines[1] += "".join(f" s{i}" for i in range(N))
    alleles = np.array([rng.integers(2 + each.count(","), size=(N, 2)) for each in CALLS])
    for j, (each, pairs) in enumerate(zip(CALLS, alleles, strict=True)):
        calls = [".|." if i == j else f"{a}|{b}" for i, (a, b) in enumerate(pairs)]
        lines.append(f"1 {j + 1}000 v{j} {each} . . . GT {' '.join(calls)}")
    vcf = write_rows(folder / "in.vcf", map(str.split, lines))
    run_plink("plink2", "--vcf", vcf, "--make-pgen", "vzs", "--out", folder / "in")
    trait = (alleles > 0).sum(axis=(0, 2)) + rng.normal(size=N)
    return api.Inputs(pfile=folder / "in", pheno=trait), alleles


def assert_plink_scores_alike(fit, inputs, tmp_path):
    out, source = tmp_path / "score", ["--pfile", inputs.pfile, "vzs"]
    api.export(fit).save(out)
    run_plink(
        *["plink2", *(source if inputs.pfile else ["--bfile", inputs.bfile]), "--out", out],
        *["--read-freq", f"{out}.afreq", "--score", f"{out}.weights.tsv", 1, 2, 3, "header"],
        "cols=+scoresums",
    )
    theirs = np.array(read_plink_report(f"{out}.sscore")["SCORE1_SUM"], float)
    np.testing.assert_allclose(api.predict(inputs, fit).scores["SCORE"], theirs, atol=1e-4)


def test_phased_multiallelic_sites_have_plinks_frequencies(sites, tmp_path):
    run_plink("plink2", "--pfile", sites[0].pfile, "vzs", "--freq", "--out", tmp_path / "p")
    theirs = read_plink_report(tmp_path / "p.afreq")
    ours = api.qc(api.Inputs(pfile=f"{sites[0].pfile}.pvar.zst")).variants
    assert ours["A1"].to_list() == theirs["ALT"]
    sums = [sum(map(float, each.split(","))) for each in theirs["ALT_FREQS"]]
    np.testing.assert_allclose(ours["A1_FREQ"], sums, atol=1e-5)


def test_plink_uses_what_export_and_make_bed_write_of_them(sites, tmp_path):
    inputs, bed = sites[0], api.Inputs(bfile=tmp_path / "bed")
    fit = api.fit(inputs, tuning=LASSO)
    assert len(fit.models[0].variants) == len(CALLS)
    assert_plink_scores_alike(fit, inputs, tmp_path)
    api.qc(inputs, make_bed=True).save(bed.bfile)
    assert api.predict(bed, fit).scores.equals(api.predict(inputs, fit).scores)
    assert_plink_scores_alike(api.fit(bed, tuning=LASSO), bed, tmp_path)


def test_scoring_finds_the_models_allele_among_a_sites(sites, tmp_path):
    inputs, alleles = sites
    copies = [(alleles[j] == allele).sum(axis=1) for j, allele in [(1, 2), (2, 0), (4, 1)]]
    names = {"id": ["v1", "v2", "v4"], "pos": [2000, 3000, 5000]}
    pairs = {"a1": ["T", "AT", "A"], "a2": ["A", "<DEL>", "G"]}
    bfile = write_fileset(
        tmp_path / "b", np.transpose(copies), trait=inputs.pheno.value, **names, **pairs
    )
    fit = api.fit(api.Inputs(bfile=bfile), tuning=LASSO)
    assert api.predict(inputs, fit).matches["STATUS"].to_list() == ["same"] * 3
    assert_plink_scores_alike(fit, inputs, tmp_path)


def test_two_variants_of_a_model_may_share_a_site(sites, tmp_path):
    inputs, alleles = sites
    copies = np.transpose([(alleles[1] == allele).sum(axis=1) for allele in (1, 2)])
    bfile = write_fileset(
        tmp_path / "b", copies, trait=inputs.pheno.value, pos=2000, a1=["C", "T"], a2="A"
    )
    fit = api.fit(api.Inputs(bfile=bfile), tuning=LASSO)
    scores = api.predict(inputs, fit).scores["SCORE"]
    np.testing.assert_allclose(scores[2:], copies[2:] @ fit.selected.sort("A1")["BETA"].to_numpy())


@pytest.mark.parametrize("flags", [["--chr-set", 26], ["--chr-set", 26, "--output-chr", "0M"]])
def test_the_pvar_states_the_species(flags, tmp_path):
    bfile = write_fileset(tmp_path / "b", random_genotypes(40, 3), chrom=[2, 24, 27])
    run_plink("plink2", "--bfile", bfile, *flags, "--make-pgen", "--out", bfile)
    passing = api.qc(api.Inputs(pfile=bfile, chr="24-27")).variants.filter(STATUS="pass")
    assert passing["CHROM"].to_list() == ["24", "X"]
    with pytest.raises(api.InputError, match=r"states 26 autosomes\. Drop --chr-set"):
        api.qc(api.Inputs(pfile=bfile, chr_set=22))


@pytest.mark.parametrize(
    "table", ["#IID Y|a 1.5|c 2.5", "#IID SID Y|a 2 1.5|c 0 2.5|d 7 3.5|d 1 4.5"]
)
def test_samples_with_an_sid_match_as_in_plink(from_vcf, table, tmp_path):
    prefix = from_vcf("C . . . GT", "0/0 0/1 1/1 0/1")
    write_rows(f"{prefix}.psam", map(str.split, ["#IID SID", "a 1", "a 2", "c 0", "d 1"]))
    pheno, out = write_rows(tmp_path / "y", map(str.split, table.split("|"))), tmp_path / "out"
    run_plink("plink2", "--pfile", prefix, "--pheno", pheno, "--make-just-psam", "--out", out)
    ours = api.qc(api.Inputs(pfile=prefix, pheno=pheno, trait="quantitative"), make_bed=True)
    ours.save(out)
    rows = [line.split() for line in out.with_suffix(".fam").read_text().splitlines()]
    theirs = zip(["a_1", "a_2", "c", "d"], read_plink_report(f"{out}.psam")["Y"], strict=True)
    assert [(row[1], row[5]) for row in rows] == [pair for pair in theirs if pair[1] != "NA"]
    again = api.qc(api.Inputs(pfile=prefix, keep=f"{out}.fam")).samples["STATUS"] == "pass"
    assert again.equals(ours.samples["STATUS"] == "pass")


def test_a_bed_is_no_pgen_for_multiallelic_variants(tmp_path):
    prefix = write_fileset(tmp_path / "s", random_genotypes(4, 2))
    (tmp_path / "s.bed").rename(tmp_path / "s.pgen")
    (tmp_path / "s.fam").rename(tmp_path / "s.psam")
    (tmp_path / "s.pvar").write_text("#CHROM POS ID REF ALT\n1 5 a A G\n1 6 b A C,T\n")
    with pytest.raises(api.InputError, match="multiallelic"):
        api.qc(api.Inputs(pfile=prefix))
