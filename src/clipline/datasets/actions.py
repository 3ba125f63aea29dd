"""Videos with a class each: from a folder per class, or from the official lists of UCF101 and HMDB51."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from clipline.datasets.scene_list import list_text
from clipline.errors import CliplineError
from clipline.files.outputs import Inputs
from clipline.media.discover import find_clips

SPLITS = 1, 2, 3
HMDB_LIST = re.compile(r"(?P<label>[^.].*)_test_split[123]\.txt")
HMDB_SIDES = {"0": None, "1": "train", "2": "test"}


@dataclass(frozen=True)
class Labelled:
    path: Path
    label: str


@dataclass(frozen=True)
class Split:
    train: list[Labelled]
    test: list[Labelled]


@dataclass(frozen=True)
class Splits:
    dataset: str
    classes: list[str]  # those whose videos are there
    listed_classes: int
    splits: list[Split]


def read_classes(folder: str | os.PathLike[str]) -> list[Labelled]:
    """Each subfolder is a class."""
    if not (folder := Path(folder)).is_dir():
        raise CliplineError(f"{folder}: not a folder; give one that holds a folder of videos for each class")
    classes = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
    if len(classes) < 2:
        raise CliplineError(f"{folder}: it holds {len(classes)} of the two or more folders needed, one for each class")
    return [Labelled(video, path.name) for path in classes for video in _videos_of_class(path)]


def read_splits(videos: str | os.PathLike[str], lists: str | os.PathLike[str]) -> Splits:
    """The three official splits, for the classes that have videos. A missing video of such a class stays listed."""
    videos = Path(videos)
    lists = Path(lists)
    files = {path.name.lower(): path for path in sorted(lists.rglob("*.txt"))}
    if "testlist01.txt" in files:
        dataset = "UCF101"
        listed = [list(_ucf101(files, lists, number)) for number in SPLITS]
    elif hmdb := [path for path in files.values() if HMDB_LIST.fullmatch(path.name)]:
        labels = {(path.parent, path.name.rpartition("_test_split")[0]) for path in hmdb}
        dataset = "HMDB51"
        listed = [list(_hmdb51(sorted(labels), number)) for number in SPLITS]
    else:
        raise CliplineError(f"{lists}: it holds neither UCF101's testlist01.txt nor HMDB51's CLASS_test_split1.txt")

    # By stem, so that converted copies and a single flat folder do as well.
    clips = find_clips(videos)
    found = {(None, path.stem.lower()): path for path in clips}
    inside = {(path.parent.name.lower(), path.stem.lower()): path for path in clips}

    def located(label: str, name: str) -> Path | None:
        stem = Path(name).stem.lower()
        return inside.get((label.lower(), stem)) or found.get((None, stem))

    every = {label for rows in listed for _, label, _ in rows}
    classes = {label for rows in listed for _, label, name in rows if located(label, name)}
    if empty := sorted(label for label in every - classes if (videos / label).is_dir()):
        raise CliplineError(f"{videos / empty[0]}: this class has none of its listed videos; add them or remove it")
    if len(classes) < 2:
        raise CliplineError(f"{videos}: it holds videos of {len(classes)} of {dataset}'s classes; two are needed")
    splits = []
    for number, rows in zip(SPLITS, listed, strict=True):
        sides: dict[str, list[Labelled]] = {"train": [], "test": []}
        for side, label, name in dict.fromkeys(row for row in rows if row[1] in classes):
            sides[side].append(Labelled(located(label, name) or videos / label / name, label))
        if both := set(sides["train"]).intersection(sides["test"]):
            raise CliplineError(f"{lists}: split {number} trains and tests on {min(v.path for v in both)}; mend it")
        if not all(sides.values()):
            raise CliplineError(f"{lists}: split {number} has no videos to train on, or none to test on; copy it again")
        splits.append(Split(**sides))
    return Splits(dataset, sorted(classes), len(every), splits)


def benchmark_inputs(
    videos: str | os.PathLike[str], lists: str | os.PathLike[str], weights: str | os.PathLike[str] | None
) -> Inputs:
    clips = [str(clip) for clip in find_clips(videos)]
    texts = [str(text) for text in Path(lists).rglob("*.txt")]
    return Inputs(clips, texts).plus([str(weights)] if weights else [])


def _videos_of_class(folder: Path) -> list[Path]:
    try:
        return find_clips(folder)
    except CliplineError:
        raise CliplineError(f"{folder}: this class has no videos; add some, or remove the folder") from None


def _lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Nothing is a comment: some of HMDB51's names start with #."""
    for number, line in enumerate(list_text(path).split("\n"), start=1):
        if fields := line.split():
            yield f"{path}, line {number}", fields


def _ucf101(files: dict[str, Path], folder: Path, number: int) -> Iterator[tuple[str, str, str]]:
    """The class is the path's folder, since the test lists have no labels."""
    for side in "train", "test":
        name = f"{side}list0{number}.txt"
        for place, fields in _lines(files.get(name, folder / name)):
            parts = PureWindowsPath(fields[0]).parts  # takes either slash
            if len(parts) != 2 or len(fields) > 2 or not all(map(str.isdecimal, fields[1:])):
                raise CliplineError(f"{place}: expected CLASS/NAME.avi and perhaps a number; mend or remove the line")
            yield side, *parts


def _hmdb51(labels: list[tuple[Path, str]], number: int) -> Iterator[tuple[str, str, str]]:
    for folder, label in labels:
        for place, fields in _lines(folder / f"{label}_test_split{number}.txt"):
            if len(fields) != 2 or fields[1] not in HMDB_SIDES:
                raise CliplineError(f"{place}: expected NAME.avi and 0, 1 or 2; mend or remove the line")
            if side := HMDB_SIDES[fields[1]]:
                yield side, label, fields[0]
