from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from clipline.ordering.sequence import search, solve, solve_exactly
from clipline.ordering.solver import best_cover, confidences, paths_of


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


def covers(count):
    """Every way to give each clip one successor or none, without a cycle."""
    for successors in product(range(-1, count), repeat=count):
        links = {clip: after for clip, after in enumerate(successors) if after >= 0}
        if len(set(links.values())) == len(links) and sum(map(len, paths_of(links, range(count)))) == count:
            yield links


@given(st.integers(2, 60), st.integers(0, 999))
def test_planted_recordings_are_the_best_cover(count, seed):
    rng = np.random.default_rng(seed)
    recordings = [some.tolist() for some in np.array_split(rng.permutation(count), 1 + count // 7)]
    odds = rng.normal(-6, 2, (count, count)).clip(max=-0.1)
    for recording in recordings:
        odds[recording[-1], recording[0]] = 1  # it would close a cycle
        odds[recording[:-1], recording[1:]] = 5
    pairs = np.array(list(permutations(range(count), 2)))
    chosen = best_cover(pairs, odds[tuple(pairs.T)])
    assert sorted(paths_of(dict(pairs[chosen].tolist()), range(count))) == sorted(recordings)


@given(st.integers(0, 999))
def test_the_cover_and_its_confidences_are_close_to_brute_force(seed):
    pairs, used = brute_force(4)
    odds = np.random.default_rng(seed).normal(-3, 4, len(pairs))
    exact = softmax(used @ odds) @ used
    chosen = best_cover(pairs, odds)
    assert odds[chosen].sum() > (used @ odds).max() - 2
    assert confidences(pairs, odds, chosen)[chosen] == pytest.approx(exact[chosen], abs=0.25)


def brute_force(count):
    pairs = np.array(list(permutations(range(count), 2)))
    listed = pairs.tolist()
    return pairs, np.array([[links.get(before) == after for before, after in listed] for links in covers(count)])


@pytest.mark.parametrize("count", [3, 4, 6])
def test_a_few_clips_are_solved_exactly_whatever_cycles_their_links_form(count):
    pairs, used = brute_force(count)
    for seed in range(300):
        rng = np.random.default_rng(seed)
        odds = rng.normal(-3, 4, len(pairs))
        known = rng.random(len(pairs)) < (1 if seed % 2 == 0 else 0.6)
        possible = used[~used[:, ~known].any(1)][:, known]
        some, odds = 10 * pairs[known], odds[known]
        chosen = best_cover(some, odds)
        assert odds[chosen].sum() == pytest.approx((possible @ odds).max())
        assert confidences(some, odds, chosen) == pytest.approx(softmax(possible @ odds) @ possible)


def test_many_clips_are_solved_nearly_as_their_separate_parts_are():
    pairs, used = brute_force(4)
    odds = np.random.default_rng(0).normal(-3, 4, (200, len(pairs)))
    exact = (softmax(odds @ used.T, axis=1) @ used).ravel()
    all_pairs = np.concatenate([pairs + 4 * part for part in range(len(odds))])
    chosen = best_cover(all_pairs, odds.ravel())
    assert odds.ravel()[chosen].sum() > 0.99 * (odds @ used.T).max(1).sum()
    assert np.abs(confidences(all_pairs, odds.ravel(), chosen) - exact)[chosen].mean() < 0.02
