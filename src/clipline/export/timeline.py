"""An OpenTimelineIO file: the recordings one after another, with overlaps trimmed to the frame."""

import os
import re
from pathlib import Path

from clipline.export.cuts import cuts_of, inputs_of
from clipline.extras import require_timeline
from clipline.files.outputs import check_outputs
from clipline.files.writing import write_atomically
from clipline.joining.tags import timecode_of
from clipline.media.container import Source
from clipline.media.video import Video
from clipline.ordering import Ordering

TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.])(\d+)")


def write_timeline(ordering: Ordering, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """A green marker starts each recording, and a red one stands on each doubtful join."""
    require_timeline()
    from opentimelineio import schema
    from opentimelineio.opentime import RationalTime, TimeRange

    out = Path(out)
    check_outputs([out], inputs_of(ordering), overwrite=overwrite)
    pictures = schema.Track("Picture", kind="Video")
    sounds = schema.Track("Sound", kind="Audio")
    start = None
    for number, cuts in enumerate(cuts_of(ordering, ordering.recordings), start=1):
        title = _text(ordering.name_of([cut.path for cut in cuts])) or f"Recording {number}"
        for cut in cuts:
            source = Source(cut.path)
            video = Video(source)
            rate = float(video.rate)
            start = start or RationalTime(0, rate)  # editors take the timeline's rate from this
            frames = max(1, round(cut.seconds * rate))
            skipped = min(frames, round(cut.repeated_seconds * rate))
            first = _first_frame_number(source, rate)
            whole = TimeRange(RationalTime(first, rate), RationalTime(frames, rate))
            used = TimeRange(RationalTime(first + skipped, rate), RationalTime(frames - skipped, rate))
            name = _text(cut.path.name)
            url = _address(cut.path.absolute())
            seen, heard = (schema.Clip(name, schema.ExternalReference(url, whole), used) for _ in range(2))
            if note := cut.join.doubt if cut.join else title:
                moment = TimeRange(used.start_time, RationalTime(0, rate))
                marker = schema.Marker(note, moment, "RED" if cut.join else "GREEN")
                marker.comment = note  # Kdenlive shows this, and not the name
                (seen if video.has_picture else heard).markers.append(marker)
            pictures.append(seen if video.has_picture else schema.Gap(duration=used.duration))
            sounds.append(heard if video.has_sound else schema.Gap(duration=used.duration))
    tracks = [track for track in (pictures, sounds) if track.find_clips()]
    write_atomically(out, schema.Timeline(_text(out.stem), tracks, start).to_json_string().encode())


def _first_frame_number(source: Source, rate: float) -> int:
    """Editors count a file's frames from its timecode."""
    with source.open() as container:
        match = TIMECODE.fullmatch(timecode_of(container) or "")
    if not match:
        return 0
    hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
    minutes += 60 * hours
    number = (60 * minutes + seconds) * round(rate) + frames
    if match[4] != ":":  # a drop-frame code skips two numbers in 30 each minute, but for every tenth
        number -= round(rate) // 15 * (minutes - minutes // 10)
    return number


def _address(path: Path) -> str:
    """A plain path, which Resolve wants. Kdenlive reads it as a URL, so one that would be misread stays a URL."""
    is_plain = _text(str(path)) == str(path) and not re.search(r"[#?]|%[0-9A-Fa-f]{2}", str(path))
    return str(path) if is_plain else path.as_uri()


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()
