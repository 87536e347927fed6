# Run by release 0.1.0 beside a copy of testdata/. It is never run again.
set -- --bfile testdata/study --covar testdata/study.covar --chr 1 --out stored/v1
slsgwas network "$@" --min-r 0.5
slsgwas fit "$@" --pcs 2 --lambda-grid auto:8:0.1 --lambda2-grid 0.01
slsgwas predict --bfile testdata/study --covar testdata/study.covar --model stored/v1.model.json
head -41 slsgwas.scores.tsv >stored/v1.scores.tsv
