"""Segments to features, for any set of modalities, from one decode."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import batched
from operator import or_
from pathlib import Path
from typing import get_args

import numpy as np

from clipline.cache.store import VERSION, Entry, Store
from clipline.errors import SettingError, check_choice
from clipline.features.devices import Device, choose_device
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import choose_backbones, get_backbone
from clipline.features.result import Features
from clipline.files.digests import digest, fingerprint
from clipline.media.clip import Clip
from clipline.media.container import check_file
from clipline.media.grid import SEGMENT_FRAMES, SEGMENT_SECONDS
from clipline.media.segments import Reader, Request, Segment
from clipline.media.subtitles import find_sidecar
from clipline.runtime import Precision, Weights
from clipline.work import cores, parallel_map, track

DEFAULT_FRAMES_PER_SEGMENT = 4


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
        device: Device = "auto",
    ) -> None:
        check_choice("precision", precision, get_args(Precision))
        if frames_per_segment not in range(1, SEGMENT_FRAMES + 1):
            raise SettingError(f"frames per segment must be from 1 to {SEGMENT_FRAMES}, got {frames_per_segment}")
        self.frames_per_segment = frames_per_segment
        device = choose_device(device)
        self.backbones = choose_backbones(modalities, backbones)
        records = {modality: get_backbone(name) for modality, name in self.backbones.items()}
        files = {name: Path(path) for name, path in (weights or {}).items()}
        for name in files:
            if not get_backbone(name).weights_file or name not in self.backbones.values():
                raise SettingError(f"weights are given for {name}, which is not in use or takes none; see --backbone")
        self.requests = {modality: record.reads.request(frames_per_segment) for modality, record in records.items()}
        self.request = reduce(or_, self.requests.values())
        self.loaded = {
            m: LoadedBackbone(record, files.get(record.name), precision, device) for m, record in records.items()
        }
        self.precision: dict[str, str] = {modality: loaded.precision for modality, loaded in self.loaded.items()}
        self.store = Store()

    def __call__(self, path: str | os.PathLike[str], *, subtitle_encoding: str | None = None) -> Features:
        """Every segment's features, using all cores."""
        return self.read(Reader(Clip(Path(path), subtitle_encoding=subtitle_encoding), threads=cores()))

    def read(self, reader: Reader, ends: tuple[int, int] | None = None) -> Features:
        """The features of every segment, or of so many at each of the two `ends`, on the reader's number of threads."""
        entries = self.store.fetch(
            reader.clip, lambda: self._keys(reader.clip, ends), lambda missing: self._compute(reader, missing, ends)
        )
        arrays, masks = ({m: entries[m].arrays[part] for m in self.backbones} for part in ("features", "mask"))
        return Features(arrays, dict(self.backbones), masks, self.frames_per_segment, dict(self.precision))

    def key(self, clip: Clip) -> str:
        """A name that changes whenever the clip's features would."""
        return digest(VERSION, self._keys(clip, None))

    def _keys(self, clip: Clip, ends: tuple[int, int] | None) -> dict[str, str]:
        """For each modality, a name for all that its features depend on."""
        content = clip.content_key()
        sidecar = find_sidecar(clip.path) if self.request.words else None
        words = clip.text, clip.subtitle_encoding, sidecar and fingerprint(sidecar)
        return {
            modality: digest(content, ends, self.loaded[modality].identity, request, request.words and words)
            for modality, request in self.requests.items()
        }

    def _compute(self, reader: Reader, modalities: list[str], ends: tuple[int, int] | None) -> dict[str, Entry]:
        request: Request = reduce(or_, (self.requests[modality] for modality in modalities))
        segments = reader.ends(request, *ends) if ends else reader.segments(request)
        size = max(self.loaded[modality].segments_per_call for modality in modalities)
        groups = batched(segments, size, strict=False)

        def encode(group: Sequence[Segment]) -> list[tuple[np.ndarray, np.ndarray]]:
            return [self._encode(group, modality) for modality in modalities]

        if reader.threads > 1:
            expected = round((reader.video.stated_seconds or 0) / SEGMENT_SECONDS / size) or None
            rows = list(track(parallel_map(encode, groups), reader.clip.path.name, expected))
        else:
            rows = list(map(encode, groups))
        entries = {}
        for modality, column in zip(modalities, zip(*rows, strict=True), strict=True):
            features, mask = map(np.concatenate, zip(*column, strict=True))
            entries[modality] = Entry({"features": features, "mask": mask}, reader.source.damage)
        return entries

    def _encode(self, segments: Sequence[Segment], modality: str) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's feature, and whether its track was there."""
        loaded = self.loaded[modality]
        inputs = [loaded.backbone.reads.rows(segment, self.frames_per_segment) for segment in segments]
        mask = np.array([rows is not None for rows in inputs])
        features = np.zeros((len(segments), loaded.backbone.channels), np.float32)
        if mask.any():
            features[mask] = loaded.features([rows for rows in inputs if rows is not None])
        return features, mask


def extract(
    path: str | os.PathLike[str],
    *,
    modalities: str = "I",
    frames_per_segment: int = DEFAULT_FRAMES_PER_SEGMENT,
    backbones: Mapping[str, str] | None = None,
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
    subtitle_encoding: str | None = None,
) -> Features:
    """A clip's features: an array (segments, channels) for each letter of `modalities`.

    A segment is 16 frames at 24 frames a second, of which the image networks see `frames_per_segment`.
    `backbones` maps a modality to a backbone's name, and `weights` maps a backbone's name to its file.
    """
    check_file(Path(path))  # before networks are prepared, which may take a while
    return Extractor(
        modalities,
        frames_per_segment=frames_per_segment,
        backbones=backbones,
        weights=weights,
        precision=precision,
        device=device,
    )(path, subtitle_encoding=subtitle_encoding)
