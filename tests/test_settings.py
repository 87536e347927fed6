from pathlib import Path

import pytest

from slsgwas.errors import UsageError
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs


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
    ],
)
def test_wrong_values_name_their_flag(settings, given, named):
    with pytest.raises(UsageError, match=named):
        settings(**given)


def test_inputs_list_their_files():
    inputs = Inputs(bfile=Path("chr1.qc.bed"), covar="c.txt", covar_name="age, sex")
    assert list(map(str, inputs.files)) == ["chr1.qc.bed", "chr1.qc.bim", "chr1.qc.fam", "c.txt"]
    assert inputs.covariate_names == ["age", "sex"]
