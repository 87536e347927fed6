"""One small study with awkward names, analysed by every command under one prefix."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import random_genotypes, write_fileset, write_rows

from slsgwas import api
from slsgwas.report import style, work


def fits(figure):
    """Whether a figure's labels lie inside it and apart."""
    drawn = [*figure.legends, *figure.texts]
    for axes in figure.axes:
        drawn += [text for text in axes.texts if text.get_text()]
        drawn += filter(None, [axes.get_legend()])
        drawn += [axes.xaxis.label, axes.yaxis.label] if axes.axison else []
    boxes = [box for each in drawn if (box := each.get_window_extent()).width]
    page = figure.bbox.padded(1)
    inside = all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
    return inside and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@contextmanager
def checked_labels():
    """Notes whether each figure that a report draws `fits`, and gives no warning."""
    results = {}

    def render(chart, formats, dpi, note):
        figures, warned = [], []
        kept = replace(chart, draw=lambda: figures.append(chart.draw()) or figures[0])
        files = style.render(kept, formats, dpi, warned.append)
        with matplotlib.style.context(["default", style.STYLE]):
            figures[0].set_dpi(100)
            FigureCanvasAgg(figures[0])
            for axes in figures[0].axes:  # which puts the names of its axes in place
                axes.get_tightbbox()
            results[chart.name] = fits(figures[0]) and not warned
        return files

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "render", render)
        yield results


@pytest.fixture
def labels_fit():
    with checked_labels() as results:
        yield results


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

    return SimpleNamespace(folder=folder, names=names, inputs=inputs, people=people, copies=copies)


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
    with checked_labels() as labels:
        report = api.report(prefix, settings, run)
    return SimpleNamespace(prefix=prefix, fit=fit, settings=settings, report=report, labels=labels)
