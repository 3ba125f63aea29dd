"""Fitting the link network on piles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.optim.lr_scheduler import OneCycleLR

from clipline.nn.links import LinkScorer
from clipline.ordering import cues
from clipline.ordering.evidence.habits import habit_odds
from clipline.ordering.evidence.seams import link_inputs
from clipline.ordering.model import Settings
from clipline.ordering.solver import probabilities
from clipline.precedence.network import OrderNetwork
from clipline.training.examples import Example
from clipline.training.piles import Pile, draw_piles
from clipline.work import track

# Fewer videos show too little of how recordings differ. Such a model uses the shipped link network.
MIN_SOURCES = 10
STEPS, BATCH_PILES, LEARNING_RATE, WEIGHT_DECAY = 1000, 16, 4e-3, 1.5
MUTED_SHARE = 0.25
# How firmly calibration is held to no change, since a few validation videos could pull it anywhere.
FIRMNESS = 20


@dataclass(frozen=True, eq=False)
class Lesson:
    pile: Pile
    inputs: Tensor


def fit_links(
    network: OrderNetwork, settings: Settings, training: Sequence[Example], validation: Sequence[Example], seed: int
) -> LinkScorer | None:
    """None without a seam term, or without spans of enough videos."""
    own, held_out = ([example.scene for example in some] for some in (training, validation))
    if network.seam is None or len({scene.source for scene in own if scene.clips[0].span_seconds}) < MIN_SOURCES:
        return None
    lessons = lessons_of(draw_piles(own, seed), network, settings, muting=True)
    return fit_scorer(lessons, lessons_of(draw_piles(held_out, seed), network, settings, muting=False), seed)


def lessons_of(piles: Sequence[Pile], network: OrderNetwork, settings: Settings, *, muting: bool) -> list[Lesson]:
    assert network.seam is not None
    rng, lessons = np.random.default_rng(0), []
    device = next(network.eval().parameters()).device
    for pile in piles:
        rows = _muted(pile.rows) if muting and rng.random() < MUTED_SHARE else pile.rows
        with torch.no_grad():
            scores = network.seam(torch.from_numpy(rows[:, cues.columns(settings.architecture.cues)]).to(device))
        inputs = link_inputs(pile.pairs, rows, settings.seam_weight * scores.cpu().numpy())
        lessons.append(Lesson(pile, torch.from_numpy(inputs)))
    return lessons


def fit_scorer(training: Sequence[Lesson], validation: Sequence[Lesson], seed: int) -> LinkScorer:
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        scorer = LinkScorer(torch.cat([lesson.inputs for lesson in training]))
        optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        schedule = OneCycleLR(optimiser, LEARNING_RATE, STEPS)
        for _ in track(range(STEPS), "Fitting the links", STEPS):
            batch = [training[index] for index in rng.integers(len(training), size=BATCH_PILES).tolist()]
            optimiser.zero_grad()
            _loss(scorer.each(torch.cat([lesson.inputs for lesson in batch])), batch).backward()
            optimiser.step()
            schedule.step()
    if validation:
        _calibrate(scorer.eval(), validation)
    return scorer.eval()


def _loss(odds: Tensor, batch: Sequence[Lesson]) -> Tensor:
    """How unlikely each clip's true successor is among its candidates and none, and likewise its predecessor."""
    counts = [sum(map(len, lesson.pile.recordings)) for lesson in batch]
    firsts = np.cumsum([0, *counts[:-1]])
    pairs = torch.from_numpy(np.concatenate([one.pile.pairs + n for one, n in zip(batch, firsts, strict=True)]))
    kinds = torch.from_numpy(np.concatenate([lesson.pile.kinds for lesson in batch]))
    true = (kinds >= 0).nonzero()[:, 0]
    weights = odds.clamp(max=30).exp().sum(-1)
    totals = [torch.ones(len(odds), sum(counts)).index_add(1, pairs[:, side], weights) for side in (0, 1)]
    return (torch.cat(totals).log().sum() - 2 * odds[:, true, kinds[true]].sum()) / (len(odds) * sum(counts))


@torch.no_grad()
def _calibrate(scorer: LinkScorer, lessons: Sequence[Lesson]) -> None:
    """Fit a scale and a cost of ending, so that the solver's probabilities hold on videos left out of training."""
    pairs, odds, shifts, first = [], [], [], 0
    for lesson in lessons:
        count = sum(map(len, lesson.pile.recordings))
        odds.append(scorer(lesson.inputs).double().numpy())
        shifts.append(habit_odds(lesson.pile.pairs, odds[-1], dict.fromkeys(range(count), 0.0)))
        pairs.append(lesson.pile.pairs + first)
        first += count
    all_pairs, all_odds, all_shifts = map(np.concatenate, (pairs, odds, shifts))
    is_true = np.concatenate([lesson.pile.kinds >= 0 for lesson in lessons])
    unchanged = np.array([1.0, 1.0, 0.0, 0.0])

    def surprise(setting: np.ndarray) -> float:
        likely = probabilities(all_pairs, np.logaddexp(*(all_odds * setting[:2] + setting[2:] + all_shifts).T))
        return (
            FIRMNESS * ((setting - unchanged) ** 2).sum() - np.log(np.where(is_true, likely, 1 - likely) + 1e-6).sum()
        )

    best = torch.from_numpy(minimize(surprise, unchanged, method="L-BFGS-B", options={"maxiter": 12}).x)
    scorer.scale.copy_(best[:2])
    scorer.bias.copy_(best[2:])


def _muted(rows: np.ndarray) -> np.ndarray:
    """Rows of `seams.measure` as they would be without any sound."""
    rows = rows.copy()
    rows[:, cues.columns(list(cues.SOUND_CUES))] = np.nan
    rows[:, -5:] = np.nan, np.nan, np.nan, 0, 0
    return rows
