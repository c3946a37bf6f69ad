"""The bounds on rounding rest on how exact these two functions are."""

from decimal import Context, Decimal

import numba
import numpy as np

from peakbound_engine.inference.logarithms import EPSILON, quick_exp, quick_log

PRECISE = Context(prec=40)


def test_quick_exp_is_within_its_stated_error():
    compiled = numba.njit(lambda value: quick_exp(value))
    for value in [-700.0, 0.0, 700.0, *np.random.default_rng(0).uniform(-700, 700, 2000)]:
        assert abs(Decimal(compiled(value)) / PRECISE.exp(Decimal(value)) - 1) < 4 * EPSILON


def test_quick_log_is_within_its_stated_error():
    compiled, random = numba.njit(lambda value: quick_log(value)), np.random.default_rng(0)
    for value in [1.0, *random.uniform(0.5, 4, 1000), *np.exp(random.uniform(-700, 700, 1000))]:
        truth = PRECISE.ln(Decimal(value))
        assert abs(Decimal(compiled(value)) - truth) < Decimal(4 * EPSILON) * (1 + abs(truth))
