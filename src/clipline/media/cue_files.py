"""Reading and writing SRT and VTT. pysubs2 is not used, since it passes their text through ASS and so changes it."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from clipline.media.ass_files import srt_text
from clipline.media.captions import OTHER_TAG, Caption, Cue, Dialogue, plain_words, unescaped

TIME = r"-?(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,6})?"
TIMING = re.compile(rf"^[^\S\n]*({TIME})[^\S\n]*[-–—]+ ?>[^\S\n]*({TIME})(.*)$", re.MULTILINE)
BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
VTT_ASIDE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
VTT_INNER_TIME = re.compile(r"<([\d:]{5,10}\.\d{3})>")


def read_srt(text: str) -> list[Caption]:
    captions = []
    timings = list(TIMING.finditer(text))
    for timing, body in zip(timings, _bodies(text, timings), strict=True):
        lines = body.rstrip().split("\n")
        # The first of these is the empty rest of the timing's line, so a lone number after it is the caption itself.
        if timing is not timings[-1] and len(lines) > 2 and lines[-1].strip("\ufeff \t").isdigit():
            lines.pop()
        words = re.sub(r"\n\s*\Z", "", "\n".join(lines)).strip("\n")
        captions.append(_caption(timing, Cue("srt", words, timing[3].rstrip())))
    return captions


def read_vtt(text: str) -> list[Caption]:
    timings = list(TIMING.finditer(text))
    if not timings:
        return []
    header, name = _without_name(text[: timings[0].start()])
    styles = style_blocks(header)
    captions = []
    for timing, body in zip(timings, _bodies(text, timings), strict=True):
        body, next_name = (body, "") if timing is timings[-1] else _without_name(body)
        first, *others = (block.strip("\n") for block in BLANK_LINE.split(body))
        blocks = [first, *(block for block in others if not VTT_ASIDE.match(block))]
        words = "\n".join(block for block in blocks if block.strip())
        captions.append(_caption(timing, Cue("vtt", words, timing[3].rstrip(), name, styles)))
        name = next_name
    return captions


def style_blocks(vtt_header: str) -> tuple[str, ...]:
    blocks = (block.strip() for block in BLANK_LINE.split(vtt_header))
    return tuple(block for block in blocks if block.startswith(("STYLE", "REGION")))


def shifted(caption: Caption, seconds: float) -> Caption:
    """The same caption so much later. VTT may time single words, and those times move too."""
    written = caption.written
    if isinstance(written, Cue) and written.form == "vtt":
        text = VTT_INNER_TIME.sub(lambda time: f"<{_stamp(_seconds(time[1]) + seconds, '.')}>", written.text)
        written = replace(written, text=text)
    return Caption(caption.start_seconds + seconds, caption.end_seconds + seconds, caption.text, written)


def to_srt(captions: Sequence[Caption]) -> str:
    blocks: list[str] = []
    for caption in captions:
        cue = _as_srt(caption)
        if cue.text.strip():
            blocks.append(f"{len(blocks) + 1}\n{_timing(caption, ',')}{cue.settings}\n{cue.text}\n\n")
    return "".join(blocks)


def to_vtt(captions: Sequence[Caption]) -> str:
    styles: dict[str, None] = {}
    names = {""}
    blocks = []
    for caption in captions:
        cue = caption.written
        if not isinstance(cue, Cue) or cue.form != "vtt":
            cue = Cue("vtt", html.escape(caption.text, quote=False))
        styles |= dict.fromkeys(cue.style_blocks)
        name_line = "" if cue.name in names else f"{cue.name}\n"  # a name may stand only once in a file
        names.add(cue.name)
        blocks.append(f"{name_line}{_timing(caption, '.')}{cue.settings}\n{cue.text}")
    return "\n\n".join(["WEBVTT", *styles, *blocks]) + "\n"


def _as_srt(caption: Caption) -> Cue:
    written = caption.written
    if written is None:
        return Cue("srt", caption.text)
    if isinstance(written, Dialogue):
        return Cue("srt", srt_text(written))
    if written.form == "vtt":
        without_classes = re.sub(r"<([biu])\.[\w.-]+>", r"<\1>", written.text)
        return Cue("srt", unescaped(re.sub(OTHER_TAG, "", without_classes)))
    return written


def _bodies(text: str, timings: list[re.Match[str]]) -> list[str]:
    """What stands between each timing and the next."""
    ends = [timing.start() for timing in timings[1:]] + [len(text)]
    return [text[timing.end() : end] for timing, end in zip(timings, ends, strict=False)]


def _without_name(body: str) -> tuple[str, str]:
    """Splits off the name of the next cue: one line between a blank one and that cue's timing."""
    lines = body.removesuffix("\n").split("\n")
    if len(lines) > 2 and not lines[-2].strip() and not VTT_ASIDE.match(lines[-1]):
        return "\n".join(lines[:-1]), lines[-1].strip()
    return body, ""


def _caption(timing: re.Match[str], cue: Cue) -> Caption:
    return Caption(_seconds(timing[1]), _seconds(timing[2]), plain_words(cue.text), cue)


def _seconds(stamp: str) -> float:
    fields = stamp.lstrip("-").replace(",", ".").split(":")
    if len(fields) == 4:  # a colon before the milliseconds
        fields[2:] = [".".join(fields[2:])]
    seconds = sum(float(field) * 60**place for place, field in enumerate(reversed(fields)))
    return -seconds if stamp.startswith("-") else seconds


def _timing(caption: Caption, decimal_mark: str) -> str:
    return f"{_stamp(caption.start_seconds, decimal_mark)} --> {_stamp(caption.end_seconds, decimal_mark)}"


def _stamp(seconds: float, decimal_mark: str) -> str:
    whole, milliseconds = divmod(max(0, round(1000 * seconds)), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
