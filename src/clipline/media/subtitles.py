"""A clip's words, from a subtitle file beside it or a text track inside it."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from clipline.errors import ClipError, CliplineError
from clipline.files.text import read_text
from clipline.media.ass_files import read_script
from clipline.media.captions import Caption
from clipline.media.clip import Clip
from clipline.media.cue_files import TIMING, read_srt, read_vtt, shifted
from clipline.media.text_tracks import count_text_tracks, read_text_track

__all__ = [
    "Caption",
    "all_sidecars",
    "all_sidecars_of_all",
    "find_sidecar",
    "find_sidecars",
    "read_captions",
    "read_subtitle_file",
    "sidecars_of_all",
    "words_between",
]

MAX_SUBTITLE_BYTES = 50_000_000
# What may follow the clip's name: a language and flags, as in film.en-US.forced.srt, but not film.part1.srt.
SIDECAR_ENDING = re.compile(
    r"(?P<language>\.[a-z]{2,3}([-_][a-z0-9]{2,4})?|\.[a-z]{4,12})?(\.(forced|default|sdh|cc|hi))?\.(srt|vtt|ass|ssa)",
    re.IGNORECASE,
)


def all_sidecars(path: Path, named_alike: Iterable[Path] | None = None) -> list[tuple[str, Path]]:
    """The subtitle files named after the clip, each with what follows that name, such as `.fr.srt`.

    One without a language comes first, then an English one.
    """
    if named_alike is None:
        named_alike = path.parent.glob(f"{glob.escape(path.stem)}.*")
    endings = {}
    for file in sorted(named_alike):
        ending = file.name.removeprefix(path.stem).removeprefix(path.suffix).lower()
        if SIDECAR_ENDING.fullmatch(ending) and file.is_file():
            endings[file] = ending

    def rank(file: Path) -> tuple[bool, bool, int, str]:
        ending = endings[file]
        match = SIDECAR_ENDING.fullmatch(ending)
        has_language = bool(match and match["language"])
        return has_language, not ending.startswith(".en"), len(ending), ending

    return [(endings[file], file) for file in sorted(endings, key=rank)]


def find_sidecars(path: Path) -> dict[str, Path]:
    """One subtitle file for each ending."""
    return dict(all_sidecars(path))


def sidecars_of_all(clips: Sequence[Path]) -> dict[Path, dict[str, Path]]:
    """`find_sidecars` for each clip."""
    return {clip: dict(found) for clip, found in all_sidecars_of_all(clips).items()}


def all_sidecars_of_all(clips: Sequence[Path]) -> dict[Path, list[tuple[str, Path]]]:
    """`all_sidecars` for each clip. Each folder is listed once, since it may hold thousands."""
    by_beginning = defaultdict(list)
    for folder in {clip.parent for clip in clips}:
        for file in folder.glob("*"):
            for dot in re.finditer(r"\.", file.name):
                by_beginning[folder, file.name[: dot.start()]].append(file)
    return {clip: all_sidecars(clip, by_beginning[clip.parent, clip.stem]) for clip in clips}


def find_sidecar(path: Path) -> Path | None:
    return next(iter(find_sidecars(path).values()), None)


def read_captions(clip: Clip, origin_seconds: float) -> list[Caption]:
    """The clip's captions, timed from its start. `origin_seconds` is the timestamp of the file's first picture."""
    if clip.text is not None:
        return [Caption(0, float("inf"), clip.text)]
    captions = []
    if sidecar := find_sidecar(clip.path):
        captions = read_subtitle_file(sidecar, clip.subtitle_encoding)
    elif count_text_tracks(clip.path):
        captions = [shifted(caption, -origin_seconds) for caption in read_text_track(clip.path, 0).captions]
    start, end = clip.span_seconds or (0, float("inf"))
    return [
        caption.during(caption.start_seconds - start, caption.end_seconds - start)
        for caption in captions
        if caption.text and caption.start_seconds < end and caption.end_seconds > start
    ]


def words_between(captions: list[Caption], start_seconds: float, end_seconds: float) -> str:
    return " ".join(c.text for c in captions if c.start_seconds < end_seconds and c.end_seconds > start_seconds)


def read_subtitle_file(path: Path, encoding: str | None = None) -> list[Caption]:
    try:
        if path.stat().st_size > MAX_SUBTITLE_BYTES:
            raise ClipError(path, "past the limit of 50 MB for subtitles; move it away from the clip")
        text = read_text(path, encoding)
        if text.lstrip().startswith("WEBVTT"):
            return read_vtt(text)
        if TIMING.search(text):
            return read_vtt(text) if path.suffix.lower() == ".vtt" else read_srt(text)
        return read_script(text) if text.strip() else []
    except OSError as error:
        raise ClipError(path, f"cannot be read ({error.strerror}); check its permissions") from error
    except CliplineError:
        raise
    except Exception as error:  # the parsers fail in many ways
        raise ClipError(path, "not subtitles in SRT, VTT or ASS form; mend it or move it away from the clip") from error
