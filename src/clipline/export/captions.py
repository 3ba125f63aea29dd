"""The subtitles of a recording's clips, and of their dropped copies, on the clock of its joined video."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from clipline.errors import ClipError
from clipline.joining import Part
from clipline.media.ass_files import to_ass
from clipline.media.captions import Caption, SubtitleFormat
from clipline.media.container import Source
from clipline.media.cue_files import shifted, to_srt, to_vtt
from clipline.media.subtitles import read_subtitle_file
from clipline.media.text_tracks import count_text_tracks, read_text_track
from clipline.media.video import Video
from clipline.ordering import Duplicate

# A line that ends this close to its own repeat in the next clip was split by the cut.
SPLIT_SECONDS = 0.1
WRITERS = {"srt": to_srt, "vtt": to_vtt, "ass": to_ass}

Sidecars = Mapping[Path, list[tuple[str, Path]]]


@dataclass(frozen=True)
class Subtitles:
    """The captions of one file or track, on the video's clock."""

    part_index: int
    captions: list[Caption]

    @property
    def form(self) -> SubtitleFormat:
        written = self.captions[0].written
        return written.form if written else "srt"


@dataclass
class Line:
    """A caption of the joined video, and the indices of the subtitles that have it."""

    caption: Caption
    part_index: int
    sources: set[int]


def subtitles_of(
    parts: list[Part], duplicates: list[Duplicate], later: list[Duplicate], sidecars: Sidecars, encoding: str | None
) -> tuple[dict[str, bytes], list[str]]:
    """The content of each subtitle file by its ending, such as `.fr.srt`, and notes.

    `later` are the clips that a part goes on with, as lying inside its first.
    """
    copies = defaultdict(list)
    for duplicate in duplicates + later:
        copies[duplicate.original].append(duplicate)
    left_out = {duplicate.path for duplicate in duplicates}
    reader = SubtitleReader(sidecars, encoding)
    by_language = defaultdict(list)
    for index, part in enumerate(parts):
        for path, offset_seconds in _with_copies(part.source.path, 0.0, copies):
            for language, captions in reader.read(path, has_tracks=part.has_text or path in left_out):
                if captions:
                    placed = [_placed(caption, part, offset_seconds, part is parts[-1]) for caption in captions]
                    by_language[language].append(Subtitles(index, placed))
                if any(offset_seconds + caption.start_seconds > _length_seconds(part) for caption in captions):
                    reader.notes.add(f"{path}: some of its subtitles start after its end; check their times")
    files = {}
    for language, found in by_language.items():
        for form in _forms_to_write(found):
            if content := WRITERS[form](_merged(found, form)):
                files[f"{language}.{form}"] = content.encode()
    return files, sorted(reader.notes)


class SubtitleReader:
    """Reads all that lies beside or inside clips, and notes what a user should know."""

    def __init__(self, sidecars: Sidecars, encoding: str | None) -> None:
        self.notes: set[str] = set()
        self._sidecars = sidecars
        self._encoding = encoding
        self._main_language: str | None = None  # of the first text track, whose file names no language

    def read(self, path: Path, *, has_tracks: bool) -> Iterator[tuple[str, list[Caption]]]:
        """Each language, such as `.fr`, with captions that are timed from the clip's first picture."""
        for ending, file in self._sidecars[path]:
            try:
                yield ending.rpartition(".")[0], read_subtitle_file(file, self._encoding)
            except ClipError as error:
                self.notes.add(f"subtitles could not be kept: {error}")
        try:
            yield from self._read_tracks(path) if has_tracks else ()
        except ClipError as error:
            self.notes.add(f"subtitles could not be kept: {error}")

    def _read_tracks(self, path: Path) -> Iterator[tuple[str, list[Caption]]]:
        for number in range(count_text_tracks(path)):
            track = read_text_track(path, number)
            language = track.language
            if not language and number > 0:
                language = f"track{number + 1}"
            if self._main_language is None:
                self._main_language = language
            origin_seconds = Video(Source(path)).origin_seconds
            captions = [shifted(caption, -origin_seconds) for caption in track.captions]
            self.notes.add("the clips' subtitle track is in the .srt file beside it")
            yield "" if language in ("", self._main_language) else f".{language}", captions


def _with_copies(
    path: Path, offset_seconds: float, copies: dict[Path, list[Duplicate]], above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, float]]:
    """A clip, its copies and theirs, each with where it starts in the part."""
    yield path, offset_seconds
    above = (*above, path)
    for copy in copies.get(path, []):
        if copy.path not in above:  # an edited order may go round in a circle
            yield from _with_copies(copy.path, offset_seconds + (copy.offset_seconds or 0.0), copies, above)


def _length_seconds(part: Part) -> float:
    """With its trimmed end, whose footage is still in the video as the start of the next part."""
    return max(part.seconds, part.clip_seconds)


def _placed(caption: Caption, part: Part, offset_seconds: float, is_last: bool) -> Caption:
    """On the video's clock. A caption that is on screen when its clip ends does not stay over the next one."""
    caption = shifted(caption, part.start_seconds + offset_seconds)
    end_seconds = part.start_seconds + _length_seconds(part)
    if not is_last and caption.start_seconds < end_seconds < caption.end_seconds:
        return caption.during(caption.start_seconds, end_seconds)
    return caption


def _forms_to_write(found: list[Subtitles]) -> list[SubtitleFormat]:
    """Always SRT, and any other form that each clip with subtitles has."""
    parts_by_form = defaultdict(set)
    for subtitles in found:
        parts_by_form[subtitles.form].add(subtitles.part_index)
    all_parts = {subtitles.part_index for subtitles in found}
    return ["srt", *(form for form, having in parts_by_form.items() if form != "srt" and having == all_parts)]


def _merged(found: list[Subtitles], form: SubtitleFormat) -> list[Caption]:
    """Every caption, but only once if several files have it. Of those, one that is already in this form is kept."""
    lines: list[Line] = []
    by_words: dict[str, list[Line]] = defaultdict(list)
    in_turn = sorted(found, key=lambda subtitles: (subtitles.part_index, subtitles.form != form))
    for source, subtitles in enumerate(in_turn):
        for caption in subtitles.captions:
            alike = [line for line in by_words[caption.text] if source not in line.sources]
            twin = max(alike, key=lambda line: _shared_seconds(line.caption, caption), default=None)
            if twin and _is_repeat(twin, caption, subtitles.part_index):
                twin.sources.add(source)
                if twin.part_index != subtitles.part_index:
                    end_seconds = max(twin.caption.end_seconds, caption.end_seconds)
                    twin.caption = twin.caption.during(twin.caption.start_seconds, end_seconds)
            else:
                lines.append(Line(caption, subtitles.part_index, {source}))
                by_words[caption.text].append(lines[-1])
    return sorted((line.caption for line in lines), key=lambda caption: caption.start_seconds)


def _is_repeat(line: Line, caption: Caption, part_index: int) -> bool:
    shared_seconds = _shared_seconds(line.caption, caption)
    if line.part_index != part_index:
        return shared_seconds > -SPLIT_SECONDS
    return shared_seconds > 0 or line.caption.start_seconds == caption.start_seconds


def _shared_seconds(one: Caption, other: Caption) -> float:
    """Negative if there is a pause between them."""
    return min(one.end_seconds, other.end_seconds) - max(one.start_seconds, other.start_seconds)
