"""Penalised regression on arrays. Start with `Regression`.

With standardised columns X, covariates Z and an offset o, the linear predictor is
η = o + intercept + Zθ + Xβ. The solver minimises

    loss(η) + Σ_j P(β_j; λ1 w_j) + λ2 Σ_{j<k} |a_jk| (β_j − sgn(a_jk) β_k)²

where w holds the penalty factors and a is the network's adjacency matrix. The loss is minus the
mean log-likelihood of a binary response, or half the mean squared error of a standardised
quantitative one. P is one of

    elastic net   P(t; λ) = λ (α |t| + (1 − α) t² / 2)
    MCP           P(t; λ) = λ |t| − t² / (2γ) up to |t| = γλ, and constant beyond.

Optimality conditions
---------------------
Let μ be the fitted mean, L the network's signed Laplacian, and

    g = Xᵀ(y − μ) / n − λ1 (1 − α) w β − 2 λ2 L β

the gradient of the smooth terms, pointing downhill as in glmnet. With the threshold t_j = λ1 α w_j,

    |g_j| ≤ t_j                                   where β_j = 0,
    g_j = sgn(β_j) max(t_j − |β_j| / γ, 0)        in the active set,

and the residuals y − μ are orthogonal to the intercept and Z. A fit has converged when no column
violates these by more than 0.001 of its threshold. MCP is not convex, so its fit is the stationary
point that warm starts reach from λmax, the smallest λ1 at which β = 0.

References
----------
Friedman, Hastie and Tibshirani (2010), for paths and the elastic net; Zhang (2010), for MCP;
Huang, Ma, Li and Zhang (2011) and Ren et al. (2017), for the Laplacian term.
"""

lazy from slsgwas.solver.penalty import Penalty
lazy from slsgwas.solver.regression import Regression, Solution

__all__ = ["Penalty", "Regression", "Solution"]
