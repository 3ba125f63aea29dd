"""Grouping, repeats and corrections."""

import shutil
from itertools import pairwise

import numpy as np
import pytest
from footage import SAMPLE_RATE, ffmpeg, flat, melody, panning, write_video

import clipline
from clipline.ordering import networks

TINTS = [(1, 0.5, 0.3), (0.3, 0.9, 0.4), (0.3, 0.4, 1), (0.9, 0.9, 0.9)]


def scene(seed, seconds):
    return panning(seed, round(24 * seconds), tint=TINTS[seed % 4])


def cut(folder, name, frames, spans, sound=None, **options):
    def heard(start, end):
        return None if sound is None else sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]

    return [
        write_video(folder / f"{name}{i}.mp4", frames[round(24 * a) : round(24 * b)], sound=heard(a, b), **options)
        for i, (a, b) in enumerate(spans)
    ]


THREE = [(0, 2), (2, 4), (4, 6)]


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    """Two recordings and a stray."""
    folder = tmp_path_factory.mktemp("pile")
    return [
        cut(folder, "a", scene(0, 6), THREE, melody(0, 6)),
        cut(folder, "b", scene(1, 6), [(0, 2.5), (2, 4), (4, 6)], melody(1, 6)),
        cut(folder, "c", scene(2, 2), [(0, 2)], melody(2, 2)),
    ]


def test_a_pile_falls_into_its_recordings(pile):
    ordering = clipline.order(pile[0][0].parent)
    assert sorted(ordering.groups) == pile
    assert sorted(ordering.paths) == [clip for group in pile for clip in group]
    assert [(j.before, j.after) for j in ordering.joins] == [p for group in ordering.groups for p in pairwise(group)]


def test_one_sequence_keeps_all_together(pile):
    ordering = clipline.order(pile[0][0].parent, one_sequence=True)
    assert ordering.groups == [ordering.paths] == [clipline.order(pile[0][0].parent).paths]


def test_lost_seconds_and_a_cut_under_running_sound_do_not_split(tmp_path):
    lossy = cut(tmp_path, "a", scene(0, 9), [(0, 2), (3.5, 5.5), (7, 9)])
    edited = cut(tmp_path, "b", np.concatenate([scene(1, 2), scene(2, 2)]), THREE[:2], melody(1, 4))
    assert sorted(clipline.order(tmp_path).groups) == [lossy, edited]


@pytest.mark.parametrize("room_noise", [0, 0.02])
@pytest.mark.parametrize("content_only", [False, True])
def test_a_cut_under_running_sound_in_a_split_without_re_encoding(tmp_path, room_noise, content_only):
    sound = melody(3, 6) + np.random.default_rng(0).normal(0, room_noise, 6 * SAMPLE_RATE)
    whole = write_video(tmp_path / "whole.mp4", np.concatenate([scene(1, 3), scene(2, 3)]), sound=sound)
    ffmpeg("-i", whole, "-c", "copy", "-f", "segment", "-segment_times", 2.9, tmp_path / "%d.ts")
    clips = [tmp_path / "0.ts", tmp_path / "1.ts"]
    assert clipline.order(clips, content_only=content_only).groups == [clips]


def test_a_shared_song_does_not_join_recordings(tmp_path):
    groups = [cut(tmp_path, name, scene(seed, 6), THREE, melody(7, 6)) for seed, name in enumerate("ab")]
    assert sorted(clipline.order(tmp_path).groups) == groups


@pytest.mark.parametrize("spans", [[(0, 4), (4, 8)], [(0, 3.5), (3.5, 8)]])
def test_a_shared_intro_does_not_join_recordings(tmp_path, spans):
    films = [np.concatenate([scene(3, 2.5), scene(seed, 5.5)]) for seed in (0, 1)]
    groups = [cut(tmp_path, "a", films[0], [(0, 4), (4, 8)]), cut(tmp_path, "b", films[1], spans)]
    ordering = clipline.order(tmp_path)
    assert (sorted(ordering.groups), ordering.duplicates) == (groups, [])


def test_fading_to_black_joins_nothing(tmp_path):
    black = np.zeros((6, 72, 128, 3), np.uint8)
    write_video(tmp_path / "a.mp4", np.concatenate([scene(0, 2), black]))
    write_video(tmp_path / "b.mp4", np.concatenate([black, scene(2, 2)]))
    assert len(clipline.order(tmp_path).groups) == 2


@pytest.mark.parametrize(("rate", "frames"), [(24, 49), (24, 113), (24, 240), (30, 151)])
@pytest.mark.parametrize("keys", [24, 250])
def test_long_overlaps_are_measured_to_the_frame(tmp_path, keys, rate, frames):
    whole = panning(5, 700)
    clips = [
        write_video(tmp_path / n, f, rate=rate, keyframe_every=keys)
        for n, f in [("a.mp4", whole[:400]), ("b.mkv", whole[400 - frames :])]
    ]
    ordering = clipline.order(clips)
    assert ordering.groups == [clips]
    assert ordering.joins[0].overlap_seconds == pytest.approx(frames / rate, abs=0.002)


@pytest.mark.parametrize("calm", [10, 11, 13])
def test_motion_that_stops_just_before_a_seam_shows_no_overlap(tmp_path, calm):
    moving = panning(0, 120, speed=3)
    frames = np.concatenate([moving[:60], moving[60:61].repeat(calm + 30, 0), moving[61:]])
    clips = cut(tmp_path, "a", frames, [(0, (60 + calm) / 24), ((60 + calm) / 24, 6)])
    (join,) = clipline.order(clips, one_sequence=True).joins
    assert (join.before, join.overlap_seconds) == (clips[0], 0)


def test_sound_measures_an_overlap_where_nothing_moves(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * SAMPLE_RATE)
    clips = cut(tmp_path, "a", scene(0, 1)[:1].repeat(120, 0), [(0, 3), (2, 5)], noise)
    (join,) = clipline.order(clips).joins
    assert (join.before, join.overlap_seconds) == (clips[0], pytest.approx(1, abs=0.005))


def test_duplicates_are_found_and_the_best_is_kept(tmp_path):
    frames = panning(0, 144, width=256, height=144)
    clips = cut(tmp_path, "a", frames, THREE, melody(0, 6))
    small = write_video(tmp_path / "small.mkv", frames[48:96].reshape(48, 72, 2, 128, 2, 3).mean((2, 4)).astype("u1"))
    slow = write_video(tmp_path / "slow.mp4", frames[96::2], rate=12)
    ordering = clipline.order(tmp_path)
    assert ordering.duplicates == [clipline.Duplicate(small, clips[1]), clipline.Duplicate(slow, clips[2])]
    assert (ordering.groups, ordering.recordings) == ([clips, [small], [slow]], [clips])
    assert ordering.paths == [*clips[:2], small, clips[2], slow]


def test_clips_that_differ_only_in_the_middle_or_in_sound_are_no_duplicates(tmp_path):
    for seed in 0, 1:
        write_video(tmp_path / "middle" / f"{seed}.mp4", np.concatenate([scene(3, 5), scene(seed, 6), scene(2, 5)]))
        write_video(tmp_path / "sound" / f"{seed}.mp4", scene(3, 1)[:1].repeat(72, 0), sound=melody(seed, 3))
    assert not clipline.order(tmp_path / "middle").duplicates
    assert not clipline.order(tmp_path / "sound").duplicates


def test_an_excerpt_is_found(tmp_path):
    whole, excerpt = cut(tmp_path, "a", panning(0, 24 * 50), [(0, 50), (28.5, 33)])
    assert clipline.order(tmp_path).duplicates == [clipline.Duplicate(excerpt, whole, 28.5)]


def test_corrections_are_obeyed_with_no_network_run(pile, monkeypatch):
    (a, b, (stray,)), folder = pile, pile[0][0].parent
    clipline.order(folder)
    monkeypatch.setattr(networks, "run_network", None)
    assert [*a, stray] in clipline.order(folder, force=[(a[2], stray)]).groups
    assert clipline.order(folder, first=b[1]).paths[0] == b[1]
    assert (a[0], a[1]) not in [(j.before, j.after) for j in clipline.order(folder, forbid=[a[:2]]).joins]
    assert sorted(clipline.order(folder, apart=[a[1:]]).groups) == [a[:2], a[2:], b, [stray]]


@pytest.mark.parametrize(
    ("corrections", "cause"),
    [
        ({"force": ["01"], "forbid": ["01"]}, r"a0.mp4 then .*a1.mp4 is both forced and forbidden"),
        ({"force": ["01", "02"]}, "both .* are forced"),
        ({"force": ["02", "12"]}, "both .* are forced"),
        ({"force": ["01", "12", "20"]}, "is a loop"),
        ({"force": ["01"], "first": "1"}, "a1.mp4 is pinned first"),
        ({"force": ["00"]}, "with itself"),
        ({"force": ["01", "12"], "apart": ["02"]}, "as two recordings contradicts"),
        ({"first": "01", "one_sequence": True}, "as the first contradicts"),
        ({"force": ["01"], "alone": "0"}, "alone contradicts"),
        ({"first": "3"}, "not among the clips"),
    ],
)
def test_contradictions_are_named(pile, corrections, cause):
    def named(value):
        return (
            value
            if value is True
            else [named(v) for v in value]
            if isinstance(value, list)
            else [clips[int(i)] for i in value]
        )

    clips = pile[0] + pile[2]
    with pytest.raises(clipline.SettingError, match=cause):
        clipline.order(pile[0], **{kind: named(value) for kind, value in corrections.items()})


def test_a_correction_leaves_the_other_joins_as_they_are(pile):
    def joins(**corrections):
        return {(join.before, join.after) for join in clipline.order(pile[0][0].parent, **corrections).joins}

    a, b, _ = pile
    assert joins(forbid=[a[:2], b[1:]]) == joins() - {tuple(a[:2]), tuple(b[1:])}
    assert joins(alone=a[1].name) == joins() - set(pairwise(a))
    assert joins(force=[(a[0], b[1])]) == joins() - {tuple(a[:2]), tuple(b[:2])} | {(a[0], b[1])}


def test_one_pair_in_place_of_a_list_and_a_name_that_two_clips_have(pile, tmp_path):
    a = pile[0]
    with pytest.raises(clipline.SettingError, match=r"force takes a list of pairs of clips, such as \[\(a, b\)\]"):
        clipline.order(a, force=(a[0], a[1]))
    with pytest.raises(clipline.SettingError, match="both have this name"):
        clipline.order([a[0], shutil.copy(a[1], tmp_path / a[0].name)], alone=a[0].name)


def test_corrections_through_the_command(run, pile):
    a = pile[0]
    assert run("order", *a, "--first", a[1], "--force", a[2], a[0]).stdout.split() == list(map(str, [*a[1:], a[0]]))
    assert "contradict" in run("order", *a, "--force", *a[:2], "--forbid", *a[:2], status=2).stderr


def test_a_copy_of_a_still_is_a_duplicate(tmp_path):
    clip = write_video(tmp_path / "a.mp4", flat([90] * 30))
    shutil.copy(clip, tmp_path / "b.mp4")
    assert len(clipline.order(tmp_path).duplicates) == 1
