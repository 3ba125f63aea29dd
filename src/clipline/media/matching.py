"""Matching the fragments in a folder to their headers, by content alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from clipline.files.digests import array_digest, digest
from clipline.files.outputs import with_contents
from clipline.media.fragments import Fragment, Header, read_fragment, read_header
from clipline.media.spliced import open_spliced

PROBED_PACKETS = 4
MAX_HEADERS = 64
THUMBNAIL_SIDE = 16
# Fragments that are closer than this follow each other.
SLACK_SECONDS = 0.1

ENCRYPTED = "it is encrypted; decrypt it with its key, or leave it out"
NO_HEADER = "it is a fragment without its header; put the stream's header file (often init.mp4) in its folder"
MANY_HEADERS = "it is a fragment that fits several headers; give each stream a folder of its own"


class Segment(NamedTuple):
    """A fragment with the header that it plays after."""

    fragment: Fragment
    header: Header
    thumbnail: bytes  # of its first picture, in grey; empty if it has none
    has_sound: bool
    start_seconds: float
    end_seconds: float

    @property
    def has_picture(self) -> bool:
        return bool(self.thumbnail)

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.fragment.footage))


class _Trial(NamedTuple):
    """How a fragment plays after one header."""

    thumbnail: bytes
    has_sound: bool
    digest: str


def segments_in(folder: Path) -> dict[Path, Segment | str]:
    """For each fragment its segment, or why it makes none."""
    files = [file for file in sorted(with_contents(folder)) if not file.name.startswith(".") and file.is_file()]
    headers = sorted(dict.fromkeys(filter(None, map(read_header, files))), key=_bare_first)[:MAX_HEADERS]
    return {fragment.path: _matched(fragment, headers) for fragment in filter(None, map(read_fragment, files))}


@contextmanager
def opened(header: Header, fragments: Sequence[Fragment]) -> Iterator[InputContainer]:
    """The fragments after that header, opened without decoding."""
    file = open_spliced((header.content, *(extent for fragment in fragments for extent in fragment.footage)))
    options = {"format_whitelist": "mov,matroska", "protocol_whitelist": "file", "probesize": "32"}
    with av.open(file, "r", options={"skip_frame": "all"}, container_options=options) as container:
        yield container


def first_frames(container: InputContainer, count: int | None) -> list[Any]:
    """Those of so many packets of its picture, or else of its sound. Raises if a strict decoder finds fault."""
    stream: Any = next(iter((*container.streams.video, *container.streams.audio)), None)
    if stream is None or stream.codec_context is None:
        return []
    stream.codec_context.options = {"err_detect": "explode"}
    stream.codec_context.thread_count = 1
    stored = (packet for packet in container.demux(stream) if packet.size)
    return [frame for packet in [*islice(stored, count), None] for frame in stream.codec_context.decode(packet)]


def _bare_first(header: Header) -> tuple[bool, bytes]:
    return not header.is_bare, header.content


def _matched(fragment: Fragment, headers: Sequence[Header]) -> Segment | str:
    if fragment.is_encrypted:
        return ENCRYPTED
    possible = [header for header in headers if _may_fit(fragment, header)]
    trials = {header: trial for header in possible if (trial := _trial(fragment, header))}
    # The Opus decoder takes nearly any bytes for sound.
    trials = {header: trial for header, trial in trials.items() if trial.thumbnail} or trials
    if not trials:
        return ENCRYPTED if any(header.is_encrypted for header in possible) else NO_HEADER
    if len(set(trials.values())) > 1:
        return MANY_HEADERS
    header, trial = next(iter(trials.items()))
    return Segment(fragment, header, trial.thumbnail, trial.has_sound, *_span_seconds(fragment, header))


def _may_fit(fragment: Fragment, header: Header) -> bool:
    if not fragment.runs or not header.moov:  # WebM goes only with WebM
        return not fragment.runs and not header.moov
    numbers = {run.track for runs in fragment.runs for run in runs}
    rates = {None, *(track.ticks_per_second for track in header.tracks)}
    return numbers <= {track.number for track in header.tracks} and fragment.ticks_per_second in rates


def _trial(fragment: Fragment, header: Header) -> _Trial | None:
    """None if it does not play after this header."""
    try:
        with opened(header, [replace(fragment, footage=fragment.footage[:PROBED_PACKETS])]) as container:
            has_sound = bool(container.streams.audio)
            frames = first_frames(container, PROBED_PACKETS)
    except av.FFmpegError:
        return None
    if not frames or any(frame.is_corrupt for frame in frames):
        return None
    last = frames[-1]
    if isinstance(last, av.AudioFrame):
        return _Trial(b"", has_sound, digest(array_digest(last.to_ndarray()), str(last.time_base)))
    small = frames[0].to_ndarray(format="gray", width=THUMBNAIL_SIDE, height=THUMBNAIL_SIDE, interpolation="AREA")
    # WebM's pictures decode alike after any header, so that cannot show two headers to be as good as each other.
    webm_header = b"" if header.moov else header.content
    shown = digest(array_digest(last.to_ndarray(format="gray")), str(last.time_base), webm_header)
    return _Trial(small.tobytes(), has_sound, shown)


def _span_seconds(fragment: Fragment, header: Header) -> tuple[float, float]:
    if header.moov:
        return fragment.span_seconds(min(header.tracks, key=lambda track: track.kind != b"vide"))
    times = []
    with suppress(av.FFmpegError), opened(header, [fragment]) as container:
        for packet in container.demux():
            if packet.pts is not None:
                times.append(float(packet.pts * packet.time_base))
                times.append(float((packet.pts + (packet.duration or 0)) * packet.time_base))
    return min(times, default=0.0), max(times, default=0.0)
