"""The one trainer. Each step depends only on the seed and its own number, so a run can stop and go on anywhere."""

import os
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import ConstantLR, LRScheduler, OneCycleLR

from clipline.datasets.reading import PAPER_MAX_CLIPS
from clipline.errors import SettingError
from clipline.features.result import Features
from clipline.nn import TrendEncoder, ordering_loss, reversal_loss
from clipline.ordering import cues
from clipline.ordering.model import Architecture, Model
from clipline.precedence.network import OrderNetwork
from clipline.precedence.windows import window
from clipline.training.examples import Example
from clipline.training.orders import seam_totals
from clipline.training.recipe import Recipe
from clipline.training.scoring import encoder_input
from clipline.training.team import Team

# Gradients are allocated afresh in each step, and on small pages that takes a third of it. PyTorch reads this when it
# makes its first tensor.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

MOMENTUM = 0.9
WARM_UP = 0.15  # of the steps
# Far above the usual. With less, the seam network learns its few videos and does worse on others.
SEAM_WEIGHT_DECAY = 3.0
PROOF_WEIGHT_DECAY = 0.3
# The trend network is small enough to take far longer steps than the rest.
TREND_RATE_FACTOR = 8
STANDARDISING_CLIPS = 8192
# Sound is taken away from some scenes and from some single clips, since users' clips may lack it.
MUTED_SCENES, MUTED_CLIPS = 0.2, 0.03


class Trainer:
    def __init__(
        self,
        architecture: Architecture,
        recipe: Recipe,
        examples: Sequence[Example],
        device: str,
        init: Model | None = None,
        team: Team | None = None,
    ) -> None:
        self.team = team or Team()
        if 2 * recipe.batch < self.team.size:
            raise SettingError(f"a batch of {recipe.batch} is too small for {self.team.size} processes; raise --batch")
        self.architecture, self.recipe, self.device = architecture, recipe, torch.device(device)
        self.examples = [part for example in examples for part in _short_parts(example)]
        columns = cues.columns(architecture.cues)
        tables = (table for example in self.examples for table in (example.cues, example.dubbed_cues))
        self.seams = [table[..., columns] for table in tables if table is not None and len(columns)]
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = OrderNetwork.of(init) if init else OrderNetwork(architecture, recipe.seed)
        if self.network.seam is not None and init is None:
            rows = np.concatenate([table[~np.eye(len(table), dtype=bool)] for table in self.seams])
            self.network.seam.standardise_on(torch.from_numpy(rows))
        if isinstance(self.network.encoder, TrendEncoder) and init is None:
            self.network.encoder.standardise_on(self._sample_of_clips())
        self.optimiser = _optimiser(self.network.to(device), recipe)
        self.schedule = _schedule(self.optimiser, recipe)
        # The seam network is so small that each process runs it on the whole batch.
        self.encoder = None if self.network.encoder is None else self.team.spread(self.network.encoder)

    def step(self, number: int) -> dict[str, float]:
        """Take the step with this number, counted from 0. Returns each term's loss."""
        rng = np.random.default_rng([self.recipe.seed, number])
        self.network.train()
        losses = {} if self.encoder is None else {"precedence": self._precedence_loss(rng)}
        if self.seams:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                torch.manual_seed(int(rng.integers(2**32)))  # for dropout
                losses["seam"] = self._seam_loss(rng)
        self.optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self.optimiser.step()
        self.schedule.step()
        return {name: loss.item() for name, loss in losses.items()}

    def go_on_from(self, step: int) -> None:
        """Set the learning rate for this step, and its schedule from there."""
        self.schedule = _schedule(self.optimiser, self.recipe)
        with warnings.catch_warnings(action="ignore"):  # of a schedule that moves without its optimiser
            for _ in range(step):
                self.schedule.step()

    def _window(self, clip: Features, rng: np.random.Generator) -> np.ndarray:
        shape = self.architecture
        return window(clip.joined(shape.streams), shape.segments, shape.sampling, rng)

    def _sample_of_clips(self) -> Tensor:
        rng = np.random.default_rng(self.recipe.seed)
        clips = [clip for example in self.examples for clip in example.features]
        chosen = rng.permutation(len(clips))[:STANDARDISING_CLIPS]
        return torch.from_numpy(np.stack([self._window(clips[index], rng) for index in chosen]))

    def _precedence_loss(self, rng: np.random.Generator) -> Tensor:
        """On one ordered pair from each scene of the batch."""
        assert self.encoder is not None
        windows = []
        for index in rng.integers(len(self.examples), size=self.recipe.batch):
            clips = self.examples[index].features
            for clip in sorted(rng.permutation(len(clips))[:2]):
                windows.append(self._window(clips[clip], rng))
        # bfloat16 has the range of fp32, so the loss needs no scaling. The sketch itself stays in fp32.
        half = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half):
            own = self.encoder(encoder_input(windows[self.team.share], self.device))
        embeddings = self.team.gather(own.float(), len(windows))
        before, after = embeddings[::2], embeddings[1::2]
        if self.recipe.chosen_loss == "reversal":
            return reversal_loss(before, after)
        return ordering_loss(before, after, negatives=self.recipe.negatives)

    def _seam_loss(self, rng: np.random.Generator) -> Tensor:
        """How unlikely each scene's true order is among all of its orders."""
        assert self.network.seam is not None
        batch = [self.seams[index] for index in rng.integers(len(self.seams), size=self.recipe.batch)]
        first_sound_cue, surprises = cues.sizes(self.architecture.cues)[0], []
        for size in sorted(set(map(len, batch))):
            tables = np.stack([table for table in batch if len(table) == size])
            muted = (rng.random((len(tables), 1)) < MUTED_SCENES) | (rng.random((len(tables), size)) < MUTED_CLIPS)
            tables[muted[:, :, None] | muted[:, None, :], first_sound_cue:] = np.nan
            scores = self.network.seam(torch.from_numpy(tables).to(self.device).flatten(0, 2))
            surprises.append(-seam_totals(scores.view(-1, size, size)).log_softmax(1)[:, 0])
        return torch.cat(surprises).mean()


def _optimiser(network: OrderNetwork, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(
            network.parameters(), recipe.learning_rate, momentum=MOMENTUM, weight_decay=recipe.weight_decay, fused=True
        )
    groups = []

    def add(part: torch.nn.Module | None, decay: float, rate: float = recipe.learning_rate) -> None:
        if part is not None:
            groups.append({"params": part.parameters(), "weight_decay": decay, "peak_rate": rate})

    if isinstance(encoder := network.encoder, TrendEncoder):
        add(encoder.body, recipe.weight_decay)
        add(encoder.head, recipe.weight_decay)
        add(encoder.trends, recipe.weight_decay, TREND_RATE_FACTOR * recipe.learning_rate)
    else:
        add(encoder, recipe.weight_decay)
    if (seam := network.seam) is not None:
        add(seam.parts, SEAM_WEIGHT_DECAY)
        add(seam.judge, SEAM_WEIGHT_DECAY)
        add(seam.proof, PROOF_WEIGHT_DECAY)
    return torch.optim.AdamW(groups, fused=True)


def _schedule(optimiser: torch.optim.Optimizer, recipe: Recipe) -> LRScheduler:
    if recipe.optimiser == "sgd":
        return ConstantLR(optimiser, factor=1)
    peaks = [group["peak_rate"] for group in optimiser.param_groups]
    # One step more than is taken, so that the last still learns.
    return OneCycleLR(optimiser, peaks, recipe.steps + 1, pct_start=WARM_UP, cycle_momentum=False)


def _short_parts(example: Example) -> list[Example]:
    """A long scene has too many orders to score them all, so it is learned from in runs that share their end clips."""
    starts = range(0, len(example) - 1, PAPER_MAX_CLIPS - 1)
    if len(starts) == 1:
        return [example]
    return [example.reordered(np.arange(start, min(start + PAPER_MAX_CLIPS, len(example)))) for start in starts]
