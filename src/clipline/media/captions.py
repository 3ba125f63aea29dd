"""One caption: its times, its plain words, and all that its file says of it."""

import html
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pysubs2 import SSAEvent, SSAFile

SubtitleFormat = Literal["srt", "vtt", "ass"]

# Only tags that players know, so that `if a<b and c>d` is words.
STYLE_TAG = r"</?[bius](?:\.[\w.-]+)?>"
OTHER_TAG = r"</?(?:c|v|lang|ruby|rt|font|span)(?:[.\s][^<>]*)?>|<[\d:]+\.\d{3}>"
MARKUP = re.compile(rf"{STYLE_TAG}|{OTHER_TAG}|\{{\\[^{{}}]*\}}", re.IGNORECASE)
LINE_BREAK = re.compile(r"<br ?/?>|\\N")
# `html.unescape` alone would also take the start of `&copy=1` for one.
ENTITY = re.compile(r"&#?\w{1,32};")


@dataclass(frozen=True)
class Cue:
    """A caption of SRT or VTT, as written."""

    form: SubtitleFormat
    text: str
    settings: str = ""  # what follows the times on their line
    name: str = ""
    style_blocks: tuple[str, ...] = ()  # of its file


@dataclass(frozen=True)
class Dialogue:
    """A caption of ASS, with the script that holds its styles."""

    event: SSAEvent
    script: SSAFile
    form: SubtitleFormat = "ass"


@dataclass(frozen=True)
class Caption:
    start_seconds: float
    end_seconds: float
    text: str  # the plain words, on one line
    written: Cue | Dialogue | None = None

    def during(self, start_seconds: float, end_seconds: float) -> Caption:
        return replace(self, start_seconds=start_seconds, end_seconds=end_seconds)


def plain_words(marked_up: str) -> str:
    return " ".join(unescaped(MARKUP.sub("", LINE_BREAK.sub(" ", marked_up))).split())


def unescaped(text: str) -> str:
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
