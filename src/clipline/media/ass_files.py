"""Reading and writing ASS, whose text and styles pysubs2 leaves as they are."""

import re
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from clipline.media.captions import Caption, Dialogue

if TYPE_CHECKING:
    from pysubs2 import SSAFile

RESET_TO_STYLE = re.compile(r"(?<=\\r)[^\\{}]+(?=[^{}]*\})")


def read_script(text: str) -> list[Caption]:
    """ASS and SSA, or any of the rarer forms that pysubs2 knows."""
    import pysubs2

    form = None
    if "[Events]" in text:
        form = "ssa" if "[V4 Styles]" in text else "ass"
    script = pysubs2.SSAFile.from_string(text, form)
    captions = []
    for event in script.events:
        if not event.is_comment:
            words = "" if event.is_drawing else " ".join(event.plaintext.split())
            captions.append(Caption(event.start / 1000, event.end / 1000, words, Dialogue(event, script)))
    return captions


def srt_text(dialogue: Dialogue) -> str:
    """Its words, with the styles that SRT has tags for."""
    from pysubs2 import SSAStyle
    from pysubs2.formats.substation import parse_tags

    styles = dialogue.script.styles
    pieces = []
    for words, style in parse_tags(dialogue.event.text, styles.get(dialogue.event.style, SSAStyle()), styles):
        if words and not style.drawing:
            for tag, is_on in {"i": style.italic, "b": style.bold, "u": style.underline, "s": style.strikeout}.items():
                words = f"<{tag}>{words}</{tag}>" if is_on else words
            pieces.append(words)
    text = "".join(pieces).replace("\\h", " ")
    return re.sub(r"(\\[Nn])+", "\n", text).strip()


def to_ass(captions: Sequence[Caption]) -> str:
    import pysubs2

    joined = pysubs2.SSAFile()
    joined.styles.clear()
    names_by_script: dict[int, dict[str, str]] = {}
    for caption in captions:
        if isinstance(caption.written, Dialogue):
            script = caption.written.script
            if not names_by_script:
                joined.info = dict(script.info)
            if id(script) not in names_by_script:
                names_by_script[id(script)] = _take_styles(script, joined)
            event = caption.written.event.copy()
            names = names_by_script[id(script)]
            event.style = names.get(event.style, event.style)
            event.text = _with_style_names(event.text, names)
        else:
            event = pysubs2.SSAEvent(text=caption.text)
        event.start = round(1000 * caption.start_seconds)
        event.end = round(1000 * caption.end_seconds)
        joined.append(event)
    return joined.to_string("ass")


def _take_styles(script: SSAFile, joined: SSAFile) -> dict[str, str]:
    """Returns the name of each style in the joined script. It gets a number if another style has that name."""
    joined.fonts_opaque |= script.fonts_opaque
    joined.graphics_opaque |= script.graphics_opaque
    names = {}
    for name, style in script.styles.items():
        names[name] = name
        numbers = count(2)
        while joined.styles.setdefault(names[name], style) != style:
            names[name] = f"{name} {next(numbers)}"
    return names


def _with_style_names(text: str, names: dict[str, str]) -> str:
    return RESET_TO_STYLE.sub(lambda name: names.get(name[0], name[0]), text)
