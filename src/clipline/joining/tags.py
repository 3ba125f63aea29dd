"""What describes a recording and its tracks: date, place, timecode, languages, and how its picture is to be shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

# These are about one file, and would be untrue of the joined one. Matroska's statistics may end in a language.
FILE_TAGS = (
    *("major_brand", "minor_version", "compatible_brands", "encoder", "vendor_id", "timecode"),
    *("duration", "bps", "number_of_", "_statistics_", "variant_bitrate"),
)
APPLE_PLACE = "com.apple.quicktime.location.ISO6709"
# By FFmpeg's name for the side data that holds each.
DISPLAY_NAMES = {
    "dovi_conf": "Dolby Vision",
    "spherical": "the spherical projection",
    "stereo_3d": "the stereo layout",
    "mastering_display_metadata": "the HDR mastering display",
    "content_light_level": "the HDR light level",
    "ambient_viewing_environment": "the HDR viewing environment",
}


@dataclass(frozen=True)
class Label:
    """What a player shows of a track, and whether it picks it."""

    tags: dict[str, str]
    disposition: Disposition

    @classmethod
    def of(cls, stream: Stream) -> Label:
        return cls(_lasting(stream.metadata), stream.disposition)

    def put_on(self, stream: Stream) -> None:
        stream.metadata.update(self.tags)
        stream.disposition = self.disposition


@dataclass(frozen=True)
class Description:
    tags: dict[str, str]
    picture: Label
    timecode: str | None
    display: frozenset[str]  # keys of DISPLAY_NAMES
    chapters: list[tuple[float, str]]  # the second at which each starts on the file's clock, and its title
    is_quicktime: bool

    @classmethod
    def of(cls, container: InputContainer, picture: av.VideoStream | av.AudioStream) -> Description:
        tags = _lasting(container.metadata)
        if APPLE_PLACE in tags:
            tags.setdefault("location", tags[APPLE_PLACE])
        chapters = [
            (float(chapter["start"] * chapter["time_base"]), chapter.get("metadata", {}).get("title", ""))
            for chapter in container.chapters()
        ]
        # The oldest QuickTime files state no brand.
        is_quicktime = (
            container.format.name.startswith("mov") and container.metadata.get("major_brand", "qt")[:2] == "qt"
        )
        return cls(tags, Label.of(picture), timecode_of(container), display_of(picture), chapters, is_quicktime)

    @property
    def recorded_at(self) -> float | None:
        """In seconds since 1970."""
        try:
            seconds = datetime.fromisoformat(self.tags.get("creation_time", "")).timestamp()
        except ValueError, OverflowError, OSError:
            return None
        return seconds if seconds > 0 else None


def timecode_of(container: InputContainer) -> str | None:
    """Of the first frame, as in `01:00:00:00`."""
    for tags in [*(stream.metadata for stream in container.streams), container.metadata]:
        if timecode := tags.get("timecode") or tags.get("TIMECODE"):
            return timecode
    return None


def display_of(picture: av.VideoStream | av.AudioStream) -> frozenset[str]:
    return frozenset(DISPLAY_NAMES.keys() & picture.codec_context.coded_side_data.keys())


def _lasting(tags: Mapping[str, str]) -> dict[str, str]:
    # Matroska spells them in capitals.
    named = {key.lower() if key.isupper() else key: value for key, value in tags.items()}
    if "creation_time" in named:
        named["creation_time"] = named["creation_time"].partition(";")[0]  # FFmpeg lists a tag that is stored twice
    return {key: value for key, value in named.items() if not key.startswith(FILE_TAGS)}
