"""Running a network over whole scenes, and fitting the weights of its two terms."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp

from clipline.ordering import cues
from clipline.ordering.model import Architecture, Settings
from clipline.precedence.network import OrderNetwork, Violations
from clipline.precedence.windows import window
from clipline.training.examples import Example
from clipline.training.metrics import Mark, mark
from clipline.training.orders import MAX_ENUMERATED, precedence_totals, seam_totals

BATCH_SCENES = 64
# The scenes of one video are so alike that all of them say no more than this many independent ones would.
SCENES_PER_SOURCE = 15
# How firmly the seam and precedence weights are held to their starting values, as inverse variances. The seam network
# is trained to give log-odds, so its weight is near 1 and a few odd videos should not move it far.
FIRMNESS = np.array([150, 0.1])
MIN_WEIGHT = 0.01
# Precedence costs a backbone's time. Beside a seam term, it gets a weight only if it gains more than noise would.
MIN_GAIN_SHARE, MIN_GAIN_NATS = 0.02, 3


@dataclass(frozen=True, eq=False)
class Terms:
    """A scene's unweighted pair scores, with its clips shuffled."""

    seams: np.ndarray
    violations: np.ndarray
    places: np.ndarray
    source: str

    def mark(self, settings: Settings) -> Mark:
        return mark(settings.seam_weight * self.seams, settings.precedence(self.violations), self.places)


def encoder_input(windows: Sequence[np.ndarray], device: torch.device) -> torch.Tensor:
    batch = torch.from_numpy(np.stack(windows))
    return batch.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else batch


@torch.no_grad()
def run_terms(network: OrderNetwork, architecture: Architecture, examples: Sequence[Example]) -> list[Terms]:
    """Lists hold scenes in true order. Each is shuffled first, so that position can tell the network nothing."""
    network.eval()
    device, rng = next(network.parameters()).device, np.random.default_rng(0)
    columns, terms = cues.columns(architecture.cues), []
    for start in range(0, len(examples), BATCH_SCENES):
        shuffles = [(example, rng.permutation(len(example))) for example in examples[start : start + BATCH_SCENES]]
        batch = [example.reordered(places) for example, places in shuffles]
        tables = _violations(network, architecture, batch, device)
        for example, (_, places), violations in zip(batch, shuffles, tables, strict=True):
            seams = np.zeros_like(violations)
            if network.seam is not None and example.cues is not None:
                rows = torch.from_numpy(example.cues[..., columns]).to(device).flatten(0, 1)
                seams = network.seam(rows).double().cpu().numpy().reshape(seams.shape)
            terms.append(Terms(seams, violations, places, example.scene.source))
    return terms


def _violations(
    network: OrderNetwork, architecture: Architecture, batch: Sequence[Example], device: torch.device
) -> list[np.ndarray]:
    """All zeros where the encoder is absent or its features were not extracted."""
    if network.encoder is None or not batch[0].features:
        return [np.zeros((len(example), len(example))) for example in batch]
    joined = (features.joined(architecture.streams) for example in batch for features in example.features)
    windows = [window(features, architecture.segments, architecture.sampling) for features in joined]
    embeddings = network.encoder(encoder_input(windows, device)).split([len(example) for example in batch])
    return [Violations()(values, values).double().cpu().numpy() for values in embeddings]


def fit_weights(architecture: Architecture, terms: Sequence[Terms]) -> Settings:
    """The weights under which the true orders are likeliest, which also makes confidences mean what they say."""
    unit = Settings(architecture=architecture, seam_weight=1, precedence_weight=1)
    by_size, shares, counts = defaultdict(list), defaultdict(list), Counter(scene.source for scene in terms)
    for scene in terms:
        true = np.argsort(scene.places)[:MAX_ENUMERATED]
        seams, violations = scene.seams[np.ix_(true, true)], scene.violations[np.ix_(true, true)]
        by_size[len(true)].append([seam_totals(seams), precedence_totals(unit.precedence(violations))])
        shares[len(true)].append(min(1, SCENES_PER_SOURCE / counts[scene.source]))
    # (scenes, orders, 2): each order's two totals, less the true order's.
    leads = [(totals := np.array(some).transpose(0, 2, 1)) - totals[:, :1] for some in by_size.values()]
    # Training may shrink violations without limit, so their weight is fitted in units of their spread.
    spread = np.sqrt(np.mean(np.concatenate([(lead[..., 1] ** 2).mean(1) for lead in leads]))) if leads else 1
    units = np.array([1, 1 / max(spread, 1e-20)])
    start = np.array([1.0, 0.0] if architecture.cues else [0.0, 1.0])

    def loss(weights: np.ndarray) -> float:
        surprises = (logsumexp(lead @ (weights * units), axis=1) for lead in leads)
        return float(sum(map(np.dot, surprises, shares.values(), strict=True)) + FIRMNESS @ (weights - start) ** 2 / 2)

    if architecture.cues:
        both, alone = (minimize(loss, start, bounds=[(MIN_WEIGHT, None), (0, most)]) for most in (None, 0))
        earned = alone.fun - both.fun > max(MIN_GAIN_SHARE * alone.fun, MIN_GAIN_NATS)
        best = both if earned else alone
    else:
        best = minimize(loss, start, bounds=[(0, 0), (MIN_WEIGHT, None)])
    seam, precedence = (float(f"{weight:.4g}") for weight in best.x * units)
    return Settings(architecture=architecture, seam_weight=seam, precedence_weight=precedence)
