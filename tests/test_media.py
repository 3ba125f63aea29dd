import math
import weakref

import av
import numpy as np
import pytest
from footage import SAMPLE_RATE, flat, panning, with_text_track, write_video
from probes import probe

import clipline
from clipline.media.container import Source
from clipline.media.video import Video

SRT = "1\n00:00:00,100 --> 00:00:00,500\nthe <i>door</i>\n\n2\n00:00:01,400 --> 00:00:01,900\na window\n"
SAID = [[1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize("count", [1, 15, 16, 17, 48, 49])
def test_film_has_the_papers_segments(tmp_path, count):
    levels = np.arange(count) * 5
    seen = probe(write_video(tmp_path / "a.mp4", flat(levels)), "R")["R"]
    assert len(seen) == math.ceil(count / 16)
    np.testing.assert_allclose(seen.ravel()[:count], levels, atol=2.4)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_any_frame_rate_lands_on_the_same_grid(tmp_path, rate):
    seconds = (np.arange(2 * rate) + 0.5) / rate
    seen = probe(write_video(tmp_path / "a.mp4", flat(seconds * 120), rate=rate), "R")["R"]
    np.testing.assert_allclose(seen.ravel(), (np.arange(48) + 0.5) / 24 * 120, atol=60 / rate + 3)


def test_frames_are_taken_by_timestamp_from_the_first_one(tmp_path):
    clip = write_video(tmp_path / "a.mkv", flat([0, 100, 200, 250]), times=[5, 5.25, 6.5, 6.75])
    seen = probe(clip, "R")["R"].ravel()
    np.testing.assert_allclose(seen[:42], np.repeat([0, 100, 200], [6, 30, 6]), atol=3)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_pictures_are_upright(tmp_path, turns):
    frames = panning(0, 16)
    upright = probe(write_video(tmp_path / "a.mp4", frames), "I")["I"]
    turned = write_video(tmp_path / "b.mp4", np.rot90(frames, -turns, (1, 2)), rotation=90 * turns)
    assert np.abs(probe(turned, "I")["I"] - upright).mean() < 3


@pytest.mark.parametrize(("rate", "name"), [(24, "a.mp4"), (30, "a.mkv"), (60, "a.mov")])
@pytest.mark.parametrize("instant", [0.55, 0.75, 2.1])
def test_a_flash_and_a_beep_land_in_the_same_segment(tmp_path, rate, name, instant):
    frames = flat([255 * (instant <= i / rate < instant + 0.08) for i in range(3 * rate)])
    times = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    beep = np.sin(2000 * np.pi * times) * ((instant <= times) & (times < instant + 0.05)) / 2
    features = probe(write_video(tmp_path / name, frames, rate=rate, sound=beep), "AR")
    expected = [int(instant * 24 / 16)]
    assert np.flatnonzero(features["R"].max(1) > 128).tolist() == expected
    assert np.flatnonzero(features["A"][:, 0] > 0.1).tolist() == expected


def test_missing_tracks_are_zeros_with_a_mask(tmp_path):
    features = probe(write_video(tmp_path / "a.mp4", flat([90] * 20)), "AIS")
    assert {m: mask.tolist() for m, mask in features.masks.items()} == {"A": [0, 0], "I": [1, 1], "S": [0, 0]}
    assert not features["A"].any()
    assert not features["S"].any()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", SRT.encode()),
        ("a.en.srt", SRT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.SRT", SRT.encode("utf-16")),
        ("a.vtt", b"WEBVTT\n\n" + SRT.replace(",", ".").encode()),
    ],
)
def test_subtitles_beside_a_clip(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert probe(write_video(tmp_path / "a.mp4", flat([90] * 48)), "S")["S"].tolist() == SAID


def test_subtitles_inside_a_clip(tmp_path):
    (tmp_path / "words.srt").write_text(SRT)
    clip = with_text_track(write_video(tmp_path / "a.mp4", flat([90] * 48)), tmp_path / "words.srt", tmp_path / "b.mkv")
    assert probe(clip, "S")["S"].tolist() == SAID


def test_edited_subtitles_are_read_again(tmp_path):
    clip = write_video(tmp_path / "a.mp4", flat([90] * 48))
    for word, column in ("door", 0), ("café", 2), ("привет", 3):
        (tmp_path / "a.srt").write_text(SRT.replace("door", word), "utf-8")
        assert probe(clip, "S")["S"][0].argmax() == column


def test_a_cut_off_clip_is_used_and_reported_each_time(tmp_path):
    whole = write_video(tmp_path / "a.avi", panning(0, 240)).read_bytes()
    (tmp_path / "b.avi").write_bytes(whole[: len(whole) * 6 // 10])
    for _ in range(2):
        with pytest.warns(clipline.CliplineWarning, match="b.avi"):
            assert 3 < len(probe(tmp_path / "b.avi", "R")["R"]) < 15


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"not a video\n" * 100, "not a video"),
        (b"\0\0\0\x20ftypisom" + bytes(500), "index is missing"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "not a video"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    write_video(tmp_path / "other.mp4", flat([0]))
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(clipline.ClipError, match=f"bad.mp4: .*{cause}"):
        probe(tmp_path / "bad.mp4", "I")


def test_reading_goes_on_past_damage_to_the_container(tmp_path):
    with av.open(tmp_path / "a.ogv", "w", format="ogg") as output:
        stream = output.add_stream("libvpx", 24, {"g": "12", "b": "2000000"}, width=128, height=72)
        for pixels in panning(0, 240, speed=8):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")))
        output.mux(stream.encode(None))
    whole = (tmp_path / "a.ogv").read_bytes()
    (tmp_path / "b.ogv").write_bytes(whole[: len(whole) // 2] + bytes(300_000) + whole[len(whole) // 2 :])
    with pytest.warns(clipline.CliplineWarning, match="b.ogv"):
        assert len(probe(tmp_path / "b.ogv", "R")["R"]) == 15


def test_a_video_that_is_dropped_lets_go_of_its_file_at_once(tmp_path):
    video = Video(Source(write_video(tmp_path / "a.mp4", flat([90] * 48))))
    next(video.frames(1.0))
    alive = weakref.ref(video)
    del video
    assert alive() is None
