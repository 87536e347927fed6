"""skglm's MCP path with warm starts, held to the same KKT tolerance as slsgwas."""

import time

import numpy as np
from exchange import CASES, GAMMA, LAMBDAS, read_matrix, write_back
from skglm.datafits import Logistic
from skglm.penalties import MCPenalty
from skglm.solvers import AndersonCD

KKT_TOLERANCE = 1e-3  # of λ


def solve(matrix: np.ndarray, lambdas: np.ndarray) -> np.ndarray:
    signs = 2 * CASES - 1
    weights, eta = np.zeros(matrix.shape[1] + 1), np.zeros(len(signs))  # updated in place
    effects = []
    for lambda1 in lambdas:
        solver = AndersonCD(tol=KKT_TOLERANCE * lambda1, fit_intercept=True)
        solver.solve(matrix, signs, Logistic(), MCPenalty(lambda1, GAMMA), weights, eta)
        effects.append(weights[:-1].copy())
    return np.array(effects)


if __name__ == "__main__":
    genotypes = read_matrix("standardised")
    solve(genotypes[:, :20], LAMBDAS[-1:] / 100)  # compiles, off the clock
    start = time.perf_counter()
    path = solve(genotypes, LAMBDAS)
    write_back(time.perf_counter() - start, path)
