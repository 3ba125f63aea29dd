"""Frames for pages, kept in the store."""

import base64
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.stills import jpegs


def stored_jpegs(path: Path, wanted: Sequence[tuple[float, int]], store: Store) -> list[bytes]:
    """A picture for each time and longer side."""

    def draw() -> Entry:
        made = jpegs(Source(path), wanted)
        return Entry({str(index): np.frombuffer(content, np.uint8) for index, content in enumerate(made)})

    arrays = store.fetch_one(Clip(path), ("jpeg", tuple(wanted)), draw).arrays
    return [arrays[str(index)].tobytes() for index in range(len(wanted))]


def image_tags(path: Path, wanted: Sequence[tuple[float, int]], store: Store) -> list[str]:
    """The same pictures as self-contained HTML."""
    encoded = (base64.b64encode(jpeg).decode() for jpeg in stored_jpegs(path, wanted, store))
    return [f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{text}">' for text in encoded]
