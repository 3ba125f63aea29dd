"""Clocks and counters are planted with ffmpeg, and must be read back."""

import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from footage import ffmpeg

from clipline.errors import ClipError
from clipline.media import burnt_clock, ocr
from clipline.media.burnt_clock import ClockReader
from clipline.media.clock_text import stamps_in
from clipline.media.clock_vote import agreed_readings
from clipline.media.clocks import Counters, Reading, _gps_seconds, container_clocks, stream_counters
from clipline.media.container import Source
from clipline.media.video import Video

H264 = "-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-threads", 1


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def clip(path, *options, seconds=1, rate=25):
    picture = f"testsrc2=size=96x64:rate={rate}:duration={seconds}"
    ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", f"sine=duration={seconds}", *H264, *options, path)
    return path


def stamped(path, text, *, seconds=2, style="x=8:y=h-th-8:fontcolor=white:borderw=1"):
    (text_file := path.with_suffix(".txt")).write_text(text)
    picture = f"gradients=size=480x270:rate=25:duration={seconds}:seed=1:c0=navy:c1=olive"
    ffmpeg("-f", "lavfi", "-i", picture, "-vf", f"drawtext=textfile={text_file}:fontsize=14:{style}", *H264, path)
    return path


def running(start_seconds, pattern="%Y/%m/%d %T"):
    return f"%{{pts:gmtime:{start_seconds}:{pattern}}}"


def assert_reads(reading, seconds, *, within=0.25):
    assert abs(reading.seconds - seconds) <= reading.error_seconds <= within


@pytest.mark.parametrize("suffix", ["ts", "m2ts", "mkv", "mp4", "flv"])
def test_the_stream_clock_is_that_of_the_first_picture(tmp_path, suffix):
    path = clip(tmp_path / f"a.{suffix}", "-output_ts_offset", 100)
    seconds = container_clocks(path)["stream"].seconds
    assert seconds == pytest.approx(Video(Source(path)).origin_seconds)
    assert 99.9 < seconds < 102


def test_pictures_hidden_by_an_edit_list_do_not_count(tmp_path):
    ffmpeg("-ss", 0.4, "-i", clip(tmp_path / "a.mp4"), "-c", "copy", tmp_path / "b.mp4")
    assert container_clocks(tmp_path / "b.mp4")["stream"].seconds == 0


def test_a_transport_stream_wraps(tmp_path):
    reading = container_clocks(clip(tmp_path / "a.ts", "-output_ts_offset", 95440, seconds=3))["stream"]
    assert reading.wraps_seconds == 2**33 / 90000
    assert reading.seconds == pytest.approx(95441.4, abs=0.1)


@pytest.mark.parametrize(
    ("suffix", "rate", "timecode", "seconds"),
    [
        ("mov", "25", "01:00:00:05", 3600.2),
        ("mkv", "25", "01:00:00:05", 3600.2),
        ("mov", "30000/1001", "01:00:00:00", 3603.6),
        ("mov", "30000/1001", "01:01:00;02", (107892 + 1800) * 1.001 / 30),
    ],
)
def test_timecode_is_given_in_true_seconds(tmp_path, suffix, rate, timecode, seconds):
    path = clip(tmp_path / f"a.{suffix}", "-timecode", timecode, rate=rate)
    assert container_clocks(path)["timecode"].seconds == pytest.approx(seconds, abs=1e-3)


@pytest.mark.parametrize(
    ("suffix", "tag", "expected"),
    [
        ("mp4", "creation_time=2021-03-04T05:06:07Z", Reading(utc(2021, 3, 4, 5, 6, 7) + 0.5, 0.5)),
        ("mkv", "creation_time=2021-03-04T05:06:07.25Z", Reading(utc(2021, 3, 4, 5, 6, 7) + 0.25, 0.05)),
        ("avi", "date=2021-03-04 05:06:07", Reading(utc(2021, 3, 4, 5, 6, 7) + 0.5, 0.5)),
        ("avi", "date=2021-03-04", None),
        ("mkv", "creation_time=1970-01-01T00:00:00Z", None),
        ("mp4", "title=undated", None),
    ],
)
def test_creation_times(tmp_path, suffix, tag, expected):
    assert container_clocks(clip(tmp_path / f"a.{suffix}", "-metadata", tag)).get("created") == expected


def test_apples_creation_date_has_a_zone(tmp_path):
    tag = "com.apple.quicktime.creationdate=2021-03-04T06:06:07+0100"
    path = clip(tmp_path / "a.mov", "-movflags", "use_metadata_tags", "-metadata", tag)
    assert container_clocks(path)["created, by the camera"].seconds == utc(2021, 3, 4, 5, 6, 7) + 0.5


def telemetry(fix):
    """A packet of an older GoPro, and one of a newer."""
    older = b"GPSFL\x04\x00\x01" + struct.pack(">I", fix) + b"GPSUU\x10\x00\x01210304050607.250"
    newer = b"GPS9?\x20\x00\x01" + struct.pack(">20xiiHH", 7733, 18367250, 150, fix)
    return older, newer


def test_gps_time_needs_a_fix():
    assert [_gps_seconds(packet) for packet in telemetry(3)] == [utc(2021, 3, 4, 5, 6, 7) + 0.25] * 2
    assert [_gps_seconds(packet) for packet in telemetry(0)] == [None, None]


def test_gps_time_is_counted_back_to_the_first_picture(tmp_path):
    # ffmpeg cannot make a telemetry track, so a subtitle track is relabelled.
    packet, _ = telemetry(3)
    filler = "x" * len(packet)
    (subtitles := tmp_path / "a.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{filler}\n")
    options = "-c", "copy", "-c:s", "mov_text", "-metadata:s:s", "handler_name=GoPro MET"
    ffmpeg("-i", clip(tmp_path / "a.mp4", seconds=2), "-i", subtitles, *options, path := tmp_path / "b.mp4")
    content = path.read_bytes().replace(b"tx3g", b"gpmd").replace(b"sbtl", b"meta")
    path.write_bytes(content.replace(filler.encode(), packet))
    assert container_clocks(path)["gps"].seconds == utc(2021, 3, 4, 5, 6, 6) + 0.25


@pytest.mark.parametrize(("suffix", "packet_bytes"), [("ts", 188), ("m2ts", 192)])
@pytest.mark.parametrize("extra_bytes", [0, 77])
def test_continuity_counters_run_on(tmp_path, suffix, packet_bytes, extra_bytes):
    content = clip(tmp_path / f"whole.{suffix}", "-g", 10, "-c:a", "ac3", seconds=4).read_bytes()
    cut = len(content) // 2 // packet_bytes * packet_bytes + extra_bytes
    (tmp_path / "a").write_bytes(content[:cut])
    (tmp_path / "b").write_bytes(content[cut:])
    before, after = stream_counters(tmp_path / "a"), stream_counters(tmp_path / "b")
    assert len(before.following) == 2
    assert before.following == after.first


def test_fragments_are_numbered(tmp_path):
    options = "-g", 25, "-movflags", "frag_keyframe+empty_moov", "-fragment_index", 7
    assert stream_counters(clip(tmp_path / "a.mp4", *options, seconds=3)) == Counters({0: 7}, {0: 10})
    assert stream_counters(clip(tmp_path / "plain.mp4")) is None


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 30)):
        content[rng.randrange(len(content))] = rng.choice([0, 1, 0x47, 255, rng.randrange(256)])
    return bytes(content[: rng.randint(len(content) // 2, len(content))])


def test_damaged_containers_raise_nothing_unexpected(tmp_path):
    rng = random.Random(0)
    fragmented = "-g", 5, "-movflags", "frag_keyframe+empty_moov"
    for original in clip(tmp_path / "a.ts"), clip(tmp_path / "a.mp4", *fragmented):
        for _ in range(40):
            (path := tmp_path / "damaged").write_bytes(damaged(original.read_bytes(), rng))
            for read in stream_counters, container_clocks:
                with suppress(ClipError):
                    read(path)
    for packet in telemetry(3) * 200:
        _gps_seconds(damaged(packet * 8, rng))


@pytest.mark.parametrize(
    ("text", "hour", "orders"),
    [
        ("2021/03/14 15:06:07", 15, ["year first"]),
        ("2021/03/1415:06:07", 15, ["year first"]),
        ("2021703/1415:06:07", 15, ["year first"]),
        ("03/14/20213:06:07PM", 15, ["month first"]),
        ("Mar 14, 2021 12:06:07 a.m.", 0, ["month first"]),
        ("CAM 01 Sun 14 March 2021 12:06:07", 12, ["day first"]),
        ("14.03.21 15.06.07", 15, ["day first", "year first"]),
        ("15:06:07.250 # 14-03-2021", 15, ["day first"]),
        ("2021-03-14T15:O6:07:12 54km/h N51.5012", 15, ["year first"]),
        ("2021年03月14日 下午 03:06:07", 15, ["year first"]),
        ("HOME 2-1 AWAY 15:06:07", 15, []),
    ],
)
def test_clock_texts(text, hour, orders):
    (stamp,) = [stamp for stamp in stamps_in(text) if stamp.day_seconds == hour * 3600 + 367]
    assert sorted(stamp.midnights) == orders
    assert not orders or stamp.midnights[orders[0]] == utc(2021, 3, 14)


def test_random_text_raises_nothing():
    rng = random.Random(0)
    pieces = [*"0123456789::::/-. OI|²٣", "PM", "Feb", "2021", "31", "12:00:00"]
    for _ in range(3000):
        for stamp in stamps_in("".join(rng.choices(pieces, k=rng.randrange(20)))):
            assert 0 <= stamp.day_seconds < 86400


def vote(seconds_shown, times=(0, 0.25, 0.5, 0.75, 1, 1.25, 3)):
    seen = {time: stamps_in(f"00:00:{shown:02}") for time, shown in zip(times, seconds_shown, strict=True)}
    return agreed_readings(seen).get("picture, time of day")


def test_a_misread_digit_is_outvoted():
    assert_reads(vote([10, 18, 10, 11, 11, 11, 13]), 10.4)


def test_only_a_clock_that_keeps_pace_counts():
    assert vote([10] * 7) is None
    assert vote([10, 10, 10, 9, 9, 9, 7]) is None
    assert vote([10, 11, 12, 13, 14, 15, 22]) is None
    assert vote([10, 10, 10, 9], times=(0, 0.3, 0.6, 0.9)) is None
    assert_reads(vote([10, 10, 10, 10], times=(0, 0.3, 0.6, 0.9)), 10.05)


def test_a_burnt_clock_is_read_offline_and_in_silence(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(socket, "socket", type("Refused", (socket.socket,), {"connect": None}))
    ocr._load.cache_clear()
    start = utc(2021, 3, 4, 23, 59, 59) + 0.6
    readings = ClockReader().read(stamped(tmp_path / "a.mp4", running(start, "%d/%m/%Y %T"), seconds=7))
    assert sorted(readings) == ["picture, day first", "picture, month first", "picture, time of day"]
    assert_reads(readings["picture, day first"], start)
    assert_reads(readings["picture, time of day"], 86399.6)
    assert capfd.readouterr() == ("", "")


def test_a_date_on_its_own_line(tmp_path):
    start = utc(2021, 3, 14, 15, 6, 7) + 0.3
    style = "x=w-tw-8:y=8:fontcolor=black:box=1:boxcolor=white:boxborderw=4:line_spacing=6"
    path = stamped(tmp_path / "a.mp4", running(start, "%b %d %Y\n%r"), style=style)
    assert_reads(ClockReader().read(path)["picture, month first"], start)


def test_a_clock_that_stands_still_is_none(tmp_path):
    path = stamped(tmp_path / "a.mp4", "2021/03/14 15:06:07")
    assert not ClockReader().has_clock(path)
    assert ClockReader().read(path) == {}


def test_a_remembered_place_saves_the_search_and_changes_nothing(tmp_path, monkeypatch):
    paths = [stamped(tmp_path / f"{index}.mp4", running(1.6e9 + 3.1 * index)) for index in range(3)]
    alone = [ClockReader().read(path) for path in paths]
    reader = ClockReader()
    assert reader.has_clock(paths[0])
    monkeypatch.setattr(burnt_clock, "find_lines", None)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(reader.read, paths)) == alone
    for before, after in pairwise(readings["picture, year first"] for readings in alone):
        assert after.seconds - before.seconds == pytest.approx(3.1, abs=0.3)
