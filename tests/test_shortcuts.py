"""What spares work in a large pile must not change the answer."""

import gc
import random
import threading

import numpy as np
import pytest
from footage import decoded_frames, ffmpeg, film, panning, write_video

import clipline
from clipline.work import parallel_map


def segments(folder, seed, count):
    """An HLS stream of one-second segments, in order, under names that say nothing."""
    frames, sound = film(seed, count)
    whole = write_video(folder / f".{seed}.mp4", frames, sound=sound, keyframe_every=24)
    names = "-hls_segment_filename", folder / f"{seed}-%02d.ts", folder / ".list.m3u8"
    ffmpeg("-i", whole, "-c", "copy", "-f", "hls", "-hls_time", 1, *names)
    rng = random.Random(seed)
    return [file.rename(folder / f"{rng.getrandbits(32):x}.ts") for file in sorted(folder.glob(f"{seed}-*.ts"))]


def stored_entries(store):
    return sum(file.is_file() for file in store.rglob("*"))


def test_a_stream_is_ordered_and_joined_from_a_look_at_few_segments(empty_store, tmp_path):
    stream = segments(tmp_path / "pile", 1, 40)
    ordering = clipline.order(tmp_path / "pile")
    assert ordering.groups == [stream]
    assert {(join.reason, join.doubt) for join in ordering.joins} == {("the stream runs on", None)}
    assert stored_entries(empty_store) < len(stream) / 4
    (video,) = clipline.export.write_videos(ordering, tmp_path / "out").videos
    assert np.array_equal(decoded_frames(video.path, 32, 18), decoded_frames(tmp_path / "pile" / ".1.mp4", 32, 18))


def test_two_long_streams_that_start_alike_stay_apart(tmp_path):
    streams = [segments(tmp_path, seed, 14) for seed in (1, 2)]
    assert sorted(clipline.order(tmp_path).groups) == sorted(streams)


def test_timestamps_that_the_pictures_belie_settle_nothing(tmp_path):
    """Every other segment is from another stream, so that all timestamps run on."""
    first, second = (segments(tmp_path, seed, 14) for seed in (1, 2))
    joins = clipline.order(first[::2] + second[1::2]).joins
    assert not [join for join in joins if (join.before in first) != (join.after in first) and not join.doubt]


def test_a_copy_of_a_piece_inside_a_run_is_found(tmp_path):
    parts = np.split(panning(3, 48 * 12), 12)
    pieces = [write_video(tmp_path / f"{7 * index % 12}.mp4", part) for index, part in enumerate(parts)]
    ffmpeg("-i", pieces[5], "-vf", "scale=64:36", copy := tmp_path / "copy.mp4")
    ordering = clipline.order(tmp_path)
    assert ordering.recordings == [pieces]
    assert [(found.path, found.original) for found in ordering.duplicates] == [(copy, pieces[5])]


def test_a_piece_that_was_replaced_is_read_again(tmp_path):
    pieces = [write_video(tmp_path / f"{i}.mp4", part) for i, part in enumerate(np.split(panning(4, 48 * 3), 3))]
    assert clipline.order(tmp_path).groups == [pieces]
    write_video(pieces[2], panning(5, 48))
    assert clipline.order(tmp_path).groups == [pieces[:2], pieces[2:]]


def test_a_stopped_join_goes_on_from_the_videos_that_it_finished(tmp_path, monkeypatch):
    for seed in 1, 2:
        for index, part in enumerate(np.split(panning(seed, 96), 2)):
            write_video(tmp_path / "pile" / f"{seed}-{index}.mp4", part)
    ordering, out = clipline.order(tmp_path / "pile"), tmp_path / "out"
    write_joined = clipline.export.videos.write_joined

    def stop_at_the_second(parts, target):
        if target.stem == "recording-02":
            raise KeyboardInterrupt
        return write_joined(parts, target)

    with monkeypatch.context() as patch:
        patch.setattr("clipline.export.videos.write_joined", stop_at_the_second)
        with pytest.raises(KeyboardInterrupt):
            clipline.export.write_videos(ordering, out)
    finished = (out / "recording-01.mp4").stat().st_ino
    written = clipline.export.write_videos(ordering, out)
    assert [video.path.name for video in written.videos] == ["recording-01.mp4", "recording-02.mp4"]
    assert written.videos[0].path.stat().st_ino == finished
    assert written.totals.written_seconds == pytest.approx(8, abs=0.1)
    with pytest.raises(clipline.CliplineError, match="--overwrite"):
        clipline.export.write_videos(ordering, out)


def test_work_that_is_abandoned_does_not_wait_for_its_threads():
    release, finished = threading.Event(), []

    def work(number):
        if number:
            finished.append(release.wait(10))

    results = parallel_map(work, range(2))
    next(results)
    del results
    gc.collect()
    assert not finished
    release.set()
