"""The clocks and counters of a pile's clips, kept in the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from clipline.cache.store import Entry, Store
from clipline.errors import ClipError
from clipline.media.clip import Clip
from clipline.media.clocks import Counters, Reading, container_clocks, stream_counters
from clipline.ordering import tuning
from clipline.work import parallel_map, track

VERSION = 1


@dataclass(frozen=True)
class Stated:
    """What a clip's container says."""

    clocks: dict[str, Reading] = field(default_factory=dict)
    counters: Counters | None = None


def in_containers(clips: Mapping[int, Clip], store: Store) -> dict[int, Stated]:
    def read(clip: Clip) -> Stated:
        return _stored(clip, store, Stated, lambda path: Stated(container_clocks(path), stream_counters(path)))

    return dict(zip(clips, parallel_map(read, clips.values()), strict=True))


def in_pictures(
    clips: Mapping[int, Clip], devices: Sequence[Sequence[int]], store: Store
) -> dict[int, dict[str, Reading]]:
    from clipline.media.burnt_clock import ClockReader

    reader = ClockReader()
    found: dict[int, dict[str, Reading]] = {}

    def read(number: int) -> dict[str, Reading]:
        return _stored(clips[number], store, dict[str, Reading], reader.read)

    def has_clock(number: int) -> bool:
        return _stored(clips[number], store, bool, reader.has_clock)

    for device in devices:
        if any(list(parallel_map(has_clock, device[: tuning.PROBED_CLIPS]))):
            readings = track(parallel_map(read, device), "Reading the clock in the picture", len(device))
            found |= dict(zip(device, readings, strict=True))
    return found


def _stored[Value](clip: Clip, store: Store, kind: type[Value], read: Callable[[Path], Value]) -> Value:
    def compute() -> Entry:
        return Entry({"json": np.frombuffer(msgspec.json.encode(read(clip.path)), np.uint8)})

    try:
        entry = store.fetch_one(clip, ("clocks", kind.__name__, VERSION), compute)
    except ClipError:  # its ends were read, and the content can order it without a clock
        return kind()
    return msgspec.json.decode(entry.arrays["json"].tobytes(), type=kind)
