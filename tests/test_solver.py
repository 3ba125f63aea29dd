from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from clipline.ordering.sequence import search, solve, solve_exactly


def total(order, seam, precedence):
    return sum(seam[pair] for pair in pairwise(order)) + sum(precedence[pair] for pair in combinations(order, 2))


@given(st.integers(1, 6), st.integers(0, 999), st.sampled_from([0.1, 1, 1000]))
def test_order_and_confidence_equal_brute_force(count, seed, scale):
    seam, precedence = np.random.default_rng(seed).normal(0, scale, (2, count, count))
    orders = list(permutations(range(count)))
    odds = softmax([total(order, seam, precedence) for order in orders])
    solution = solve(seam, precedence)
    assert tuple(solution.order) == orders[odds.argmax()]
    expected = [odds[[join in pairwise(order) for order in orders]].sum() for join in pairwise(solution.order)]
    np.testing.assert_allclose(solution.confidences, expected, atol=1e-9)


@pytest.mark.parametrize("count", [16, 17, 150])
@pytest.mark.parametrize("term", ["seam", "precedence"])
def test_a_planted_order_is_found(count, term):
    rng = np.random.default_rng(count)
    truth, scores = rng.permutation(count), rng.normal(size=(count, count))
    for pair in pairwise(truth) if term == "seam" else combinations(truth, 2):
        scores[pair] += 8
    solution = solve(scores) if term == "seam" else solve(None, scores)
    assert solution.order.tolist() == truth.tolist()
    assert np.median(solution.confidences) > 0.95


def test_search_comes_close_to_the_exact_answer_on_noise():
    shares = []
    for seed in range(8):
        seam, precedence = np.random.default_rng(seed).normal(size=(2, 13, 13)) * [[[1]], [[0.1]]]
        found, best = (total(method(seam, precedence).order, seam, precedence) for method in (search, solve_exactly))
        shares.append(found / best)
    assert max(shares) <= 1 + 1e-9
    assert np.mean(shares) > 0.96


def test_search_ends_on_ties_and_is_unsure():
    solution = solve(np.zeros((30, 30)))
    assert sorted(solution.order) == list(range(30))
    assert solution.confidences.max() < 0.2
