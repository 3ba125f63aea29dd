"""An OpenTimelineIO file: the recordings one after another, with overlaps trimmed to the frame."""

import os
from pathlib import Path

from clipline.export.cuts import cuts_of, inputs_of
from clipline.extras import require_timeline
from clipline.files.outputs import check_outputs
from clipline.files.writing import write_atomically
from clipline.media.container import Source
from clipline.media.video import Video
from clipline.ordering import Ordering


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
        for cut in cuts:
            video = Video(Source(cut.path))
            rate = float(video.rate)
            start = start or RationalTime(0, rate)  # editors take the timeline's rate from this
            frames = max(1, round(cut.seconds * rate))
            skipped = min(frames, round(cut.repeated_seconds * rate))
            whole = TimeRange(RationalTime(0, rate), RationalTime(frames, rate))
            used = TimeRange(RationalTime(skipped, rate), RationalTime(frames - skipped, rate))
            name = _text(cut.path.name)
            url = cut.path.absolute().as_uri()
            seen, heard = (schema.Clip(name, schema.ExternalReference(url, whole), used) for _ in range(2))
            if note := cut.join.doubt if cut.join else f"Recording {number}":
                moment = TimeRange(used.start_time, RationalTime(0, rate))
                seen.markers.append(schema.Marker(note, moment, "RED" if cut.join else "GREEN"))
            pictures.append(seen)
            sounds.append(heard if video.has_sound else schema.Gap(duration=used.duration))
    tracks = [pictures, sounds] if sounds.find_clips() else [pictures]
    write_atomically(out, schema.Timeline(_text(out.stem), tracks, start).to_json_string().encode())


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()
