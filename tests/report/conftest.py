"""One small study with awkward names, analysed by every command under one prefix."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import random_genotypes, write_fileset, write_rows

from slsgwas import api


@pytest.fixture(scope="package")
def study(tmp_path_factory):
    """The first three SNPs are in LD and causal, as are two on chromosomes 2 and 10."""
    folder, rng, n = tmp_path_factory.mktemp("private-folder"), np.random.default_rng(1), 500
    names = SimpleNamespace(snp="<b>$a&b$", gene="<i>$G&1$", sample="<u>$I&0$", trait="<s>$y&$")
    copies = random_genotypes(n, 90, maf=(0.25, 0.5))
    for linked in (1, 2):
        copies[:, linked] = np.where(rng.random(n) < 0.7, copies[:, 0], copies[:, linked])
    copies[:, -2:] = random_genotypes(n, 2, maf=(0.005, 0.01))
    risk = copies[:, [0, 1, 2, 40, 70]] @ [1.2, 0.7, 0.7, -1.2, 1] + rng.logistic(size=n)
    people = [names.sample, *(f"person{i}" for i in range(1, n))]
    prefix = write_fileset(
        folder / "study",
        copies,
        fid=people,
        iid=people,
        sex=rng.integers(1, 3, n),
        id=[names.snp, *(f"snp{j}" for j in range(1, 90))],
        chrom=np.repeat([1, 2, 10], 30),
        pos=[900 * (j % 30 + 1) for j in range(90)],
    )
    traits = {names.trait: risk > np.median(risk), "noise": rng.random(n) < 0.5}
    columns = [["NA", *values[1:].astype(int)] for values in traits.values()]
    rows = zip(people, people, *columns, risk, strict=True)
    pheno = write_rows(folder / "traits.tsv", [["FID", "IID", *traits, "height"], *rows])
    genes = write_rows(folder / "genes.txt", [[1, 1, 2000, names.gene]])

    def inputs(trait=names.trait, **more):
        return api.Inputs(bfile=prefix, pheno=pheno, pheno_name=trait, genes=genes, **more)

    return SimpleNamespace(folder=folder, names=names, inputs=inputs, people=people)


@pytest.fixture(scope="package")
def full(study):
    """The run's prefix, its fit, and its report, which is also on disk."""
    prefix, inputs = study.folder / "full", study.inputs(sex=True)
    run = api.Run(out=prefix, threads=1)
    api.qc(inputs, run=run)
    api.pca(study.inputs(pcs=4), run=run)
    api.screen(inputs, run=run)
    tuning = api.Tuning(penalty="network,lasso", lambda_grid="auto:12:0.1", lambda2_grid="0.1,1")
    fit = api.fit(
        inputs,
        tuning=tuning,
        screening=api.Screening(screen_top="10,30"),
        holdout=api.Holdout(holdout=0.2),
        run=run,
    )
    api.stability(inputs, settings=api.Stability(pairs=3), run=run)
    model = api.ModelChoice(model=f"{prefix}.model.json", penalty="network", screen_top=30)
    api.interact(inputs, model, api.Interaction(covariate="SEX"), run=run)
    settings = api.Report(format="png,svg", dpi=50, gene=study.names.gene, top_loci=1)
    return SimpleNamespace(prefix=prefix, fit=fit, report=api.report(prefix, settings, run))
