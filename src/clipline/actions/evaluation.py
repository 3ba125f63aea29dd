"""The three official splits of UCF101 or HMDB51."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from clipline.actions.fitting import Learner
from clipline.actions.model import File, Recipe
from clipline.datasets.actions import benchmark_inputs, read_splits
from clipline.errors import Failure
from clipline.features.devices import Device
from clipline.files.outputs import Inputs, check_outputs
from clipline.files.writing import write_atomically

MAX_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class SplitScore:
    accuracy: float  # in percent of all listed test videos; one that cannot be read counts as wrong
    train_videos: int
    test_videos: int
    unreadable_test_videos: int


@dataclass(frozen=True)
class Benchmark:
    dataset: str
    mean_accuracy: float
    chance: float
    splits: list[SplitScore]
    classes: list[str]
    listed_classes: int  # more than `classes` if only some have videos
    backbone: str
    pooling: str
    confusion: list[list[int]]  # [true][predicted] over all splits; the last column counts unreadable videos
    failed: list[Failure]
    _inputs: Inputs = field(default_factory=Inputs, repr=False, compare=False)  # which the picture must not replace

    def draw_confusion(self, out: File, *, overwrite: bool = False) -> None:
        """Write the confusion matrix as a PNG."""
        from matplotlib.figure import Figure

        out = Path(out)
        check_outputs([out], self._inputs, overwrite=overwrite)
        counts = np.array(self.confusion)
        few = len(self.classes) <= MAX_NUMBERED_CLASSES
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        guesses = [*self.classes, "unreadable"] if counts[:, -1].any() else self.classes
        side = 3 + len(guesses) * (0.5 if few else 0.14)
        figure = Figure(figsize=(side + 0.6, side), layout="constrained")
        panel = figure.subplots()
        labels = dict[str, Any](parse_math=False, fontsize=9 if few else 7)
        panel.imshow(shares[:, : len(guesses)], cmap="Blues", vmin=0, vmax=1)
        panel.set_xticks(
            range(len(guesses)), guesses, rotation=45 if few else 90, ha="right" if few else "center", **labels
        )
        panel.set_yticks(range(len(self.classes)), self.classes, **labels)
        for row, column in np.argwhere(counts).tolist() if few else ():
            ink = "white" if shares[row, column] > 0.5 else "black"
            panel.text(column, row, str(counts[row, column]), ha="center", va="center", color=ink)
        title = f"{self.dataset}, {len(self.classes)} of {self.listed_classes} classes: {self.mean_accuracy:.1f}%"
        panel.set(title=title, xlabel="Predicted", ylabel="True")
        figure.savefig(picture := io.BytesIO(), format="png", dpi=100, metadata={"Software": None})
        write_atomically(out, picture.getvalue())


def benchmark(
    videos: File, splits: File, *, recipe: Recipe | None = None, weights: File | None = None, device: Device = "auto"
) -> Benchmark:
    """Train and test on each split. `splits` is the folder of the official lists."""
    lists = read_splits(videos, splits)
    recipe = recipe or Recipe()
    failed = list[Failure]()
    learner = Learner([v for split in lists.splits for v in split.train + split.test], recipe, weights, device, failed)
    confusion = np.zeros((len(lists.classes), len(lists.classes) + 1), int)
    scores = []
    for split in lists.splits:
        readable = [video.path for video in split.test if video.path in learner.codes]
        guesses = dict(zip(readable, learner.classify(learner.fit(split.train), readable), strict=True))
        cells = [(learner.classes.index(video.label), guesses.get(video.path, -1)) for video in split.test]
        np.add.at(confusion, tuple(np.transpose(cells)), 1)
        accuracy = round(100 * sum(true == guess for true, guess in cells) / len(cells), 2)
        trained = sum(video.path in learner.codes for video in split.train)
        scores.append(SplitScore(accuracy, trained, len(cells), len(cells) - len(readable)))
    return Benchmark(
        dataset=lists.dataset,
        mean_accuracy=round(float(np.mean([score.accuracy for score in scores])), 2),
        chance=round(100 / len(lists.classes), 2),
        splits=scores,
        classes=lists.classes,
        listed_classes=lists.listed_classes,
        backbone=recipe.backbone,
        pooling=recipe.pooling,
        confusion=confusion.tolist(),
        failed=failed,
        _inputs=benchmark_inputs(videos, splits, weights),
    )
