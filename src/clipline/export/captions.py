"""The subtitles of a recording's clips, on the clock of its joined video."""

from collections import defaultdict

from clipline.errors import ClipError
from clipline.media.joining import Part
from clipline.media.subtitles import Caption, find_sidecars, read_subtitle_file, read_track, to_srt
from clipline.ordering import Duplicate

# A line that ends this close to its own repeat was split by a cut.
SPLIT_SECONDS = 0.1


def subtitles_of(
    parts: list[Part], duplicates: list[Duplicate], encoding: str | None
) -> tuple[dict[str, bytes], list[str]]:
    """The content of each subtitle file by its ending, such as `.fr.srt`, and notes."""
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
    files = {f"{language}.srt": to_srt(captions).encode() for language, captions in joined.items() if captions}
    return files, sorted(notes)
