"""The paper's scene lists, and the names of the LSMDC clips that they point at."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec

from clipline.datasets.scene_list import Scene, Split, list_text
from clipline.errors import CliplineError
from clipline.media.clip import Clip
from clipline.media.discover import VIDEO_SUFFIXES
from clipline.media.subtitles import Caption, find_sidecar, read_subtitle_file, words_between

_TIME = r"(\d\d)\.(\d\d)\.(\d\d\.\d\d\d)"
_NAME = re.compile(rf"(.+)_{_TIME}-{_TIME}")
_SPLITS: dict[str, Split] = {"train": "train", "val": "validation", "test": "test"}


@dataclass(frozen=True)
class ClipName:
    film: str
    start_seconds: float
    end_seconds: float

    @classmethod
    def parse(cls, stem: str) -> ClipName | None:
        if not (match := _NAME.fullmatch(stem)):
            return None
        start, end = (3600 * int(match[i]) + 60 * int(match[i + 1]) + float(match[i + 2]) for i in (2, 5))
        return cls(match[1], start, end)


class _Entry(msgspec.Struct):
    path: list[str]
    scene: int
    type: str


def parse_paper_list(
    path: Path, text: str, videos: Path | None, subtitles: Path | None, encoding: str | None
) -> list[Scene]:
    """The lists name the authors' feature files. A clip is the video with the same stem, anywhere under `videos`."""
    try:
        entries = msgspec.json.decode(text, type=list[_Entry])
    except msgspec.DecodeError as error:
        raise CliplineError(f"{path}: not one of the paper's scene lists ({error}); get it again") from error
    if videos and not videos.is_dir():
        raise CliplineError(f"{videos}: no such folder; give the one that holds LSMDC's films")
    files = sorted(videos.rglob("*")) + sorted(videos.glob("*/*")) if videos else []  # rglob skips linked folders
    found = {file.stem: file for file in files if file.suffix.lower() in VIDEO_SUFFIXES}
    words_of = _subtitle_source(
        subtitles, encoding, {PurePosixPath(name).stem for entry in entries for name in entry.path}
    )
    scenes = []
    for entry in entries:
        split = next((split for start, split in _SPLITS.items() if entry.type.lower().startswith(start)), None)
        if split is None:
            raise CliplineError(f"{path}: scene {entry.scene} has the type {entry.type!r}; expected Train, Val or Test")
        names = [PurePosixPath(name) for name in entry.path]
        clips = [
            Clip(
                found.get(name.stem) or (videos or path.parent) / f"{name.parent / name.stem}.avi",
                text=words_of(name.stem),
            )
            for name in names
        ]
        film = names[0].parent.name if names else ""
        scenes.append(Scene(clips, film, split, id=f"{film}/{entry.scene}"))
    return scenes


def _subtitle_source(subtitles: Path | None, encoding: str | None, stems: set[str]) -> Callable[[str], str | None]:
    """A clip's words by its stem: from a folder of whole films' subtitles, or a table of clip names and words."""
    if subtitles is None:
        return lambda stem: None
    if not subtitles.is_dir():
        rows = (line.split("\t") for line in list_text(subtitles, encoding).split("\n"))
        table = {_bare(row[0]): row[1].strip() for row in rows if len(row) > 1}
        if not stems & table.keys():
            raise CliplineError(f"{subtitles}: no line is a listed clip's name, a tab and its words; check the file")
        return lambda stem: table.get(stem, "")

    @cache
    def captions(film: str) -> list[Caption] | None:
        file = find_sidecar(subtitles / f"{film}.avi")
        return read_subtitle_file(file, encoding) if file else None

    def words_of(stem: str) -> str | None:
        if (name := ClipName.parse(stem)) and (found := captions(name.film)) is not None:
            return words_between(found, name.start_seconds, name.end_seconds)
        return None

    if all(words_of(stem) is None for stem in stems):
        raise CliplineError(
            f"{subtitles}: no subtitle file is named after a listed film, as FILM.srt; check the folder"
        )
    return words_of


def _bare(name: str) -> str:
    return re.sub(r"\.[a-zA-Z]\w{1,3}$", "", PurePosixPath(name.strip()).name)
