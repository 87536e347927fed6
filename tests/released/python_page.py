from slsgwas import api

inputs = api.Inputs(bfile="testdata/study", covar="testdata/study.covar")
result = api.fit(inputs, tuning=api.Tuning(penalty=["network", "lasso"]))

selected = result.selected.filter(PENALTY="network")
assert set(selected["ID"]) == {"snp204", "snp601", "snp1397"}
assert result.summary["network"]["held_out"]["auc"] > 0.8

from pathlib import Path

Path("results").mkdir(exist_ok=True)
api.fit(inputs, run=api.Run(out="results/python", threads=2))

scored = api.predict(inputs, api.ModelChoice(model="results/python.model.json"))
assert scored.scores.height == 800 and scored.scores["RISK"].is_between(0, 1).all()

drawn = api.report("results/python", api.Report(format="pdf", top_loci=1))
assert drawn.figures["qq.pdf"].startswith(b"%PDF") and "snp204" in drawn.html

import numpy as np

rng = np.random.default_rng(1)
copies = rng.binomial(2, 0.3, size=(1000, 200))  # samples × variants
age = rng.normal(50, 10, size=1000)
case = rng.logistic(copies[:, 7] + 0.02 * age) > 1.6

arrays = api.Inputs(
    genotypes=copies,
    variant_table=[f"rs{j}" for j in range(200)],
    pheno=case,
    covar={"age": age},
)
assert api.fit(arrays).loci["LEAD"][0] == "rs7"


class Collector(api.Observer):
    def __init__(self):
        self.lines = []

    def note(self, line):
        self.lines.append(line)


log = Collector()
api.qc(inputs, observer=log)
assert "800 samples and 1,970 variants pass QC." in log.lines
