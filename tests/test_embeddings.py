import json
import shutil

import numpy as np
import pytest
import torch
from footage import panning, write_video
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from sklearn.metrics.pairwise import cosine_similarity
from typer.main import get_command

import clipline
from clipline.cli import app
from clipline.embeddings import Embeddings, Moments, Origin
from clipline.features import Backbone, Frames, Words, register_backbone

XCLIP = "microsoft/xclip-base-patch32"
ORIGIN = Origin(backbones={"I": "some"}, frames_per_segment=2)
COLOURS = {"red": (250, 0, 0), "green": (0, 250, 0), "blue": (0, 0, 250)}


def named_colours(texts):
    return np.array([[colour in text for colour in COLOURS] for text in texts], np.float32)


register_backbone(
    Backbone(
        name="colours",
        modality="R",
        channels=3,
        reads=Frames(8),
        function=lambda: lambda frames: frames.mean((1, 2)),
        text=Backbone(name="their names", modality="S", channels=3, reads=Words(), function=lambda: named_colours),
    )
)


def test_rows_follow_the_paths_given(pieces):
    vectors = clipline.embed([pieces[1], pieces[0], pieces[1]])
    mean = clipline.extract(pieces[0], frames_per_segment=2)["I"].mean(0)
    np.testing.assert_allclose(vectors[1], mean / np.linalg.norm(mean), atol=1e-6)
    assert (vectors[0] == vectors[2]).all()
    assert (vectors[0] != vectors[1]).any()


@torch.no_grad()
def test_with_a_model_it_is_the_output_of_w1(tmp_path):
    clip, encoder = write_video(tmp_path / "a.mp4", panning(0, 64)), clipline.nn.ClipEncoder(2048, 3, shrink=16)
    weights = load_file(clipline.load_model().folder / "model.safetensors")
    encoder.load_state_dict(
        {key.removeprefix("encoder."): v for key, v in weights.items() if key.startswith("encoder")}
    )
    features = torch.from_numpy(clipline.extract(clip, frames_per_segment=1)["I"])
    expected = encoder.represent(torch.stack([features[:3].T, features[1:].T])).mean(0)
    np.testing.assert_allclose(clipline.embed(clip, model="default")[0], expected, atol=1e-4)


@given(count=st.integers(1, 40), top=st.integers(1, 50), seed=st.integers(0, 99))
def test_the_nearest_are_those_of_greatest_cosine(count, top, seed):
    query, *vectors = np.random.default_rng(seed).normal(size=(count + 1, 8))
    hits = Embeddings(np.arange(count), np.array(vectors), ORIGIN).nearest(query, top)
    assert [int(hit.path.name) for hit in hits] == np.argsort(-cosine_similarity([query], vectors)[0])[:top].tolist()


def test_embed_and_search_through_the_command(run, tmp_path, examples, pieces):
    run("embed", *examples, *pieces, tmp_path / "gone.mp4", "--out", out := tmp_path / "e.npz", status=1)
    with np.load(out) as stored:
        assert stored["paths"].tolist() == list(map(str, examples + pieces))
        np.testing.assert_array_equal(stored["vectors"], clipline.embed(examples + pieces))
        assert json.loads(str(stored["model"]))["backbones"] == {"I": "timm/resnet50.tv_in1k"}
        np.savez_compressed(tmp_path / "again.npz", **stored)
    assert isinstance(Embeddings.load(out).vectors.base, np.memmap)
    for file in out, tmp_path / "again.npz":
        query = shutil.copy(pieces[2], tmp_path / "query.mp4")
        hits = json.loads(run("search", query, "--in", file, "--top", 4, "--json").stdout)["hits"]
        assert hits[0] == {"path": str(pieces[2]), "similarity": 1}
        assert {hit["path"] for hit in hits} == set(map(str, pieces))
    assert "--overwrite" in run("embed", *pieces, "--out", out, status=2).stderr


def test_vectors_from_another_model_are_refused(tmp_path, pieces):
    other = shutil.copytree(clipline.load_model().folder, tmp_path / "other")
    settings = json.loads((other / "model.json").read_text().replace('"last"', '"first"'))
    settings["encoder_from"] = None  # or the copy would declare that its vectors are the default model's
    (other / "model.json").write_text(json.dumps(settings))
    plain, learned = (clipline.embeddings.embed_clips(pieces, model=model) for model in (None, "default"))
    assert clipline.embeddings.search(pieces[1], learned, model="default")[0].path == pieces[1]
    for among, model in (plain, "default"), (learned, None), (learned, other):
        with pytest.raises(clipline.CliplineError, match="another model"):
            clipline.embeddings.search(pieces[1], among, model=model)


@given(counts=st.lists(st.integers(1, 5), min_size=1, max_size=8), seed=st.integers(0, 99))
def test_clips_rank_by_their_nearest_moment(counts, seed):
    rng = np.random.default_rng(seed)
    query = rng.normal(size=8)
    clips = [rng.normal(size=(count, 8)) for count in counts]
    # Each vector lasts three segments, which are two seconds.
    moments = Moments.joined([Moments.of_clip(clip.repeat(3, 0), None) for clip in clips])
    hits = Embeddings(np.arange(len(clips)), np.ones((len(clips), 1)), ORIGIN, moments=moments).nearest_moments(query)
    cosines = [cosine_similarity([query], clip)[0] for clip in clips]
    expected = sorted(((-own.max(), index, 2 * own.argmax()) for index, own in enumerate(cosines)))
    assert [(int(hit.path.name), hit.start_seconds, hit.end_seconds) for hit in hits] == [
        (index, start, start + 2) for _, index, start in expected
    ]


def test_words_find_a_clip_and_the_time_in_it(tmp_path, capsys):
    def command(*arguments):  # in this process, where the backbone is registered
        get_command(app).main(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    def clip(name, **frames):
        pictures = [np.full((count, 48, 64, 3), COLOURS[colour], np.uint8) for colour, count in frames.items()]
        return write_video(tmp_path / name, np.concatenate(pictures))

    late, green = clip("late.mp4", blue=96, red=45), clip("green.mp4", green=8)
    command("embed", green, late, "--backbone", "R=colours", "--out", out := tmp_path / "e.npz")

    first, _ = json.loads(command("search", "--text", "something red", "--in", out, "--json"))["hits"]
    assert (first["path"], first["start_seconds"], first["end_seconds"]) == (str(late), 4, 141 / 24)
    assert "0:04.0" in command("search", "--text", "something red", "--in", out, "--top", 1)
    assert clipline.embeddings.search_text("all green", out)[0].path == green
    assert clipline.embeddings.search(green, out)[0].path == green


def test_words_need_vectors_with_a_text_side(run, tmp_path):
    Embeddings(["a.mp4"], [[1, 0]], ORIGIN).save(out := tmp_path / "e.npz")
    (line,) = run("search", "--text", "a cellist", "--in", out, status=1).stderr.splitlines()
    assert str(out) in line
    assert line.endswith(f"clipline embed PATH... --out F.npz --modalities R --backbone R={XCLIP}")
    assert "no words" in run("search", "--text", " ", "--in", out, status=2).stderr
    for query in [], ["a.mp4", "--text", "a cellist"]:
        assert "either a clip or --text" in run("search", *query, "--in", out, status=2).stderr
