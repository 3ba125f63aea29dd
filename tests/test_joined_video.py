"""A joined video loses no frame and no sound. The ffmpeg command cuts its pieces and judges it."""

import json
import subprocess
from itertools import pairwise

import av
import numpy as np
import pytest
from footage import ffmpeg, panning, write_video
from scipy.signal import correlate

from clipline import Join, Ordering
from clipline.export import write_videos

RATE = 8000
H264 = "-c:v", "libx264", "-preset", "veryfast", "-crf", 16
OPEN_GROUPS = {
    "h264": (*H264, "-x264-params", "open-gop=1:keyint=24:scenecut=0:b-adapt=0:bframes=3"),
    "hevc": (
        *("-c:v", "libx265", "-preset", "ultrafast", "-crf", 14),
        *("-x265-params", "log-level=none:pools=none:keyint=24:scenecut=0:b-adapt=0:bframes=3"),
    ),
    "mpeg2": ("-c:v", "mpeg2video", "-q:v", 2, "-g", 24, "-bf", 2, "-sc_threshold", 10**9, "-colorspace", "bt709"),
}


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    """Six seconds, in which no two frames and no two sounds are alike."""
    noise = np.random.default_rng(0).normal(0, 0.1, 6 * 48000)
    return write_video(tmp_path_factory.mktemp("master") / "master.mp4", panning(2, 144, speed=2), sound=noise)


def given(*groups, overlap=0):
    joins = [Join(a, b, 1, overlap) for group in groups for a, b in pairwise(group)]
    return Ordering([clip for group in groups for clip in group], list(groups), joins)


def joined(clips, overlap=0):
    written = write_videos(given(clips, overlap=overlap), clips[0].parent / "out", overwrite=True)
    assert not written.failed
    return written.videos[0]


def pictures(path):
    raw = ffmpeg("-i", path, "-fps_mode", "passthrough", "-s", "64x36", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, 36 * 64 * 3).astype(float)


def numbers(path, whole):
    """Which frame of the whole each frame is, or -1 if it is none of them."""
    known = pictures(whole)
    distances = np.array([np.abs(known - picture).mean(1) for picture in pictures(path)])
    return np.where(distances.min(1) < 4, distances.argmin(1), -1).tolist()


def complaints(path):
    command = ["ffmpeg", "-v", "error", "-i", path, *"-fps_mode passthrough -enc_time_base -1 -f null -".split()]
    return subprocess.run(command, capture_output=True, text=True).stderr


def picture_times(path):
    """When each frame starts, and when the picture ends."""
    command = ["ffprobe", *"-v error -select_streams v -show_packets -show_streams -of json".split(), path]
    found = json.loads(subprocess.run(command, capture_output=True).stdout)
    starts = sorted(float(packet["pts_time"]) for packet in found["packets"])
    (stream,) = found["streams"]
    if "duration" in stream:
        return starts, starts[0] + float(stream["duration"])
    return starts, float(stream["tags"]["DURATION"].split(":")[-1])


def assert_all_sound(path, master, track=0):
    def samples(file, number):
        raw = ffmpeg("-i", file, "-map", f"0:a:{number}", "-ac", 1, "-ar", RATE, "-f", "f32le", "-")
        return np.pad(np.frombuffer(raw, np.float32), RATE // 4)

    ours, theirs = samples(path, track), samples(master, 0)
    assert len(ours) == pytest.approx(len(theirs), abs=0.1 * RATE)
    for start in range(RATE // 4, len(theirs) - RATE // 2, RATE // 4):
        fits = correlate(ours[start - 1000 : start + 3000], theirs[start : start + 2000], "valid")
        assert abs(fits.argmax() - 1000) / RATE < 0.06, start / RATE


def cut(master, target, start, seconds, *options):
    ffmpeg("-ss", start, "-i", master, "-t", seconds, *options, target)
    return target


def split(whole, *times):
    pattern = whole.with_stem(f"at {times[0]} %d")
    at = ",".join(map(str, times))
    ffmpeg("-i", whole, "-c", "copy", "-f", "segment", "-segment_times", at, "-reset_timestamps", 1, pattern)
    return [whole.with_stem(f"at {times[0]} {index}") for index in range(len(times) + 1)]


@pytest.mark.parametrize(
    ("suffix", "options", "second"),
    [
        (".mp4", H264, ()),
        (".mp4", H264, ("-ar", 44100, "-s", "96x54")),
        (".ts", (*H264, "-c:a", "ac3"), ()),
        (".mkv", ("-c:v", "mjpeg", "-c:a", "pcm_s16le"), ()),
    ],
)
def test_the_last_frame_is_held_while_the_sound_goes_on(master, tmp_path, suffix, options, second):
    short = "-vf", "trim=duration=1", *options
    clips = [
        cut(master, tmp_path / f"a{suffix}", 0, 3, *short),
        cut(master, tmp_path / f"b{suffix}", 3, 3, *short, *second),
    ]
    video = joined(clips)
    assert bool(video.notes) == bool(second)
    assert_all_sound(video.path, master)
    starts, end = picture_times(video.path)
    assert len(starts) == 48
    assert (starts[24], end) == pytest.approx((3, 6), abs=0.06)


def test_any_track_may_be_the_long_one(master, tmp_path):
    tracks = "-map", "0:v", "-map", "0:a", "-map", "0:a", "-vf", "trim=duration=1", "-filter:a:0", "atrim=duration=1"
    clips = [cut(master, tmp_path / f"{start}.mp4", start, 3, *tracks, *H264) for start in (0, 3)]
    assert_all_sound(joined(clips).path, master, track=1)


@pytest.mark.parametrize(("suffix", "second"), [(".mp4", ()), (".mkv", ("-ar", 44100))])
def test_sound_before_the_first_picture_is_kept(master, tmp_path, suffix, second):
    late = "-vf", "trim=start=1", "-fps_mode", "passthrough", *H264, "-c:a", "aac"
    clips = [
        cut(master, tmp_path / f"a{suffix}", 0, 3, *late),
        cut(master, tmp_path / f"b{suffix}", 3, 3, *late, *second),
    ]
    video = joined(clips)
    assert_all_sound(video.path, master)
    starts, _ = picture_times(video.path)
    assert (starts[0], starts[48]) == pytest.approx((1, 4), abs=0.06)


def test_a_split_whose_sound_is_cut_later_gains_no_hold(master, tmp_path):
    clips = [tmp_path / "a.mkv", tmp_path / "b.mkv"]
    for clip, picture, sound in zip(clips, ("end=3", "start=3"), ("end=3.4", "start=3.4"), strict=True):
        filters = "-vf", f"trim={picture}", "-af", f"atrim={sound}"
        ffmpeg("-i", master, *filters, *H264, "-c:a", "pcm_s16le", clip)
    video = joined(clips)
    assert_all_sound(video.path, master)
    np.testing.assert_allclose(picture_times(video.path)[0], np.arange(144) / 24, atol=0.002)


@pytest.mark.parametrize(("suffix", "codec"), [(".ts", "aac"), (".mkv", "libmp3lame")])
def test_encoder_padding_adds_no_hold(master, tmp_path, suffix, codec):
    clips = [cut(master, tmp_path / f"{start}{suffix}", start, 2, *H264, "-c:a", codec) for start in (0, 2, 4)]
    video = joined(clips)
    assert_all_sound(video.path, master)
    np.testing.assert_allclose(np.diff(picture_times(video.path)[0]), 1 / 24, atol=0.002)


@pytest.mark.parametrize("width", [128, 96])
def test_a_last_frame_of_one_millisecond_comes_out(tmp_path, width):
    clips = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    for clip, frames in zip(clips, (panning(0, 25), panning(1, 25, width=width)), strict=True):
        ffmpeg("-i", write_video(tmp_path / "plain.mp4", frames), *H264, "-bf", 0, tmp_path / "flat.mp4")
        last_is_short = r"setts=duration=if(eq(N\,24)\,0.001/TB\,DURATION)"
        ffmpeg("-i", tmp_path / "flat.mp4", "-c", "copy", "-bsf:v", last_is_short, clip)
        assert picture_times(clip)[1] == pytest.approx(1.001, abs=0.0005)
    assert len(pictures(joined(clips).path)) == 50


@pytest.mark.parametrize(("codec", "suffix"), [("h264", ".mp4"), ("h264", ".ts"), ("hevc", ".mp4"), ("mpeg2", ".ts")])
def test_open_groups_with_a_gap_an_overlap_or_neither(master, tmp_path, codec, suffix):
    ffmpeg("-i", master, "-an", *OPEN_GROUPS[codec], whole := tmp_path / f"whole{suffix}")
    first, second, third, fourth = split(whole, 0.7, 2.7, 4.7)

    video = joined([first, second, third, fourth])
    assert video.notes == []
    np.testing.assert_array_equal(pictures(video.path), pictures(whole))

    video = joined([first, third, fourth])
    assert complaints(video.path) == ""
    assert numbers(video.path, whole) == [*range(len(pictures(first))), *range(72, 144)]
    assert not any(note.startswith("pictures") for note in video.notes)

    video = joined([third, fourth])
    assert complaints(video.path) == ""
    assert numbers(video.path, whole) == list(range(72, 144))

    longer = split(whole, 1.7)[0]
    video = joined([longer, second], overlap=len(pictures(longer)) / 24 - 1)
    assert complaints(video.path) == ""
    assert numbers(video.path, whole) == list(range(24 + len(pictures(second))))


def test_a_gap_that_the_decoder_does_not_notice_leaves_no_ruined_frames(master, tmp_path):
    in_step_again = "open-gop=1:keyint=32:scenecut=0:b-adapt=0:bframes=1"  # its counters wrap once in each group
    ffmpeg("-i", master, "-an", *H264, "-x264-params", in_step_again, whole := tmp_path / "whole.mp4")
    first, _, third = split(whole, 1, 3.7)
    assert numbers(joined([first, third]).path, whole) == [*range(31), *range(96, 144)]


@pytest.mark.parametrize(("codec", "suffix"), [("h264", ".mp4"), ("h264", ".ts"), ("hevc", ".ts"), ("mpeg2", ".ts")])
def test_a_packet_that_is_cut_off_is_left_out(master, tmp_path, codec, suffix):
    options = "-an", *OPEN_GROUPS[codec], "-movflags", "+faststart"
    clips = [cut(master, tmp_path / f"{start}{suffix}", start, 3, *options) for start in (0, 3)]
    with av.open(clips[0]) as container:
        stored = [packet for packet in container.demux(video=0) if packet.size]
        keys = [index for index, packet in enumerate(stored) if packet.is_keyframe]
        end = stored[keys[-1]].pos + stored[keys[-1]].size // 2
    wanted = np.concatenate([pictures(clips[0])[: keys[-1]], pictures(clips[1])])
    clips[0].write_bytes(clips[0].read_bytes()[: end // 188 * 188])
    video = joined(clips)
    assert complaints(video.path) == ""
    np.testing.assert_array_equal(pictures(video.path), wanted)
    assert not any(note.startswith("pictures") for note in video.notes)
    assert any("cut off" in note for note in video.notes)


def test_a_copy_that_does_not_decode_at_a_cut_is_made_another_way(master, tmp_path):
    clips = [cut(master, tmp_path / f"{start}.mp4", start, 3, *H264) for start in (0, 2)]
    with av.open(clips[1]) as container:
        place = list(container.demux(video=0))[3].pos
    with clips[1].open("r+b") as file:
        file.seek(place + 5)
        file.write(b"\x00\x10\x00\x10")  # a slice that starts outside the picture
    video = joined(clips, overlap=1)
    assert video.notes[0].startswith("pictures re-encoded: a copy failed its check (not all frames decode")
    assert complaints(video.path) == ""
    assert len(pictures(video.path)) == 48 + len(pictures(clips[1]))


def test_a_video_that_lacks_packets_gets_no_name_and_stops_no_other(master, tmp_path, monkeypatch):
    class LosingWriter:
        """Loses the pictures after the third second."""

        def __init__(self, output):
            self.output = output

        def __getattr__(self, name):
            return getattr(self.output, name)

        def __enter__(self):
            return self

        def __exit__(self, *error):
            self.output.close()

        def mux_one(self, packet):
            if packet.pts * packet.time_base < 3:
                self.output.mux_one(packet)

    def opened(file, mode="r", real=av.open, **options):
        return LosingWriter(real(file, mode, **options)) if mode == "w" else real(file, mode, **options)

    spans = (0, 2), (2, 2), (4, 1), (5, 1)
    clips = [cut(master, tmp_path / f"{start}.mp4", start, seconds, "-an", *H264) for start, seconds in spans]
    monkeypatch.setattr(av, "open", opened)
    written = write_videos(given(clips[:2], clips[2:]), tmp_path / "out")
    assert "failed its check even when re-encoded (it has 72 of 96 packets)" in written.failed[0].reason
    assert [video.name for video in (tmp_path / "out").glob("*.mp4")] == ["recording-02.mp4"]
    assert not list((tmp_path / "out").glob(".*.partial"))


@pytest.mark.parametrize("overlap", [-1, 2, 9, float("nan")])
def test_an_overlap_that_does_not_fit_is_an_error(pieces, tmp_path, overlap):
    (failure,) = write_videos(given(pieces[:2], overlap=overlap), tmp_path).failed
    assert str(failure) == f"{pieces[0]}: an overlap of {overlap:g} s does not fit its 2 s; mend the order's joins"
