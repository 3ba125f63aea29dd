"""Scoring a model on a scene list."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import SceneList
from clipline.errors import CliplineError, Failure
from clipline.features.devices import Device
from clipline.media.discover import Paths
from clipline.ordering.model import Model, Settings, load_model
from clipline.precedence.backbones import check_streams, extractor_for
from clipline.precedence.network import OrderNetwork
from clipline.runtime import Precision
from clipline.training.examples import Example, holds_features, prepare
from clipline.training.metrics import Mark, Scores
from clipline.training.scoring import Terms, run_terms


@dataclass(frozen=True)
class Evaluation(Scores):
    by_size: dict[int, Scores]
    by_kind: dict[str, Scores]
    by_term: dict[str, Scores]  # each term alone, for a model that has both
    backbones: dict[str, str]
    left_out: dict[str, int] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)


def evaluate(
    scenes: Paths | SceneList,
    *,
    model: Model | str | os.PathLike[str] = "default",
    split: str = "test",
    precision: Precision = "int8",
    device: Device = "auto",
) -> Evaluation:
    """Shuffle and order each scene of a split, or of "all". Orders that tie count at their expectation."""
    listing, model = read_scenes(scenes), load_model(model)
    chosen, has_seam = listing.split(split), bool(model.settings.architecture.cues)
    if (from_files := holds_features(chosen)) and has_seam:
        raise CliplineError(f"{model.folder}: its seam term needs videos, but {listing.name} lists feature files")
    extractor = extractor_for(model, precision, device) if model.has_encoder and not from_files else None
    prepared = prepare(chosen, extractor, seam=has_seam)
    check_streams(model, prepared.streams)
    unreadable = len(chosen) - len(prepared.examples)
    left_out = listing.left_out | ({"unreadable clips": unreadable} if unreadable else {})
    return replace(score_model(model, prepared.examples), left_out=left_out, failed=prepared.failed)


def score_model(model: Model, examples: Sequence[Example]) -> Evaluation:
    return summarise(model.settings, examples, run_terms(OrderNetwork.of(model), model.settings.architecture, examples))


def summarise(settings: Settings, examples: Sequence[Example], terms: Sequence[Terms]) -> Evaluation:
    marks = [scene.mark(settings) for scene in terms]
    alone = {
        "seam": msgspec.structs.replace(settings, seam_weight=1, precedence_weight=0),
        "precedence": msgspec.structs.replace(settings, seam_weight=0, precedence_weight=1),
    }
    both = alone if settings.architecture.cues and examples[0].features else {}
    return Evaluation(
        **vars(Scores.of(marks)),
        by_size=_grouped(marks, map(len, examples)),
        by_kind=_grouped(marks, (example.scene.kind for example in examples)),
        by_term={name: Scores.of([scene.mark(only) for scene in terms]) for name, only in both.items()},
        backbones={modality: stream.backbone for modality, stream in settings.architecture.streams.items()},
    )


def _grouped[Key: (int, str)](marks: Sequence[Mark], keys: Iterable[Key]) -> dict[Key, Scores]:
    groups = defaultdict(list)
    for mark, key in zip(marks, keys, strict=True):
        groups[key].append(mark)
    return {key: Scores.of(groups[key]) for key in sorted(groups)}
