"""One video for each recording, with its subtitles beside it."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from clipline.errors import ClipError, Failure
from clipline.export.cuts import Cut, check_targets, cuts_of, numbered
from clipline.files import remove_abandoned, write_atomically
from clipline.media.joining import Part, lay_out, suffix_for, write_joined
from clipline.media.subtitles import Caption, find_sidecars, read_subtitle_file, read_track, to_srt
from clipline.ordering import Ordering
from clipline.work import each_readable, parallel_map

# A line that ends this close to its own repeat was split by a cut.
SPLIT_SECONDS = 0.1


@dataclass(frozen=True)
class Joined:
    path: Path
    clips: list[Path]
    notes: list[str]  # what was re-encoded or could not be kept; empty for a plain copy


@dataclass(frozen=True)
class Written:
    videos: list[Joined]
    failed: list[Failure]


def write_videos(
    ordering: Ordering, folder: str | os.PathLike[str], *, subtitle_encoding: str | None = None, overwrite: bool = False
) -> Written:
    """Write `recording-01.mp4` and so on, without overlaps and duplicates. One that fails does not stop the others."""
    folder, recordings = Path(folder), ordering.recordings
    stems = [f"recording-{number}" for number in numbered(len(recordings))]
    check_targets(
        (file for file in folder.glob("recording-*") if file.name.split(".")[0] in stems), ordering, overwrite
    )
    remove_abandoned(folder)

    def write(index: int) -> Joined:
        (cuts,) = cuts_of(ordering, [recordings[index]])
        parts = _parts(cuts)
        target = folder / f"{stems[index]}{suffix_for(parts)}"
        subtitles, notes = _subtitles(parts, subtitle_encoding)
        notes = write_joined(parts, target) + notes
        for language, captions in subtitles.items():
            write_atomically(target.with_suffix(f"{language}.srt"), to_srt(captions).encode())
        return Joined(target, recordings[index], notes)

    failed: list[Failure] = []
    written = each_readable(write, range(len(recordings)), "Joining", failed, parallel=False)
    return Written([joined for _, joined in written], failed)


def _parts(cuts: list[Cut]) -> list[Part]:
    """An overlap comes off the end of the earlier clip, because the later one starts on a keyframe."""

    def part(index: int) -> Part:
        repeated = cuts[index + 1].repeated_seconds if index + 1 < len(cuts) else 0
        if not 0 <= repeated < cuts[index].seconds:
            raise ClipError(cuts[index].path, f"an overlap of {repeated:g} s does not fit it; mend the order's joins")
        return Part(cuts[index].path, cuts[index].seconds - repeated, trimmed=repeated > 0)

    parts = list(parallel_map(part, range(len(cuts))))
    lay_out(parts)
    return parts


def _subtitles(parts: list[Part], encoding: str | None) -> tuple[dict[str, list[Caption]], list[str]]:
    """The captions of each language on the joined video's clock, and notes."""
    joined: dict[str, list[Caption]] = defaultdict(list)
    notes = set()
    for part in parts:
        found = {}
        if part.has_text:
            found[""] = read_track(part.source.path, part.origin_seconds)
            notes.add("the clips' subtitle track is in the .srt file beside it")
        for ending, file in reversed(find_sidecars(part.source.path).items()):
            try:
                found[ending.rpartition(".")[0]] = read_subtitle_file(file, encoding)
            except ClipError as error:
                notes.add(f"subtitles could not be kept: {error}")
        for language, captions in found.items():
            earlier = {caption.text: index for index, caption in list(enumerate(joined[language]))[-8:]}
            for caption in captions:
                start, end = max(0, caption.start_seconds), min(part.seconds, caption.end_seconds)
                if start >= end:
                    continue
                start, end, twin = start + part.start_seconds, end + part.start_seconds, earlier.get(caption.text)
                if twin is not None and start - joined[language][twin].end_seconds < SPLIT_SECONDS:
                    joined[language][twin] = joined[language][twin].during(joined[language][twin].start_seconds, end)
                else:
                    joined[language].append(caption.during(start, end))
    return {language: captions for language, captions in joined.items() if captions}, sorted(notes)
