"""Fitting TLE: first its classifier on frozen features, and then, if asked, everything."""

import copy
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from clipline.actions.model import SETTINGS_FILE, WEIGHTS_FILE, File, Recipe, Settings
from clipline.actions.network import new_head
from clipline.datasets.actions import Labelled, read_classes
from clipline.errors import CliplineError, Failure
from clipline.features.devices import Device, choose_device
from clipline.features.maps import MapReader, by_segment
from clipline.files.model_folders import check_replaceable, write_folder
from clipline.files.outputs import Inputs
from clipline.work import each_readable, parallel_map, track

# On the sum of squared weights, against the summed loss of codes at unit spread.
PENALTY = 0.005
MAX_ITERATIONS = 100
BATCH_VIDEOS = 8
BACKBONE_RATE = 1e-5
HEAD_RATE = 1e-3


@dataclass(frozen=True)
class Trained:
    classes: dict[str, int]  # with the number of videos that each was trained on
    failed: list[Failure]


class Learner:
    """Holds the frozen codes of some videos, so that several splits can be fitted on them."""

    def __init__(
        self, videos: Sequence[Labelled], recipe: Recipe, weights: File | None, device: Device, failed: list[Failure]
    ) -> None:
        self.recipe = recipe.checked()
        self.device = choose_device(device)
        self.read = MapReader(recipe.backbone, recipe.frames, None if weights is None else Path(weights), device)
        self.classes = sorted({video.label for video in videos})
        self.codes: dict[Path, Tensor] = {}
        paths = list(dict.fromkeys(video.path for video in videos))
        for path, maps in each_readable(self.read, paths, "Reading videos", failed):
            if not self.codes:
                digest = self.read.loaded.weights_digest
                shape = maps.shape[1:]
                self.settings = Settings(recipe=recipe, classes=self.classes, map_shape=shape, weights_digest=digest)
                self.head = new_head(self.settings)
            self.codes[path] = self.head.encode(torch.from_numpy(maps[None]))[0]

    def fit(self, videos: Sequence[Labelled]) -> nn.ModuleDict:
        """The `head`, and the `backbone` too if that was tuned."""
        videos = [video for video in videos if video.path in self.codes]
        if empty := set(self.classes) - {video.label for video in videos}:
            raise CliplineError(f"the class {min(empty)} has no video to train on that can be read; add some")
        labels = torch.tensor([self.classes.index(video.label) for video in videos], device=self.device)
        network = nn.ModuleDict({"head": (head := copy.deepcopy(self.head).to(self.device))})
        _fit_softmax(head.classifier, torch.stack([self.codes[video.path] for video in videos]).to(self.device), labels)
        if self.recipe.fine_tune_epochs:
            # Left in evaluation mode: a batch of a few videos would spoil its normalisation statistics.
            network["backbone"] = self.read.loaded.build().eval().to(self.device)
            self._fine_tune(network, [video.path for video in videos], labels)
        return network

    @torch.no_grad()
    def classify(self, network: nn.ModuleDict, paths: Sequence[Path]) -> list[int]:
        if "backbone" not in network:
            classifier = network.get_submodule("head.classifier")
            return [int(classifier(self.codes[path].to(self.device)).argmax()) for path in paths]
        every = track(parallel_map(self.read.rows, paths), "Testing", len(paths))
        return [int(self._logits(network, rows).argmax()) for rows in every]

    def _logits(self, network: nn.ModuleDict, rows: np.ndarray) -> Tensor:
        return network["head"](by_segment(network["backbone"](torch.from_numpy(rows).to(self.device)))[None])

    def _fine_tune(self, network: nn.ModuleDict, paths: Sequence[Path], labels: Tensor) -> None:
        rates = {"backbone": BACKBONE_RATE, "head": HEAD_RATE}
        optimiser = torch.optim.AdamW([{"params": network[part].parameters(), "lr": rates[part]} for part in rates])
        rng = np.random.default_rng(self.recipe.seed)
        order = np.concatenate([rng.permutation(len(paths)) for _ in range(self.recipe.fine_tune_epochs)]).tolist()
        steps = math.ceil(len(order) / BATCH_VIDEOS)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        examples = zip(parallel_map(self.read.rows, (paths[index] for index in order)), labels[order], strict=True)
        for _ in track(range(steps), "Fine-tuning", steps):
            optimiser.zero_grad()
            for rows, label in islice(examples, BATCH_VIDEOS):  # one at a time, to keep memory flat
                mirrored = np.flip(rows, -2).copy() if rng.random() < 0.5 else rows
                nn.functional.cross_entropy(self._logits(network, mirrored), label[None]).backward()
            if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
                raise CliplineError("fine-tuning turned NaN; train on frozen features, or choose another backbone")
            optimiser.step()
            schedule.step()


def train(
    folder: File,
    out: File,
    *,
    recipe: Recipe | None = None,
    weights: File | None = None,
    device: Device = "auto",
    overwrite: bool = False,
) -> Trained:
    """Learn the classes of `folder`, which holds a folder of videos for each, and write the model to `out`."""
    out = Path(os.path.realpath(out))
    files = {SETTINGS_FILE, WEIGHTS_FILE}
    videos = read_classes(folder)
    failed = list[Failure]()
    inputs = Inputs([video.path for video in videos], [weights] if weights else [])
    check_replaceable(out, SETTINGS_FILE, files, inputs, overwrite)
    learner = Learner(videos, recipe or Recipe(), weights, device, failed)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in learner.fit(videos).state_dict().items()}
    check_replaceable(out, SETTINGS_FILE, files, inputs, overwrite)
    settings = msgspec.json.format(msgspec.json.encode(learner.settings)) + b"\n"
    write_folder(out, {SETTINGS_FILE: settings, WEIGHTS_FILE: save(tensors)})
    used = [video.label for video in videos if video.path in learner.codes]
    return Trained({label: used.count(label) for label in learner.classes}, failed)


def _fit_softmax(layer: nn.Linear, codes: Tensor, labels: Tensor) -> None:
    """To its optimum, so that there is no rate or schedule to choose. Changes `codes`."""
    mean = codes.mean(0)
    spread = codes.sub_(mean).norm(dim=1).square().mean().sqrt().clamp(min=1e-6)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    codes.div_(spread)
    optimiser = torch.optim.LBFGS(
        layer.parameters(), max_iter=MAX_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = (
            nn.functional.cross_entropy(layer(codes), labels, reduction="sum") + PENALTY * layer.weight.square().sum()
        )
        total.backward()
        return total

    optimiser.step(loss)
    with torch.no_grad():
        layer.weight /= spread
        layer.bias.sub_(layer.weight @ mean)
