"""Files that version 1 of each format wrote. They are never written again: every later release must open them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import flat, write_video

import clipline

STORED = Path(__file__).parent / "stored"


@pytest.mark.heavy
def test_features():
    features = clipline.Features.load(STORED / "features.safetensors")
    assert features.joined().tolist() == [[0, 0, 1, 2, 3], [0.5, 1, 4, 5, 6]]
    assert (features.masks["A"].tolist(), features.backbones) == ([False, True], {"A": "ears", "I": "eyes"})


@pytest.mark.heavy
def test_embeddings():
    stored = clipline.embeddings.Embeddings.load(STORED / "embeddings.npz")
    assert (stored.vectors.tolist(), stored.origin.backbones) == ([[3, 4], [0, 2]], {"R": "motion"})
    assert [(hit.path.name, hit.similarity) for hit in stored.nearest(np.array([0, 1]))] == [
        ("é.mp4", 1),
        ("a.mp4", 0.8),
    ]


@pytest.mark.heavy
def test_scene_list():
    listing = clipline.datasets.read_scenes(STORED / "scenes.jsonl")
    first, second = listing.scenes
    assert [(c.path.name, c.span_seconds, c.text) for c in first.clips] == [
        ("a.mp4", (0, 2.5), "café"),
        ("a.mp4", (2.5, 6), None),
    ]
    assert (first.kind, second.split, second.source, listing.left_out) == ("shots", "test", "holiday", {"dropped": 1})


@pytest.mark.heavy
def test_model(examples):
    assert clipline.order(examples, model=STORED / "model").paths == examples
    assert clipline.embed(examples[0], model=STORED / "model")[0, :4] == pytest.approx(
        [-0.062, -0.011, -0.135, 0.079], abs=0.005
    )


@pytest.mark.heavy
def test_action_model(tmp_path):
    clip = write_video(tmp_path / "a.mp4", flat([250] * 16))
    (guess,) = clipline.actions.predict(clip, model=STORED / "action").predictions
    assert guess.classes == ["light", "dark"]


def test_order(tmp_path, monkeypatch, examples):
    monkeypatch.chdir(shutil.copytree(examples[0].parent, tmp_path / "clips").parent)
    ordering = clipline.load_ordering(STORED / "order.json")
    assert [path.name for path in ordering.groups[0]] == [path.name for path in examples]
    assert [join.overlap_seconds for join in ordering.joins] == [0, 0.5, 0, 0]
