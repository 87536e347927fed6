from pathlib import Path

import pytest

from slsgwas.analyses.fit import Tuning
from slsgwas.api import Filters, Network
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.run import Run


@pytest.mark.parametrize(
    ("settings", "given", "named"),
    [
        (Filters, {"maf": 0.6}, "--maf"),
        (Filters, {"geno": float("nan")}, "--geno"),
        (Filters, {"hwe": -1}, "--hwe"),
        (Filters, {"hwe_in": "cases"}, "--hwe-in"),
        (Run, {"threads": 0}, "--threads"),
        (Run, {"threads": 1.5}, "--threads"),
        (Run, {"memory": float("inf")}, "--memory"),
        (Run, {"seed": -1}, "--seed"),
        (Run, {"out": "results/"}, "results/study"),
        (Inputs, {"bfile": []}, "--bfile"),
        (Inputs, {"bfile": ["a", "./a.bed"]}, "twice"),
        (Inputs, {"bfile": "a", "chr_set": -5}, "--chr-set"),
        (Inputs, {"bfile": "a", "pheno_name": "y"}, "--pheno FILE"),
        (Inputs, {"bfile": "a", "covar": "c", "covar_name": ","}, "--covar-name"),
        (Inputs, {"bfile": "a", "trait": "quantitative", "case": "1"}, "--case"),
        (Inputs, {"bfile": "a", "chr": [1, 2]}, "--chr"),
        (Inputs, {"bfile": "a", "keep": ["I1"]}, "keep takes a file"),
        (Inputs, {"bfile": "a", "genes": "g", "gene_set": ["TP53"]}, "gene_set takes a file"),
        (Network, {"network": {"ID_A": []}}, "network takes a file"),
        (Tuning, {"validation": range(5)}, "validation takes a file"),
    ],
)
def test_wrong_values_name_their_flag(settings, given, named):
    with pytest.raises(UsageError, match=named):
        settings(**given)


def test_inputs_list_their_files():
    inputs = Inputs(bfile=Path("chr1.qc.bed"), covar="c.txt", covar_name="age, sex")
    assert list(map(str, inputs.files)) == ["chr1.qc.bed", "chr1.qc.bim", "chr1.qc.fam", "c.txt"]
    assert inputs.covariate_names == ["age", "sex"]


def test_a_case_value_or_chromosome_may_be_a_number():
    assert Inputs(bfile="a", case=2, chr=7) == Inputs(bfile="a", case="2", chr="7")
