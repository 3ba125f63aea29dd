"""The folder that joined videos go to: which numbers are free there, and what of earlier runs may go."""

import itertools
import os
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from clipline.export.names import safe_name
from clipline.files.digests import portable_fingerprint
from clipline.files.manifest import Companion, Piece, Recording, read_manifest, write_manifest
from clipline.files.outputs import SUBTITLE_SUFFIXES, Inputs, check_outputs, located
from clipline.media.discover import SOUND_SUFFIXES, VIDEO_SUFFIXES

RECORDING = re.compile(r"recording-(?P<number>[0-9]+)([. ].*)?")
OUTPUT_SUFFIXES = VIDEO_SUFFIXES | SOUND_SUFFIXES | SUBTITLE_SUFFIXES
# A long manifest is not saved after each video, or the time would grow with the square of its length.
FEW_VIDEOS, SAVING_SHARE = 20, 0.1


@dataclass(frozen=True)
class Kept:
    """A file that was there before, and that stays in spite of `overwrite`."""

    path: Path
    reason: str


def is_recording(path: Path) -> bool:
    """Whether it is named like a joined video or its subtitles."""
    return bool(RECORDING.fullmatch(path.name)) and path.suffix.lower() in OUTPUT_SUFFIXES


class VideoFolder:
    """Making one checks that `count` videos may be written there.

    A file is removed or replaced only if the manifest vouches for it and its pieces are there at that moment.
    So a kill, after which the manifest may lag behind, can only make a later run keep more.
    """

    def __init__(self, path: Path, inputs: Inputs, *, count: int, overwrite: bool) -> None:
        self.path = path
        self._others_kept: list[Kept] = []
        self._inputs = inputs
        self._digits = max(2, len(str(count)))
        self._earlier = {_number(found.video.name): found for found in read_manifest(path) if self._files(found)}
        self._new: dict[int, Recording] = {}
        self._unsaved = 0
        self._save_after = 0.0

        listed = [file for recording in self._earlier.values() for file in self._files(recording)]
        self._listed_places = set(map(located, listed))
        self._listed_inputs = inputs.among(listed)
        self._unlisted: dict[int, list[Path]] = defaultdict(list)
        for file in sorted(path.glob("recording-*")):
            if is_recording(file) and located(file) not in self._listed_places:
                self._unlisted[_number(file.name)].append(file)
        in_the_way = [file for number in range(1, count + 1) for file in self._unlisted[number]]
        # A kill may fall between a video and its entry. Such a video is kept, and does not bar the next run.
        was_stopped = any(recording.from_stopped_run for recording in self._earlier.values())
        check_outputs(in_the_way, inputs, overwrite=overwrite or was_stopped)
        finished = [recording for recording in self._earlier.values() if not recording.from_stopped_run]
        of_finished = [file for recording in finished for file in self._files(recording)]
        check_outputs(of_finished, Inputs(), overwrite=overwrite, follow_links=False)
        self._overwrite = overwrite
        self._stopped = {
            recording.pieces[0].stamp.digest: number
            for number, recording in self._earlier.items()
            if recording.from_stopped_run
        }
        self._numbers = itertools.count(1)

    def take_over(self, pieces: list[Piece], subtitles: list[bytes], name: str) -> Recording | None:
        """The video that a stopped run made of just these, if it is still as it was written."""
        number = self._stopped.get(pieces[0].stamp.digest, 0)
        earlier = self._earlier.get(number)
        if not earlier or earlier.pieces != pieces or Path(earlier.video.name).stem != self._stem(number, name):
            return None
        if not all(output.stamp.fits(self.path / output.name) for output in earlier.outputs):
            return None
        if [(self.path / output.name).read_bytes() for output in earlier.subtitles] != subtitles:
            return None
        return self._earlier.pop(number)

    def next_stem(self, endings: list[str], name: str) -> str:
        """The next name under which files with all these endings can be written without loss."""
        while True:
            number = next(self._numbers)
            stem = self._stem(number, name)
            earlier = self._earlier.get(number)
            if number in self._new or (earlier and self._reason_to_keep(earlier)):
                continue
            own = self._files(earlier) if earlier else []
            targets = [self.path / f"{stem}{ending}" for ending in endings]
            taken = [target for target in targets if os.path.lexists(target) and target not in own]
            for file in self._unlisted[number]:
                # Subtitles that a user added to a video can stay beside the one that replaces it.
                if not earlier or file.suffix.lower() not in SUBTITLE_SUFFIXES:
                    taken.append(file)
            if not taken:
                return stem
            self._others_kept.append(Kept(taken[0], "no manifest says that clipline wrote it"))

    def skip_number(self) -> None:
        """For a recording that failed, so that the others keep their numbers."""
        next(self._numbers)

    def clear_beside(self, video: Path) -> None:
        """Removes what the earlier run had under the number of this new video."""
        if earlier := self._earlier.pop(_number(video.name), None):
            self._remove(earlier, but=video)

    def add(self, recording: Recording) -> None:
        self._new[_number(recording.video.name)] = recording
        self._unsaved += 1
        if time.monotonic() > self._save_after:
            self.save(finished=False)

    def clear_stale(self) -> None:
        """Removes the earlier videos that no new one replaced, but for those that must stay."""
        for number, recording in list(self._earlier.items()):
            if not self._reason_to_keep(recording):
                self._remove(recording)
                del self._earlier[number]
                self._unsaved += 1

    def kept(self) -> list[Kept]:
        kept = []
        for recording in self._earlier.values():
            files = self._files(recording)
            if files and (reason := self._reason_to_keep(recording)):
                kept.append(Kept(files[0], reason))
        return kept + self._others_kept

    def save(self, *, finished: bool) -> None:
        if not (self._unsaved or (finished and self._new)):
            return
        started = time.monotonic()
        new = {number: replace(recording, from_stopped_run=not finished) for number, recording in self._new.items()}
        recordings = self._earlier | new
        write_manifest(self.path, [recordings[number] for number in sorted(recordings)])
        self._unsaved = 0
        self._save_after = started + (time.monotonic() - started) / SAVING_SHARE if len(new) > FEW_VIDEOS else 0.0

    def _stem(self, number: int, name: str) -> str:
        return f"recording-{number:0{self._digits}} {safe_name(name)}".rstrip()

    def _files(self, recording: Recording) -> list[Path]:
        files = (self.path / output.name for output in recording.outputs)
        return [file for file in files if os.path.lexists(file)]

    def _reason_to_keep(self, recording: Recording) -> str | None:
        if not self._overwrite:
            return "a stopped run wrote it from other pieces"
        for output in recording.outputs:
            file = self.path / output.name
            if file in self._listed_inputs:
                return f"{output.name} is {self._listed_inputs[file]}"
            if file.is_symlink() or (file.exists() and not output.stamp.fits(file)):
                return f"{output.name} was changed since clipline wrote it"
        for piece in recording.sources:
            if not self._is_there(piece):
                return f"its piece {Path(piece.path).name} is gone or changed, so it may be the only copy"
        return None

    def _is_there(self, piece: Piece | Companion) -> bool:
        """Where it was, or among today's clips under any name."""
        place = Path(os.path.realpath(self.path / piece.path))
        if place not in self._listed_places and piece.stamp.fits(place):  # a listed file may be about to go
            return True
        return any(map(piece.stamp.fits, self._clips_by_digest[piece.stamp.digest]))

    @cached_property
    def _clips_by_digest(self) -> dict[str, list[Path]]:
        by_digest = defaultdict(list)
        for clip in map(Path, self._inputs.clips):
            with suppress(OSError):
                if clip.is_file():
                    by_digest[portable_fingerprint(clip)].append(clip)
        return by_digest

    def _remove(self, recording: Recording, but: Path | None = None) -> None:
        for file in self._files(recording):
            if file == but:
                continue
            if file.name != recording.video.name and self._subtitles_are_gone(recording):
                self._set_aside(file)
            else:
                file.unlink()

    def _subtitles_are_gone(self, recording: Recording) -> bool:
        return not all((self.path / source).exists() for source in recording.subtitle_sources)

    def _set_aside(self, subtitles: Path) -> None:
        """Under a name that players pass over, since its times may not fit the new video."""
        names = (subtitles.with_name(f"{subtitles.name}.kept-{number}") for number in itertools.count(1))
        aside = next(name for name in names if not os.path.lexists(name))
        subtitles.rename(aside)
        self._others_kept.append(Kept(aside, "a subtitle file that it was made from is gone"))


def _number(name: str) -> int:
    return int(name.removeprefix("recording-").partition(".")[0].partition(" ")[0])
