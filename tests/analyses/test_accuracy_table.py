"""`predict --pheno`: a model's accuracy in a second cohort."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import read_tsv, write_rows
from twins import Toy

from slsgwas import api

TUNING = api.Tuning(penalty="lasso", lambda_grid=0.02, folds=0)


@pytest.fixture(scope="module", params=["ILL", "LEVEL"])
def held(request, tmp_path_factory):
    """A fit with a hold-out, and inputs that make those samples a second cohort."""
    folder = tmp_path_factory.mktemp("accuracy")
    toy = Toy(folder / "in", 300, 40, missing=0.02)
    pheno = toy.table("pheno", ILL=toy.y.astype(int), LEVEL=toy.liability)
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar, pheno=pheno, structure="none")
    fit = api.fit(
        replace(inputs, pheno_name=request.param), tuning=TUNING, holdout=api.Holdout(holdout=0.3)
    )
    keep = write_rows(folder / "keep", fit.holdout.samples.rows())
    return SimpleNamespace(fit=fit, inputs=replace(inputs, keep=keep), toy=toy)


def test_it_is_the_holdouts_table_for_the_same_samples(held, tmp_path):
    api.predict(held.inputs, held.fit, run=api.Run(out=tmp_path / "o"))
    held.fit.save(tmp_path / "f")
    again = api.predict(held.inputs, api.ModelChoice(model=tmp_path / "f.model.json")).accuracy
    theirs, numbers = read_tsv(tmp_path / "f.holdout.tsv"), ["ESTIMATE", "SE", "LOW", "HIGH"]
    ours = read_tsv(tmp_path / "o.accuracy.tsv")
    assert ours.drop(numbers).equals(theirs.drop(numbers)) and ours.columns == theirs.columns
    for table in (ours, again):
        np.testing.assert_allclose(table[numbers], theirs[numbers], rtol=1e-4)

    api.predict(replace(held.inputs, pheno=None), held.fit, run=api.Run(out=tmp_path / "o"))
    assert not (tmp_path / "o.accuracy.tsv").exists()


def test_samples_without_a_value_are_scored_but_not_tested(held):
    y = held.toy.y if held.fit.models[0].binary else held.toy.liability
    pheno = np.where(np.arange(300) < 100, np.nan, y)
    result = api.predict(replace(held.inputs, keep=None, pheno=pheno), held.fit)
    y, eta = y[100:], result.scores["PREDICTED"].to_numpy()[100:]
    expected = 1 - np.mean((y - eta) ** 2) / y.var()
    if held.fit.models[0].binary:
        expected = np.mean(eta[y == 1, None] > eta[y == 0])
    assert result.accuracy.select("ESTIMATE", "N").row(0) == (pytest.approx(expected), 200)


def test_measures_that_cannot_be_had_are_left_out(held):
    model, names = held.fit.models[0], held.fit.holdout.accuracy["MEASURE"].to_list()
    bare = api.predict(replace(held.inputs, covar=None), held.fit).accuracy
    assert bare["MEASURE"].to_list() == ["AUC_SCORE"] if model.binary else bare is None
    older = SimpleNamespace(models=[replace(model, covariates_alone=None)])
    assert api.predict(held.inputs, older).accuracy["MEASURE"].to_list() == names[:1] + names[3:]


def test_another_kind_of_trait_is_refused(held):
    other = "LEVEL" if held.fit.models[0].binary else "ILL"
    with pytest.raises(api.InputError, match=f"but {other} is"):
        api.predict(replace(held.inputs, pheno_name=other), held.fit)
