"""Matching the fragments in a folder to their headers and their sound, by content alone."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from clipline.files.digests import array_digest, content_digest, digest
from clipline.files.outputs import with_contents
from clipline.media.fragments import Fragment, Header, read_fragment, read_header
from clipline.media.spliced import open_spliced

PROBED_PACKETS = 4
MAX_HEADERS = 64
COMPARED_PACKETS = 1000
# Two qualities of one sound differ by no more than this share of its power. Unrelated sounds differ by all of it.
MAX_NOISE_SHARE = 0.25
SILENT_POWER = 1e-8
# Fragments that are closer than this follow each other.
SLACK_SECONDS = 0.1

ENCRYPTED = "it is an encrypted segment; decrypt it with its key, or leave it out"
NO_HEADER = "it is a fragment without its header; put the stream's header file (often init.mp4) in its folder"
MANY_HEADERS = "it is a fragment that fits several headers; give each stream a folder of its own"
MANY_SOUNDS = "several streams of sound fit its time, so it got none; keep only the right one in its folder"


class Segment(NamedTuple):
    """A fragment with the header that it plays after. WebM chunks have no times here."""

    fragment: Fragment
    header: Header
    has_picture: bool
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Piece:
    """A segment with the sound that is stored apart from it."""

    segment: Segment
    sounds: tuple[Segment, ...] = ()
    fault: str | None = None

    @property
    def companions(self) -> list[Path]:
        headers = [segment.header.path for segment in (self.segment, *self.sounds)]
        return list(dict.fromkeys(headers + [sound.fragment.path for sound in self.sounds]))


def pieces_in(folder: Path) -> dict[Path, Piece | str]:
    """For each fragment its piece, or why it makes none."""
    files = [file for file in sorted(with_contents(folder)) if not file.name.startswith(".") and file.is_file()]
    headers = sorted(dict.fromkeys(filter(None, map(read_header, files))), key=_bare_first)[:MAX_HEADERS]
    matches = {fragment.path: _matched(fragment, headers) for fragment in filter(None, map(read_fragment, files))}
    segments = [match for match in matches.values() if isinstance(match, Segment)]
    pieces = {path: Piece(match) if isinstance(match, Segment) else match for path, match in matches.items()}

    single_tracks = [segment for segment in segments if len(segment.header.tracks) == 1]
    sounds = _best_copies([segment for segment in single_tracks if segment.header.tracks[0].kind == b"soun"])
    by_header = defaultdict(list)
    for segment in single_tracks:
        if segment.has_picture:
            by_header[segment.header].append(segment)
    for pictures in by_header.values():
        pieces |= {piece.segment.fragment.path: piece for piece in _with_sound(pictures, sounds)}
    return pieces


def _bare_first(header: Header) -> tuple[bool, bytes]:
    return not header.is_bare, header.content


def _matched(fragment: Fragment, headers: Sequence[Header]) -> Segment | str:
    if fragment.is_encrypted:
        return ENCRYPTED
    trials = {header: trial for header in headers if _may_fit(fragment, header) and (trial := _trial(fragment, header))}
    if not trials:
        return NO_HEADER
    if len(set(trials.values())) > 1:
        return MANY_HEADERS
    header, (has_picture, _) = next(iter(trials.items()))
    main = min(header.tracks, key=lambda track: track.kind != b"vide", default=None)
    return Segment(fragment, header, has_picture, *(fragment.span_seconds(main) if main else (0.0, 0.0)))


def _may_fit(fragment: Fragment, header: Header) -> bool:
    if not fragment.runs or not header.moov:  # WebM goes only with WebM
        return not fragment.runs and not header.moov
    numbers = {run.track for runs in fragment.runs for run in runs}
    rates = {None, *(track.ticks_per_second for track in header.tracks)}
    return numbers <= {track.number for track in header.tracks} and fragment.ticks_per_second in rates


def _trial(fragment: Fragment, header: Header) -> tuple[bool, str] | None:
    """Whether it has a picture, and a digest of how it plays after this header. None if it does not."""
    if not (frames := _decoded(fragment, header, PROBED_PACKETS)):
        return None
    last = frames[-1]
    has_picture = isinstance(last, av.VideoFrame)
    values = last.to_ndarray(format="gray") if has_picture else last.to_ndarray()
    # WebM's pictures decode alike after any header, so that cannot show two headers to be as good as each other.
    return has_picture, digest(array_digest(values), str(last.time_base), header.moov == b"" and header.content)


def _decoded(fragment: Fragment, header: Header, count: int) -> list[Any]:
    """The frames of its first packets. Empty if a strict decoder finds fault with them."""
    file = open_spliced((header.content, *fragment.footage[:count]))
    options = {"format_whitelist": "mov,matroska", "protocol_whitelist": "file", "probesize": "32"}
    frames: list[Any] = []
    try:
        with av.open(file, "r", options={"skip_frame": "all"}, container_options=options) as container:
            stream: Any = next(iter((*container.streams.video, *container.streams.audio)), None)
            if stream is None or stream.codec_context is None:
                return []
            stream.codec_context.options = {"err_detect": "explode"}
            stream.codec_context.thread_count = 1
            stored = (packet for packet in container.demux(stream) if packet.size)
            for packet in [*islice(stored, count), None]:
                frames += stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []
    return [] if any(frame.is_corrupt for frame in frames) else frames


def _best_copies(sounds: list[Segment]) -> list[Segment]:
    """Of segments with the same sound at the same time, only the largest. In order of time."""
    kept: dict[float, list[Segment]] = defaultdict(list)
    for sound in sorted(sounds, key=_largest_first):
        rivals = kept[sound.start_seconds]
        if not any(_sound_alike(sound, rival) for rival in rivals):
            rivals.append(sound)
    return [sound for start in sorted(kept) for sound in kept[start]]


def _largest_first(sound: Segment) -> tuple[int, str]:
    return -sum(map(len, sound.fragment.footage)), content_digest(sound.fragment.path)


def _sound_alike(one: Segment, other: Segment) -> bool:
    ours = _waveform(one)
    theirs = _waveform(other)
    if ours.shape != theirs.shape or not ours.size:
        return False
    return bool(np.square(ours - theirs).mean() <= MAX_NOISE_SHARE * np.square(theirs).mean() + SILENT_POWER)


def _waveform(sound: Segment) -> np.ndarray:
    frames = _decoded(sound.fragment, sound.header, COMPARED_PACKETS)
    return np.concatenate([np.zeros(0), *(frame.to_ndarray().ravel() for frame in frames)])


def _with_sound(pictures: list[Segment], sounds: list[Segment]) -> list[Piece]:
    """Each segment of sound goes to the one of the picture that is on screen at its middle."""
    spans = sorted({(picture.start_seconds, picture.end_seconds) for picture in pictures})
    heard = defaultdict(list)
    for sound in sounds:
        middle = (sound.start_seconds + sound.end_seconds) / 2
        start, end = span = spans[max(0, bisect_right(spans, (middle,)) - 1)]
        # The last one may reach beyond the picture, or be the little that is left after it.
        is_tail = sound.end_seconds - end < end - start - SLACK_SECONDS and sound.start_seconds < end + SLACK_SECONDS
        if start <= middle and (middle < end or is_tail):
            heard[span].append(sound)
    pieces = []
    for picture in pictures:
        own = heard[picture.start_seconds, picture.end_seconds]
        pieces.append(Piece(picture, tuple(own)) if _is_one_stream(own) else Piece(picture, fault=MANY_SOUNDS))
    return pieces


def _is_one_stream(sounds: list[Segment]) -> bool:
    return all(
        before.header == after.header and after.start_seconds > before.end_seconds - SLACK_SECONDS
        for before, after in pairwise(sounds)
    )
