"""Segments to features, for any set of modalities, from one decode."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from pathlib import Path
from typing import get_args

import numpy as np

from clipline.errors import CliplineWarning, SettingError, check_choice
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import choose_backbones, get_backbone
from clipline.features.result import Features
from clipline.features.runtime import Precision
from clipline.features.store import Entry, Store
from clipline.files import digest, fingerprint
from clipline.media.clip import Clip
from clipline.media.container import check_file
from clipline.media.grid import SEGMENT_FRAMES, SEGMENT_SECONDS
from clipline.media.segments import Reader, Request, Segment
from clipline.media.subtitles import find_sidecar
from clipline.work import cores, parallel_map, track

DEFAULT_FRAMES_PER_SEGMENT = 4

Weights = Mapping[str, str | os.PathLike[str]]


class Extractor:
    """Holds the loaded backbones. Make one and reuse it for many clips."""

    def __init__(
        self,
        modalities: str = "I",
        *,
        frames_per_segment: int = DEFAULT_FRAMES_PER_SEGMENT,
        backbones: Mapping[str, str] | None = None,
        weights: Weights | None = None,
        precision: Precision = "int8",
    ) -> None:
        check_choice("precision", precision, get_args(Precision))
        if frames_per_segment not in range(1, SEGMENT_FRAMES + 1):
            raise SettingError(f"frames per segment must be from 1 to {SEGMENT_FRAMES}, got {frames_per_segment}")
        self.frames_per_segment = frames_per_segment
        self.backbones = choose_backbones(modalities, backbones)
        records = {modality: get_backbone(name) for modality, name in self.backbones.items()}
        files = {name: Path(path) for name, path in (weights or {}).items()}
        for name in files:
            if not get_backbone(name).weights_file or name not in self.backbones.values():
                raise SettingError(f"weights are given for {name}, which is not in use or takes none; see --backbone")
        self.requests = {modality: record.reads.request(frames_per_segment) for modality, record in records.items()}
        self.request = reduce(or_, self.requests.values())
        self.loaded = {m: LoadedBackbone(record, files.get(record.name), precision) for m, record in records.items()}
        self.precision: dict[str, str] = {modality: loaded.precision for modality, loaded in self.loaded.items()}
        self.store = Store()

    def __call__(self, clip: Clip | str | os.PathLike[str], *, parallel: bool = True) -> Features:
        """Every segment's features. Turn `parallel` off when the cores are already busy with other clips."""
        clip = clip if isinstance(clip, Clip) else Clip(Path(clip))
        keys = self.keys(clip)
        entries = {modality: entry for modality, key in keys.items() if (entry := self.store.get(key))}
        if missing := [modality for modality in keys if modality not in entries]:
            for modality, entry in self._compute(clip, missing, parallel).items():
                entries[modality] = entry
                if self.keys(clip) == keys:  # not if the file changed while it was read
                    self.store.put(keys[modality], entry)
        warn_of_damage(clip, next((entry.damage for entry in entries.values() if entry.damage), None))
        arrays, masks = ({m: entries[m].arrays[part] for m in keys} for part in ("features", "mask"))
        return Features(arrays, dict(self.backbones), masks, self.frames_per_segment, dict(self.precision))

    def keys(self, clip: Clip) -> dict[str, str]:
        """For each modality, a name for all that its features depend on."""
        check_file(clip.path)
        content = fingerprint(clip.path), clip.span_seconds
        sidecar = find_sidecar(clip.path) if self.request.words else None
        words = clip.text, sidecar and fingerprint(sidecar)
        return {
            modality: digest(content, self.loaded[modality].identity, request, request.words and words)
            for modality, request in self.requests.items()
        }

    def encode(self, segment: Segment, modalities: Iterable[str]) -> dict[str, tuple[np.ndarray, bool]]:
        """One segment's feature for each modality, and whether its track was there."""
        encoded = {}
        for modality in modalities:
            run = self.loaded[modality]
            rows = run.backbone.reads.rows(segment, self.frames_per_segment)
            encoded[modality] = np.zeros(run.backbone.channels, np.float32) if rows is None else run(rows), rows is not None
        return encoded

    def _compute(self, clip: Clip, modalities: list[str], parallel: bool) -> dict[str, Entry]:
        request: Request = reduce(or_, (self.requests[modality] for modality in modalities))
        reader = Reader(clip, threads=cores() if parallel else 1)
        spread = parallel_map if parallel else map
        encoded: Iterable[dict[str, tuple[np.ndarray, bool]]]
        encoded = spread(lambda segment: self.encode(segment, modalities), reader.segments(request))
        if parallel:
            encoded = track(encoded, clip.path.name, round((reader.video.stated_seconds or 0) / SEGMENT_SECONDS) or None)
        rows = list(encoded)
        entries = {}
        for modality in modalities:
            features, mask = zip(*(row[modality] for row in rows), strict=True)
            entries[modality] = Entry({"features": np.stack(features), "mask": np.array(mask)}, reader.source.damage)
        return entries


def warn_of_damage(clip: Clip, damage: str | None) -> None:
    if damage:
        warnings.warn(f"{clip.path}: {damage}", CliplineWarning, stacklevel=1)


def extract(
    path: str | os.PathLike[str],
    *,
    modalities: str = "I",
    frames_per_segment: int = DEFAULT_FRAMES_PER_SEGMENT,
    backbones: Mapping[str, str] | None = None,
    weights: Weights | None = None,
    precision: Precision = "int8",
) -> Features:
    """A clip's features: an array (segments, channels) for each letter of `modalities`.

    A segment is 16 frames at 24 frames a second, of which the image networks see `frames_per_segment`.
    `backbones` maps a modality to a backbone's name, and `weights` maps a backbone's name to its file.
    """
    check_file(Path(path))  # before networks are prepared, which may take a while
    return Extractor(
        modalities, frames_per_segment=frames_per_segment, backbones=backbones, weights=weights, precision=precision
    )(path)
