"""What a file's container says about where it lies in time: its clocks and its counters. None is judged here."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from clipline.media.container import SOUND_DEMUXERS, Source, moving_pictures
from clipline.media.decoding import packets

DAY_SECONDS = 86400
MPEG_WRAP_SECONDS = 2**33 / 90000
# These store no timestamps, so FFmpeg makes some up.
UNTIMED_FORMATS = frozenset("avi gif h264 hevc m4v mpegvideo obu yuv4mpegpipe".split() + SOUND_DEMUXERS.split(","))
MAX_PACKETS_BEFORE_PICTURE = 1000
# What MP4 and Unix write for "no date".
PLACEHOLDER_SECONDS = datetime(1904, 1, 1, tzinfo=UTC).timestamp(), 0.0
# However many digits a date has, it was not taken at the very instant of a frame.
FINE_DATE_ERROR_SECONDS = 0.05

GPS_EPOCH_SECONDS = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
MAX_GPS_PACKETS = 10
GPS_ERROR_SECONDS = 0.5  # a packet covers about a second, and its fixes are only loosely tied to its start

TS_PACKET_BYTES = 188, 192, 204  # plain, M2TS, and with error correction
TS_SYNC_BYTE = b"\x47"
TS_SYNC_PACKETS = 5
# Several sync bytes a packet apart, since a single one may be chance.
TS_RUN = re.compile(
    b"|".join((TS_SYNC_BYTE + b".{%d}" % (size - 1)) * TS_SYNC_PACKETS for size in TS_PACKET_BYTES), re.DOTALL
)
TS_END_BYTES = 1 << 20
MAX_BOXES = 100_000


@dataclass(frozen=True)
class Reading:
    """What a clock said at the clip's first picture. The truth is within `error_seconds` either way."""

    seconds: float
    error_seconds: float
    wraps_seconds: float | None = None  # the clock's period, if it has one


@dataclass(frozen=True)
class Counters:
    """By PID for a transport stream's picture and sound, and under 0 for the fragments of an MP4."""

    first: dict[int, int]
    following: dict[int, int]  # what the next piece must start with


def container_clocks(path: Path) -> dict[str, Reading]:
    """Those of "stream", "timecode", "created", "created, by the camera" and "gps" that the file has."""
    source = Source(path)
    with source.open() as container:
        picture: Any = source.main_stream(container)
        rate = picture.guessed_rate if picture.type == "video" else None
        tags = _tags(container, picture)
        has_telemetry = _telemetry(container) is not None
        readings = {
            "stream": _stream_clock(source, container, picture),
            "timecode": _timecode(tags.get("timecode", ""), float(rate or 0)),
            "created": _date(tags.get("creation_time", "")) or _date(tags.get("date", "")),
            "created, by the camera": _date(tags.get("com.apple.quicktime.creationdate", "")),
            "gps": _gps_clock(source) if has_telemetry else None,
        }
    return {name: reading for name, reading in readings.items() if reading}


def stream_counters(path: Path) -> Counters | None:
    """The counters at both ends of a transport stream or a fragmented MP4. Other files have none."""
    with path.open("rb") as file:
        if numbers := list(_fragment_numbers(file)):
            return Counters({0: numbers[0]}, {0: numbers[-1] + 1})
        file.seek(0)
        head = list(continuity_counters(file.read(TS_END_BYTES)))
        if not head:
            return None
        file.seek(max(0, path.stat().st_size - TS_END_BYTES))
        tail = list(continuity_counters(file.read(TS_END_BYTES)))
    with Source(path).open() as container:
        if container.format.name != "mpegts":
            return None
        pids = {stream.id for stream in (*moving_pictures(container), *container.streams.audio)}
    first = {pid: counter for pid, counter in reversed(head) if pid in pids}
    following = {pid: (counter + 1) % 16 for pid, counter in tail if pid in pids}
    return Counters(first, following)


def _tags(container: InputContainer, picture: av.VideoStream) -> dict[str, str]:
    """The container's own tags win over the picture's, and those over other streams'."""
    layers = [*(stream.metadata for stream in container.streams), picture.metadata, container.metadata]
    return {name.lower(): value.strip() for layer in layers for name, value in layer.items()}


def _stream_clock(source: Source, container: InputContainer, picture: av.VideoStream) -> Reading | None:
    if container.format.name in UNTIMED_FORMATS or not picture.time_base:
        return None
    ticks = _first_shown_ticks(source, picture)
    if ticks is None:
        return None
    seconds = float(ticks * picture.time_base)
    tick_seconds = float(picture.time_base)
    if container.format.name in ("mpegts", "mpeg"):
        return Reading(seconds % MPEG_WRAP_SECONDS, tick_seconds, MPEG_WRAP_SECONDS)
    return Reading(seconds, tick_seconds)


def _first_shown_ticks(source: Source, picture: av.VideoStream) -> int | None:
    for packet in islice(packets(source, picture), MAX_PACKETS_BEFORE_PICTURE):
        if packet.is_discard:  # an edit list hides the first pictures, and the header knows where they end
            return picture.start_time
        if packet.is_keyframe and packet.pts is not None:  # what comes before it cannot be decoded
            return packet.pts
    return picture.start_time


def _timecode(text: str, rate: float) -> Reading | None:
    """A timecode labels frames. At 29.97 a second its labels run slow, unless it drops some to keep up."""
    match = re.fullmatch(r"(\d\d):([0-5]\d):([0-5]\d)([:;.,])(\d{2,3})", text)
    if not match or rate < 1:
        return None
    hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
    labels_per_second = round(rate)
    drops_labels = match[4] != ":" and labels_per_second % 30 == 0
    dropped_per_minute = labels_per_second // 15 if drops_labels else 0

    def frames_in(minutes: int) -> int:
        return minutes * 60 * labels_per_second - dropped_per_minute * (minutes - minutes // 10)

    count = frames_in(hours * 60 + minutes) + seconds * labels_per_second + frames
    return Reading(count / rate, 1 / rate, frames_in(24 * 60) / rate)


def _date(text: str) -> Reading | None:
    """A time without a zone is taken as UTC, so that the reading is the same on every machine."""
    if not re.search(r"\d\d:\d\d:\d\d", text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if any(abs(seconds - placeholder) < DAY_SECONDS for placeholder in PLACEHOLDER_SECONDS):
        return None
    return Reading(seconds, FINE_DATE_ERROR_SECONDS) if moment.microsecond else Reading(seconds + 0.5, 0.5)


def _telemetry(container: InputContainer) -> av.stream.Stream | None:
    tracks = (track for track in container.streams.data if "GoPro MET" in track.metadata.get("handler_name", ""))
    return next(tracks, None)


def _gps_clock(source: Source) -> Reading | None:
    with source.open(for_packets=True) as container:
        picture = source.main_picture(container)
        origin_seconds = float((picture.start_time or 0) * (picture.time_base or 0))
        for packet in islice(packets(source, _telemetry(container)), MAX_GPS_PACKETS):
            seconds = _gps_seconds(bytes(packet))
            if seconds is not None and packet.pts is not None:
                elapsed_seconds = float(packet.pts * packet.time_base) - origin_seconds
                return Reading(seconds - elapsed_seconds, GPS_ERROR_SECONDS)
    return None


def _gps_seconds(telemetry: bytes) -> float | None:
    """The time in a packet of GoPro's GPMF, if the receiver had a fix. Without one its clock is a guess."""
    # Each entry is a name, a type, a size, a count and then its values.
    if sample := re.search(rb"GPS9\?\x20..(.{32})", telemetry, re.DOTALL):
        days, milliseconds, fix = struct.unpack(">20xii2xH", sample[1])
        return GPS_EPOCH_SECONDS + days * DAY_SECONDS + milliseconds / 1000 if fix >= 2 else None
    stamp = re.search(rb"GPSUU\x10\x00\x01(\d{12}\.\d{3})", telemetry)
    if stamp and re.search(rb"GPSFL\x04\x00\x01\x00\x00\x00[\x02\x03]", telemetry):
        with suppress(ValueError):
            return datetime.strptime(stamp[1].decode(), "%y%m%d%H%M%S.%f").replace(tzinfo=UTC).timestamp()
    return None


def _fragment_numbers(file: BinaryIO) -> Iterator[int]:
    """The sequence number of each fragment, found by stepping from one box's header to the next."""
    end = file.seek(0, 2)
    position = 0
    for _ in range(MAX_BOXES):
        if position + 24 > end:
            return
        file.seek(position)
        header = file.read(24)
        size, kind, first_child, number = struct.unpack(">I4s4x4s4xI", header)
        if size == 1:  # the real size follows, in 64 bits
            size = int.from_bytes(header[8:16])
        if size < 8 or not kind.isalnum():
            return
        if (kind, first_child) == (b"moof", b"mfhd"):
            yield number
        position += size


def continuity_counters(data: bytes) -> Iterator[tuple[int, int]]:
    """The PID and counter of each transport packet with a payload. The bytes may start and end inside a packet."""
    position = 0
    while run := TS_RUN.search(data, position):  # again after any damage
        packet_bytes = len(run[0]) // TS_SYNC_PACKETS
        position = run.start()
        while position + 4 <= len(data) and data.startswith(TS_SYNC_BYTE, position):
            pid, flags = struct.unpack_from(">HB", data, position + 1)
            is_damaged, has_payload = pid & 0x8000, flags & 0x10
            if has_payload and not is_damaged:
                yield pid & 0x1FFF, flags & 0x0F
            position += packet_bytes
