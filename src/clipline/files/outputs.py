"""The one check that every output passes: it is no input, no other output, and not there unless it may be replaced."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clipline.errors import SettingError

SUBTITLE_SUFFIXES = frozenset({".srt", ".vtt", ".ass", ".ssa"})

Name = str | os.PathLike[str]


@dataclass(frozen=True)
class Inputs:
    """What a call reads."""

    clips: Collection[Name] = ()  # the subtitle files beside them count too
    others: Collection[Name] = ()  # a folder, such as a model, stands for itself and the files directly in it

    def plus(self, others: Iterable[Name]) -> Inputs:
        return Inputs(self.clips, [*self.others, *others])

    def among(self, paths: Iterable[Path], *, follow_links: bool = True) -> dict[Path, str]:
        """Those of the paths that are inputs, by any spelling or link, each with the kind of input that it is."""
        present = [path for path in paths if os.path.lexists(path)]
        if not present:  # the usual case, which spares a look at every input
            return {}
        clips = [Path(clip) for clip in self.clips]
        files_by_kind = {
            "one of the inputs": [file for other in self.others for file in with_contents(Path(other))],
            "a subtitle file of one of the clips": list(_subtitles_beside(clips)),
            "one of the clips": clips,
        }
        kinds = {inode: kind for kind, files in files_by_kind.items() for file in files for inode in _inodes(file)}
        return {path: kinds[inode] for path in present for inode in _inodes(path, follow_links) if inode in kinds}


def check_outputs(outputs: Iterable[Path], inputs: Inputs, *, overwrite: bool, follow_links: bool = True) -> None:
    """Without `follow_links`, an output may be a symbolic link to an input, as an earlier run of `--links` leaves."""
    outputs = list(outputs)
    for output, kind in inputs.among(outputs, follow_links=follow_links).items():
        raise SettingError(f"{output} is {kind}; write to another place")
    places = set()
    for output in outputs:
        place = Path(os.path.realpath(output)) if follow_links else located(output)
        if place in places:
            raise SettingError(f"{output} is given for two outputs; give each a name of its own")
        places.add(place)
    for output in outputs:
        if os.path.lexists(output) and not overwrite:
            raise SettingError(f"{output} already exists; choose another name, or replace it with --overwrite")


def located(path: Path) -> Path:
    """Where the name itself is, even if it is a link."""
    return Path(os.path.realpath(path.parent), path.name)


def with_contents(path: Path) -> list[Path]:
    """The path, and for a folder what lies directly in it."""
    try:
        return [path, *path.iterdir()]
    except OSError:
        return [path]


def _inodes(path: Path, follow_links: bool = True) -> set[tuple[int, int]]:
    """A symbolic link has two: its own, and that of the file behind it."""
    found = set()
    for follow in {False, follow_links}:
        with suppress(OSError, ValueError):
            status = path.stat(follow_symlinks=follow)
            found.add((status.st_dev, status.st_ino))
    return found


def _subtitles_beside(clips: list[Path]) -> Iterator[Path]:
    """Lists each folder once, since one may hold thousands of clips."""
    stems = defaultdict(set)
    for clip in clips:
        stems[clip.parent].add(clip.stem)
    for folder, clip_stems in stems.items():
        for file in with_contents(folder):
            if file.suffix.lower() in SUBTITLE_SUFFIXES:
                beginnings = (file.name[:index] for index, letter in enumerate(file.name) if letter == ".")
                if clip_stems.intersection(beginnings):
                    yield file
