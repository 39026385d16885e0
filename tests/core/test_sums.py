"""The compiled sums of the rule learner against NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from orangecontrib.evdrules.core.additive.solver import row_scores
from orangecontrib.evdrules.core.additive.squares import _sum_over
from orangecontrib.evdrules.core.data.targets import Numbers
from orangecontrib.evdrules.core.search.search import bitset_of, pack, unpack
from orangecontrib.evdrules.core.stats.means import contrast_lrs, mean_interval

generators = st.integers(0, 1000).map(np.random.default_rng)


@given(generators, st.integers(1, 200))
def test_sums_over_the_rules_of_a_row_and_over_the_rows_of_a_rule(rng, n_rows):
    masks, amounts = rng.random((4, n_rows)) < [[0], [0.02], [0.5], [1]], rng.normal(size=4)
    scores = row_scores(np.array([bitset_of(mask) for mask in masks]), amounts, 0.5, n_rows)
    np.testing.assert_allclose(scores, 0.5 + amounts @ masks, atol=1e-12)
    totals = [_sum_over(bitset_of(mask), scores) for mask in masks]
    np.testing.assert_allclose(totals, masks @ scores, atol=1e-10)


@given(generators)
def test_pairs_are_rounded_to_their_unit(rng):
    numbers = np.array([rng.normal(size=50), rng.exponential(size=50)])
    packed, unit, total = pack(*numbers)
    rounded = np.rint(numbers / unit) * unit
    np.testing.assert_array_equal(unpack(packed, unit), rounded)
    np.testing.assert_array_equal(unpack(total, unit), rounded.sum(axis=1))


@given(generators, st.booleans())
def test_a_contrast_is_held_to_the_larger_of_its_two_variances(rng, has_noise):
    contrast, residuals, noise = rng.normal(size=(3, 30))
    weights, spreads = rng.exponential(size=30), noise if has_noise else residuals
    pooled = np.average(spreads**2, weights=weights) * np.sum((weights * contrast) ** 2)
    variance = max(pooled, np.sum((weights * contrast * spreads) ** 2))
    lrs = contrast_lrs(
        contrast, residuals, Numbers(residuals, weights), noise if has_noise else None
    )
    assert lrs == pytest.approx(np.sum(weights * contrast * residuals) ** 2 / variance)


@pytest.mark.parametrize("doubt", [0, 2])
def test_a_means_interval_is_students_with_the_doubt_added_to_its_error(doubt):
    values = np.arange(9.0)
    expected = stats.t.interval(0.95, 8, 4, np.hypot(stats.sem(values), doubt))
    assert mean_interval(Numbers(values, np.ones(9)), 4, 0, doubt) == pytest.approx(expected)
