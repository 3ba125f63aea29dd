"""Further picture tracks, as 360 and two-lens cameras write them. Each is joined like the main one."""

from collections.abc import Sequence
from contextlib import suppress

import av
from av.container import InputContainer

from clipline.errors import ClipError
from clipline.joining.part import Part
from clipline.media.container import Source


class LensSource(Source):
    """The same clip, with another of its picture tracks as the main one."""

    def __init__(self, whole: Source, index: int) -> None:
        vars(self).update(vars(whole))
        self.index = index

    def main_picture(self, container: InputContainer) -> av.VideoStream:
        return next(stream for stream in container.streams.video if stream.index == self.index)


def lenses_of(parts: Sequence[Part]) -> list[list[Part]]:
    """For each further picture track, the parts that have it. One that cannot be decoded is noted as lost."""
    lenses: dict[int, list[Part]] = {}
    for part in parts:
        for number, (index, name) in enumerate(part.further_pictures.items()):
            lens = None
            with suppress(ClipError):
                lens = _through(part, index)
            if lens is None:
                part.lost.append(name)
                continue
            earlier = lenses.setdefault(number, [])
            if part.continues and earlier and earlier[-1].source.path == part.continues.source.path:
                lens.continues = earlier[-1]
            earlier.append(lens)
    return list(lenses.values())


def _through(part: Part, index: int) -> Part:
    trimmed_seconds = part.clip_seconds - part.picture_seconds if part.trimmed else 0.0
    source = LensSource(part.source, index)
    lens = Part(source, part.clip_seconds, trimmed_seconds=trimmed_seconds)
    late_seconds = lens.origin_seconds - part.origin_seconds
    lens.start_seconds = part.start_seconds + late_seconds
    lens.last_seconds -= late_seconds
    lens.held_seconds = part.held_seconds
    return lens
