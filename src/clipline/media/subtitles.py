"""A clip's words, from a subtitle file beside it or a text track inside it."""

import glob
import html
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.subtitles.subtitle import AssSubtitle

from clipline.errors import ClipError
from clipline.files import read_text
from clipline.media.clip import Clip
from clipline.media.container import Source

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
    text: str


def find_sidecar(path: Path) -> Path | None:
    """The subtitle file named after the clip. Of several, one without a language comes first, then an English one."""
    ranked = []
    for file in path.parent.glob(f"{glob.escape(path.stem)}.*"):
        ending = file.name.removeprefix(path.stem).removeprefix(path.suffix)
        if (match := SIDECAR_ENDING.fullmatch(ending)) and file.is_file():
            language = (match["language"] or "").lower()
            ranked.append((bool(language), not language.startswith(".en"), len(ending), file))
    return min(ranked)[-1] if ranked else None


def read_captions(clip: Clip, origin_seconds: float) -> list[Caption]:
    """The clip's captions, timed from its start. `origin_seconds` is the timestamp of the file's first picture."""
    if clip.text is not None:
        return [Caption(0, float("inf"), clip.text)]
    sidecar = find_sidecar(clip.path)
    captions = read_subtitle_file(sidecar) if sidecar else _from_track(clip.path, origin_seconds)
    start, end = clip.span_seconds or (0, float("inf"))
    return [
        Caption(caption.start_seconds - start, caption.end_seconds - start, caption.text)
        for caption in captions
        if caption.text and caption.start_seconds < end and caption.end_seconds > start
    ]


def words_between(captions: list[Caption], start_seconds: float, end_seconds: float) -> str:
    return " ".join(c.text for c in captions if c.start_seconds < end_seconds and c.end_seconds > start_seconds)


def read_subtitle_file(path: Path) -> list[Caption]:
    import pysubs2

    if path.stat().st_size > MAX_SUBTITLE_BYTES:
        raise ClipError(path, "past the limit of 50 MB for subtitles; move it away from the clip")
    if not (text := read_text(path)).strip():
        return []
    try:
        events = pysubs2.SSAFile.from_string(text)
    except (pysubs2.Pysubs2Error, ValueError) as error:
        raise ClipError(path, "not subtitles in SRT, VTT or ASS form; mend it or move it away from the clip") from error
    return [Caption(e.start / 1000, e.end / 1000, _plain(e.plaintext)) for e in events if e.is_text]


def _from_track(path: Path, origin_seconds: float) -> list[Caption]:
    captions = []
    with Source(path).open() as container:
        for stream in container.streams.subtitles:
            if not (stream.codec_context and stream.codec_context.codec.text_sub):
                continue
            for packet in container.demux(stream):
                if packet.pts is None:
                    continue
                start = float(packet.pts * packet.time_base) - origin_seconds
                end = start + float((packet.duration or 0) * packet.time_base)
                with suppress(av.FFmpegError):
                    events = (event for event in packet.decode() if isinstance(event, AssSubtitle))
                    lines = [event.dialogue.decode(errors="replace") for event in events]
                    captions.append(Caption(start, end, _plain(" ".join(lines))))
            break
    return captions


def _plain(text: str) -> str:
    return " ".join(html.unescape(MARKUP.sub("", text)).split())
