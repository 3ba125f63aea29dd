"""Scoring every order of a short scene, which training and evaluation both need."""

from functools import cache
from itertools import permutations

import numpy as np
from torch import Tensor

MAX_ENUMERATED = 7


@cache
def all_orders(count: int) -> np.ndarray:
    """(count!, count). The first row is the clips as they stand."""
    return np.array(list(permutations(range(count))))


def seam_totals[Scores: (np.ndarray, Tensor)](seams: Scores) -> Scores:
    """(..., n, n) to (..., n!)."""
    orders = all_orders(seams.shape[-1])
    return seams[..., orders[:, :-1], orders[:, 1:]].sum(-1)


def precedence_totals(precedences: np.ndarray) -> np.ndarray:
    orders = all_orders(precedences.shape[-1])
    earlier, later = np.triu_indices(orders.shape[1], 1)
    return precedences[..., orders[:, earlier], orders[:, later]].sum(-1)
