"""Nothing goes without proof, and what is proved goes."""

import shutil

import numpy as np
import pytest
from footage import SAMPLE_RATE, decoded_frames, ffmpeg, film, flat, melody, panning, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

import clipline
from clipline import Duplicate
from clipline.export import write_videos

pytestmark = pytest.mark.filterwarnings("ignore::clipline.CliplineWarning")


def assert_all_is_kept(clips):
    ordering = clipline.order(clips)
    assert ordering.duplicates == []
    assert [join.overlap_seconds for join in ordering.joins if join.overlap_seconds] == []


def split(folder, frames, count, sound=None):
    sounds = [None] * count if sound is None else np.split(sound, count)
    pieces = zip(np.split(frames, count), sounds, strict=True)
    return [write_video(folder / f"{index}.mp4", some, sound=heard) for index, (some, heard) in enumerate(pieces)]


def hiss(seed, seconds, level=0.1):
    return np.random.default_rng(seed).normal(0, level, round(seconds * SAMPLE_RATE))


def swinging(count, period):
    """A ball before a still picture, with a little noise."""
    frames = panning(0, 1).repeat(count, 0) // 2
    for index, frame in enumerate(frames):
        left = round(58 + 50 * np.sin(2 * np.pi * index / period))
        frame[30:42, left : left + 12] = 240
    return frames + np.random.default_rng(0).integers(0, 4, frames.shape, np.uint8)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    frames = panning(0, 24 * 6, width=256, height=144)
    path = tmp_path_factory.mktemp("master") / "master.mp4"
    return write_video(path, frames, sound=melody(0, 6), keyframe_every=24)


def altered(source, target, *options):
    ffmpeg("-i", source, "-crf", 23, "-preset", "veryfast", *options, target)
    return target


@pytest.mark.parametrize(
    "change",
    [
        ("-vf", "drawbox=40:40:7:7:black:t=fill:enable='eq(n,70)'"),
        ("-vf", "drawbox=250:138:6:6:white:t=fill"),
        ("-vf", "drawbox=100:60:14:14:black@0.4:t=fill"),
        ("-vf", "hue=h=120:enable='between(t,3,3.1)'"),
        ("-vf", "pad=iw:ih+48:0:24,drawbox=100:174:30:8:white:t=fill:enable='between(t,2.5,3)'"),
        ("-af", "aeval='if(between(t,2.5,3),0.1*sin(9000*t),val(0))':c=same"),
    ],
)
def test_a_version_that_differs_in_one_detail_is_kept(master, tmp_path, change):
    assert_all_is_kept([master, altered(master, tmp_path / "version.mp4", *change)])


def test_a_word_on_a_slide_counts(tmp_path):
    fade = np.minimum(np.minimum(np.arange(72), np.arange(72)[::-1]) / 12, 1)[:, None, None, None]
    for index in range(3):
        slide = np.full((72, 128, 3), 255)
        slide[30:37, 20 + 3 * index : 22 + 3 * index] = 60
        write_video(tmp_path / f"{index}.mp4", (fade * slide).astype(np.uint8))
    assert_all_is_kept(tmp_path)


def test_each_channel_counts(master, tmp_path):
    for channel in 0, 1:  # their mixes to mono are equal
        beep = f"aeval='val(ch)+0.1*sin(9000*t)*between(t,3,3.5)*eq(ch,{channel})':c=same"
        altered(master, tmp_path / f"{channel}.mp4", "-af", f"pan=stereo|c0=c0|c1=c0,{beep}")
    assert_all_is_kept(tmp_path)


def test_other_noise_and_another_second_track_count(master, tmp_path):
    for seed in 0, 1:
        clip = write_video(tmp_path / "noise" / f"{seed}.mp4", panning(0, 72), sound=hiss(seed, 3))
        tracks = "-map", "0:v", "-map", "0:a", "-map", "1:a", "-c", "copy"
        ffmpeg("-i", master, "-i", clip, *tracks, tmp_path / f"{seed}.mkv")
    assert_all_is_kept(tmp_path / "noise")
    assert_all_is_kept(sorted(tmp_path.glob("*.mkv")))


@pytest.mark.parametrize(("period", "pieces", "length"), [(31, 3, 96), (168, 4, 240), (168, 8, 96), (72, 3, 72)])
def test_a_loop_proves_nothing(tmp_path, period, pieces, length):
    assert_all_is_kept(split(tmp_path, swinging(pieces * length, period), pieces))


@pytest.mark.parametrize("period", [1.5, 5])
def test_beeps_prove_nothing(tmp_path, period):
    since = np.arange(16 * SAMPLE_RATE) / SAMPLE_RATE % period
    beeps = 0.5 * np.sin(25000 * since**2 + 1900 * since) * (since < 0.2) + hiss(0, 16, 0.001)
    assert_all_is_kept(split(tmp_path, panning(0, 1).repeat(16 * 24, 0), 4, beeps))


def test_black_ends_and_darkness_prove_nothing(tmp_path):
    black = np.zeros((30, 72, 128, 3), np.uint8)
    for seed in 0, 1:
        write_video(tmp_path / "black" / f"{seed}.mp4", np.concatenate([black, panning(seed, 30), black]))
    assert_all_is_kept(tmp_path / "black")
    assert_all_is_kept(split(tmp_path / "dark", np.random.default_rng(0).integers(0, 9, (144, 72, 128, 3), "u1"), 3))


def test_equal_segments_of_a_still_stream_are_no_copies(tmp_path):
    still = write_video(tmp_path / "still.mp4", flat([90] * 48))
    for start in 10, 12:
        ffmpeg("-i", still, "-c", "copy", "-output_ts_offset", start, tmp_path / f"{start}.ts")
    assert_all_is_kept(sorted(tmp_path.glob("*.ts")))


def test_an_overlap_is_kept_if_only_the_earlier_clip_has_its_caption_or_its_sound(tmp_path):
    frames, tune = film(0, 7)
    captioned = frames[:96].copy()
    captioned[80:90, 60:66, 40:60] = 255
    later = write_video(tmp_path / "later.mp4", frames[72:])
    for earlier in (
        write_video(tmp_path / "caption.mp4", captioned),
        write_video(tmp_path / "sound.mp4", frames[:96], sound=tune[: 4 * SAMPLE_RATE]),
    ):
        assert_all_is_kept([earlier, later])
        assert clipline.order([earlier, later]).groups == [[earlier, later]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rough.mp4", ("-crf", 30, "-b:a", "48k")),
        ("small.webm", ("-s", "128x72", "-deadline", "realtime")),
        ("mute.mp4", ("-an",)),
        ("quiet.mkv", ("-af", "volume=0.5", "-c:a", "libmp3lame")),
        ("boxed.mp4", ("-vf", "pad=iw:ih+48:0:24")),
        ("remuxed.ts", ("-c", "copy")),
    ],
)
def test_a_copy_goes(master, tmp_path, name, options):
    copy = altered(master, tmp_path / name, *options)
    (duplicate,) = clipline.order([master, copy]).duplicates
    assert duplicate == Duplicate(copy, master) or (name == "remuxed.ts" and duplicate == Duplicate(master, copy))


def test_the_master_beats_any_number_of_small_copies(master, tmp_path):
    copies = [altered(master, tmp_path / f"{crf}.mp4", "-s", "128x72", "-crf", crf) for crf in range(16, 22)]
    ordering = clipline.order([master, *copies, shutil.copy(copies[0], tmp_path / "again.mp4")])
    assert ordering.recordings == [[master]]


def test_a_large_mute_copy_and_a_small_one_with_sound_both_stay(master, tmp_path):
    mute, small = altered(master, tmp_path / "a.mp4", "-an"), altered(master, tmp_path / "b.mp4", "-s", "128x72")
    assert_all_is_kept([mute, small])


@pytest.mark.parametrize("place", [0.1, 0.5])
def test_the_undamaged_copy_is_kept(master, tmp_path, place):
    content = bytearray(master.read_bytes())
    start = round(place * len(content))
    content[start : start + 2000] = bytes(2000)
    (damaged := tmp_path / "damaged.mp4").write_bytes(content)
    small = altered(master, tmp_path / "small.mp4", "-s", "128x72")
    assert clipline.order([damaged, small]).duplicates == [Duplicate(damaged, small)]


@pytest.mark.parametrize("keys", [24, 9999])
def test_a_long_overlap_and_excerpts_go_by_default(tmp_path, keys):
    whole = panning(0, 24 * 60)
    spans = {"a": (0, 40), "b": (15, 60), "start": (0, 3), "middle": (6.5, 9), "brief": (50, 50.75)}
    a, b, start, middle, brief = (
        write_video(tmp_path / f"{name}.mp4", whole[round(24 * first) : round(24 * last)], keyframe_every=keys)
        for name, (first, last) in spans.items()
    )
    ordering = clipline.order(tmp_path)
    assert (ordering.recordings, ordering.joins[0].overlap_seconds) == ([[a, b]], 25)
    assert set(ordering.duplicates) == {Duplicate(start, a, 0), Duplicate(middle, a, 6.5), Duplicate(brief, b, 35)}


def test_touching_pieces_go_beside_their_whole(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", frames := panning(0, 24 * 18))
    split(tmp_path, frames, 6)
    assert clipline.order(tmp_path).recordings == [[whole]]


def test_excerpts_looks_even_where_all_joins_are_explained(tmp_path):
    frames = panning(0, 24 * 36)
    whole = [write_video(tmp_path / f"w{i}.mp4", part) for i, part in enumerate(np.split(frames, [48, 24 * 34]))]
    split(tmp_path, frames[240:336], 2)
    assert clipline.order(tmp_path, excerpts=True).recordings == [whole]


def test_a_long_overlap_in_a_still_goes_by_its_sound(tmp_path):
    frames, sound = panning(0, 1).repeat(24 * 9, 0), hiss(0, 13)
    clips = [
        write_video(tmp_path / f"{t}.mp4", frames, sound=sound[t * SAMPLE_RATE :][: 9 * SAMPLE_RATE]) for t in (0, 4)
    ]
    (join,) = clipline.order(clips).joins
    assert (join.before, join.overlap_seconds) == (clips[0], 5)


def shot(kind, seed, count):
    if kind == "still":
        return panning(seed, 1).repeat(count, 0)
    if kind == "loop":
        return swinging(count, 17 + 9 * seed)
    frames = panning(seed, count, speed=2)
    if kind == "fade":
        return (frames * np.sin(np.linspace(0, np.pi, count))[:, None, None, None]).astype(np.uint8)
    return frames


SHOTS = st.tuples(st.sampled_from(["still", "loop", "fade", "pan"]), st.integers(0, 2), st.integers(12, 60))
# The frames that a piece lasts, those that it repeats of the piece before, and what else of it is in the pile.
PIECES = st.tuples(st.integers(24, 60), st.sampled_from([0, 0, 4, 12, 20]), st.sampled_from(["", "copy", "caption"]))


@settings(max_examples=12)
@given(shots=st.lists(SHOTS, min_size=3, max_size=5), pieces=st.lists(PIECES, min_size=2, max_size=5))
def test_every_distinct_frame_that_goes_in_comes_out(tmp_path_factory, shots, pieces):
    folder, frames, end = tmp_path_factory.mktemp("random"), np.concatenate([shot(*one) for one in shots]), 0
    for index, (count, repeated, extra) in enumerate(pieces):
        start = max(0, end - repeated)
        if (end := min(start + count, len(frames))) - start < 2:
            break
        some = frames[start:end].copy()
        write_video(folder / "pile" / f"{index}.mp4", some)
        if extra == "caption":
            some[len(some) // 2, 56:64, 10 * index : 10 * index + 16] = np.tile([0, 0, 255, 255], 4)[:, None]
        if extra:
            write_video(folder / "pile" / f"{index}-{extra}.mkv", some, keyframe_every=10)
    written = write_videos(clipline.order(folder / "pile"), folder / "out")
    assert not written.failed

    def places(paths):
        grey = np.concatenate([decoded_frames(path, 64, 36) for path in paths]).mean(-1)
        return grey.reshape(len(grey), -1)

    came_out = places(video.path for video in written.videos)
    for frame in places((folder / "pile").iterdir()):
        assert np.abs(came_out - frame).max(1).min() < 40  # two encodings of a sharp edge differ by 25
