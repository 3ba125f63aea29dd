"""No input is replaced, no only copy is removed, and clipline's own outputs are not taken for footage."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from footage import panning, write_video
from threadpoolctl import threadpool_info, threadpool_limits
from typer.main import get_command

import clipline
from clipline import Duplicate, Join, Ordering
from clipline.cli import app
from clipline.export import write_numbered, write_report, write_timeline, write_videos

MANIFEST = "clipline-manifest.json"
SUBTITLES = "1\n00:00:00,500 --> 00:00:01,000\nhello\n"


@pytest.fixture
def clips(tmp_path, monkeypatch, pieces):
    """Three touching clips of 2 s in `pile`, in order. The first has subtitles."""
    monkeypatch.chdir(tmp_path)
    Path("pile").mkdir()
    Path("pile/c.srt").write_text(SUBTITLES)
    return [Path(shutil.copy(piece, "pile")) for piece in pieces[:3]]


def given(*groups, overlap=0.0, duplicates=()):
    joins = [Join(a, b, 1, overlap) for group in groups for a, b in pairwise(group)]
    groups = [*groups, *([copy.path] for copy in duplicates)]
    return Ordering([clip for group in groups for clip in group], groups, joins, duplicates=list(duplicates))


def command(line):
    get_command(app).main(line.split(), standalone_mode=False)


def names(folder):
    return sorted(file.name for file in Path(folder).iterdir() if file.name != MANIFEST)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def found(*paths):
    return sorted(map(str, clipline.order(paths).paths))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("order pile --report pile/../pile/a.mp4", "one of the clips"),
        ("order pile --report soft", "one of the clips"),
        ("order pile --timeline hard", "one of the clips"),
        ("order pile --report pile/broken.mp4", "one of the clips"),
        ("order pile --report pile/c.srt", "a subtitle file"),
        ("order pile --model model --report model/model.json", "one of the inputs"),
        ("order pile --report x --timeline ./x", "two outputs"),
        ("order pile --links x --copies x", "two outputs"),
        ("order pile --join x --report x/recording-01.mp4", "two outputs"),
        (f"order pile --join x --report x/{MANIFEST}", "two outputs"),
        ("export order.json --report order.json", "one of the inputs"),
        ("export order.json --report pile/d.mp4", "one of the clips"),
    ]
    + [
        pytest.param(line, cause, marks=pytest.mark.heavy)
        for line, cause in [
            ("embed pile --out pile/c.mp4", "one of the clips"),
            ("embed pile --model model --out model/model.safetensors", "one of the inputs"),
            ("embed pile --weights c3d=order.json --out order.json", "one of the inputs"),
            ("extract pile/a.mp4 pile/a.mp4.safetensors --modalities R --out pile", "one of the clips"),
            ("dataset build pile --out pile/c.srt", "a subtitle file"),
            ("dataset build pile --no-sheet --out hard", "one of the clips"),
            ("dataset sheet scenes.jsonl --out scenes.jsonl", "one of the inputs"),
            ("dataset sheet scenes.jsonl --out pile/a.mp4", "one of the clips"),
            ("dataset sheet scenes.jsonl --out pile/d.mp4", "one of the clips"),
            ("train scenes.jsonl --init model --out model", "one of the inputs"),
            ("action benchmark --videos pile --splits lists --confusion lists/testlist01.txt", "one of the inputs"),
        ]
    ],
)
def test_no_command_replaces_an_input(clips, line, cause):
    Path("soft").symlink_to(clips[0])
    Path("hard").hardlink_to(clips[0])
    Path("lists").mkdir()
    for name in "pile/broken.mp4", "pile/a.mp4.safetensors", "lists/testlist01.txt":
        Path(name).write_text("mine")
    shutil.copytree(clipline.load_model().folder, "model")
    Path("order.json").write_text('{"groups": [["pile/c.mp4"]], "paths": ["pile/c.mp4", "pile/d.mp4"]}')
    Path("scenes.jsonl").write_text(
        '{"format": "clipline.scenes", "version": 1}\n{"clips": ["pile/c.mp4", "pile/a.mp4"]}\n'
        '{"dropped": true, "clips": ["pile/a.mp4", "pile/d.mp4"]}'
    )
    before = contents(".")
    with pytest.raises(clipline.SettingError, match=cause):
        command(f"{line} --overwrite")
    assert contents(".") == before


@pytest.mark.heavy
def test_no_function_replaces_an_input(clips):
    Path("order.json").write_text('{"groups": [["pile/c.mp4"]]}')
    assert clipline.load_ordering("order.json") == given(clips[:1])
    with pytest.raises(clipline.SettingError, match="one of the inputs"):
        write_timeline(clipline.load_ordering("order.json"), "order.json", overwrite=True)
    with pytest.raises(clipline.SettingError, match="one of the clips"):
        clipline.embeddings.embed_clips(clips[0], modalities="R").save(clips[0], overwrite=True)


@pytest.mark.parametrize("suffix", [".MOV", ""])
def test_a_lone_clip_is_copied_with_its_subtitles(clips, suffix):
    clip = clips[0].rename(f"pile/c{suffix}")
    write_videos(given([clip]), "out")
    assert names("out") == [f"recording-01{suffix}", "recording-01.srt"]
    assert Path(f"out/recording-01{suffix}").read_bytes() == clip.read_bytes()
    write_videos(given(clips[1:]), "out", overwrite=True)
    assert names("out") == ["recording-01.mp4"]


def test_every_second_is_accounted_for(clips):
    silent = write_video(Path("pile/silent.mp4"), panning(0, 24))
    copy = Duplicate(Path(shutil.copy(clips[1], "pile/copy.mp4")), clips[1])
    totals = write_videos(given(clips, [silent], overlap=0.5, duplicates=[copy]), "out").totals
    seconds = totals.read_seconds, totals.written_seconds, totals.trimmed_seconds, totals.duplicate_seconds
    assert seconds == pytest.approx((9, 6, 1, 2), abs=0.05)
    assert totals.without_sound == [silent]
    first, _ = json.loads(Path("out", MANIFEST).read_text())["recordings"]
    assert [piece["path"] for piece in first["pieces"]] == [f"../{clip}" for clip in clips]
    assert [piece["trimmed_seconds"] for piece in first["pieces"]] == [0.5, 0.5, 0]
    assert [duplicate["path"] for duplicate in first["duplicates"]] == ["../pile/copy.mp4"]


def test_outputs_inside_a_pile_are_not_read_back(clips):
    command("order pile --join pile/0 --links pile/1 --copies pile/2")
    Path("pile").rename("moved")
    command("order moved --join moved/0 --links moved/1 --copies moved/2 --overwrite")
    assert names("moved/0") == ["recording-01.mp4", "recording-01.srt"]
    assert found("moved") == ["moved/a.mp4", "moved/c.mp4", "moved/d.mp4"]
    video = "moved/0/recording-01.mp4"
    assert found("moved/0") == [video]
    assert video in found("moved", video)
    for folder in "moved/1", "moved/2":
        shutil.rmtree(folder)
    Path("moved/a.mp4").unlink()
    assert video in found("moved")


def test_a_second_run_removes_only_its_own_stale_files(clips):
    write_videos(given(*([clip] for clip in reversed(clips))), "out")
    Path("out/recording-02.txt").write_text("mine")
    with pytest.raises(clipline.SettingError, match="--overwrite"):
        write_videos(given(clips), "out")
    assert not write_videos(given(clips), "out", overwrite=True).kept
    assert names("out") == ["recording-01.mp4", "recording-01.srt", "recording-02.txt"]


def link_to_the_video():
    Path("pile/c.mp4").unlink()
    Path("pile/c.mp4").symlink_to("../out/recording-01.mp4")


@pytest.mark.parametrize(
    "change",
    [
        Path("pile/c.mp4").unlink,
        lambda: shutil.copy("pile/d.mp4", "pile/c.mp4"),
        link_to_the_video,
        lambda: Path("out/recording-01.mp4").write_text("edited"),
        lambda: Path("out/recording-01.srt").write_text("edited"),
        Path("out", MANIFEST).unlink,
    ],
)
def test_what_may_be_the_only_copy_stays(clips, change):
    write_videos(given(clips[:1]), "out")
    change()
    before = contents("out")
    before.pop(Path("out", MANIFEST), None)
    for _ in range(2):
        written = write_videos(given(clips[1:]), "out", overwrite=True)
        assert [kept.path.name for kept in written.kept] == ["recording-01.mp4"]
        assert names("out") == ["recording-01.mp4", "recording-01.srt", "recording-02.mp4"]
    assert before.items() <= contents("out").items()


def test_a_large_piece_may_move_but_not_change_between_the_samples(clips):
    with clips[0].open("ab") as file:
        file.write((9 << 20).to_bytes(4) + b"free" + bytes((9 << 20) - 8))
    write_videos(given(clips[:1]), "pile/out")
    shutil.copytree("pile", "copy")
    assert not write_videos(given([Path("copy/a.mp4")]), "copy/out", overwrite=True).kept
    status = clips[0].stat()
    with clips[0].open("rb+") as file:
        file.seek(300_000)
        file.write(b"changed")
    os.utime(clips[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert write_videos(given(clips[1:2]), "pile/out", overwrite=True).kept


def test_subtitles_whose_source_is_gone_are_set_aside(clips):
    write_videos(given(clips), "out")
    Path("pile/c.srt").unlink()
    write_videos(given(clips), "out", overwrite=True)
    assert names("out") == ["recording-01.mp4", "recording-01.srt.kept-1"]


def test_another_file_of_the_manifests_name_stays(clips):
    Path("pile", MANIFEST).write_text("[1]")
    with pytest.raises(clipline.SettingError, match="move it away"):
        command("order pile --join pile --overwrite")
    assert Path("pile", MANIFEST).read_text() == "[1]"


def test_a_numbered_copy_whose_source_is_gone_stays(clips):
    (copy,) = write_numbered(given(clips[1:2]), "out", copy=True)
    before = copy.read_bytes()
    shutil.copy(clips[2], clips[1])
    with pytest.warns(clipline.CliplineWarning, match="only copy"):
        (new,) = write_numbered(given(clips[1:2]), "out", copy=True, overwrite=True)
    assert (copy.read_bytes(), new.name) == (before, "02-01 a.mp4")


@pytest.mark.parametrize("overlap", [-1, 1.5, float("nan")])
def test_an_overlap_must_fit_both_clips(clips, overlap):
    short = write_video(Path("short.mp4"), panning(0, 24))
    for pair in [short, clips[0]], [clips[0], short]:
        ordering = given(pair, overlap=overlap)
        for write in write_report, write_timeline, write_numbered:
            with pytest.raises(clipline.ClipError, match="does not fit"):
                write(ordering, "out")
        assert "does not fit" in write_videos(ordering, "out").failed[0].reason
    assert not Path("out").exists()


@pytest.mark.heavy
def test_clearing_the_cache_spares_other_files(clips, monkeypatch):
    monkeypatch.setenv("CLIPLINE_CACHE", str(Path("cache").absolute()))
    write_timeline(given(clips), "t.otio")  # fills the store
    Path("cache/networks").mkdir()
    stem = "0123456789abcdef" * 2
    Path(f"cache/networks/{stem}.fp32.onnx").write_text("a network")
    mine = [f"features/{stem}.jpg", f"features/{stem}.safetensors", f"networks/{stem}.json", f"networks/{stem}.onnx"]
    for name in mine:
        clipline.Features({"I": np.ones((1, 1))}).save(f"cache/{name}")
    command("cache clear --networks")
    assert set(contents("cache")) == {Path("cache", name) for name in mine}


@pytest.mark.parametrize(("whole", "damaged"), [(b"head.lags", b"head.lagz"), (b'"F64"', b'"I64"')])
def test_a_damaged_header_in_the_store_is_a_miss(empty_store, clips, whole, damaged):
    write_timeline(given(clips[:1]), "t.otio")
    expected = Path("t.otio").read_bytes()
    (entry,) = empty_store.iterdir()
    entry.write_bytes(entry.read_bytes().replace(whole, damaged))
    write_timeline(given(clips[:1]), "t.otio", overwrite=True)
    assert Path("t.otio").read_bytes() == expected


@pytest.mark.parametrize("closed", [True, False])
def test_exports_need_no_reader(clips, closed):
    reader, writer = os.pipe()
    os.close(reader)
    call = [sys.executable, "-m", "clipline", "order", "pile", "--join", "out"]
    close = (lambda: os.close(1)) if closed else None
    result = subprocess.run(call, stdout=writer, stderr=subprocess.PIPE, text=True, preexec_fn=close)
    os.close(writer)
    assert result.returncode == 0
    assert result.stderr.splitlines()[-1].startswith("Read 6.0")


def test_threaded_calls_leave_blas_as_it_was(clips):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    clipline.order(clips)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threads()
        list(pool.map(clipline.order, [clips[:1], clips, clips[:2], clips] * 2))
        assert threads() == before
