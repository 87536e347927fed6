mkdir -p results
slsgwas qc --bfile testdata/study --covar testdata/study.covar --out results/study
slsgwas screen --bfile testdata/study --covar testdata/study.covar --out results/study
slsgwas fit --bfile testdata/study --covar testdata/study.covar --out results/study
cut -f 2-9 results/study.selected.tsv
slsgwas fit --bfile testdata/study --covar testdata/study.covar \
  --penalty all --holdout 0.25 --out results/study
slsgwas stability --bfile testdata/study --covar testdata/study.covar --out results/study
slsgwas fit --bfile testdata/study --pheno testdata/study.pheno --pheno-name bmi \
  --covar testdata/study.covar --out results/bmi
slsgwas predict --model results/study.model.json --bfile testdata/study \
  --covar testdata/study.covar --keep results/study.holdout-samples.tsv --out results/scored
slsgwas report results/study
