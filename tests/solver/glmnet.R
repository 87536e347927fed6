# Writes glmnet.json, which test_regression.py compares with: Rscript glmnet.R
library(glmnet)
set.seed(1)
n <- 60
x <- round(matrix(rnorm(n * 8), n) + rnorm(n), 2)
offset <- round(rnorm(n, sd = 0.5), 2)
eta <- offset + x[, 1] - x[, 3] + 0.5 * x[, 6]
y <- list(binomial = as.numeric(eta > rlogis(n)), gaussian = eta + rnorm(n))
# glmnet's ridge term is ours if y less the offset has variance 1, and the factors have mean 1.
y$gaussian <- offset + (y$gaussian - offset) / sqrt(mean(scale(y$gaussian - offset, scale = FALSE)^2))
factors <- c(1, 0, 2, 0.25, 1, 2.25, 0.5, 1)
lambda <- c(0.2, 0.08, 0.02)

vector <- function(v) paste0("[", paste(sprintf("%.10g", v), collapse = ","), "]")
rows <- function(m) paste0("[", paste(apply(m, 1, vector), collapse = ","), "]")
entries <- c(x = rows(x), offset = vector(offset), factors = vector(factors), lambda = vector(lambda))
for (family in names(y)) {
  entries[family] <- vector(y[[family]])
  for (alpha in c(1, 0.4)) {
    fit <- glmnet(x, y[[family]], family, offset = offset, alpha = alpha, lambda = lambda,
                  penalty.factor = factors, thresh = 1e-16)
    entries[paste(family, alpha)] <- rows(t(as.matrix(coef(fit))))
  }
}
writeLines(paste0("{", paste0('"', names(entries), '":', entries, collapse = ",\n"), "}"), "glmnet.json")
