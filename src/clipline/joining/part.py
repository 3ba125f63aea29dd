"""One clip of a joined video: what its streams are like, and where it goes."""

import math
from itertools import islice
from typing import Any

import av
from av.container import InputContainer

from clipline.joining.keyframes import MAX_REORDERED, resets_decoder
from clipline.joining.tags import Description
from clipline.joining.tracks import (
    changes_headers,
    data_tracks_of,
    is_written_anew,
    makers_notes,
    name_of,
    read_sound_span,
    track_of,
)
from clipline.joining.truncation import cut_off_picture
from clipline.media.container import Source, moving_pictures, sound_tracks
from clipline.media.decoding import packets
from clipline.media.hdr import TRANSFERS
from clipline.media.text_tracks import text_tracks
from clipline.media.video import Video

SNAP_SECONDS = 0.002

type Packet = av.Packet[Any]
Timed = tuple[float, Packet]  # with the second at which it is due, to interleave streams


class CannotCopy(Exception):
    """A track, such as the "pictures" or the "sound", must be encoded afresh."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(kind, reason)
        self.kind = kind
        self.reason = reason


class Part:
    """A clip whose picture lasts `clip_seconds`, less `trimmed_seconds` at its end.

    Sound alone lacks all that describes a picture stream.
    Its own times count from its first picture. It holds no file open, since a video may have thousands of parts.
    """

    def __init__(self, source: Source, clip_seconds: float, *, trimmed_seconds: float) -> None:
        self.source = source
        video = Video(self.source)
        self.has_picture = video.has_picture
        self.origin_seconds = video.origin_seconds
        self.frame_seconds = video.frame_seconds
        self.rate = video.rate
        self.width = video.width
        self.height = video.height
        self.pixel_aspect = video.pixel_aspect
        self.hdr = video.transfer in TRANSFERS

        self.clip_seconds = clip_seconds
        self.trimmed = trimmed_seconds > 0
        self.picture_seconds = clip_seconds - trimmed_seconds
        if self.has_picture:
            self.picture_seconds = self._snapped(self.picture_seconds)
        # A frame that starts before this is used. The margin is for rounded timestamps.
        self.last_seconds = self.picture_seconds - self.frame_seconds / 4 if self.trimmed else math.inf

        # Where it stands among the others, which `lay_out` decides.
        self.start_seconds = 0.0  # of its first picture, in the joined video
        self.held_seconds = 0.0  # how long its last frame stays for the sake of the sound, or of a gap
        self.waiting_seconds = 0.0  # the share of that which only holds a gap open
        self.gap_seconds = 0.0  # of missing footage before it, to be held open
        self.gap_note: str | None = None  # the title of the chapter that says so
        self.continues: Part | None = None  # the part whose last frames its first ones lean on

        with self.source.open(for_packets=True) as container:
            main = self.source.main_stream(container)
            sounds = sound_tracks(container)
            self.description = Description.of(container, main)
            # This and `sounds` go by the number of the track in the joined video.
            self.tracks = {number: track_of(stream, number) for number, stream in enumerate(sounds)}
            further = [stream for stream in moving_pictures(container) if stream.codec_context]
            self.further_pictures = {stream.index: name_of(stream) for stream in further if stream.index != main.index}
            self.data_tracks = data_tracks_of(self.source, container)
            self.has_text = bool(text_tracks(container))
            self.stated_packets = _stated_packets(container)
            kept = {stream.index for stream in (main, *sounds, *text_tracks(container))}
            kept |= {*self.further_pictures, *(track.index for track in self.data_tracks)}
            others = [stream for stream in container.streams if stream.index not in kept]
            self.lost = [name_of(stream) for stream in others if not is_written_anew(stream)]
            self.lost += makers_notes(self.source, container)
            if isinstance(main, av.VideoStream):
                self._read_picture(main, video)

        end_seconds = self.origin_seconds + clip_seconds
        self.sounds = {
            number: read_sound_span(self.source, number, self.origin_seconds, end_seconds) for number in self.tracks
        }
        self._cut_off_seconds = cut_off_picture(self.source, end_seconds) if self.has_picture else None

    @property
    def seconds(self) -> float:
        """How long it lasts in the joined video."""
        return self.picture_seconds + self.held_seconds

    def seconds_of(self, packet: Packet) -> float:
        """When a packet of its picture is shown."""
        if packet.pts is None:
            raise CannotCopy("pictures", f"{self.source.path} has no timestamps")
        return packet.pts * float(packet.time_base) - self.origin_seconds

    def is_cut_off(self, seconds: float) -> bool:
        """Whether the file ends in the middle of the frame that starts then."""
        if self._cut_off_seconds is None:
            return False
        return math.isclose(self._cut_off_seconds - self.origin_seconds, seconds, abs_tol=1e-6)

    def _snapped(self, seconds: float) -> float:
        """Undoes the rounding of timestamps, but never at the cost of a very short last frame."""
        whole_frames = round(seconds / self.frame_seconds) * self.frame_seconds
        if abs(whole_frames - seconds) >= SNAP_SECONDS:
            return seconds
        return whole_frames if self.trimmed else max(whole_frames, seconds)

    def _read_picture(self, main: av.VideoStream, video: Video) -> None:
        codec = main.codec_context
        self.codec = codec.codec.canonical_name
        self.headers = codec.extradata
        self.changes_headers = changes_headers(self.source, main)
        self.time_base = main.time_base
        # What must be equal for pictures to share a stream.
        self.form = {
            "codec": self.codec,
            "size": (codec.width, codec.height, self.width, self.height),
            "rotation": video.orientation,
            "colour format": (video.pixel_format, self.hdr and video.transfer),
        }
        self.hides_last_frames = _hides_last_frames(main)
        self._read_opening(list(islice(packets(self.source, main), MAX_REORDERED)))

    def _read_opening(self, first: list[Packet]) -> None:
        stamps = [self.seconds_of(packet) for packet in first if packet.pts is not None]
        on_time = bool(stamps) and min(abs(stamps[0]), abs(min(stamps))) < SNAP_SECONDS
        self.starts_at_keyframe = on_time and first[0].is_keyframe
        # After a split in an open group of pictures, a few are shown before the keyframe and lean on the clip before.
        self.lead_seconds = 0.0
        if self.starts_at_keyframe and min(stamps) < -SNAP_SECONDS:
            self.lead_seconds = -min(stamps)
        self.starts_in_open_group = self.starts_at_keyframe and (
            self.lead_seconds > 0 or not resets_decoder(first[0], self.codec, self.headers)
        )


def _stated_packets(container: InputContainer) -> int | None:
    """Of all its tracks together, if an index lists them."""
    counts = [stream.frames for stream in container.streams]
    return sum(counts) if container.format.name.startswith("mov") and all(counts) else None


def _hides_last_frames(stream: av.VideoStream) -> bool:
    index = stream.index_entries
    last = index[-MAX_REORDERED:] if len(index) else []
    return any(entry.is_discard and entry.timestamp >= (stream.start_time or 0) for entry in last)
