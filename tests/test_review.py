"""The server behind `clipline review`: what it saves, plays, exports and refuses."""

import json
import random
import shutil
import signal
import socket
from itertools import pairwise

import numpy as np
import pytest
from footage import ffmpeg, film, write_video
from reviewing import ORDER, Review, join, places_of, plant
from scipy.signal import correlate

import clipline
from clipline.export import write_videos

A, B, C, D = NAMES = "a.mp4", "b.mp4", "c.mp4", "d.mp4"


def plant_chain(folder, pieces):
    joins = [join(A, B, overlap_seconds=0.25), join(B, C, 0.6), join(C, D, 0.3)]
    plant(folder, dict(zip(NAMES, pieces, strict=True)), groups=[NAMES], joins=joins)


@pytest.fixture
def review(tmp_path, pieces):
    plant_chain(tmp_path, pieces)
    with Review(tmp_path, "given.json") as running:
        yield running


def test_only_its_own_page_is_answered(review):
    before = review.saved()
    cut = {"kind": "cut", "revision": review.view()["revision"]}
    assert review.url.hostname == "127.0.0.1"
    for path in "", "main.js", "order", "still/0/first", "preview/0/1":
        assert review.request(path)[0] == 200
        assert review.request(f"/{path}")[0] == 403
        assert review.request(f"{review.url.path[:-2]}/{path}")[0] == 403
        assert review.request(path, Host=f"other.example:{review.url.port}")[0] == 403
        assert review.request(path, Origin="http://other.example")[0] == 403
    assert review.request("edit", cut, Origin="null")[0] == 403
    for path in "given.json", A, "../routes.py", "..%2Froutes.py", "still/4/first", "preview/0/4":
        assert review.request(path)[0] == 404
    assert "no such clip" in review.ask("edit", cut | {"clip": 4})["error"]
    assert "another tab" in review.ask("edit", cut | {"revision": "stale"})["error"]
    assert "give 0 to 47" in review.edit("overlap", A, frames=48)["error"]
    assert review.saved() == before


def test_edits_change_nothing_else_and_can_all_be_undone(review):
    rng = random.Random(0)
    history = [review.saved()]
    for kind in 4 * ["cut", "join", "move before", "leave out", "move after", "alone"]:
        clip, other = rng.sample(NAMES, 2)
        answer = review.edit(kind, clip, other)
        before, after = history[-1], review.saved()
        if "error" in answer:
            assert after == before
        if after == before:
            continue
        history.append(after)
        old, new = ({(made["before"], made["after"]): made for made in order["joins"]} for order in (before, after))
        assert list(new) == [pair for group in after["groups"] for pair in pairwise(group)]
        assert sorted(after["paths"]) == list(NAMES)
        untouched = [pair for pair in old if clip not in pair and (kind == "cut" or other not in pair)]
        assert [new.get(pair) for pair in untouched] == [old[pair] for pair in untouched]
        assert kind not in ("join", "move after") or ((clip, other) if kind == "join" else (other, clip)) in new
    assert len(history) > 12
    for kind, expected in ("undo", history[-2::-1]), ("redo", history[1:]):
        for order in expected:
            review.edit(kind)
            assert review.saved() == order


def test_a_killed_review_goes_on_and_spares_the_users_orders(tmp_path, pieces):
    (tmp_path / ORDER).write_text("the user's own")
    pile = shutil.copytree(pieces[0].parent, tmp_path / "pile")
    with Review(tmp_path, "pile") as first:
        assert first.saved()["groups"] == [[f"pile/{piece.name}" for piece in pieces]]
        first.edit("cut", pieces[1].name)
        first.edit("name", pieces[0].name, name="Morning")
        first.edit("leave out", pieces[3].name)
        edited, view = first.saved(), first.view()
    with Review(tmp_path, pile) as second:
        assert (second.saved(), second.view()["savedIn"]) == (edited, view["savedIn"])
        assert second.view()["recordings"][0]["name"] == "Morning"
        (tmp_path / "clipline-order-2.json").write_text("changed in an editor")
        second.edit("alone", pieces[3].name)
        assert len(second.saved()["groups"]) == 3
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait(120) == 0
    assert (tmp_path / ORDER).read_text() == "the user's own"
    assert (tmp_path / "clipline-order-2.json").read_text() == "changed in an editor"


def test_a_moved_or_changed_clip_is_named(review, pieces):
    given = (review.folder / "given.json").read_bytes()
    review.view()
    (review.folder / A).rename(review.folder / "elsewhere.mp4")
    shutil.copy(pieces[0], review.folder / D)
    assert A in review.ask("preview/0/1")["error"]
    moved, changed = review.export()["errors"]
    assert moved.startswith(f"{A} was moved")
    assert changed.startswith(f"{D} has changed")
    review.edit("leave out", A)
    assert review.export()["errors"] == [changed]
    assert not (review.folder / "videos").exists()
    assert review.export(despite_changes=True)["account"][-1] == f"You left out {A}"
    assert "Replace an earlier export" in review.export(despite_changes=True)["errors"][0]
    assert (review.folder / "given.json").read_bytes() == given


def test_a_join_plays_as_the_joined_video_has_it(tmp_path):
    """No browser plays these codecs. The second clip repeats half a second of the first."""
    frames, sound = film(3, 6)
    whole = write_video(tmp_path / "whole.mp4", frames, sound=sound)
    codecs = "-c:v", "ffv1", "-c:a", "pcm_s16le"
    ffmpeg("-i", whole, "-t", 3.5, *codecs, tmp_path / "a.mkv")
    ffmpeg("-i", whole, "-ss", 3, *codecs, tmp_path / "b.mkv")
    plant(tmp_path, {}, groups=[["a.mkv", "b.mkv"]], joins=[join("a.mkv", "b.mkv", 0.5, 0.5)])
    with Review(tmp_path, "given.json") as review:
        review.view()
        (preview := tmp_path / "preview.mp4").write_bytes(review.request("preview/0/1")[1])
    assert places_of(preview, [whole]) == list(range(24, 120))
    heard = np.frombuffer(ffmpeg("-i", preview, "-ac", 1, "-ar", 48000, "-f", "f32le", "-"), np.float32)
    assert len(heard) == pytest.approx(4 * 48000, abs=48)
    for start in 0, 96000:  # Matroska gives times to a millisecond, which is 48 samples
        place = correlate(sound, heard[start:][:90000], "valid").argmax()
        assert place == pytest.approx(48000 + start, abs=48)


def test_a_wrong_call_gets_one_line(tmp_path, pieces, run):
    plant_chain(tmp_path, pieces)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, cause in [(["given.json", A], "reviewed alone"), ([A, "--port", port], f"port {port} cannot")]:
            result = run("review", *arguments, "--no-open", cwd=tmp_path, status=2)
            assert (result.stdout, result.stderr.count("\n")) == ("", 1)
            assert cause in result.stderr


def test_a_name_cannot_lead_out_of_the_folder(tmp_path, pieces):
    order = {"groups": [[str(pieces[0])]], "names": {str(pieces[0]): "../a\\b: " + 200 * "é"}}
    (tmp_path / "order.json").write_text(json.dumps(order))
    for _ in range(2):
        write_videos(clipline.load_ordering(tmp_path / "order.json"), tmp_path / "out", overwrite=True)
    (video,) = tmp_path.rglob("*.mp4")
    assert video.parent == tmp_path / "out"
    assert video.name.startswith("recording-01 a b éé")
