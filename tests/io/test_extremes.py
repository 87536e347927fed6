"""Slips and codes stand out, and honest tails do not."""

import numpy as np
import pytest

from slsgwas.data.extremes import extremes

HONEST = {
    "log-normal": lambda rng, n: rng.lognormal(0, 1.5, n).round(3),
    "t(3)": lambda rng, n: rng.standard_t(3, n),
    "rounded t(3)": lambda rng, n: (50 + 5 * rng.standard_t(3, n)).round(),
    "Poisson": lambda rng, n: rng.poisson(3, n),
    "negative binomial": lambda rng, n: rng.negative_binomial(0.3, 0.05, n),
    "zeros and amounts": lambda rng, n: rng.lognormal(1, 1, n) * (rng.random(n) < 0.1),
    "zeros far from the rest": lambda rng, n: rng.normal(20, 2, n) * (rng.random(n) < 0.6),
    "a detection limit": lambda rng, n: np.where((x := rng.lognormal(size=n)) < 0.3, 0.15, x),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_traits_are_refused_in_under_one_draw_of_a_hundred(kind):
    rng = np.random.default_rng(0)
    draws = (HONEST[kind](rng, n).astype(float) for n in [100, 300, 1000] * 200)
    assert np.mean([extremes(values).any() for values in draws]) < 0.01


RNG = np.random.default_rng(1)
BMI, AGE = 15 + RNG.lognormal(2.4, 0.35, 500).round(1), RNG.integers(40, 71, 500)


@pytest.mark.parametrize(
    ("rest", "odd"),
    [
        (BMI, [289]),
        (BMI[:40], [289]),
        (BMI, [289, 312, 251]),
        (BMI, [-1, -3] * 10),
        (BMI[:100], [-1, -3] * 2),
        (BMI, [0] * 20),
        (BMI, [99] * 10),
        (AGE, [888] * 200),
        (RNG.normal(170, 9, 500), [1.75]),
        (RNG.normal(size=500), [1e9]),
        (RNG.lognormal(size=500), [-1] * 10),
        (RNG.poisson(4, 500), [-1, -3] * 10),
        (RNG.integers(2, size=500), [9] * 10),
    ],
)
@pytest.mark.parametrize("covariate", [False, True])
def test_just_the_odd_values_stand_out(rest, odd, covariate):
    found = extremes(np.r_[odd, np.nan, rest], covariate)
    assert np.flatnonzero(found).tolist() == list(range(len(odd)))


@pytest.mark.parametrize(
    "values",
    [
        np.r_[[99] * 30, RNG.integers(60, 130, 500)],
        RNG.integers(-3, 20, 500),
        [1],
        [],
        [0, 500] * 9,
    ],
)
def test_a_code_among_its_neighbours_is_data(values):
    assert not extremes(np.array(values, float)).any()
