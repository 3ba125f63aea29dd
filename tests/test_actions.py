import json
import shutil

import numpy as np
import pytest
import torch
from footage import panning, write_video
from PIL import Image
from safetensors.numpy import load_file

import clipline
from clipline.actions import Recipe
from clipline.datasets.actions import read_splits
from clipline.features import Backbone, Frames, FrameSequence, register_backbone
from clipline.nn import CBP, TCBP, TLE

TINTS = {"Red": (1, 0.3, 0.3), "Green": (0.3, 1, 0.3), "Blue": (0.3, 0.3, 1)}
TINY = Recipe(backbone="tiny maps", dim=1024)


class Tiny(torch.nn.Module):
    def __init__(self):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.layer = torch.nn.Conv2d(3, 96, 1)

    def forward(self, pixels):
        return self.layer(torch.nn.functional.avg_pool2d(pixels.movedim(-1, 1) / 16 - 4, 8)).relu()


register_backbone(Backbone(name="tiny maps", modality="I", channels=96, reads=Frames(16), network=Tiny, maps=Tiny))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for number, (label, tint) in enumerate(TINTS.items()):
        for group in 1, 2, 3:
            frames = panning(10 * number + group, 10 + 20 * group, tint=tint)
            write_video(folder / label / f"v_{label}_g0{group}_c01.avi", frames)
    return folder


@pytest.fixture
def ucf_lists(tmp_path):
    (folder := tmp_path / "lists").mkdir()
    for split in 1, 2, 3:
        rows = [(g, f"{c}/v_{c}_g0{g}_c01.avi", i) for i, c in enumerate([*TINTS, "Absent"], 1) for g in (1, 2, 3)]
        (folder / f"trainlist0{split}.txt").write_bytes(
            "".join(f"{n} {i}\r\n" for g, n, i in rows if g != split).encode()
        )
        (folder / f"testlist0{split}.txt").write_bytes("".join(f"{n}\r\n" for g, n, _ in rows if g == split).encode())
    return folder


def test_maps_are_sketched_at_each_position_and_summed():
    maps = torch.randn(2, 6, 2, 3, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    for layer in TCBP(6, 2, 64), CBP(6, 64):
        torch.testing.assert_close(layer(maps), sum(layer(maps[..., y, x]) for y in range(3) for x in range(4)))


@pytest.mark.parametrize("pooling", ["tcbp", "bilinear"])
def test_tle_follows_the_paper(pooling):
    maps, layer = (
        torch.rand(2, 3, 8, 2, 7, 7, generator=torch.Generator().manual_seed(0)),
        TLE(8, 2, 5, pooling=pooling),
    )
    product = maps[:, 0] * maps[:, 1] * maps[:, 2]
    code = TCBP(8, 2)(product) if pooling == "tcbp" else torch.einsum("bcthw,bdthw->bcd", product, product).flatten(1)
    code = code.sign() * code.abs().sqrt()
    for scale in 1, 1e6:
        torch.testing.assert_close(layer.encode(scale * maps), code / code.norm(dim=1, keepdim=True), atol=1e-3, rtol=0)
    assert layer(maps).shape == (2, 5)


def test_only_tcbp_tells_the_direction_of_time():
    maps = torch.rand(1, 3, 8, 2, 2, 2, generator=torch.Generator().manual_seed(0))
    for pooling in "tcbp", "cbp", "bilinear", "mean":
        encode = TLE(8, 2, 2, pooling=pooling).encode
        assert (float(encode(maps)[0] @ encode(maps.flip(3))[0]) < 0.99) == (pooling == "tcbp")


@pytest.mark.parametrize("pooling", ["tcbp", "cbp", "bilinear", "mean"])
def test_the_benchmark_finds_planted_classes(videos, ucf_lists, pooling):
    result = clipline.actions.benchmark(videos, ucf_lists, recipe=Recipe(backbone="tiny maps", pooling=pooling))
    assert (result.mean_accuracy, result.classes, result.listed_classes) == (100, sorted(TINTS), 4)
    assert result.confusion == (3 * np.eye(3, 4)).tolist()


def test_broken_and_missing_videos_count_as_wrong(videos, ucf_lists, tmp_path):
    folder = shutil.copytree(videos, tmp_path / "videos")
    (folder / "Red" / "v_Red_g01_c01.avi").write_bytes(b"broken")
    (folder / "Blue" / "v_Blue_g01_c01.avi").unlink()
    result = clipline.actions.benchmark(folder, ucf_lists, recipe=TINY)
    assert sorted(failure.path.name for failure in result.failed) == ["v_Blue_g01_c01.avi", "v_Red_g01_c01.avi"]
    assert [(s.accuracy, s.train_videos, s.test_videos) for s in result.splits] == [(33.33, 6, 3)] + [(100, 4, 3)] * 2
    (folder / "Absent").mkdir()
    with pytest.raises(clipline.CliplineError, match="Absent: this class has none"):
        clipline.actions.benchmark(folder, ucf_lists, recipe=TINY)
    with pytest.raises(clipline.CliplineError, match="Absent: this class has no videos"):
        clipline.actions.train(folder, tmp_path / "model", recipe=TINY)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hmdb51_lists(tmp_path, encoding):
    names = ["#1_(a)+[b];c_0.avi", "d!&@~_1.avi", "unused.avi"]
    for label in "kick", "kick_ball":
        (tmp_path / label).mkdir()
        for name in names:
            (tmp_path / label / name).touch()
        for split, flags in enumerate(["120", "210", "102"], start=1):
            text = "".join(f"{name} {flag} \n" for name, flag in zip(names, flags, strict=True))
            (tmp_path / f"{label}_test_split{split}.txt").write_text(text, encoding)
    found = read_splits(tmp_path, tmp_path)
    assert (found.dataset, found.classes) == ("HMDB51", ["kick", "kick_ball"])
    assert [(video.label, video.path) for video in found.splits[0].train] == [
        (c, tmp_path / c / names[0]) for c in found.classes
    ]
    assert [{video.path.name for video in split.test} for split in found.splits] == [{names[i]} for i in (1, 0, 2)]


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_fine_tuning_changes_the_backbone_and_predicts(videos, tmp_path, device):
    clipline.actions.train(videos, tmp_path, recipe=Recipe(backbone="tiny maps", fine_tune_epochs=2), device=device)
    assert (
        0
        < np.abs(
            load_file(tmp_path / "action.safetensors")["backbone.layer.weight"] - Tiny().layer.weight.detach().numpy()
        ).max()
        < 1e-3
    )
    found = clipline.actions.predict(videos, model=tmp_path, device=device).predictions
    assert [guess.classes[0] for guess in found] == [guess.path.parent.name for guess in found] != []


def test_a_video_backbone_gets_as_many_frames_from_a_short_clip(videos, tmp_path):
    class TinyVideo(Tiny):
        def forward(self, pixels):
            return super().forward(pixels.flatten(0, 1)).unflatten(0, pixels.shape[:2]).transpose(1, 2)

    reads = FrameSequence(16)
    register_backbone(Backbone(name="video", modality="R", channels=96, reads=reads, network=TinyVideo, maps=TinyVideo))
    clipline.actions.train(videos, tmp_path / "model", recipe=Recipe(backbone="video", frames=4, dim=1024))
    short = write_video(tmp_path / "short.mp4", panning(99, 5, tint=TINTS["Green"]))
    assert clipline.actions.predict(short, model=tmp_path / "model").predictions[0].classes[0] == "Green"


def test_the_commands_with_a_real_backbone(run, videos, ucf_lists, tmp_path):
    dino = "--backbone", "facebook/dinov2-small"  # the default one takes over a minute to download and export
    run("action", "train", videos, "--out", tmp_path / "model", *dino)
    new = write_video(tmp_path / "new.mp4", panning(99, 5, tint=TINTS["Green"]))
    (guess,) = json.loads(run("action", "predict", new, "--model", tmp_path / "model", "--json").stdout)["predictions"]
    assert (guess["classes"][0], sum(guess["probabilities"])) == ("Green", pytest.approx(1, abs=1e-3))
    benchmark = "action", "benchmark", "--videos", videos, "--splits", ucf_lists, *dino
    result = run(*benchmark, "--json", "--confusion", tmp_path / "c.png")
    assert json.loads(result.stdout)["mean_accuracy"] > 85
    assert "only 3 of UCF101's 4 classes" in result.stderr
    assert Image.open(tmp_path / "c.png").width > 400
    assert (
        "gives no feature maps"
        in run("action", "train", videos, "--out", tmp_path / "m", "--backbone", "motion", status=2).stderr
    )
