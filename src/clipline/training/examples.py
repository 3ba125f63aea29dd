"""Scenes with their features and cues worked out, ready for training or scoring."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np

from clipline.cache.store import Store
from clipline.datasets.scene_list import Scene, describe_missing, distinct_clips, grouped_by_source, missing_files
from clipline.datasets.spans import in_batches, readers
from clipline.errors import ClipError, CliplineError, Failure
from clipline.features import result
from clipline.features.extractor import Extractor
from clipline.features.result import Features
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering import cues
from clipline.ordering.cues import ClipCues
from clipline.ordering.ends import read_ends
from clipline.ordering.model import Stream
from clipline.precedence.backbones import streams_of
from clipline.work import each_readable, parallel_map, small_matrices, track

UNRELATED_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Example:
    scene: Scene
    features: list[Features] = field(repr=False)  # of each clip, in true order; none without an encoder
    cues: np.ndarray | None = field(repr=False)  # [before, after]: all cues of that seam
    dubbed_cues: np.ndarray | None = field(default=None, repr=False)  # the same sound under unrelated pictures

    def __len__(self) -> int:
        return len(self.scene.clips)

    def reordered(self, clips: np.ndarray) -> Example:
        seams, dubbed = (
            None if table is None else table[np.ix_(clips, clips)] for table in (self.cues, self.dubbed_cues)
        )
        scene = replace(self.scene, clips=[self.scene.clips[clip] for clip in clips])
        features = [self.features[clip] for clip in clips] if self.features else []
        return Example(scene, features, seams, dubbed)


@dataclass(frozen=True)
class Prepared:
    examples: list[Example]
    streams: dict[str, Stream]
    failed: list[Failure]

    def split(self, name: str) -> list[Example]:
        return [example for example in self.examples if example.scene.split == name]


def holds_features(scenes: Sequence[Scene]) -> bool:
    """Whether the scenes point at feature files and not at videos. Missing files are refused here, before any work."""
    if missing := missing_files(scenes):
        raise CliplineError(
            f"{describe_missing(missing)}; put them back, give LSMDC's folder as --videos, or use --skip-missing"
        )
    kinds = {clip.path.suffix == result.SUFFIX for scene in scenes for clip in scene.clips}
    if len(kinds) > 1:
        raise CliplineError("the scenes mix feature files and videos; list only one of the two")
    return kinds == {True}


@small_matrices()
def prepare(scenes: Sequence[Scene], extractor: Extractor | None, *, seam: bool) -> Prepared:
    """With neither an extractor nor `seam`, clips are feature files. A scene with an unreadable clip is left out."""
    by_source, store = grouped_by_source(scenes), Store()

    def sides_of(clip: Clip) -> ClipCues:
        return ClipCues.of(read_ends(Reader(clip), store))

    examples, failed = [], list[Failure]()
    # A source at a time, since the ends of a clip are large and only their cues are kept.
    for source, some in track(by_source.items(), "Preparing videos", len(by_source)):
        clips = distinct_clips(some)
        features, sides = {}, {}
        if extractor or not seam:
            features = _features(clips, extractor, source, failed)
            clips = [clip for clip in clips if clip in features]
        if seam:
            sides = dict(each_readable(sides_of, clips, source, failed))
        readable = sides if seam else features
        whole = [scene for scene in some if all(clip in readable for clip in scene.clips)]
        seams = _Seams(sides, whole)
        for scene in whole:
            tables = seams.tables(scene) if seam else (None, None)
            examples.append(Example(scene, [features[clip] for clip in scene.clips if features], *tables))
    if not examples:
        raise CliplineError(f"none of the scenes can be read; {failed[0]}")
    if extractor:
        return Prepared(examples, streams_of(extractor), failed)
    return Prepared(examples, {} if seam else _streams_in_files(examples), failed)


def _features(
    clips: Sequence[Clip], extractor: Extractor | None, description: str, failed: list[Failure]
) -> dict[Clip, Features]:
    """Without an extractor, the clips are feature files."""
    if extractor is None:
        return dict(each_readable(lambda clip: Features.load(clip.path), clips, description, failed))

    def read(batch: list[Clip]) -> tuple[dict[Clip, Features], list[Failure]]:
        reader_of, unreadable = dict(zip(batch, readers(batch), strict=True)), list[Failure]()
        found = each_readable(lambda clip: extractor.read(reader_of[clip]), batch, "", unreadable, parallel=False)
        return dict(found), unreadable

    batches = in_batches(clips)
    features: dict[Clip, Features] = {}
    for found, unreadable in track(parallel_map(read, batches), description, len(batches)):
        features |= found
        failed += [failure for failure in unreadable if failure not in failed]
    return features


class _Seams:
    """The cues between one source's clips."""

    def __init__(self, sides: Mapping[Clip, ClipCues], scenes: Sequence[Scene]) -> None:
        self.sides = sides
        self.measured: dict[tuple[Clip, Clip], np.ndarray] = {}
        self.edited = any(scene.kind == "shots" for scene in scenes)
        self.luck = random.Random(0)

    def tables(self, scene: Scene) -> tuple[np.ndarray, np.ndarray | None]:
        count = len(scene.clips)
        table = np.zeros((count, count, sum(cues.sizes(cues.CUES))), np.float32)
        for a, b in permutations(range(count), 2):
            pair = scene.clips[a], scene.clips[b]
            if pair not in self.measured:
                self.measured[pair] = cues.measure(self.sides[pair[0]].tail, self.sides[pair[1]].head, cues.CUES)
            table[a, b] = self.measured[pair]
        # Hard cuts under running sound are common in films but few in any list, so touching slices stand in for more.
        if not (self.edited and scene.kind == "touching" and scene.split == "train") or np.isnan(table).any():
            return table, None
        if not (donors := self._unrelated(count)):
            return table, None
        dubbed = table.copy()
        for a, b in permutations(range(count), 2):
            seen = cues.measure(donors[a].tail, donors[b].head, list(cues.PICTURE_CUES))
            dubbed[a, b, : len(seen)] = seen
        return table, dubbed

    def _unrelated(self, count: int) -> list[ClipCues]:
        """Clips far enough apart that their pictures show no join, which would belie the sound. None if too few are."""
        spans = [(clip, clip.span_seconds) for clip in self.sides if clip.span_seconds]
        chosen: list[tuple[Clip, tuple[float, float]]] = []
        for clip, (start, end) in self.luck.sample(spans, min(len(spans), 10 * count)):
            if all(max(start - other[1], other[0] - end) > UNRELATED_SECONDS for _, other in chosen):
                chosen.append((clip, (start, end)))
        return [self.sides[clip] for clip, _ in chosen[:count]] if len(chosen) >= count else []


def _streams_in_files(examples: Sequence[Example]) -> dict[str, Stream]:
    def streams(features: Features) -> dict[str, Stream]:
        return {modality: Stream(features.backbones[modality], array.shape[1]) for modality, array in features.items()}

    def told(features: Features) -> str:
        return ", ".join(f"{modality}: {s.channels} from {s.backbone}" for modality, s in streams(features).items())

    first = examples[0].features[0]
    for example in examples:
        for clip, features in zip(example.scene.clips, example.features, strict=True):
            if streams(features) != streams(first):
                raise ClipError(
                    clip.path, f"it holds {told(features)}, but others hold {told(first)}; extract all alike"
                )
    return streams(first)
