"""Scenes, each a few clips in true order, and the JSON Lines file that lists them."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast, get_args

import msgspec
from msgspec import Struct

from clipline.errors import CliplineError, SettingError, check_choice
from clipline.files.outputs import Inputs, check_outputs
from clipline.files.text import read_text
from clipline.files.writing import write_atomically
from clipline.media.clip import Clip
from clipline.media.companions import with_companions
from clipline.media.container import check_file

FORMAT = "clipline.scenes"
VERSION = 1
MAX_LIST_BYTES = 500_000_000
SHOWN_NAMES = 3

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Scene:
    clips: Sequence[Clip]
    source: str  # the video or film that it is from; scenes of one source stay in one split
    split: Split = "train"
    kind: str = "clips"  # how it was cut; scores are also given by kind
    id: str = ""


@dataclass(frozen=True)
class SceneList:
    scenes: list[Scene] = field(repr=False)
    left_out: dict[str, int] = field(default_factory=dict)  # counts of scenes, by reason
    files: tuple[Path, ...] = ()
    # What the lists name outside `scenes`: the clips of scenes that were left out, and subtitles given apart.
    other_inputs: Inputs = field(default_factory=Inputs, repr=False, compare=False)

    @property
    def inputs(self) -> Inputs:
        clips = {clip.path for scene in self.scenes for clip in scene.clips}
        return Inputs(with_companions([*clips, *self.other_inputs.clips]), [*self.files, *self.other_inputs.others])

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.files)) or "the scene list"

    def split(self, split: str) -> list[Scene]:
        """The scenes of one split, or of "all". There is at least one."""
        check_choice("split", split, (*SPLITS, "all"))
        if scenes := [scene for scene in self.scenes if split in (scene.split, "all")]:
            return scenes
        present = [name for name in SPLITS if any(scene.split == name for scene in self.scenes)]
        reasons = "".join(f"; {count} left out: {reason}" for reason, count in self.left_out.items())
        others = f"; its splits are {', '.join(present)}" if present else ""
        raise CliplineError(f"{self.name}: no scenes in the split {split!r}{others}{reasons}")


def distinct_clips(scenes: Iterable[Scene]) -> list[Clip]:
    return list(dict.fromkeys(clip for scene in scenes for clip in scene.clips))


def grouped_by_source(scenes: Iterable[Scene]) -> dict[str, list[Scene]]:
    groups: dict[str, list[Scene]] = {}
    for scene in scenes:
        groups.setdefault(scene.source, []).append(scene)
    return groups


def missing_files(scenes: Iterable[Scene]) -> list[Path]:
    return [path for path in dict.fromkeys(clip.path for scene in scenes for clip in scene.clips) if not path.is_file()]


def describe_missing(missing: Sequence[Path]) -> str:
    more = f" and {len(missing) - SHOWN_NAMES:,} more" if len(missing) > SHOWN_NAMES else ""
    count = "1 file is" if len(missing) == 1 else f"{len(missing):,} files are"
    return f"{count} missing: {', '.join(map(str, missing[:SHOWN_NAMES]))}{more}"


class _Header(Struct):
    format: str
    version: int


class _ClipLine(Struct, omit_defaults=True, forbid_unknown_fields=True):
    path: str
    span_seconds: tuple[float, float] | None = None
    text: str | None = None

    def __post_init__(self) -> None:
        if self.span_seconds and not 0 <= self.span_seconds[0] < self.span_seconds[1] < math.inf:
            raise ValueError(f"a span must start at 0 or later and end after its start, got {self.span_seconds}")


class _SceneLine(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    id: str | int | None = None
    source: str | None = None
    split: str | None = None
    kind: str = "clips"
    dropped: bool = False
    clips: list[_ClipLine | str]

    def __post_init__(self) -> None:
        self.split = "train" if self.split is None else self.split.strip().lower()
        check_choice("split", self.split, SPLITS)


def write_scenes(path: str | os.PathLike[str], scenes: Iterable[Scene]) -> None:
    """Paths are written relative to the list, so that the two can move together."""
    scenes = list(scenes)
    check_outputs([Path(path)], SceneList(scenes).inputs, overwrite=True)
    folder = Path(path).parent.resolve()
    lines: list[Any] = [_Header(FORMAT, VERSION)]
    for number, scene in enumerate(scenes, start=1):
        clips: list[_ClipLine | str] = [
            _ClipLine(relative(c.path, folder), c.span_seconds, c.text) for c in scene.clips
        ]
        lines.append(
            _SceneLine(id=scene.id or str(number), source=scene.source, split=scene.split, kind=scene.kind, clips=clips)
        )
    write_atomically(Path(path), msgspec.json.Encoder().encode_lines(lines))


def relative(path: Path, folder: Path) -> str:
    # The file's own name is kept even if it is a link, since its subtitles lie beside that name.
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()


def list_text(path: Path, encoding: str | None = None) -> str:
    check_file(path)
    if path.stat().st_size > MAX_LIST_BYTES:
        raise CliplineError(f"{path}: past the limit of 500 MB for a list; is it one?")
    return read_text(path, encoding)


def parse_scenes(path: Path, text: str) -> Iterator[tuple[Scene, bool]]:
    """Each line's scene, and whether it was dropped."""
    folder = path.resolve().parent
    for _, line in _scene_lines(path, text):
        given = [_ClipLine(clip) if isinstance(clip, str) else clip for clip in line.clips]
        clips = [Clip(_located(folder, clip.path), clip.span_seconds, clip.text) for clip in given]
        source = line.source or (given[0].path if given and given[0].span_seconds else f"scene {line.id}")
        yield Scene(clips, source, cast(Split, line.split), line.kind, str(line.id)), line.dropped


def drop_scenes(path: str | os.PathLike[str], ids: Iterable[str], *, restore: bool = False) -> None:
    """Mark scenes so that nothing uses them, or take that mark away. Their lines stay in the file."""
    text = list_text(path := Path(path))
    wanted = list(ids)
    if text.lstrip().startswith("["):
        raise CliplineError(f"{path}: the paper's lists are read as they are; delete the scene from a copy instead")
    rows = text.split("\n")
    found = set()
    for row, line in _scene_lines(path, text):
        if str(line.id) in wanted:
            line.dropped = not restore
            rows[row] = msgspec.json.encode(line).decode()
            found.add(str(line.id))
    if unknown := [name for name in wanted if name not in found]:
        raise SettingError(f"{path}: no scene has the id {unknown[0]!r}; its contact sheet shows the ids")
    write_atomically(path.resolve(), "\n".join(rows).encode())


def _located(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name.replace("\\", "/")))


def _scene_lines(path: Path, text: str) -> Iterator[tuple[int, _SceneLine]]:
    rows = [(row, line) for row, line in enumerate(text.split("\n")) if line.strip()]
    try:
        header = msgspec.json.decode(rows[0][1], type=_Header, strict=False)
    except IndexError, msgspec.DecodeError:
        header = None
    if header is None or header.format != FORMAT:
        first = msgspec.json.encode(_Header(FORMAT, VERSION)).decode()
        raise CliplineError(
            f"{path}: not a scene list, whose first line is {first}; make one with `clipline dataset build`"
        )
    if header.version > VERSION:
        raise CliplineError(f"{path}: this scene list is from a newer clipline; upgrade it")
    for number, (row, content) in enumerate(rows[1:], start=1):
        try:
            line = msgspec.json.decode(content, type=_SceneLine, strict=False)
        except msgspec.DecodeError as error:
            raise CliplineError(f"{path}, line {row + 1}: {error}; mend the line or delete it") from error
        line.id = str(number) if line.id is None else line.id
        yield row, line
