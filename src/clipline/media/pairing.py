"""Giving each fragment of a picture the sound that its stream stores apart. In doubt it gets none, and says why."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from clipline.media.fragments import Header
from clipline.media.matching import SLACK_SECONDS, Segment, segments_in
from clipline.media.nearby import folders_near
from clipline.media.sound_streams import SoundStream, by_stream, sound_streams

# The picture and the sound of one film start and end this close together.
SAME_SPAN_SECONDS = 0.5
# Two qualities of one film differ by no more than so many levels of grey, in at least this share of their fragments.
SAME_PICTURE_LEVELS = 5
SAME_FILM_SHARE = 0.8
MAX_NAMED_FILES = 3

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

    @property
    def sound_headers(self) -> list[Header]:
        return [track[0].header for track in self.tracks]

    @property
    def is_mp4(self) -> bool:
        return all(header.moov for header in (self.segment.header, *self.sound_headers))

    @property
    def companions(self) -> list[Path]:
        headers = [header.path for header in (self.segment.header, *self.sound_headers)]
        return list(dict.fromkeys(headers + [sound.fragment.path for sound in chain(*self.tracks)]))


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
    for film in films:
        if film[0].fragment.path in pieces:
            own = [stream for stream in streams if film in owners[stream]]
            unplaced = [stream for stream in streams if not owners[stream]]
            pieces |= {piece.segment.fragment.path: piece for piece in _with_sound(film, own, unplaced)}
    return pieces


def _single_tracks(matches: dict[Path, Segment | str]) -> tuple[list[Segment], list[Segment]]:
    """The segments with only a picture, and those with only sound."""
    segments = [match for match in matches.values() if isinstance(match, Segment) and len(match.header.tracks) < 2]
    pictures = [segment for segment in segments if not segment.has_sound]
    return pictures, [segment for segment in segments if not segment.has_picture]


def _with_nearby(folder: Path, own: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """The sound of the nearest folders that hold nothing else, and all pictures that lack sound around them."""
    for ring in folders_near(folder):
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
    # Lying in a folder nearby says little, so the lengths must bear it out.
    return [] if is_apart and not _same_span(list(chain(*owners)), stream.segments) else owners


def _span(segments: Sequence[Segment]) -> tuple[float, float]:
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
    shares = {stream: _shared_out(stream, film) for stream in (*own, *unplaced)}
    pieces = []
    for picture in film:
        heard = {stream: share[_span([picture])] for stream, share in shares.items()}
        piece = Piece(picture, tuple(tuple(heard[stream]) for stream in own if heard[stream]))
        if refused := [sound for stream in unplaced for sound in heard[stream]]:
            piece = replace(piece, fault=NO_SOUND.format(files=_named(refused)))
        elif guessed := [sound for stream in own if stream.is_guessed for sound in heard[stream]]:
            piece = replace(piece, fault=MAY_SWAP.format(files=_named(guessed)))
        pieces.append(piece)
    return pieces


def _shared_out(stream: SoundStream, film: list[Segment]) -> dict[tuple[float, float], list[Segment]]:
    """Each segment of sound goes to the span of the picture that is on screen at its middle."""
    spans = sorted({_span([picture]) for picture in film})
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
