"""A clip's words, from a subtitle file beside it or a text track inside it."""

import glob
import html
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from clipline.errors import ClipError, CliplineError
from clipline.files.text import read_text
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.decoding import packets

MAX_SUBTITLE_BYTES = 50_000_000
# What may follow the clip's name: a language and flags, as in film.en-US.forced.srt, but not film.part1.srt.
SIDECAR_ENDING = re.compile(
    r"(?P<language>\.[a-z]{2,3}([-_][a-z0-9]{2,4})?|\.[a-z]{4,12})?(\.(forced|default|sdh|cc|hi))?\.(srt|vtt|ass|ssa)",
    re.IGNORECASE,
)
MARKUP = re.compile(r"</?[a-zA-Z0-9][^<>]*>|\{\\[^{}]*\}")


@dataclass(frozen=True)
class Caption:
    start_seconds: float
    end_seconds: float
    text: str  # the plain words
    styled: str = ""  # with line breaks and italics, as ASS marks them

    def during(self, start_seconds: float, end_seconds: float) -> "Caption":
        return Caption(start_seconds, end_seconds, self.text, self.styled)


def find_sidecars(path: Path) -> dict[str, Path]:
    """The subtitle files named after the clip, by what follows its name, such as `.fr.srt`.

    One without a language comes first, then an English one.
    """
    ranked = []
    for file in path.parent.glob(f"{glob.escape(path.stem)}.*"):
        ending = file.name.removeprefix(path.stem).removeprefix(path.suffix)
        if (match := SIDECAR_ENDING.fullmatch(ending)) and file.is_file():
            language = (match["language"] or "").lower()
            ranked.append((bool(language), not language.startswith(".en"), len(ending), ending.lower(), file))
    return {ending: file for *_, ending, file in sorted(ranked)}


def find_sidecar(path: Path) -> Path | None:
    return next(iter(find_sidecars(path).values()), None)


def read_captions(clip: Clip, origin_seconds: float) -> list[Caption]:
    """The clip's captions, timed from its start. `origin_seconds` is the timestamp of the file's first picture."""
    if clip.text is not None:
        return [Caption(0, float("inf"), clip.text)]
    sidecar = find_sidecar(clip.path)
    captions = read_subtitle_file(sidecar, clip.subtitle_encoding) if sidecar else read_track(clip.path, origin_seconds)
    start, end = clip.span_seconds or (0, float("inf"))
    return [
        caption.during(caption.start_seconds - start, caption.end_seconds - start)
        for caption in captions
        if caption.text and caption.start_seconds < end and caption.end_seconds > start
    ]


def words_between(captions: list[Caption], start_seconds: float, end_seconds: float) -> str:
    return " ".join(c.text for c in captions if c.start_seconds < end_seconds and c.end_seconds > start_seconds)


def read_subtitle_file(path: Path, encoding: str | None = None) -> list[Caption]:
    import pysubs2

    try:
        if path.stat().st_size > MAX_SUBTITLE_BYTES:
            raise ClipError(path, "past the limit of 50 MB for subtitles; move it away from the clip")
        text = read_text(path, encoding)
        events = (
            pysubs2.SSAFile.from_string(text, "ass" if "\n[Events]" in text else None).events if text.strip() else []
        )
    except OSError as error:
        raise ClipError(path, f"cannot be read ({error.strerror}); check its permissions") from error
    except CliplineError:
        raise
    except Exception as error:  # the parsers fail in many ways
        raise ClipError(path, "not subtitles in SRT, VTT or ASS form; mend it or move it away from the clip") from error
    return [Caption(e.start / 1000, e.end / 1000, _plain(e.plaintext), e.text) for e in events if e.is_text]


def to_srt(captions: list[Caption]) -> str:
    import pysubs2

    file = pysubs2.SSAFile()
    for caption in captions:
        start, end = round(1000 * caption.start_seconds), round(1000 * caption.end_seconds)
        file.append(pysubs2.SSAEvent(start, end, text=caption.styled))
    return file.to_string("srt")


def text_track(container: InputContainer) -> SubtitleStream | None:
    return next((s for s in container.streams.subtitles if s.codec_context and s.codec_context.codec.text_sub), None)


def read_track(path: Path, origin_seconds: float) -> list[Caption]:
    captions = []
    with (source := Source(path)).open() as container:
        for packet in packets(source, stream) if (stream := text_track(container)) else ():
            if packet.pts is None:
                continue
            start = float(packet.pts * packet.time_base) - origin_seconds
            end = start + float((packet.duration or 0) * packet.time_base)
            with suppress(av.FFmpegError):
                events = (event for event in packet.decode() if isinstance(event, AssSubtitle))
                text = "\n".join(event.dialogue.decode(errors="replace") for event in events)
                captions.append(Caption(start, end, _plain(text), text.replace("\n", "\\N")))
    return captions


def _plain(text: str) -> str:
    return " ".join(html.unescape(MARKUP.sub("", text)).split())
