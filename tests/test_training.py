import json
import math
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import clipline
from clipline.datasets import Clip, Scene, write_scenes
from clipline.precedence.windows import window
from clipline.training import PRESETS, Recipe, evaluate, run_tables, train
from clipline.training.metrics import Scores, mark
from clipline.training.scoring import Terms, fit_weights

SPLITS = ["train"] * 8 + ["validation", "test"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Own features in which time is a direction: along it, clips move from one pattern to another."""
    folder, rng, scenes = tmp_path_factory.mktemp("planted"), np.random.default_rng(0), []
    early, late = rng.normal(size=(2, 24))
    for index in range(400):
        clips = []
        for place in np.sort(rng.permutation(6)[: 2 + index % 3]):
            rows = early * (1 - place / 5) + late * place / 5 + rng.normal(0, 0.03, (rng.integers(2, 6), 24))
            clips.append(Clip(folder / f"{rng.integers(2**60)}.safetensors"))
            clipline.Features({"A": rows[:, :8], "P": rows[:, 8:16], "I": rows[:, 16:]}).save(clips[-1].path)
        scenes.append(Scene(clips, source=f"film {index % 10}", split=SPLITS[index % 10]))
    write_scenes(folder / "scenes.jsonl", scenes)
    return folder / "scenes.jsonl"


@pytest.fixture(scope="module")
def model(planted, tmp_path_factory):
    return train(planted, tmp_path_factory.mktemp("model"), recipe=Recipe(steps=100, shrink=64)).model


@pytest.mark.parametrize("encoding", ["tcbp", "cbp", "netvlad", "mean", "concat", "trend"])
def test_every_encoder_learns_a_planted_order(planted, tmp_path, encoding):
    trained = train(planted, tmp_path, recipe=Recipe(encoding=encoding, shrink=32, steps=200, sampling="random"))
    result = evaluate(planted, model=trained.model)
    assert result.accuracy > 95
    assert (result.scenes, list(result.by_size)) == (40, [2, 3, 4])


def test_the_paper_preset_has_the_papers_schedule_and_learns(planted, tmp_path):
    paper = PRESETS["paper"]
    assert (paper.optimiser, paper.learning_rate, paper.weight_decay, paper.batch) == ("sgd", 1e-3, 5e-4, 32)
    assert (paper.steps, paper.shrink, paper.modalities, paper.frames_per_segment, paper.cues) == (
        5000,
        1,
        "API",
        16,
        (),
    )
    trained = train(planted, tmp_path, recipe=replace(paper, shrink=16, steps=1000))
    assert trained.validation.accuracy > trained.validation.chance + 30


@pytest.mark.parametrize(
    ("sampling", "length", "segments", "expected"),
    [("first", 5, 2, {(0, 1)}), ("last", 5, 3, {(2, 3, 4)}), ("last", 2, 4, {(0, 1, 1, 1)}),
     ("random", 4, 2, {(0, 1), (1, 2), (2, 3)})],
)  # fmt: skip
def test_sampling(sampling, length, segments, expected):
    features, rng = np.arange(length)[:, None], np.random.default_rng(0)
    assert {tuple(window(features, segments, sampling, rng)[0]) for _ in range(40)} == expected


def test_a_constant_model_scores_chance(planted, tmp_path):
    folder = train(planted, tmp_path, recipe=Recipe(steps=1, shrink=64)).model.folder
    tensors = load_file(folder / "model.safetensors")
    save_file(
        tensors | {"encoder.head.weight": torch.zeros_like(tensors["encoder.head.weight"])},
        folder / "model.safetensors",
    )
    result = evaluate(planted, model=folder, split="all")
    assert result.accuracy == result.chance == pytest.approx(100 * (1 / 2 + 1 / 6 + 1 / 24) / 3, abs=0.1)
    assert (result.pairwise_accuracy, result.kendall_tau) == (50, 0)
    assert all(scores.accuracy == round(100 / math.factorial(size), 2) for size, scores in result.by_size.items())


@pytest.mark.parametrize("count", [3, 5, 9])
def test_metrics_agree_with_scipy(count):
    from scipy.stats import binomtest, kendalltau

    places = np.random.default_rng(count).permutation(count)
    as_listed = np.eye(count, k=1), np.zeros((count, count))
    scores = Scores.of([mark(*as_listed, places)])
    assert scores.kendall_tau == pytest.approx(kendalltau(places, range(count)).statistic, abs=1e-4)
    scores = Scores.of([mark(*as_listed, np.arange(count))] * 30 + [mark(*as_listed, np.arange(count)[::-1])] * 10)
    assert scores.accuracy == scores.pairwise_accuracy == 75
    assert scores.interval == pytest.approx(100 * np.array(binomtest(30, 40).proportion_ci(method="wilson")), abs=0.01)


def test_a_model_is_a_folder_with_a_card_and_curves(model):
    assert {file.name for file in model.folder.iterdir()} == {
        "model.json",
        "model.safetensors",
        "README.md",
        "curves.png",
    }
    assert "clipline train scenes.jsonl --out MODEL --shrink 64 --steps 100" in (model.folder / "README.md").read_text()
    assert (model.folder / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_seed_decides_the_model(planted, model, tmp_path):
    def weights(seed):
        recipe = Recipe(steps=100, shrink=64, seed=seed)
        return (train(planted, tmp_path / str(seed), recipe=recipe).model.folder / "model.safetensors").read_bytes()

    assert weights(0) == (model.folder / "model.safetensors").read_bytes() != weights(1)


def test_a_killed_run_goes_on_to_the_same_model(run, planted, tmp_path):
    arguments = ["train", str(planted), "--steps", "600", "--shrink", "64", "--device", "cpu", "--out"]
    progress = tmp_path / "killed.checkpoint" / "progress.json"

    def has_steps():
        with suppress(FileNotFoundError):
            return b'"step"' in progress.read_bytes()

    with subprocess.Popen([sys.executable, "-m", "clipline", *arguments, tmp_path / "killed"]) as process:
        while process.poll() is None and not has_steps():
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "killed").exists()
    assert "Resumed from step" in run(*arguments, tmp_path / "killed").stderr
    whole = train(planted, tmp_path / "whole", recipe=Recipe(steps=600, shrink=64), device="cpu").model.folder
    for name in "model.safetensors", "model.json", "curves.png":
        assert (tmp_path / "killed" / name).read_bytes() == (whole / name).read_bytes()
    assert not progress.parent.exists()


def test_nan_stops_and_keeps_the_last_good_checkpoint(planted, tmp_path):
    recipe = Recipe(encoding="mean", optimiser="sgd", learning_rate=1e6, shrink=64, steps=30)
    with pytest.raises(clipline.CliplineError, match=r"NaN at step \d+; the last good checkpoint"):
        train(planted, tmp_path / "model", recipe=recipe)
    assert not (tmp_path / "model").exists()
    kept = clipline.load_model(tmp_path / "model.checkpoint")
    assert all(tensor.isfinite().all() for tensor in load_file(kept.folder / "model.safetensors").values())


def test_nothing_but_a_model_is_ever_replaced(planted, model, tmp_path):
    with pytest.raises(clipline.SettingError, match="--overwrite"):
        train(planted, model.folder)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(clipline.SettingError, match="holds more than a model"):
        train(planted, tmp_path, overwrite=True)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_whole_videos_are_held_out_when_the_list_has_no_validation(planted, tmp_path):
    scenes = clipline.datasets.read_scenes(planted).split("train")
    trained = train(clipline.datasets.SceneList(scenes), tmp_path, recipe=Recipe(steps=1, shrink=64))
    rows = [
        line.split(" | ") for line in (tmp_path / "README.md").read_text().splitlines() if line.startswith("| film")
    ]
    assert sorted(row[1] for row in rows) == ["train"] * 6 + ["validation"] * 2
    assert trained.validation.scenes == 80


@pytest.mark.parametrize(
    ("setting", "valid"),
    [({"encoding": "lstm"}, "tcbp, cbp"), ({"modalities": "IQ"}, "A, P, I, R, S"), ({"sampling": "mid"}, "first, last"),
     ({"cues": ("smell",)}, "pixels"), ({"steps": 0}, "from 1")],
)  # fmt: skip
def test_an_unknown_setting_lists_the_valid_ones(setting, valid):
    with pytest.raises(clipline.SettingError, match=valid):
        Recipe(**setting)


def test_a_model_on_own_features_cannot_order_videos(model, pieces):
    with pytest.raises(clipline.CliplineError, match="backbone for A, 'own features', is not available"):
        clipline.order(pieces, model=model)


def test_evaluate_as_a_command(run, planted, model):
    answer = json.loads(run("evaluate", planted, "--model", model.folder, "--split", "validation", "--json").stdout)
    assert answer["accuracy"] == evaluate(planted, model=model, split="validation").accuracy > answer["chance"]
    assert answer["interval"][0] < answer["accuracy"] <= answer["interval"][1]


def test_tables_stand_beside_the_papers_figures(run, planted):
    recipe = replace(PRESETS["paper"], shrink=64, steps=5)
    tables = run_tables(planted, recipe=recipe).tables
    assert {table.number: len(table.cells) for table in tables} == {3: 39, 4: 24, 5: 12, 6: 12, 7: 10, 8: 12}
    six = {(cell.row, cell.column): cell for cell in tables[3].cells}
    assert six["test cbp", "t = 1"].accuracy == six["test tcbp", "t = 1"].accuracy
    assert six["test tcbp", "t = 3"].paper == 86.23
    assert all(cell.accuracy is None for cell in tables[0].cells if cell.row.endswith(("R", "S")))  # not in these files
    shown = run("tables", planted, "--table", 6, "--shrink", 64, "--steps", 5).stdout
    assert f"{six['test tcbp', 't = 3'].accuracy:.1f} (86.23)" in shown


def test_tables_have_intervals_a_control_and_the_claims(planted):
    result = run_tables(planted, numbers=[7], recipe=replace(PRESETS["paper"], shrink=32, steps=300), seeds=2)
    cells = {cell.row: cell for cell in result.tables[0].cells if cell.column == "test"}
    assert all(cell.interval[0] <= cell.accuracy <= cell.interval[1] for cell in cells.values())
    assert cells["tcbp"].accuracy > cells["tcbp"].untrained + 20
    gains = {finding.claim: finding.gain for finding in result.findings if finding.split == "test"}
    assert gains["TCBP over CBP"] == pytest.approx(cells["tcbp"].accuracy - cells["cbp"].accuracy, abs=0.02)


@pytest.mark.parametrize("negatives", ["--negatives", "--no-negatives"])
def test_two_processes_match_one(run, planted, tmp_path, negatives):
    # Plain SGD, since Adam would hide a gradient of the wrong scale.
    call = (
        "train",
        planted,
        "--steps",
        12,
        "--batch",
        9,
        "--shrink",
        64,
        "--optimiser",
        "sgd",
        "--device",
        "cpu",
        negatives,
    )
    alone = run(*call, "--out", tmp_path / "one")
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = "--master-addr", "127.0.0.1", "--master-port", free.getsockname()[1]
    launch = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, *place, "-m", "clipline"
    both = subprocess.run(list(map(str, [*launch, *call, "--out", tmp_path / "two"])), capture_output=True, text=True)
    assert (both.returncode, both.stdout) == (0, alone.stdout), both.stderr
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one, atol=1e-5, rtol=0)
    start = train(planted, tmp_path / "start", recipe=Recipe(shrink=64, steps=1, learning_rate=0)).model
    assert (
        load_file(start.folder / "model.safetensors")["encoder.head.weight"] - one["encoder.head.weight"]
    ).abs().max() > 1e-4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_training_on_cuda(planted, tmp_path):
    assert train(planted, tmp_path, recipe=Recipe(shrink=32, steps=200), device="cuda").validation.accuracy > 95


def planted_terms(videos, seam_scale, precedence_signal):
    """Pairs of clips whose seam scores are true log-odds times `seam_scale`."""
    rng, terms = np.random.default_rng(0), []
    for index in range(1500):
        seam_lead, precedence_lead = seam_scale * rng.normal(2, 2), rng.normal(precedence_signal, 1)
        seams, violations = np.array([[0, seam_lead], [0, 0]]), np.array([[0, 9], [9 + precedence_lead, 0]])
        terms.append(Terms(seams, violations, np.arange(2), f"video {index % videos}"))
    return terms


def test_term_weights_follow_the_evidence_of_many_videos():
    architecture = clipline.load_model().settings.architecture
    many, few = (fit_weights(architecture, planted_terms(videos, 2, 0)) for videos in (500, 1))
    assert many.seam_weight == pytest.approx(0.5, abs=0.07)
    assert few.seam_weight > 0.9
    assert many.precedence_weight == few.precedence_weight == 0
    assert fit_weights(architecture, planted_terms(500, 1, 1)).precedence_weight == pytest.approx(2, rel=0.2)
