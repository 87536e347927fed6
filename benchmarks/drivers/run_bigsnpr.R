# Import, mean imputation and bigstatsr's cross-validated lasso: FOLDER BFILE THREADS.
suppressMessages(library(bigsnpr))
arguments <- commandArgs(trailingOnly = TRUE)
threads <- as.integer(arguments[3])
backing <- tempfile(tmpdir = arguments[1])
options(bigstatsr.check.parallel.blas = FALSE, bigstatsr.ncores.max = Inf)

set.seed(1)
seconds <- system.time({
  study <- snp_attach(snp_readBed2(paste0(arguments[2], ".bed"), backing, ncores = threads))
  x <- snp_fastImputeSimple(study$genotypes, "mean2", ncores = threads)
  # The default grid of slsgwas, and its patience of five points past the best.
  big_spLogReg(x, as.numeric(study$fam$affection == 2), K = 5, nlambda = 100,
               lambda.min.ratio = 0.01, n.abort = 5, nlam.min = 10, warn = FALSE, ncores = threads)
})[["elapsed"]]

unlink(paste0(backing, c(".bk", ".rds")))
writeBin(seconds, file.path(arguments[1], "seconds"))
