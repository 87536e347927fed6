# The one penalty behind all four models, a coefficient at a time.
# As in glmnet, a gradient is that of the penalised log-likelihood, so it points downhill.

from libc.math cimport copysign, fabs


cdef struct Penalty:
    double threshold  # the slope at zero
    double concavity  # 1 / gamma for MCP, else 0
    double ridge      # times beta^2 / 2
    double smoothing  # times beta' L beta / 2, so twice lambda2


cdef inline Penalty scaled(const Penalty *p, double factor) noexcept nogil:
    """The penalty of a column whose λ1 is multiplied by a factor."""
    return Penalty(p.threshold * factor, p.concavity, p.ridge * factor, p.smoothing)


cdef inline double slope(const Penalty *p, double beta) noexcept nogil:
    """The size of the sparse term's derivative."""
    return max(p.threshold - p.concavity * fabs(beta), 0.0)


cdef inline double sparse_term(const Penalty *p, double beta) noexcept nogil:
    cdef double size = fabs(beta)
    if p.concavity * size > p.threshold:
        return 0.5 * p.threshold * p.threshold / p.concavity
    return size * (p.threshold - 0.5 * p.concavity * size)


cdef inline double violation(const Penalty *p, double beta, double gradient) noexcept nogil:
    """How far a coefficient is from optimal, given the gradient of the smooth terms."""
    if beta == 0:
        return fabs(gradient) - p.threshold
    return fabs(gradient - copysign(slope(p, beta), beta))


cdef inline double coordinate_minimum(const Penalty *p, double beta, double gradient, double curvature) noexcept nogil:
    """The minimum that a coefficient reaches by moving downhill on a quadratic plus the sparse term."""
    cdef double u = gradient + curvature * beta, excess = fabs(u) - p.threshold
    cdef double net = curvature - p.concavity
    if net > 0:
        if p.concavity * fabs(u) < curvature * p.threshold:
            return copysign(max(excess, 0.0) / net, u)
        return u / curvature
    # Concave up to the knot, so the minima are zero and the unpenalised value.
    if u * beta > 0:
        excess -= net * min(fabs(beta), p.threshold / p.concavity)
    return u / curvature if excess > 0 else 0
