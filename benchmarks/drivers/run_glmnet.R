# glmnet's path. exchange.py lists the files.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
read <- function(name) readBin(name, "double", file.size(name) / 8)

cases <- read("cases")
lambdas <- read("lambdas")
settings <- read("settings")
x <- read("standardised")
dim(x) <- c(length(cases), length(x) / length(cases))

warm_up <- glmnet(x[, 1:2], cases, family = "binomial") # loads Matrix's methods, off the clock
seconds <- system.time(
  fit <- glmnet(x, cases, family = "binomial", alpha = settings[1], lambda = lambdas,
                standardize = FALSE, thresh = settings[3])
)[["elapsed"]]

stopifnot(ncol(fit$beta) == length(lambdas))
entries <- Matrix::summary(fit$beta)
writeBin(seconds, "seconds")
writeBin(c(rbind(entries$j - 1, entries$i - 1, entries$x)), "entries")
