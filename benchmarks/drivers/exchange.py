"""The files through which a driver, in a peer's own environment, talks to the benchmark.

A driver is called with a folder and a mode. The files are raw float64, except for `dosages`.

    cases         1 or 0 per sample
    lambdas       the path
    settings      α, γ, tolerance
    standardised  genotypes, SNP after SNP; or `dosages`, as int8 with -1 for a missing call
    seconds       written back: the time of the peer's own work
    entries       written back: (λ index, SNP index, standardised effect) per non-zero effect
"""

import sys
from pathlib import Path

import numpy as np
from scipy import sparse

FOLDER, MODE = Path(sys.argv[1]), sys.argv[2]
CASES, LAMBDAS = np.fromfile(FOLDER / "cases"), np.fromfile(FOLDER / "lambdas")
ALPHA, GAMMA, TOLERANCE = np.fromfile(FOLDER / "settings")


def read_matrix(name: str, dtype: type = np.float64) -> np.ndarray:
    """Samples x SNPs, in Fortran order."""
    return np.fromfile(FOLDER / name, dtype).reshape(-1, len(CASES)).T


def write_back(seconds: float, effects: np.ndarray | sparse.spmatrix) -> None:
    """`effects` is λ x SNPs."""
    if effects.shape[0] != len(LAMBDAS):
        sys.exit(f"The path ended after {effects.shape[0]} of {len(LAMBDAS)} points.")
    np.array([seconds]).tofile(FOLDER / "seconds")
    np.column_stack(sparse.find(effects)).astype(float).tofile(FOLDER / "entries")
