"""Subtitles inside a video file. Their packets are read as stored, since FFmpeg's decoders rewrite the text as ASS."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from clipline.errors import ClipError
from clipline.media.ass_files import read_script
from clipline.media.captions import Caption, Cue, plain_words
from clipline.media.container import Source
from clipline.media.cue_files import style_blocks
from clipline.media.decoding import packets

MP4_STYLE = struct.Struct(">HHxxB5x")  # the first character, the one past the last, and these flags:
MP4_STYLE_FLAGS = {"b": 1, "i": 2, "u": 4}


@dataclass(frozen=True)
class TextTrack:
    language: str  # empty if the file does not say
    captions: list[Caption]  # on the file's own clock


def text_tracks(container: InputContainer) -> list[SubtitleStream]:
    return [s for s in container.streams.subtitles if s.codec_context and s.codec_context.codec.text_sub]


def count_text_tracks(path: Path) -> int:
    with Source(path).open() as container:
        return len(text_tracks(container))


def read_text_track(path: Path, number: int) -> TextTrack:
    with (source := Source(path)).open() as container:
        stream = text_tracks(container)[number]
        stored = [packet for packet in packets(source, stream) if packet.pts is not None]
        codec = stream.codec_context.codec.canonical_name
        header = (stream.codec_context.extradata or b"").decode(errors="replace").replace("\r\n", "\n")
        if codec == "ass":
            captions = _dialogues(path, header, stored)
        else:
            cues = ((packet, _cue(packet, codec, header)) for packet in stored)
            captions = [Caption(*_span(packet), plain_words(cue.text), cue) for packet, cue in cues if cue.text]
        # The language becomes part of a file's name.
        language = re.sub(r"[^a-z0-9-]", "", (stream.language or "").lower())[:16]
    return TextTrack("" if language == "und" else language, captions)


def _span(packet: Any) -> tuple[float, float]:
    end = packet.pts + (packet.duration or 0)
    return float(packet.pts * packet.time_base), float(end * packet.time_base)


def _text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\r\n", "\n").strip("\0\n")


def _cue(packet: Any, codec: str, header: str) -> Cue:
    if codec in ("subrip", "text"):
        return Cue("srt", _text(bytes(packet)))
    if codec == "mov_text":
        return Cue("srt", _mp4_text(bytes(packet)))
    if codec == "webvtt":
        settings = _text(bytes(packet.get_sidedata("webvtt_settings")))
        name = _text(bytes(packet.get_sidedata("webvtt_identifier")))
        return Cue("vtt", _text(bytes(packet)), f" {settings}".rstrip(), name, style_blocks(header))
    lines = []
    with suppress(av.FFmpegError):
        lines = [_text(event.dialogue) for event in packet.decode() if isinstance(event, AssSubtitle)]
    return Cue("srt", "\n".join(lines))


def _mp4_text(content: bytes) -> str:
    """MP4 stores the length of the text, the text, and then perhaps a box of styles."""
    end = 2 + int.from_bytes(content[:2])
    text = content[2:end].decode("utf-16" if content[2:4] == b"\xfe\xff" else "utf-8", errors="replace")
    box = content[end:].partition(b"styl")[2]
    count = min(int.from_bytes(box[:2]), (len(box) - 2) // MP4_STYLE.size)
    styles = [MP4_STYLE.unpack_from(box, 2 + index * MP4_STYLE.size) for index in range(count)]
    for first, past, flags in sorted(styles, reverse=True):
        styled = text[first:past]
        for tag, flag in MP4_STYLE_FLAGS.items():
            styled = f"<{tag}>{styled}</{tag}>" if flags & flag else styled
        text = text[:first] + styled + text[max(first, past) :]
    return text.replace("\r\n", "\n")


def _dialogues(path: Path, header: str, stored: list[Any]) -> list[Caption]:
    """Matroska stores each line of a script with a running number in front, and without its times."""
    from pysubs2.formats.substation import SubstationFormat

    lines = [header, "[Events]"]
    for packet in stored:
        fields = _text(bytes(packet)).replace("\n", "\\N").split(",", 2)
        start, end = (SubstationFormat.ms_to_timestamp(round(1000 * seconds)) for seconds in _span(packet))
        if len(fields) == 3:
            lines.append(f"Dialogue: {fields[1] or 0},{start},{end},{fields[2]}")
    try:
        return read_script("\n".join(lines))
    except Exception as error:  # the parser fails in many ways
        raise ClipError(path, "its ASS subtitles cannot be read; put a subtitle file beside it") from error
