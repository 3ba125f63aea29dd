"""From clips to vectors."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from clipline.cluster import Job, each_file
from clipline.embeddings.collection import Embeddings, Origin
from clipline.embeddings.moments import Moments, unit_mean
from clipline.errors import CliplineError, Failure, SettingError, check_choice
from clipline.features.devices import Device
from clipline.features.extractor import Extractor
from clipline.features.registry import text_side
from clipline.features.result import Features
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.discover import Paths, find_clips, listed
from clipline.media.segments import Reader
from clipline.media.video import Video
from clipline.ordering.model import Model, load_model
from clipline.precedence.backbones import extractor_for
from clipline.precedence.term import representation
from clipline.precedence.windows import window_at
from clipline.runtime import Precision, Weights

ModelName = Model | str | os.PathLike[str] | None

# A clip's mean needs fewer frames than a single segment's feature does.
FRAMES_PER_SEGMENT = 2
BATCH_WINDOWS = 64


@dataclass(frozen=True)
class _Embedded:
    """One clip."""

    vector: np.ndarray
    moments: Moments | None
    origin: Origin


def embed(
    paths: Paths,
    *,
    model: ModelName = None,
    modalities: str | None = None,
    backbones: Mapping[str, str] | None = None,
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
) -> np.ndarray:
    """An array (clips, dim) with a row for each path. A folder stands for its clips, sorted by name.

    Without `model`, a row is the mean of the backbone's features. With one, it is the paper's clip representation.
    """
    files = [file for path in listed(paths) for file in find_clips(path)]
    found = embed_clips(
        files,
        model=model,
        modalities=modalities,
        backbones=backbones,
        weights=weights,
        precision=precision,
        device=device,
    )
    rows = {os.path.realpath(path): row for row, path in enumerate(found.paths)}
    return found.vectors[[rows[os.path.realpath(file)] for file in files]]


def embed_clips(
    paths: Paths,
    *,
    model: ModelName = None,
    modalities: str | None = None,
    backbones: Mapping[str, str] | None = None,
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
    subtitle_encoding: str | None = None,
    ray: str | None = None,
    on_error: Literal["raise", "skip"] = "raise",
) -> Embeddings:
    """Like `embed`, but each file once, with the paths and the model. `ray` is the address of a cluster to run on."""
    check_choice("on_error", on_error, ("raise", "skip"))
    if model is not None and (modalities or backbones):
        raise SettingError("a model has its own modalities and backbones; give either it or them")
    files = find_clips(paths)
    failed = list[Failure]()
    weights = {name: Path(file).absolute() for name, file in (weights or {}).items()}
    if model is None:
        loaded = None
        letters = modalities or "".join(backbones or "I")
        make: Callable[[], Extractor] = partial(
            Extractor,
            letters,
            frames_per_segment=FRAMES_PER_SEGMENT,
            backbones=backbones,
            weights=weights,
            precision=precision,
            device=device,
        )
    else:
        loaded = load_model(model, weights=weights)
        loaded = replace(loaded, folder=loaded.folder.absolute())
        make = partial(extractor_for, loaded, precision, device)
    prepare = partial(_embedder, make, loaded, subtitle_encoding)
    found = dict(each_file(prepare, files, "Embedding", failed if on_error == "skip" else None, ray, device))
    if not found:
        raise CliplineError(f"none of the clips can be read; {failed[0]}")
    clips = list(found.values())
    moments = [clip.moments for clip in clips if clip.moments]
    made_with = [Path(file) for file in weights.values()]
    if loaded:
        made_with += [loaded.folder, *map(Path, loaded.weights.values())]
    return Embeddings(
        np.array(list(map(str, found))),
        np.stack([clip.vector for clip in clips]),
        clips[0].origin,
        failed=failed,
        made_with=made_with,
        moments=Moments.joined(moments) if moments else None,
    )


def _embedder(make: Callable[[], Extractor], model: Model | None, encoding: str | None) -> Job[_Embedded]:
    extractor = make()
    origin = Origin(
        backbones=extractor.backbones,
        frames_per_segment=extractor.frames_per_segment,
        model_digest=model.encoder_digest if model else None,
        weights_digests={m: run.weights_digest for m, run in extractor.loaded.items() if run.weights_digest},
    )
    pool = _learned_pooling(model) if model else _mean_pooling
    side = text_side(extractor.backbones)

    def embed_clip(file: Path, threads: int) -> _Embedded:
        features = extractor.read(Reader(Clip(file, subtitle_encoding=encoding), threads=threads))
        moments = Moments.of_clip(features[side.modality], Video(Source(file)).stated_seconds) if side else None
        return _Embedded(pool(features), moments, origin)

    return embed_clip


def _mean_pooling(features: Features) -> np.ndarray:
    # Each modality at unit length, so that none drowns the others.
    return np.concatenate([unit_mean(features[modality]) for modality in features])


def _learned_pooling(model: Model) -> Callable[[Features], np.ndarray]:
    represent = representation(model)

    def pool(features: Features) -> np.ndarray:
        joined = features.joined()
        length = model.settings.architecture.segments
        starts = np.arange(max(1, len(joined) - length + 1))
        total = sum(
            represent(np.stack([window_at(joined, length, start) for start in some.tolist()])).sum(0)
            for some in np.split(starts, range(BATCH_WINDOWS, len(starts), BATCH_WINDOWS))
        )
        return np.asarray(total) / len(starts)

    return pool
