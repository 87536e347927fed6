import pytest
from support import run_plink, shared, write_rows
from twins import Toy

from slsgwas import api

pytest.importorskip("pgenlib")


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


def test_uncertain_dosages_are_missing(from_vcf):
    prefix = from_vcf("C . . . DS", "0.05 1.95 0.5 2", "dosage=DS")
    assert variant(prefix) == ("C", "A", pytest.approx(2 / 3), 0.25)


@pytest.mark.parametrize("suffix", ["psam", "pvar", "pgen"])
def test_damage_is_named(suffix, tmp_path):
    run_plink(
        "plink2", "--bfile", Toy(tmp_path / "in").bfile, "--make-pgen", "--out", tmp_path / "x"
    )
    data = (path := tmp_path / f"x.{suffix}").read_bytes()
    path.write_bytes(data[:-50] if suffix == "pgen" else data[: data.rindex(b"\n", 0, -1) + 1])
    with pytest.raises(api.InputError, match=r"x\.pgen is damaged, or does not match"):
        api.qc(api.Inputs(pfile=tmp_path / "x"))
