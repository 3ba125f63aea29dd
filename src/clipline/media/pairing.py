"""Giving each fragment of a picture the sound that its stream stores apart. In doubt it gets none, and says why."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np

from clipline.files.outputs import with_contents
from clipline.media.fragments import Header, read_fragment
from clipline.media.lone_tracks import read_lone_sound, read_lone_track
from clipline.media.matching import SLACK_SECONDS, Segment, segments_in
from clipline.media.nearby import folders_near
from clipline.media.sound_streams import SoundStream, by_stream, sound_streams

# The picture and the sound of one film start and end this close together.
SAME_SPAN_SECONDS = 0.5
# Two qualities of one film differ by no more than so many levels of grey, in at least this share of their fragments.
SAME_PICTURE_LEVELS = 5
SAME_FILM_SHARE = 0.8
MAX_NAMED_FILES = 3

Span = tuple[float, float]

NO_SOUND = (
    "it got no sound from {files}, which may belong to another film; give each film one folder with all its files"
)
MAY_SWAP = "its sound tracks ({files}) may swap at joins; give each stream of sound a folder with its header"


@dataclass(frozen=True)
class Piece:
    """A segment with the sound that is stored apart from it."""

    segment: Segment
    tracks: tuple[tuple[Segment, ...], ...] = ()  # of sound; the segments of each have one header
    fault: str | None = None
    heard_seconds: Span = (-math.inf, math.inf)  # the packets of sound outside it go to its neighbours

    @property
    def sound_headers(self) -> list[Header]:
        return [track[0].header for track in self.tracks]

    @property
    def is_mp4(self) -> bool:
        return all(header.moov for header in (self.segment.header, *self.sound_headers))

    @property
    def companions(self) -> list[Path]:
        headers = [header.path for header in (self.segment.header, *self.sound_headers)]
        files = dict.fromkeys(headers + [sound.fragment.path for sound in chain(*self.tracks)])
        return [file for file in files if file != self.segment.fragment.path]


def has_lone_sound_near(folder: Path) -> bool:
    """A quick look, which spares silent videos any matching."""
    return any(map(read_lone_sound, with_contents(folder))) or any(folders_near(folder, read_lone_sound))


def pieces_in(folder: Path) -> dict[Path, Piece | str]:
    """For each fragment its piece, or why it makes none."""
    matches = segments_in(folder)
    pieces = {path: Piece(match) if isinstance(match, Segment) else match for path, match in matches.items()}
    pictures, sounds = _single_tracks(matches)
    is_apart = bool(pictures) and not sounds
    if is_apart:
        pictures, sounds = _with_nearby(folder, pictures)
    films = by_stream(pictures)
    streams = sound_streams(sounds) if films else []
    owners = {stream: _owners(stream, films, is_apart=is_apart) for stream in streams}
    # Sound that lies further off and does not fit is most likely another download, and not worth a warning.
    beside = [stream for stream in streams if stream.segments[0].fragment.path.is_relative_to(folder.parent)]
    unplaced = [stream for stream in beside if not owners[stream]]
    for film in films:
        if film[0].fragment.path in pieces:
            own = [stream for stream in streams if film in owners[stream]]
            pieces |= {piece.segment.fragment.path: piece for piece in _with_sound(film, own, unplaced)}
    return pieces


def _single_tracks(matches: dict[Path, Segment | str]) -> tuple[list[Segment], list[Segment]]:
    """The segments with only a picture, and those with only sound."""
    segments = [match for match in matches.values() if isinstance(match, Segment) and len(match.header.tracks) < 2]
    pictures = [segment for segment in segments if not segment.has_sound]
    return pictures, [segment for segment in segments if not segment.has_picture]


def _with_nearby(folder: Path, own: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """The sound of the nearest folders that hold nothing else, and all pictures that lack sound around them."""
    for ring in folders_near(folder, lambda file: read_fragment(file) or read_lone_track(file)):
        found = [_single_tracks(segments_in(other)) for other in ring]
        if apart := [sound for pictures, sounds in found if not pictures for sound in sounds]:
            return own + [picture for pictures, sounds in found if not sounds for picture in pictures], apart
    return own, []


def _owners(stream: SoundStream, films: list[list[Segment]], *, is_apart: bool) -> list[list[Segment]]:
    """The streams of the one film that it belongs to. Empty if that cannot be told."""
    start, end = _span(stream.segments)
    owners = [film for film in films if _span(film)[0] < end and start < _span(film)[1]]
    if not _is_one_film(owners) and not stream.is_guessed:
        owners = [film for film in owners if _same_span(film, stream.segments)]
    if not owners or not _is_one_film(owners) or stream.overlaps_itself:
        return []
    # Lying in a folder nearby says little, and one file that plays alone may be anything. The lengths must bear it out.
    is_loose = is_apart or (len(stream.segments) == 1 and not stream.segments[0].fragment.needs_header)
    return [] if is_loose and not _same_span(list(chain(*owners)), stream.segments) else owners


def _span(segments: Sequence[Segment]) -> Span:
    return min(segment.start_seconds for segment in segments), max(segment.end_seconds for segment in segments)


def _same_span(pictures: Sequence[Segment], sounds: Sequence[Segment]) -> bool:
    return bool(np.abs(np.subtract(_span(pictures), _span(sounds))).max() < SAME_SPAN_SECONDS)


def _is_one_film(films: list[list[Segment]]) -> bool:
    """Whether the fragments that cover the same time show the same."""
    steps = pairwise(sorted(chain(*films), key=lambda picture: (picture.start_seconds, picture.thumbnail)))
    rivals = [(one, other) for one, other in steps if other.start_seconds < one.end_seconds - SLACK_SECONDS]
    return sum(_look_alike(one, other) for one, other in rivals) >= SAME_FILM_SHARE * len(rivals)


def _look_alike(one: Segment, other: Segment) -> bool:
    ours, theirs = (np.frombuffer(picture.thumbnail, np.uint8).astype(int) for picture in (one, other))
    at_same_time = abs(one.start_seconds - other.start_seconds) < SLACK_SECONDS
    return at_same_time and bool(np.abs(ours - theirs).mean() <= SAME_PICTURE_LEVELS)


def _with_sound(film: list[Segment], own: list[SoundStream], unplaced: list[SoundStream]) -> list[Piece]:
    windows = _windows(sorted({_span([picture]) for picture in film}))
    # Fragments of MP4 are spliced whole. Other segments are taken apart, so their sound can be cut with the picture.
    is_mp4 = all(segments[0].header.moov for segments in (film, *(stream.segments for stream in own)))
    share_out = _whole_segments if is_mp4 else _reaching_segments
    shares = {stream: share_out(stream, windows) for stream in (*own, *unplaced)}
    pieces = []
    for picture in film:
        span = _span([picture])
        heard = {stream: share[span] for stream, share in shares.items()}
        tracks = tuple(tuple(heard[stream]) for stream in own if heard[stream])
        piece = Piece(picture, tracks, heard_seconds=windows[span])
        if refused := [sound for stream in unplaced for sound in heard[stream]]:
            piece = replace(piece, fault=NO_SOUND.format(files=_named(refused)))
        elif guessed := [sound for stream in own if stream.is_guessed for sound in heard[stream]]:
            piece = replace(piece, fault=MAY_SWAP.format(files=_named(guessed)))
        pieces.append(piece)
    return pieces


def _windows(spans: list[Span]) -> dict[Span, Span]:
    """For each span of the picture, the time that is nearer to it than to any other."""
    borders = [(before[1] + after[0]) / 2 for before, after in pairwise(spans)]
    return dict(zip(spans, pairwise([-math.inf, *borders, math.inf]), strict=True))


def _reaching_segments(stream: SoundStream, windows: dict[Span, Span]) -> dict[Span, list[Segment]]:
    """Each segment of sound goes to all spans of the picture that it reaches."""
    heard = {}
    for (start, end), (earliest, latest) in windows.items():
        first = bisect_right(stream.segments, max(earliest, start - SLACK_SECONDS), key=attrgetter("end_seconds"))
        last = bisect_left(stream.segments, min(latest, end + SLACK_SECONDS), key=attrgetter("start_seconds"))
        heard[start, end] = stream.segments[first:last]
    return heard


def _whole_segments(stream: SoundStream, windows: dict[Span, Span]) -> dict[Span, list[Segment]]:
    """Each segment of sound goes to the span of the picture that is on screen at its middle."""
    spans = list(windows)
    heard = defaultdict(list)
    for sound in stream.segments:
        middle = (sound.start_seconds + sound.end_seconds) / 2
        start, end = span = spans[max(0, bisect_right(spans, (middle,)) - 1)]
        # The last one may reach beyond the picture, or be the little that is left after it.
        is_tail = sound.end_seconds - end < end - start - SLACK_SECONDS and sound.start_seconds < end + SLACK_SECONDS
        if start <= middle and (middle < end or is_tail):
            heard[span].append(sound)
    return heard


def _named(sounds: list[Segment]) -> str:
    files = sorted({str(sound.fragment.path) for sound in sounds})
    return ", ".join(files[:MAX_NAMED_FILES]) + (", …" if files[MAX_NAMED_FILES:] else "")
