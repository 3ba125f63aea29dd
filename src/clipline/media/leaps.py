"""Mending the clock of an MPEG transport or program stream where it leaps or restarts.

The timestamps are replaced as the bytes are read, so that lengths and seeks come out right too.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median_low
from typing import BinaryIO, NamedTuple

from clipline.media.spliced import Patches

SECOND = 90_000  # in ticks, like all times here
WRAP = 1 << 33
MIN_RESTART = SECOND // 2
MIN_LEAP = 10 * SECOND
# Without sound that stops too, only its size tells a leap from a pause.
MIN_SILENT_LEAP = 60 * SECOND
MIN_LEAP_STEPS = 100
NEAR_PICTURES = 16  # how far pictures are reordered, and sound is stored from its picture

BLOCK_BYTES = 1 << 20
END_BLOCKS = 8
SAMPLED_BLOCKS = 16
MAX_HEADER_BYTES = 64
STAMP_BYTES = 5
# A packet's start code and length, the flags of MPEG-2 or MPEG-1, and then one timestamp or two.
HEADER = re.compile(
    rb"\x00\x00\x01([\xbd\xc0-\xef\xfd])..(?:[\x80-\xbf][\x80-\xff].|\xff{0,16}(?:[\x40-\x7f].)?)"
    rb"(?:([\x21-\x2f]....)|([\x31-\x3f]....)([\x11-\x1f]....))",
    re.DOTALL,
)


class Stamp(NamedTuple):
    position: int
    stored: bytes
    is_picture: bool
    shown: int
    decoded: int


def mended_stamps(file: BinaryIO) -> Patches:
    """Empty for a clock that runs on. The stream must have a single picture track."""
    blocks = range(0, file.seek(0, os.SEEK_END), BLOCK_BYTES)
    if len(blocks) > 2 * END_BLOCKS + SAMPLED_BLOCKS and _looks_steady(file, blocks):
        return ()
    stamps = [stamp for block in blocks for stamp in _stamps(file, block)]
    pictures = [stamp for stamp in stamps if stamp.is_picture]
    shifts = _shifts(pictures, [stamp for stamp in stamps if not stamp.is_picture])
    if not any(shifts):
        return ()
    patches = []
    for stamp in stamps:
        if shift := shifts[_picture_on_same_clock(stamp, pictures)]:
            patches.append((stamp.position, _shifted(stamp.stored, shift)))
    return patches


def _looks_steady(file: BinaryIO, blocks: range) -> bool:
    """Goes by both ends of a large file, and by samples at even distances."""

    def times(some: Iterable[int]) -> list[list[int]]:
        return [[stamp.decoded for stamp in _stamps(file, block) if stamp.is_picture] for block in some]

    for end in blocks[:END_BLOCKS], blocks[-END_BLOCKS:]:
        ticks = [tick for block in times(end) for tick in block]
        if not all(-MIN_RESTART <= _between(*pair) <= MIN_LEAP for pair in pairwise(ticks)):
            return False
    sampled = [blocks[(len(blocks) - 2) * index // SAMPLED_BLOCKS] for index in range(SAMPLED_BLOCKS + 1)]
    steps = [_between(before[0], after[0]) for before, after in pairwise(filter(None, times(sampled)))]
    return not steps or 0 <= min(steps) <= max(steps) <= 2 * median_low(steps) + MIN_LEAP


def _stamps(file: BinaryIO, block: int) -> Iterator[Stamp]:
    file.seek(block)
    for match in HEADER.finditer(file.read(BLOCK_BYTES + MAX_HEADER_BYTES)):
        stored = match[2] or match[3] + match[4]
        has_markers = stored[0] & stored[2] & stored[4] & stored[-1] & 1
        if has_markers and match.start() < BLOCK_BYTES:
            position = block + match.end() - len(stored)
            is_picture = match[1][0] >> 4 == 0xE
            yield Stamp(position, stored, is_picture, _ticks(stored[:STAMP_BYTES]), _ticks(stored[-STAMP_BYTES:]))


def _shifts(pictures: list[Stamp], sounds: list[Stamp]) -> list[int]:
    """What must be added to the times of each picture."""
    steps = [_between(before.decoded, after.decoded) for before, after in pairwise(pictures)]
    usual = median_low([step for step in steps if step > 0] or [0])
    longest = max(MIN_LEAP if sounds else MIN_SILENT_LEAP, MIN_LEAP_STEPS * usual)
    furthest_back = max(MIN_RESTART, 4 * usual)  # some muxers give only the times at which pictures are shown
    breaks = [
        index
        for index, step in enumerate(steps, start=1)
        if step < -furthest_back or (step > longest and not _is_pause(pictures[index - 1], pictures[index], sounds))
    ]
    shifts = [0] * len(pictures)
    shift = 0
    for start, at, end in zip([0, *breaks], breaks, [*breaks[1:], len(pictures)], strict=False):
        before = pictures[max(start, at - NEAR_PICTURES) : at]
        after = pictures[at : min(end, at + NEAR_PICTURES)]
        # Both the times for showing and those for decoding must go on rising.
        shown = max(_between(later.shown, earlier.shown) for earlier in before for later in after)
        shift += usual + max(shown, -steps[at - 1])
        shifts[at:end] = [shift] * (end - at)
    return shifts


def _is_pause(before: Stamp, after: Stamp, sounds: list[Stamp]) -> bool:
    """Whether the sound goes on while the picture stands still."""
    first = bisect_left(sounds, (before.position,))
    last = bisect_left(sounds, (after.position,))
    length = _between(before.decoded, after.decoded)
    return any(length / 4 < _between(before.decoded, sound.shown) < length * 3 / 4 for sound in sounds[first:last])


def _picture_on_same_clock(stamp: Stamp, pictures: list[Stamp]) -> int:
    """Around a leap, sound may be stored among pictures of the other clock."""
    following = bisect_left(pictures, (stamp.position,))
    if stamp.is_picture:
        return following
    near = [following - 1, following, following - NEAR_PICTURES, following + NEAR_PICTURES]
    near = [min(max(0, index), len(pictures) - 1) for index in near]
    return min(near, key=lambda index: abs(_between(pictures[index].decoded, stamp.shown)) // SECOND)


def _between(earlier: int, later: int) -> int:
    """The shorter way round the clock, which wraps after 26 hours."""
    return (later - earlier + WRAP // 2) % WRAP - WRAP // 2


def _ticks(stored: bytes) -> int:
    bits = int.from_bytes(stored)
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF


def _shifted(stored: bytes, shift: int) -> bytes:
    shifted = b""
    for at in range(0, len(stored), STAMP_BYTES):
        ticks = (_ticks(stored[at : at + STAMP_BYTES]) + shift) % WRAP
        bits = (ticks >> 30) << 33 | (ticks >> 15 & 0x7FFF) << 17 | (ticks & 0x7FFF) << 1
        label_and_markers = (stored[at] & 0xF0) << 32 | 0x01_0001_0001
        shifted += (bits | label_and_markers).to_bytes(STAMP_BYTES)
    return shifted
