# glmnet's path (mode "dense") or five-fold cv.glmnet (mode "cv"). exchange.py lists the files.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
read <- function(name) readBin(name, "double", file.size(name) / 8)

cases <- read("cases")
lambdas <- read("lambdas")
settings <- read("settings")
x <- read("standardised")
dim(x) <- c(length(cases), length(x) / length(cases))

solve <- function(solver, ...) {
  solver(x, cases, family = "binomial", alpha = settings[1], lambda = lambdas,
         standardize = FALSE, thresh = settings[3], ...)
}
warm_up <- glmnet(x[, 1:2], cases, family = "binomial") # loads Matrix's methods, off the clock
set.seed(1)
seconds <- system.time(
  fit <- if (arguments[2] == "cv") solve(cv.glmnet, nfolds = 5)$glmnet.fit else solve(glmnet)
)[["elapsed"]]

stopifnot(ncol(fit$beta) == length(lambdas))
entries <- Matrix::summary(fit$beta)
writeBin(seconds, "seconds")
writeBin(c(rbind(entries$j - 1, entries$i - 1, entries$x)), "entries")
