import numpy as np
import pytest
from support import random_genotypes, write_fileset, write_rows

from slsgwas.analyses.cohort.load import load, sample_column
from slsgwas.errors import InputError, UsageError
from slsgwas.io.inputs import Inputs

GENOTYPES = random_genotypes(8, 6, maf=(0.4, 0.5))
TRAIT = [1, 2, 1, 2, 0, -9, 1, 2]


@pytest.fixture
def bfile(tmp_path):
    return write_fileset(tmp_path / "s", GENOTYPES, trait=TRAIT, sex=[1, 2, 1, 2, 1, 2, 0, 1])


def test_samples_without_a_fam_trait_leave_only_if_it_is_asked_for(bfile, context):
    assert load(Inputs(bfile=bfile), context).samples.height == 8
    for study in [
        load(Inputs(bfile=bfile), context, need_trait=True),
        load(Inputs(bfile=bfile, trait="binary"), context),
    ]:
        assert study.trait.values.tolist() == [0, 1, 0, 1, 0, 1]
        np.testing.assert_array_equal(study.genotypes.dense(), GENOTYPES[[0, 1, 2, 3, 6, 7]])


@pytest.mark.parametrize("trait", [-9, [1, 2, 1, 2, 1, 2, 1, 3], ["red", "blue"] * 4, 2])
def test_an_unusable_fam_trait_stops_only_a_command_that_needs_one(tmp_path, context, trait):
    inputs = Inputs(bfile=write_fileset(tmp_path / "s", GENOTYPES, trait=trait))
    assert load(inputs, context).samples.height == 8
    with pytest.raises(InputError, match="--pheno"):
        load(inputs, context, need_trait=True)


@pytest.mark.parametrize("need_trait", [False, True])
def test_tables_and_lists_are_joined_by_id(bfile, tmp_path, context, need_trait):
    rows = [(f"I{i}", i % 2, "NA" if i == 2 else 20 + i, f"site{i}") for i in range(7, 0, -1)]
    table = write_rows(tmp_path / "t", [("IID", "y", "age", "site"), *rows])
    inputs = Inputs(
        bfile=bfile,
        pheno=table,
        pheno_name="y",
        covar=table,
        covar_name="age",
        sex=True,
        remove=write_rows(tmp_path / "r", [("F3", "I3")]),
    )
    study = load(inputs, context, need_trait=need_trait)
    status = ["no_trait", "pass", "no_covariate", "remove", "pass", "pass", "no_covariate", "pass"]
    assert study.status("samples").to_list() == status
    assert study.trait.values.tolist() == [1, 0, 1, 1]
    assert study.covariates.rows() == [(21, 2), (24, 1), (25, 2), (27, 1)]
    assert context.counts["samples_removed_no_covariate"] == 2
    assert sample_column(study, "site").to_list() == ["site1", "site4", "site5", "site7"]
    with pytest.raises(InputError, match="Did you mean site"):
        sample_column(study, "sight")


def test_each_variant_leaves_for_its_first_reason(tmp_path, context):
    bfile = write_fileset(
        tmp_path / "s", GENOTYPES, chrom=[2, 1, 1, "Y", 1, 1], pos=[-1, 2, 3, 4, -9, 0]
    )
    inputs = Inputs(
        bfile=bfile,
        chr="1,Y",
        extract=write_rows(tmp_path / "in", [[f"snp{j}"] for j in range(2, 6)]),
        exclude=write_rows(tmp_path / "out", [["snp1"], ["snp2"]]),
    )
    study = load(inputs, context)
    status = ["chr", "extract", "exclude", "y_or_mt", "negative_position", "pass"]
    assert study.status("variants").to_list() == status
    np.testing.assert_array_equal(study.genotypes.dense(), GENOTYPES[:, 5:])


def test_lists_take_the_files_id_or_ours(tmp_path, context):
    bfile = write_fileset(tmp_path / "s", GENOTYPES, id=["a", "a", ".", ".", "b", "c"])
    extract = write_rows(tmp_path / "in", [["a"], ["1:4000:G:A"]])
    assert load(Inputs(bfile=bfile, extract=extract), context).variants["ROW"].to_list() == [
        0,
        1,
        3,
    ]


def test_empty_subsets_are_explained(bfile, tmp_path, context):
    with pytest.raises(InputError, match=r"The list has rs1; the .bim has snp0, snp1"):
        load(Inputs(bfile=bfile, extract=write_rows(tmp_path / "in", [["rs1"]])), context)
    with pytest.raises(InputError, match=r"The \.bim has 1"):
        load(Inputs(bfile=bfile, chr="7"), context)
    with pytest.raises(InputError, match=r"No samples are left.* in --remove"):
        load(Inputs(bfile=bfile, remove=f"{bfile}.fam"), context)


def test_a_diploid_chromosome_24_needs_chr_set(tmp_path, context):
    chrom = [1, 1, 1, 24, 24, 24]
    sheep = write_fileset(tmp_path / "sheep", GENOTYPES, chrom=chrom)
    with pytest.raises(InputError, match="--chr-set"):
        load(Inputs(bfile=sheep), context)
    assert load(Inputs(bfile=sheep, chr_set=26), context).variants["CHROM"][-1] == "24"
    assert load(Inputs(bfile=sheep, chr_set=22), context).variants.height == 3
    human = write_fileset(tmp_path / "human", GENOTYPES // 2 * 2, chrom=chrom)
    assert load(Inputs(bfile=human), context).variants.height == 3


def test_variant_lists_may_be_in_another_letter_case(tmp_path, context):
    bfile = write_fileset(tmp_path / "s", GENOTYPES, id=["rs1", "rs2", "a", "A", "b", "c"])
    exclude = write_rows(tmp_path / "out", [["RS1"], ["rs2"], ["a"], ["absent"]])
    study = load(Inputs(bfile=bfile, exclude=exclude), context)
    assert study.variants["ID"].to_list() == ["A", "b", "c"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "2", "1.0", "2.0"] * 2, None),
        (["case", "control"] * 4, None),
        ([f"{i},5" for i in range(8)], "quantitative"),
    ],
)
def test_one_headerless_file_as_pheno_and_covar(bfile, tmp_path, context, values, kind):
    rows = [(f"F{i}", f"I{i}", value, 20 + i) for i, value in enumerate(values)]
    table = write_rows(tmp_path / "t", rows)
    both = {"bfile": bfile, "pheno": table, "covar": table, "pheno_name": "PHENO1", "trait": kind}
    with pytest.raises(InputError, match=r"COVAR1 is the trait.*--covar-name"):
        load(Inputs(**both), context)
    study = load(Inputs(**both, covar_name="COVAR2"), context)
    assert study.covariates.to_dict(as_series=False) == {"COVAR2": list(range(20, 28))}


@pytest.mark.parametrize("flag", [{"chr": "1"}, {"pcs": 2}, {"sex": True}, {"genes": "g.txt"}])
def test_a_matrix_refuses_flags_for_genotypes_before_reading(flag):
    with pytest.raises(UsageError, match=f"--{next(iter(flag))}"):
        Inputs(matrix="absent.tsv", **flag)


def test_data_without_a_fam_asks_for_pheno(tmp_path, context):
    rows = [("IID", "a"), *((f"I{i}", i) for i in range(8))]
    for inputs in [Inputs(matrix=write_rows(tmp_path / "m", rows)), Inputs(genotypes=GENOTYPES)]:
        assert load(inputs, context).trait is None
        with pytest.raises(InputError, match=r"names no trait.*--pheno"):
            load(inputs, context, need_trait=True)
    assert not any("column 6" in line for line in context.log)


def test_an_absent_column_of_one_table_is_reported_once(bfile, tmp_path, context):
    rows = [("IID", "y", "age"), *((f"I{i}", i % 2, 20 + i) for i in range(8))]
    table = write_rows(tmp_path / "t", rows)
    inputs = Inputs(bfile=bfile, pheno=table, pheno_name="y", covar=table, covar_name="age")
    with pytest.raises(InputError) as caught:
        sample_column(load(inputs, context), "site")
    assert str(caught.value).count("no column site") == 1
