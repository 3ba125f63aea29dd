"""Joined videos are checked with the ffmpeg command, which also cuts their pieces."""

import json
import re
import resource
import shutil
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import opentimelineio as otio
import pytest
from footage import SAMPLE_RATE, ffmpeg, film, panning, with_text_track, write_video
from scipy.signal import correlate

import clipline
from clipline import Join, Ordering
from clipline.export import write_numbered, write_report, write_timeline, write_videos


def given(clips, overlaps=None):
    joins = [Join(a, b, 1, s) for (a, b), s in zip(pairwise(clips), overlaps or [0] * (len(clips) - 1), strict=True)]
    return Ordering(clips, [clips], joins)


def joined(ordering, folder):
    written = write_videos(ordering, folder / "out")
    assert not written.failed
    return written.videos[0]


def pictures(path):
    raw = ffmpeg(
        "-i", path, "-fps_mode", "passthrough", "-vf", "scale=64:36", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    return np.frombuffer(raw, np.uint8).reshape(-1, 36, 64, 3).astype(float)


def samples(path):
    """As a player that closes every hole hears it."""
    return np.frombuffer(ffmpeg("-i", path, "-ac", 1, "-ar", 8000, "-f", "f32le", "-"), np.float32)


def assert_in_step(path, original, skip=()):
    ours, theirs = samples(path), samples(original)
    for start in range(2000, len(theirs) - 6000, 4000):
        if not any(a - 0.5 < start / 8000 < b for a, b in skip):
            fits = correlate(ours[start - 2000 : start + 5000], theirs[start : start + 3000], "valid")
            assert abs(fits.argmax() - 2000) / 8000 < 0.04, start / 8000


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    frames, tune = film(2, 12)
    noise = np.random.default_rng(0).normal(0, 0.1, len(tune))
    return write_video(tmp_path_factory.mktemp("master") / "master.mp4", frames, sound=tune / 5 + noise)


PRESETS = "medium", "ultrafast"  # a frame that is decoded under the other one's headers is ruined


def recut(master, folder, spans, *options, suffix=".mp4"):
    clips = [folder / f"{index}{suffix}" for index in range(len(spans))]
    for index, (clip, (start, end)) in enumerate(zip(clips, spans, strict=True)):
        ffmpeg(
            "-ss",
            start,
            "-i",
            master,
            "-t",
            end - start,
            "-crf",
            16 + index,
            "-preset",
            PRESETS[index % 2],
            *options,
            clip,
        )
    return clips


HEVC = "-c:v", "libx265", "-x265-params", "log-level=none:keyint=48"


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".mp4", ("-g", 48)),
        (".mkv", ("-g", 48, "-c:a", "libopus")),
        (".ts", ("-g", 48)),
        (".mp4", HEVC),
        (".ts", ("-c:v", "mpeg2video", "-bf", 2, "-q:v", 2)),
        (".webm", ("-g", 48, "-deadline", "realtime")),
        (".mov", ("-c:v", "mjpeg", "-q:v", 2, "-c:a", "pcm_s16le")),
    ],
)
def test_a_video_split_at_keyframes_comes_back_the_same(master, tmp_path, suffix, options):
    ffmpeg("-i", master, *options, whole := tmp_path / f"whole{suffix}")
    ffmpeg(
        "-i",
        whole,
        "-c",
        "copy",
        "-f",
        "segment",
        "-segment_times",
        "3.9,7.9",
        "-reset_timestamps",
        1,
        tmp_path / f"p%d{suffix}",
    )
    clips = sorted(tmp_path.glob("p*"))
    ordering = clipline.order(clips)
    assert ordering.groups == [clips]
    video = joined(ordering, tmp_path)
    assert video.notes == []
    np.testing.assert_array_equal(pictures(video.path), pictures(whole))
    assert_in_step(video.path, whole)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".mp4", ()), (".mkv", ()), (".ts", ()), (".mp4", HEVC), (".avi", ("-q:v", 2, "-c:a", "pcm_s16le"))],
)
def test_overlaps_are_trimmed_to_the_frame(master, tmp_path, suffix, options):
    clips = recut(master, tmp_path, [(0, 3), (2.375, 6), (3.25, 8.5), (8.125, 10), (10, 12)], *options, suffix=suffix)
    video = joined(clipline.order(clips), tmp_path)
    assert not any(note.startswith("pictures") for note in video.notes)
    ours, theirs = pictures(video.path), pictures(master)
    assert len(ours) == len(theirs)
    assert np.abs(ours - theirs).mean((1, 2, 3)).max() < 5
    assert_in_step(video.path, master)


def test_pieces_that_an_edit_list_starts(master, tmp_path):
    ffmpeg("-i", master, "-g", 36, "-bf", 0, whole := tmp_path / "whole.mp4")
    video = joined(given(recut(whole, tmp_path, [(0, 4), (4, 8), (8, 12)], "-c", "copy")), tmp_path)
    assert video.notes == ["36 frames at the cuts re-encoded, the rest copied"]
    assert np.abs(pictures(video.path) - pictures(whole)).mean((1, 2, 3)).max() < 3
    assert_in_step(video.path, whole)


@pytest.mark.parametrize("codec", ["aac", "libmp3lame", "ac3"])
@pytest.mark.parametrize(("other", "note"), [(("-an",), None), (("-ar", 44100, "-ac", 2), "sound re-encoded")])
def test_a_clip_with_no_sound_or_another(master, tmp_path, codec, other, note):
    clips = recut(master, tmp_path, [(0, 4), (4, 7), (7, 12)], "-c:a", codec)
    ffmpeg("-ss", 4, "-i", master, "-t", 3, *other, clips[1])
    video = joined(given(clips), tmp_path)
    assert [text.partition(":")[0] for text in video.notes] == [note] * bool(note)
    assert_in_step(video.path, master, skip=[] if note else [(4, 7)])
    assert (np.abs(samples(video.path)[34000:54000]).max() > 0.01) == bool(note)


def test_unlike_clips_are_encoded_upright_and_it_is_said(tmp_path):
    frames, tune = film(3, 6)
    clips = [
        write_video(tmp_path / "a.mp4", frames[:48], sound=tune[: 2 * SAMPLE_RATE]),
        write_video(tmp_path / "b.mp4", np.rot90(frames[48:96], -1, (1, 2)), rotation=90),
        write_video(tmp_path / "c.mp4", frames[96:, :, 28:100]),
    ]
    video = joined(given(clips), tmp_path)
    assert video.notes == ["pictures re-encoded: the clips differ in size"]
    expected = frames.copy()
    expected[96:, :, :28] = expected[96:, :, 100:] = 0
    assert np.abs(pictures(video.path) - pictures(write_video(tmp_path / "e.mp4", expected))).mean((1, 2, 3)).max() < 5
    assert len(samples(video.path)) == pytest.approx(6 * 8000, abs=320)


def test_rotation_is_kept_in_a_copy(tmp_path):
    clips = [write_video(tmp_path / f"{i}.mp4", f, rotation=90) for i, f in enumerate(np.split(panning(0, 96), 2))]
    video = joined(given(clips, [0.5]), tmp_path)
    with av.open(video.path) as container:
        assert next(container.decode(video=0)).rotation == 90


def test_subtitles_are_retimed_and_the_timecode_kept(master, tmp_path):
    clips = recut(master, tmp_path, [(0, 4), (3, 7), (7, 9)])
    (tmp_path / "0.srt").write_text("1\n00:00:02,500 --> 00:00:04,000\n<i>café</i>\ntwo\n", "cp1252")
    (tmp_path / "1.srt").write_text("1\n00:00:00,000 --> 00:00:01,500\n<i>café</i>\ntwo\n", "cp1252")
    (tmp_path / "1.fr.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nbonjour\n")
    (tmp_path / "inner.srt").write_text("1\n00:00:00,500 --> 00:00:01,000\ninside\n")
    clips[2] = with_text_track(clips[2], tmp_path / "inner.srt", tmp_path / "2.mkv")
    ffmpeg("-i", clips[0], "-c", "copy", "-timecode", "01:00:00:00", first := tmp_path / "0.mov")
    (video,) = write_videos(given([first, *clips[1:]], [1, 0]), tmp_path / "out", subtitle_encoding="cp1252").videos
    assert video.path.with_suffix(".srt").read_text("utf-8").strip().split("\n\n") == [
        "1\n00:00:02,500 --> 00:00:04,500\n<i>café</i>\ntwo",
        "2\n00:00:07,500 --> 00:00:08,000\ninside",
    ]
    assert "00:00:04,000 --> 00:00:05,000\nbonjour" in video.path.with_suffix(".fr.srt").read_text()
    assert not any("could not be kept" in note for note in video.notes)
    with av.open(video.path) as container:
        assert container.streams.video[0].metadata["timecode"] == "01:00:00:00"


def test_outputs_and_originals_are_safe(run, tmp_path, pieces):
    clips = [shutil.copy(piece, tmp_path / f"recording-0{index}.mp4") for index, piece in enumerate(pieces, start=1)]
    assert "one of the clips" in run("order", *clips, "--join", tmp_path, "--overwrite", status=2).stderr
    assert "one of the clips" in run("order", *clips, "--report", clips[0], "--overwrite", status=2).stderr
    assert [clip.read_bytes() for clip in clips] == [piece.read_bytes() for piece in pieces]
    call = "order", *clips, shutil.copy(pieces[0], tmp_path / "twice.mp4"), "--join", tmp_path / "out"
    assert "from 4 clips; copied without re-encoding" in run(*call).stderr
    assert "--overwrite" in run(*call, status=2).stderr
    run(*call, "--overwrite")
    assert [len(pictures(video)) for video in (tmp_path / "out").glob("recording-*")] == [192]


def test_a_full_disk_leaves_no_video(run, tmp_path, pieces):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run("order", *pieces)
    assert (
        "recording-01.mp4: cannot be written"
        in run("order", *pieces, "--join", tmp_path, status=1, preexec_fn=limited).stderr
    )
    assert not list(tmp_path.iterdir())


def test_the_timeline_is_frame_exact_at_film_rate(tmp_path):
    rate, frames = Fraction(24000, 1001), panning(1, 300)
    spans = {'a <b>&%20 "é".mp4': (0, 101), "b.mkv": (88, 200), "c.mp4": (200, 300)}
    clips = [write_video(tmp_path / name, frames[a:b], rate=rate) for name, (a, b) in spans.items()]
    write_timeline(clipline.order(clips), tmp_path / "t.otio")
    timeline = otio.adapters.read_from_file(str(tmp_path / "t.otio"))
    found = timeline.find_clips()
    assert [clip.name for clip in found] == list(spans)
    assert [clip.media_reference.target_url for clip in found] == [clips[0].as_uri(), *map(str, clips[1:])]
    assert [(c.source_range.start_time.value, c.source_range.duration.value) for c in found] == [
        (0, 101),
        (13, 99),
        (0, 100),
    ]
    assert (timeline.duration().value, timeline.duration().rate) == (300, float(rate))


@pytest.mark.parametrize("copy", [False, True])
def test_numbered_files_sort_in_order(tmp_path, pieces, copy):
    write_numbered(clipline.order(pieces), tmp_path, copy=copy)
    files = sorted(tmp_path.iterdir())
    assert [file.read_bytes() for file in files] == [piece.read_bytes() for piece in pieces]
    assert {file.is_symlink() for file in files} == {not copy}


def test_an_edited_order_is_exported(run, tmp_path, examples):
    saved = json.loads(run("order", *examples, "--json").stdout)
    names = saved["groups"][0]
    edited = {"groups": [names[3:], names[1:3]]}  # the second holds the overlap, which must be measured again
    (tmp_path / "order.json").write_text(json.dumps(edited), "utf-16")
    run("export", tmp_path / "order.json", "--join", tmp_path / "out")
    counts = [len(pictures(clip)) for clip in examples]
    made = [len(pictures(video)) for video in sorted((tmp_path / "out").glob("recording-*"))]
    assert made == [sum(counts[3:]), sum(counts[1:3]) - 10]
    for content, cause in [
        ({"groups": [names, names[:1]]}, "stands twice"),
        ({"groups": [["gone.mp4"]]}, "there is no gone.mp4"),
        (saved | {"paths": names[::-1]}, 'only "groups" is read'),
        (saved | {"version": 2}, "newer clipline"),
        ([], "not an order"),
    ]:
        (tmp_path / "order.json").write_text(json.dumps(content))
        with pytest.raises(clipline.CliplineError, match=cause):
            clipline.load_ordering(tmp_path / "order.json")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_in_a_browser(tmp_path, pieces, chromium, scheme):
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=document.title=1>\"'$title.mp4"
    clips = [shutil.copy(pieces[0], tmp_path / name), *pieces[1:]]
    ordering = given(clips)
    ordering.joins[1] = Join(clips[1], clips[2], 0.5, 0, "another order may fit")
    write_report(ordering, tmp_path / "r.html")
    with sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=chromium).new_page(color_scheme=scheme)
        requests = []
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto((tmp_path / "r.html").as_uri())
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
        assert (page.locator("nav img").count(), page.locator("article img").count()) == (4, 6)
        assert (page.title(), page.locator("figcaption").first.inner_text()) == ("1 recording · clipline", name)
        assert set(requests) <= {"file", "data"}
        red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red > 128) == (scheme == "light")
        page.get_by_text("Only the 1 join to check").click()
        assert ["50%" in text for text in page.locator("article:visible").all_inner_texts()] == [True]


def test_a_still_whose_sound_lies_wholly_within_another(tmp_path):
    frames, noise = panning(0, 1).repeat(36, 0), np.random.default_rng(0).normal(0, 0.1, 72000)
    clips = [write_video(tmp_path / f"{n}.mp4", frames[:n], sound=noise[: 2000 * n]) for n in (24, 36)]
    ordering = clipline.order(clips)
    write_report(ordering, tmp_path / "r.html")
    assert [copy.path for copy in ordering.duplicates] == clips[:1]
    assert len(pictures(joined(ordering, tmp_path).path)) == 36
