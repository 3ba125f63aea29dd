import json
import os
import shutil
from html.parser import HTMLParser
from itertools import combinations, pairwise

import numpy as np
import pytest
from footage import film, flat, panning, write_video
from hypothesis import given
from hypothesis import strategies as st
from probes import BACKBONES

import clipline
from clipline.datasets import Clip, Scene, build, describe, drop_scenes, read_scenes, write_scenes, write_sheet
from clipline.datasets.camera_setups import CameraSetups
from clipline.datasets.grouping import find_scenes
from clipline.datasets.shots import find_shots
from clipline.datasets.spans import in_batches, readers
from clipline.media.segments import Reader

HEADER = '{"format": "clipline.scenes", "version": 1}\n'
TINTS = [(1, 0.3, 0.2), (0.2, 1, 0.3), (0.3, 0.2, 1)]


def storygraphs_score(bounds, colours, setups):
    """The sum of per-shot scores, written straight from the published description."""
    total, previous = 0, []
    for start, end in pairwise(bounds):
        for shot in range(start, end):
            if earlier := list(range(start, shot)) or previous:
                distance = np.mean([np.linalg.norm(colours[shot] - colours[other]) for other in earlier])
                alike = 1 / (1 + np.exp(13.7814 * distance - 2.8316))
                shared = sum(setups[other] == setups[shot] for other in earlier)
                place = shot - start + 1 if shot > start else 101 - len(earlier)
                total += (1 - 0.5 * (place / 100) ** 2) * (
                    alike + shared if shot > start else (1 - alike) * (not shared)
                )
        previous = list(range(start, end))
    return total


@given(st.integers(1, 9), st.integers(1, 4), st.integers(0, 999))
def test_the_scene_programme_equals_brute_force(shots, count, seed):
    rng, count = np.random.default_rng(seed), min(count, shots)
    colours, setups = rng.dirichlet([3] * 4, shots), rng.integers(2 * shots, size=shots)
    best = max(
        storygraphs_score([0, *cuts, shots], colours, setups) for cuts in combinations(range(1, shots), count - 1)
    )
    found = [0, *(scene.stop for scene in find_scenes(colours, setups, count))]
    assert (len(found), found[-1]) == (count + 1, shots)
    assert storygraphs_score(found, colours, setups) == pytest.approx(best)


def test_no_scene_has_more_than_a_hundred_shots():
    scenes = find_scenes(np.ones((250, 1)), np.zeros(250))
    assert [shot for scene in scenes for shot in scene] == list(range(250))
    assert max(map(len, scenes)) <= 100


def shots_of(place, count):
    """One-second shots that share a place's colours, but not its details."""
    scenery = (panning(100 * place + shot, 24, tint=(1, 1, 1))[..., :1] for shot in range(count))
    return [((np.where(grey > np.median(grey), 230, 70)) * TINTS[place]).astype(np.uint8) for grey in scenery]


@pytest.fixture(scope="module")
def spliced(tmp_path_factory):
    """Scenes of 5, 6 and 14 shots."""
    shots = [shot for place, count in enumerate([5, 6, 14]) for shot in shots_of(place, count)]
    return write_video(tmp_path_factory.mktemp("spliced") / "spliced.mp4", np.concatenate(shots))


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Four videos without cuts."""
    folder = tmp_path_factory.mktemp("takes")
    for seed in range(4):
        frames, sound = film(30 + seed, 24)
        write_video(folder / f"take{seed}.mp4", frames, sound=sound, keyframe_every=48)
    return folder


def test_planted_scenes_are_found(spliced, tmp_path):
    scenes = build(spliced, tmp_path / "scenes.jsonl", validation=0, test=0).scenes
    shots = [[round(clip.span_seconds[0]) for clip in scene.clips] for scene in scenes]
    assert shots[:2] == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9, 10]]
    assert len(shots) > 3  # FINCH has split the long one
    assert all(2 <= len(scene) <= 6 and min(scene) >= 11 for scene in shots[2:])
    spans = np.array([clip.span_seconds for scene in scenes for clip in scene.clips])
    np.testing.assert_allclose(spans, spans[:, :1].round() + np.array([0, 1]), atol=0.01)


def test_a_recurring_camera_is_one_setup(tmp_path):
    one, two, three = (panning(seed, 48, speed=0.1, width=320, height=180) for seed in range(3))
    video = write_video(tmp_path / "a.mp4", np.concatenate([one[:24], two[:24], one[24:], three[:24], two[24:]]))
    setups = CameraSetups()
    for shot in find_shots(Reader(Clip(video)).video):
        setups.add(shot)
    assert setups.labels.tolist() == [0, 1, 0, 3, 1]


def test_a_span_has_its_own_frames_and_subtitles(tmp_path):
    video = write_video(tmp_path / "a.mp4", flat(np.arange(96) * 2.6))
    (tmp_path / "a.srt").write_text(
        "1\n00:00:00,100 --> 00:00:00,500\ndoor\n\n2\n00:00:01,800 --> 00:00:02,000\nwindow\n"
    )
    extractor = clipline.features.Extractor("RS", backbones={m: BACKBONES[m] for m in "RS"})
    features = extractor.read(Reader(Clip(video, (0.998, 2.998))))
    np.testing.assert_allclose(features["R"].ravel(), np.arange(24, 72) * 2.6, atol=5)
    assert features["S"].tolist() == [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]


def test_spans_from_one_decode_are_those_that_are_encoded_afresh(tmp_path):
    """They overlap, touch and lie far apart, and are listed out of order."""
    video = write_video(tmp_path / "a.mp4", flat(np.arange(480) % 96 * 2.6), keyframe_every=48)
    spans = (16.5, 18), (0.5, 2.5), (1.5, 3), (3, 4.25)
    extractor = clipline.features.Extractor("R", backbones={"R": BACKBONES["R"]})
    (batch,) = in_batches(Clip(video, span) for span in spans)
    assert len(batch) == len(spans)
    for clip, reader in zip(batch, readers(batch), strict=True):
        np.testing.assert_allclose(extractor.read(reader)["R"], extractor.read(Reader(clip))["R"], atol=2)


def test_footage_without_cuts_is_sliced_and_split_by_video(takes, tmp_path):
    shutil.copy(takes / "take0.mp4", tmp_path / "copy.mp4")
    scenes = build([takes, tmp_path / "copy.mp4"], tmp_path / "scenes.jsonl", extra=300).scenes
    limits = {"touching": (0, 0), "gaps": (0, 12), "apart": (0.5, 2), "overlap": (-1.5, -0.3)}
    assert {scene.kind for scene in scenes} == set(limits)
    for scene in scenes:
        gaps = [b.span_seconds[0] - a.span_seconds[1] for a, b in pairwise(scene.clips)]
        assert limits[scene.kind][0] - 1e-6 <= min(gaps) <= max(gaps) <= limits[scene.kind][1] + 1e-6
    splits = {(scene.clips[0].path.name, scene.split) for scene in scenes}
    assert len(splits) == 5
    assert dict(splits)["copy.mp4"] == dict(splits)["take0.mp4"]
    assert set(dict(splits).values()) == {"train", "validation", "test"}


def test_a_list_moves_with_its_videos(takes, tmp_path):
    shutil.copytree(takes, tmp_path / "here" / "films")
    built = build(tmp_path / "here" / "films", tmp_path / "here" / "lists" / "scenes.jsonl")
    assert read_scenes(tmp_path / "here" / "lists" / "scenes.jsonl").scenes == built.scenes
    moved = (tmp_path / "here").rename(tmp_path / "there")
    info = describe(moved / "lists" / "scenes.jsonl")
    assert (info.scenes, info.missing) == (len(built.scenes), [])


@pytest.mark.parametrize("name", ["film_00.00.{0:02}.000-00.00.{1:02}.000.avi", "part {0}.mp4"])
def test_clips_that_are_already_cut(tmp_path, name):
    shots = [*shots_of(0, 5), *shots_of(1, 6)]
    files = [write_video(tmp_path / "film" / name.format(i, i + 1), shot) for i, shot in enumerate(shots)]
    scenes = build(tmp_path, tmp_path / "scenes.jsonl", cut="part" in name, validation=0, test=0).scenes
    assert [[clip.path for clip in scene.clips] for scene in scenes] == [files[:5], files[5:]]
    assert {scene.source for scene in scenes} == {"film"}


def test_bad_and_short_videos_are_named(run, takes, tmp_path):
    (tmp_path / "broken.mp4").write_text("nothing")
    write_video(tmp_path / "short.mp4", panning(0, 48))
    errors = run("dataset", "build", takes, tmp_path, "--out", tmp_path / "scenes.jsonl", status=1).stderr
    assert "broken.mp4: not a video" in errors
    assert "short.mp4: no scenes, as it lasts 2.0 s" in errors
    assert describe(tmp_path / "scenes.jsonl").sources == 4
    assert "--overwrite" in run("dataset", "build", takes, "--out", tmp_path / "scenes.jsonl", status=2).stderr


def test_a_second_build_decodes_only_new_videos(empty_store, takes, tmp_path, monkeypatch):
    videos, opened, original = sorted(takes.iterdir()), [], clipline.media.container.Source.open
    build(videos[:3], tmp_path / "first.jsonl")
    monkeypatch.setattr(
        clipline.media.container.Source, "open", lambda self: opened.append(self.path) or original(self)
    )
    build(videos, tmp_path / "second.jsonl")
    assert set(opened) == {videos[3]}


def test_the_guide_from_films_to_a_model(run, takes, pieces, tmp_path):
    run("dataset", "build", takes, "--out", "scenes.jsonl", cwd=tmp_path)
    shown = run("train", "scenes.jsonl", "--init", "default", "--steps", 30, "--out", "model", cwd=tmp_path).stdout
    assert all(row in shown for row in ("this model", "seam alone", "precedence alone", "shipped model"))
    assert run("order", pieces[0].parent, "--model", "model", cwd=tmp_path).stdout.split() == list(map(str, pieces))
    answer = json.loads(run("evaluate", "scenes.jsonl", "--model", "model", "--json", cwd=tmp_path).stdout)
    assert answer["accuracy"] > answer["chance"] + 15


@pytest.mark.parametrize("sampling", ["first", "last", "random"])
def test_order_and_evaluate_agree(takes, tmp_path, sampling):
    """One runs exported networks on the ends of files, the other torch on whole clips."""
    frames = panning(50, 24 * 24).reshape(4, -1, 72, 128, 3)
    clips = [write_video(tmp_path / f"{i}.mp4", some, keyframe_every=24) for i, some in enumerate(frames)]
    recipe = clipline.training.Recipe(modalities="R", cues=(), sampling=sampling, steps=10, shrink=64)
    build(takes, tmp_path / "scenes.jsonl")
    model = clipline.training.train(tmp_path / "scenes.jsonl", tmp_path / "model", recipe=recipe).model
    write_scenes(
        tmp_path / "found.jsonl", [Scene([Clip(p) for p in clipline.order(clips, model=model).paths], "a", "test")]
    )
    assert clipline.training.evaluate(tmp_path / "found.jsonl", model=model).accuracy == 100


def test_both_terms_learn_from_scratch(tmp_path):
    """Each take goes from dusk to daylight, so brightness tells the earlier of any two clips."""
    for seed in range(4):
        frames, sound = film(30 + seed, 24)
        daylight = np.linspace(0, 190, len(frames))[:, None, None, None]
        dawn = (frames / 4 + daylight).astype(np.uint8)
        write_video(tmp_path / "takes" / f"{seed}.mp4", dawn, sound=sound, keyframe_every=48)
    build(tmp_path / "takes", tmp_path / "scenes.jsonl", extra=150)
    recipe = clipline.training.Recipe(modalities="R", backbones={"R": BACKBONES["R"]}, encoding="mean", steps=100)
    scores = clipline.training.train(tmp_path / "scenes.jsonl", tmp_path / "model", recipe=recipe).validation
    assert scores.by_term["seam"].accuracy > scores.chance + 30
    assert scores.by_term["precedence"].accuracy > scores.chance + 30


def test_a_model_without_an_encoder_runs_no_backbone(run, without, plain_install, takes, pieces, tmp_path):
    scenes = tmp_path / "scenes.jsonl"
    model = tmp_path / "model"
    build(takes, scenes, extra=30)
    no_weights = without() | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    run("train", scenes, "--out", model, "--modalities", "none", "--steps", 100, env=no_weights)
    scores = json.loads(run("evaluate", scenes, "--model", model, "--split", "all", "--json", env=no_weights).stdout)
    assert scores["backbones"] == {}
    assert scores["accuracy"] > scores["chance"] + 30
    ordered = run("order", *sorted(pieces), "--model", model, "--one-sequence", env=plain_install).stdout
    assert ordered.splitlines() == list(map(str, pieces))


def test_dropping_and_restoring(run, takes, tmp_path):
    scenes = build(takes, path := tmp_path / "scenes.jsonl").scenes
    run("dataset", "drop", path, "2", "5")
    assert read_scenes(path).scenes == [scene for scene in scenes if scene.id not in ("2", "5")]
    assert describe(path).left_out == {"dropped": 2}
    drop_scenes(path, ["2", "5"], restore=True)
    assert read_scenes(path).scenes == scenes
    assert "no scene has the id '999'" in run("dataset", "drop", path, "1", "999", status=2).stderr
    assert read_scenes(path).scenes == scenes


def test_the_sheet_is_self_contained_and_names_stay_text(tmp_path, pieces):
    name = '<script>alert("x")<script> $title'
    clips = [Clip(shutil.copy(pieces[0], tmp_path / f"{name}.mp4")), Clip(pieces[1], (0.5, 1.5))]
    write_scenes(tmp_path / "scenes.jsonl", [Scene(clips, source=name, kind=name, id=name)])
    assert write_sheet(tmp_path / "scenes.jsonl", tmp_path / "sheet.html") == []
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append((tag, dict(attributes))), texts.append
    page.feed((tmp_path / "sheet.html").read_text("utf-8"))
    assert [tag for tag, _ in tags].count("script") == 1
    assert [values["src"][:16] for _, values in tags if "src" in values or "href" in values] == ["data:image/jpeg;"] * 2
    assert sum(name in text for text in texts) == 4


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16")],
)
def test_a_list_written_by_hand(tmp_path, saved):
    line = '{"clips": ["sub\\\\é.mp4", {"path": "b.mp4", "span_seconds": [1, 2.5]}], "split": "Test"}\n'
    (tmp_path / "scenes.jsonl").write_bytes(saved(HEADER + line))
    (scene,) = read_scenes(tmp_path / "scenes.jsonl").scenes
    assert (scene.clips, scene.split) == (
        [Clip(tmp_path / "sub" / "é.mp4"), Clip(tmp_path / "b.mp4", (1, 2.5))],
        "test",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"clips": ["a", "b"]}', "not a scene list"),
        (HEADER.replace("1", "2"), "newer clipline"),
        (HEADER + '\n{"clips": ["a", "b"], "spilt": "test"}', "line 3: .*spilt"),
        (HEADER + '{"clips": [{"path": "a", "span_seconds": [2, 1]}]}', "line 2: .*end after its start"),
        (HEADER + '{"clips": ["a", "b"], "split": "dev"}', "line 2: .*train, validation, test"),
        (HEADER + '{"clips": ["a"]}', "no scenes.*fewer than 2 clips"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "scenes.jsonl").write_text(text)
    with pytest.raises(clipline.CliplineError, match=cause):
        describe(tmp_path / "scenes.jsonl")


def test_missing_files_are_counted_and_named(tmp_path, pieces):
    gone = [Clip(tmp_path / f"gone{index}.mp4") for index in range(7)]
    scenes = [Scene(clips, "a", "test") for clips in (gone[:3], gone[3:], [Clip(path) for path in pieces])]
    write_scenes(tmp_path / "scenes.jsonl", scenes)
    with pytest.raises(clipline.CliplineError, match=r"7 files are missing: .*gone0\.mp4.* and 4 more"):
        clipline.training.evaluate(tmp_path / "scenes.jsonl")
    result = clipline.training.evaluate(read_scenes(tmp_path / "scenes.jsonl", skip_missing=True))
    assert (result.scenes, result.accuracy, result.left_out) == (1, 100, {"missing files": 2})


def stem(second):
    return f"0001_A_Film_00.{second // 60:02}.{second % 60:02}.000-00.{second // 60:02}.{second % 60:02}.900"


def write_paper_list(path, sizes, kind):
    scenes = [[f"0001_A_Film/{stem(clip)}.h5" for clip in range(size)] for size in sizes]
    path.write_text(
        json.dumps([{"num_clips": len(s), "path": s, "scene": i, "type": kind} for i, s in enumerate(scenes)])
    )
    return path


def test_info_on_a_list_in_the_papers_layout(run, tmp_path):
    sizes = {2: 958, 3: 472, 4: 203, 5: 100, 6: 51}
    path = write_paper_list(tmp_path / "val.json", np.repeat([*sizes, 9], [*sizes.values(), 60]).tolist(), "Val")
    answer = json.loads(run("dataset", "info", path, "--json").stdout)
    assert (answer["scenes"], answer["chance"], answer["left_out"]) == (1784, 31.78, {"more than 6 clips": 60})
    assert answer["splits"]["validation"]["sizes"] == {str(size): count for size, count in sizes.items()}
    assert describe(read_scenes(path, max_clips=9)).scenes == 1844


def test_the_papers_lists_resolve_against_a_folder_and_its_subtitles(tmp_path, pieces):
    (folder := tmp_path / "lsmdc" / "0001_A_Film").mkdir(parents=True)
    for second, piece in enumerate(pieces):
        os.link(piece, folder / f"{stem(second)}.avi")
    path = write_paper_list(tmp_path / "test.json", [4], "Test")
    (tmp_path / "all.txt").write_text(f"{stem(1)}\tthe door\n")
    (tmp_path / "0001_A_Film.srt").write_text("1\n00:00:01,100 --> 00:00:01,500\nthe door\n")
    for subtitles in tmp_path / "all.txt", tmp_path:
        listing = read_scenes(path, videos=tmp_path / "lsmdc", subtitles=subtitles)
        assert [clip.text for clip in listing.scenes[0].clips] == ["", "the door", "", ""]
    assert describe(listing).segments == {3: 4}
    assert clipline.training.evaluate(listing).accuracy == 100


def test_links_are_fitted_on_piles_of_enough_videos(tmp_path):
    tints = np.random.default_rng(0).uniform(0.2, 1, (13, 3))
    for seed, tint in enumerate(tints):
        write_video(tmp_path / "videos" / f"{seed}.mp4", panning(seed, 24 * 14, tint=tint, width=64, height=36))
    build(tmp_path / "videos", tmp_path / "scenes.jsonl", extra=100, test=0)
    recipe = clipline.training.Recipe(modalities="none", steps=100)
    model = clipline.training.train(tmp_path / "scenes.jsonl", tmp_path / "model", recipe=recipe).model
    assert set(model.settings.networks) == {"seam", "links"}
    recordings = []
    for seed, tint in (20, (1, 0.4, 0.3)), (21, (0.3, 0.5, 1)):
        parts = np.split(panning(seed, 24 * 9, tint=tint, width=64, height=36), 3)
        recordings.append([write_video(tmp_path / "pile" / f"{seed}-{i}.mp4", part) for i, part in enumerate(parts)])
    assert sorted(clipline.order(tmp_path / "pile", model=model, content_only=True).groups) == recordings
