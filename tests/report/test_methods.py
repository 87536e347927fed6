"""The methods text says what each run did."""

import re

import pytest

from slsgwas import api
from slsgwas.analyses.wording import scientific


def about(methods, command):
    """All that the text says about one run."""
    runs = re.split("We also ran |The analysis used slsgwas .*? \\(", methods)
    return next(each for each in runs if each.startswith(command))


def test_the_fit_is_described(full, study):
    text, found = about(full.report.methods, "fit"), full.fit.summary["network"]
    selected = full.fit.selected.filter(PENALTY="network", SCREEN_TOP=30).height
    for expected in [
        "The data held 500 samples and 90 SNPs. We removed 1 sample without a trait value.",
        "We set 100 samples aside",
        "We removed 2 SNPs with a minor allele frequency below 0.05.",
        f"The trait {study.names.trait} was modelled by penalised logistic regression",
        "ancestry, which is therefore uncontrolled",
        "a score test in a logistic regression, adjusted for SEX, with a saddlepoint correction",
        f"(Benjamini and Hochberg 1995). The search found {full.fit.signals.height} signals.",
        "each 95% credible set",
        "kept only if there was a signal, or if",
        "the top 10 or 30; the screening was redone within each training fold",
        "λ1 (up to 12 values) and λ2 (0.1, 1) by the deviance in 5-fold cross-validation.",
        f"The network model of the top 30 selected {selected} ",
        f"a test AUC of {found['holdout']['auc']['estimate']:.3f}",
        f"alone had a test AUC of {found['holdout']['auc_covariates']['estimate']:.3f}",
    ]:
        assert expected in text
    assert "elastic" not in text and "families" not in text


def test_runs_on_the_same_data_describe_it_once(full):
    assert "covered 499 samples" in about(full.report.methods, "stability")
    screen = about(full.report.methods, "screen")
    assert "with the data and filters of stability." in screen and "The data held" not in screen
    assert "Of 88 SNPs tested one at a time" in screen
    for once in ("used slsgwas", "minimax concave penalty (MCP) plus", "by forward selection"):
        assert full.report.methods.count(once) == 1


def test_every_citation_has_its_reference_and_no_other(full):
    text, _, references = full.report.methods.strip().rpartition("\n\n")
    cited = set(re.findall(r"([A-Z]\w+)(?: et al\.| and \w+)? ((?:19|20)\d\d)\b", text))
    assert cited == set(re.findall(r"^(\w+) .*?\((\d{4})\)", references, re.MULTILINE))
    assert len(cited) > 5


@pytest.mark.parametrize(
    ("value", "text"), [(0.001, "0.001"), (1e-6, "10⁻⁶"), (2.54e-12, "2.5 × 10⁻¹²")]
)
def test_small_numbers(value, text):
    assert scientific(value) == text


def test_a_quantitative_trait_with_components(study, tmp_path):
    inputs, run = (
        study.inputs("height", pcs=2, structure="none"),
        api.Run(out=tmp_path / "run", threads=1),
    )
    fit = api.fit(inputs, tuning=api.Tuning(penalty="lasso", lambda_grid=[0.2]), run=run)
    api.screen(inputs, run=run)
    model = api.ModelChoice(model=tmp_path / "run.model.json")
    api.interact(inputs, model, api.Interaction(covariate="SEX"), run=run)
    report = api.report(run.out, api.Report(dpi=50, top_loci=0))
    for expected in [
        "a score test in a linear regression, adjusted for 2 principal components",
        "linear regression on all SNPs jointly, adjusted for the same covariates",
        "Nothing was tuned",
        "t tests in linear regression",
        f"Interactions of {fit.selected.height} selected SNPs with SEX",
    ]:
        assert expected in report.methods
    assert "cases" not in report.methods and "Mean differences by stratum" in report.html
    assert report.tables["fit-pcs"].columns == ["TRAIT", "PC1", "PC2"]
    assert set(report.tables["fit-pcs"]["TRAIT"]) == {0, 1}
