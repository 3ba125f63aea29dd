"""One clip of a joined video: what its streams are like, and where it goes."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import av

from clipline.media.container import Source, sound_tracks
from clipline.media.decoding import packets
from clipline.media.hdr import TRANSFERS
from clipline.media.subtitles import text_track
from clipline.media.video import Video

# No codec stores more pictures than this ahead of one that is shown before them.
MAX_REORDERED = 16
SNAP_SECONDS = 0.002

Packet: TypeAlias = "av.Packet[Any]"
Timed = tuple[float, Packet]  # with the second at which it is due, to interleave streams


class CannotCopy(Exception):
    """Raised with "pictures" or "sound", and the reason."""


@dataclass(frozen=True)
class Track:
    codec: str
    rate: int
    layout: str
    channels: int
    headers: bytes | None


class Part:
    """The first `seconds` of a clip. It holds no file open, since a video may have thousands of parts."""

    def __init__(self, path: Path, seconds: float, *, trimmed: bool) -> None:
        self.source, self.trimmed = Source(path), trimmed
        video = Video(self.source)
        self.origin_seconds, self.frame_seconds, self.rate = video.origin_seconds, video.frame_seconds, video.rate
        self.width, self.height = video.width, video.height
        whole_frames = round(seconds / self.frame_seconds) * self.frame_seconds
        self.seconds = whole_frames if abs(whole_frames - seconds) < SNAP_SECONDS else seconds
        # A frame that starts before this is used. The margin is for rounded timestamps.
        self.last_seconds = self.seconds - (self.frame_seconds / 4 if trimmed else SNAP_SECONDS)
        self.start_seconds = 0.0  # in the joined video

        with self.source.open(for_packets=True) as container:
            main, sounds = self.source.main_picture(container), sound_tracks(container)
            codec = main.codec_context
            self.codec, self.headers, self.time_base = codec.codec.canonical_name, codec.extradata, main.time_base
            self.pixel_aspect = video.pixel_aspect
            self.hdr = video.transfer in TRANSFERS
            # What must be equal for pictures to share a stream.
            self.form = {
                "codec": self.codec,
                "size": (codec.width, codec.height, self.width, self.height),
                "rotation": video.orientation,
                "colour format": (video.pixel_format, self.hdr and video.transfer),
            }
            self.tracks = [
                Track(c.codec.canonical_name, c.sample_rate, c.layout.name, c.layout.nb_channels, c.extradata)
                for c in (stream.codec_context for stream in sounds)
            ]
            self.sound_delays = [
                float(s.start_time * s.time_base) - self.origin_seconds if s.start_time and s.time_base else 0.0
                for s in sounds
            ]
            self.has_text = bool(text := text_track(container))
            kept = {stream.index for stream in (main, *sounds, text) if stream}
            self.lost = [_name(stream) for stream in container.streams if stream.index not in kept]
            first = islice(packets(self.source, main), MAX_REORDERED)
            stamps = [float(p.pts * p.time_base) - self.origin_seconds for p in first if p.pts is not None]
        # After a split in an open group of pictures, a few are shown before the keyframe and lean on the clip before.
        self.lead_seconds = -min(stamps) if stamps and abs(stamps[0]) < SNAP_SECONDS else 0.0


def _name(stream: av.stream.Stream) -> str:
    codec = stream.codec_context.name if stream.codec_context else stream.metadata.get("handler_name", "").strip()
    return f"{stream.type} stream {stream.index}" + f" ({codec})" * bool(codec)
