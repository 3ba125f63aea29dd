"""Clocks, habits and strangers. Where the pictures are stills, only the clock can give the order."""

import json
import random
from datetime import UTC, datetime

import numpy as np
import pytest
from footage import ffmpeg, film, panning, write_video

import clipline

MIDNIGHT = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
# The start and the length of each piece. The first recording lacks a piece and runs past midnight.
TAKES = [[(-6, 3), (-2, 3), (6, 3), (10, 2)], [(40, 3), (44, 3), (48, 1.5)]]


def still(path, seconds, seed, width=128, height=72):
    picture = panning(0, 1, width=width, height=height) // 2
    noise = np.random.default_rng(seed).integers(0, 3, (round(24 * seconds), *picture.shape[1:]), np.uint8)
    return write_video(path, picture + noise)


def takes(folder, options, suffix=".mp4", spans=TAKES, **size):
    """`options` gives ffmpeg's for a piece's start and length."""
    recordings = []
    for take in spans:
        recordings.append([])
        for start, seconds in take:
            clip = folder / f"{random.Random(str(start)).getrandbits(32):x}{suffix}"
            ffmpeg("-i", still(folder / ".still.mp4", seconds, start + 99, **size), *options(start, seconds), clip)
            recordings[-1].append(clip)
    return recordings


def created(seconds):
    return "-c", "copy", "-metadata", f"creation_time={datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%dT%H:%M:%SZ}"


CLOCKS = {
    "the creation time": (".mp4", lambda start, _: created(MIDNIGHT + start)),
    "the creation time, at the end": (".mkv", lambda start, seconds: created(MIDNIGHT + start + seconds)),
    "the timecode": (
        ".mov",
        lambda start, _: ("-c", "copy", "-timecode", f"{datetime.fromtimestamp(MIDNIGHT + start, UTC):%T}:00"),
    ),
    "the stream's timestamps": (".ts", lambda start, _: ("-c", "copy", "-output_ts_offset", 100 + start)),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_in_the_container_orders_stills_and_says_what_is_missing(tmp_path, name):
    suffix, options = CLOCKS[name]
    recordings = takes(tmp_path, options, suffix)
    ordering = clipline.order(tmp_path)
    assert sorted(ordering.groups, key=len, reverse=True) == recordings
    gaps = {join.after: join.gap_seconds for join in ordering.joins}
    assert [gaps[clip] for clip in recordings[0][1:]] == pytest.approx([1, 5, 1], abs=0.3)
    assert {(join.reason, join.doubt) for join in ordering.joins} == {(name.partition(",")[0], None)}
    assert clipline.order(tmp_path, strict=True).groups == ordering.groups
    assert clipline.order(tmp_path, content_only=True).groups != ordering.groups


@pytest.mark.parametrize(
    ("pattern", "place"), [("%m/%d/%Y %r", "x=w-tw-6:y=h-th-6:fontcolor=yellow"), ("%T", "x=6:y=6:fontcolor=white")]
)
def test_a_clock_in_the_picture_orders_stills(tmp_path, pattern, place):
    def stamped(start, _):
        (tmp_path / "clock.txt").write_text(f"%{{pts:gmtime:{MIDNIGHT + start}:{pattern}}}")
        return "-vf", f"drawtext=textfile={tmp_path / 'clock.txt'}:fontsize=16:{place}", "-preset", "veryfast"

    recordings = takes(tmp_path, stamped, width=384, height=216)
    ordering = clipline.order(tmp_path)
    assert sorted(ordering.groups, key=len, reverse=True) == recordings
    assert {join.reason for join in ordering.joins} == {"the clock in the picture"}


def test_two_pieces_are_enough_for_a_clock(run, tmp_path):
    (recording,) = takes(tmp_path, CLOCKS["the creation time"][1], spans=[[(0, 3), (8, 3)]])
    answer = json.loads(run("order", tmp_path, "--json", "--report", tmp_path / "r.html").stdout)
    assert (answer["groups"], answer["joins"][0]["gap_seconds"]) == ([list(map(str, recording))], 5)
    assert "5 s missing" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("times", [[0, 0, 0, 0], [6, 4, 2, 0], [50, 3, 110, 71], [0, 4, 8, 12]])
def test_a_clock_that_the_content_belies_is_ignored(tmp_path, pieces, times):
    clips = [tmp_path / piece.name for piece in pieces]
    for piece, clip, seconds in zip(pieces, clips, times, strict=True):
        ffmpeg("-i", piece, *created(MIDNIGHT + seconds), clip)
    ordering = clipline.order(tmp_path)
    assert ordering.groups == [clips]
    assert {(join.reason, join.gap_seconds) for join in ordering.joins} == {("the footage runs on", 0)}


def test_streams_that_start_alike_are_told_apart_across_a_missing_segment(tmp_path):
    streams = []
    for seed in range(3):
        frames, tune = film(seed, 10)
        whole = write_video(tmp_path / ".whole.mp4", frames // (seed + 1), sound=tune, keyframe_every=48)
        ffmpeg("-i", whole, "-c", "copy", "-f", "hls", "-hls_time", 2, tmp_path / f"{seed}-.m3u8")
        streams.append(sorted(tmp_path.glob(f"{seed}-*.ts")))
    streams[1].pop(2).unlink()
    ordering = clipline.order(tmp_path)
    assert sorted(ordering.groups) == streams
    assert sorted(join.gap_seconds for join in ordering.joins) == [0] * 10 + [2]


def test_a_short_piece_ends_its_recording(tmp_path):
    frames, spans = panning(0, 24 * 24), [[(0, 2), (3, 5), (6, 8), (9, 10)], [(11, 13), (14, 16), (17, 19), (20, 21)]]
    recordings = [[write_video(tmp_path / f"{a:02}.mp4", frames[24 * a : 24 * b]) for a, b in some] for some in spans]
    assert sorted(clipline.order(tmp_path).groups) == recordings
    assert len(clipline.order(tmp_path, strict=True).groups) == 8


def test_pieces_of_any_length_and_with_stickers_run_on(tmp_path):
    parts = np.split(panning(0, 24 * 14), [70, 100, 190, 215, 280])
    parts[1][:, 8:28, 90:115] = 255, 0, 120
    parts[4][:, 58:66, 20:108] = 255
    clips = [write_video(tmp_path / f"{index}.mp4", part) for index, part in enumerate(parts)]
    ordering = clipline.order(tmp_path)
    assert ordering.groups == [clips]
    assert not any(join.doubt for join in ordering.joins)


def test_fifty_unrelated_clips_stay_apart(tmp_path):
    tints = np.random.default_rng(0).uniform(0.3, 1, (50, 3))
    for seed, tint in enumerate(tints):
        write_video(tmp_path / f"{seed}.mp4", panning(seed, 36, tint=tint))
    assert clipline.order(tmp_path).joins == []


@pytest.mark.parametrize(("width", "height"), [(2, 2), (1000, 4), (4, 1000)])
def test_pictures_of_any_shape_are_searched_for_a_clock(tmp_path, width, height):
    for seed in 0, 1:
        write_video(tmp_path / f"{seed}.mp4", panning(seed, 30, width=width, height=height))
    assert len(clipline.order(tmp_path).paths) == 2
