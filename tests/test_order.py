import shutil
from itertools import pairwise

import numpy as np
import pytest
import safetensors.numpy
from footage import SAMPLE_RATE, film, flat, melody, panning, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

import clipline
from clipline.media import decoding, sound, video


def test_the_examples(examples):
    ordering = clipline.order(examples[0].parent)
    assert ordering.paths == examples
    assert ordering.groups == [examples]
    assert [(join.before, join.after) for join in ordering.joins] == list(pairwise(examples))
    assert [join.overlap_seconds for join in ordering.joins] == pytest.approx([0, 0.5, 0, 0], abs=0.01)


def test_touching_clips_are_sure(pieces):
    ordering = clipline.order(sorted(pieces))
    assert ordering.paths == pieces
    assert all(join.confidence > 0.95 and not join.doubt and not join.overlap_seconds for join in ordering.joins)


@pytest.fixture(scope="module")
def unrelated(tmp_path_factory):
    """Clips with no true order, so that anything that leaked into the scores would show. Two are still."""
    folder = tmp_path_factory.mktemp("unrelated")
    frames = [panning(10, 20), panning(11, 20), panning(12, 20), flat([100] * 20), flat([100] * 21)]
    return [write_video(folder / f"{index}.mp4", some) for index, some in enumerate(frames)], frames


@settings(max_examples=8)
@given(names=st.lists(st.text("abcXYZ019 _é", min_size=1, max_size=6), min_size=5, max_size=5, unique_by=str.lower),
       shuffle=st.permutations(range(5)))  # fmt: skip
def test_names_tags_and_argument_order_never_matter(unrelated, two_terms, tmp_path_factory, names, shuffle):
    originals, frames = unrelated
    folder = tmp_path_factory.mktemp("renamed")
    copies = {write_video(folder / f"{names[i]}.mp4", frames[i], title=names[i]): originals[i] for i in shuffle}
    expected, actual = clipline.order(originals, model=two_terms), clipline.order(copies, model=two_terms)
    assert [copies[path] for path in actual.paths] == expected.paths
    assert [join.confidence for join in actual.joins] == [join.confidence for join in expected.joins]


def test_sound_carries_the_order_across_hard_cuts(tmp_path):
    tune = melody(5, 8).reshape(4, -1)
    clips = [write_video(tmp_path / f"{i}.mp4", panning(20 + i, 48), sound=tune[i]) for i in range(4)]
    assert clipline.order(clips).paths == clips


@pytest.mark.parametrize("frames", [3, 12, 36])
def test_overlaps_are_measured(tmp_path, frames):
    whole = panning(3, 140)
    clips = [write_video(tmp_path / "a.mp4", whole[:70]), write_video(tmp_path / "b.mp4", whole[70 - frames :])]
    ordering = clipline.order(clips)
    assert ordering.paths == clips
    assert ordering.joins[0].overlap_seconds == pytest.approx(frames / 24, abs=0.01)


def test_mixed_sizes_rates_and_tracks(tmp_path):
    whole, tune = panning(4, 421, speed=0.5), melody(4, 7)
    clips = [
        write_video(tmp_path / "a.mp4", whole[:120], rate=60, sound=tune[: 2 * SAMPLE_RATE]),
        write_video(tmp_path / "b.mkv", whole[120:240:2].repeat(2, 1).repeat(2, 2), rate=30),
        write_video(tmp_path / "c.mov", whole[240:420:4], rate=15, sound=tune[4 * SAMPLE_RATE :]),
        write_video(tmp_path / "d.mp4", whole[420:]),
    ]
    assert clipline.order(clips).paths == clips


def test_forty_clips(tmp_path):
    whole = panning(6, 40 * 24, speed=2).reshape(40, 24, 72, 128, 3)
    clips = [write_video(tmp_path / f"{index}.mp4", frames) for index, frames in enumerate(whole)]
    assert clipline.order(tmp_path).paths == clips


def test_one_clip_and_the_same_clip_twice(pieces):
    ordering = clipline.order([pieces[0], pieces[0]])
    assert (ordering.paths, ordering.joins) == ([pieces[0]], [])


def test_content_that_cannot_tell_is_marked(tmp_path):
    picture = panning(7, 1)
    clips = [write_video(tmp_path / f"{n}.mp4", picture.repeat(n, 0)) for n in (60, 70)]
    (join,) = clipline.order(clips, one_sequence=True).joins
    assert join.confidence < 0.8
    assert "still" in join.doubt


@pytest.fixture
def decoded(monkeypatch):
    """Every frame that any decoder gives."""
    kinds = []

    def counting(source, stream, **options):
        for frame in decoding.decode(source, stream, **options):
            kinds.append(stream.type)
            yield frame

    for module in video, sound:
        monkeypatch.setattr(module, "decode", counting)
    return kinds


def test_only_the_ends_are_decoded_and_only_once(tmp_path, decoded):
    frames, tune = film(8, 60)
    halves = zip(np.split(frames, 2), np.split(tune, 2), strict=True)
    clips = [write_video(tmp_path / f"{i}.mp4", f, sound=s, keyframe_every=24) for i, (f, s) in enumerate(halves)]
    assert clipline.order(clips).paths == clips
    assert 0 < decoded.count("video") < len(frames) / 4
    decoded.clear()
    assert clipline.order(clips).paths == clips
    assert not decoded


def test_a_file_changed_in_place_is_read_again(tmp_path, pieces):
    first, second = tmp_path / "a.mp4", tmp_path / "b.mp4"
    for a, b, expected in (0, 1, [first, second]), (1, 0, [second, first]):
        first.write_bytes(pieces[a].read_bytes())
        second.write_bytes(pieces[b].read_bytes())
        assert clipline.order([first, second]).paths == expected


def test_a_bad_clip_raises_or_is_skipped(tmp_path, pieces):
    with pytest.raises(clipline.ClipError, match=r"gone\.mp4: no such file"):
        clipline.order([*pieces, tmp_path / "gone.mp4"])
    ordering = clipline.order([*pieces, tmp_path / "gone.mp4"], on_error="skip")
    assert ordering.paths == pieces
    assert [failure.path for failure in ordering.failed] == [tmp_path / "gone.mp4"]


def test_a_folder_gives_its_clips_and_nothing_else(tmp_path, pieces):
    (tmp_path / "deeper").mkdir()
    clips = [tmp_path / name for name in ("A.MP4", "no extension", "deeper/A.MP4", "-a:b %d 'é'.mp4")]
    for piece, clip in zip(pieces, clips, strict=True):
        shutil.copy(piece, clip)
    for name in ".DS_Store", "._A.MP4", "notes.txt", "A.srt", "A.jpg":
        (tmp_path / name).write_text("something else\n" * 50)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert clipline.order(tmp_path).paths == clips


def test_no_clips_is_an_error(tmp_path):
    for nothing in [], tmp_path:
        with pytest.raises(clipline.CliplineError, match="no video clips"):
            clipline.order(nothing)


def test_the_default_model_is_small():
    assert sum(file.stat().st_size for file in clipline.load_model().folder.iterdir()) < 5e6


@pytest.mark.heavy
def test_both_terms_of_the_default_model_run_and_tell_clips_apart(pieces):
    assert clipline.order(pieces, content_only=True).groups == [pieces]
    vectors = clipline.embeddings.embed_clips(pieces, model="default")
    assert len({row.tobytes() for row in vectors.vectors}) == len(pieces)
    assert vectors.origin.model_digest == "fbf03c907e09b65790a70dedf4b984b9"  # by which 0.1.0's embeddings know it


def test_the_backbone_runs_only_where_seams_leave_doubt(empty_store, two_terms, pieces, unrelated):
    def with_features():
        return sum("features" in safetensors.numpy.load_file(entry) for entry in empty_store.iterdir())

    assert clipline.order(pieces, model=two_terms).paths == pieces
    assert with_features() == 0
    clipline.order(unrelated[0], model=two_terms, content_only=True)
    assert with_features() == len(unrelated[0])


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.json", lambda text: text.replace(b'"version": 2', b'"version": 99'), "newer clipline"),
        ("model.json", lambda text: text[:50], "not a model's settings"),
        ("model.json", lambda text: text.replace(b"timm/resnet50.tv_in1k", b"lost"), "'lost', is not available"),
        ("model.json", lambda text: text.replace(b'"shrink": 16', b'"shrink": 32'), "expected encoder"),
        ("links.onnx", lambda content: content[:-9] + bytes(9), "not the file that `train` wrote"),
        ("model.safetensors", lambda content: content[:-9], "not a whole safetensors file"),
    ],
)
def test_a_broken_model_is_refused(tmp_path, two_terms, pieces, name, change, cause):
    folder = shutil.copytree(two_terms, tmp_path / "model")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(clipline.CliplineError, match=cause):
        clipline.order(pieces, model=folder)
