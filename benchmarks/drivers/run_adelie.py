"""adelie's path. Modes: dense, snp_unphased, and convert, which prepares the latter."""

import time

import adelie
import numpy as np
from exchange import ALPHA, CASES, FOLDER, LAMBDAS, MODE, TOLERANCE, read_matrix, write_back

STORE = adelie.io.snp_unphased(str(FOLDER / "snpdat"))


def convert() -> None:
    dosages = read_matrix("dosages", np.int8)
    STORE.write(dosages)
    calls = (column[column >= 0] for column in dosages.T)
    moments = [(c.mean(), c.std() * np.sqrt(len(c) / len(CASES))) for c in calls]
    np.array(moments).T.tofile(FOLDER / "moments")


def solve() -> None:
    scales, weights = 1.0, None
    if MODE == "dense":
        matrix = adelie.matrix.dense(read_matrix("standardised"))
    else:
        matrix = adelie.matrix.snp_unphased(STORE)
        means, deviations = np.fromfile(FOLDER / "moments").reshape(2, -1)
        if ALPHA == 1:  # weighting the penalty gives the same lasso and keeps the matrix sparse
            scales = weights = deviations
        else:
            matrix = adelie.matrix.standardize(matrix, means, deviations)
    start = time.perf_counter()
    path = adelie.grpnet(
        matrix,
        adelie.glm.binomial(CASES),
        alpha=ALPHA,
        penalty=weights,
        lmda_path=LAMBDAS,
        tol=TOLERANCE,
        irls_tol=TOLERANCE,
        early_exit=False,
        progress_bar=False,
    )
    write_back(time.perf_counter() - start, path.betas.multiply(scales))


if __name__ == "__main__":
    convert() if MODE == "convert" else solve()
