import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from footage import flat, write_video

import clipline


def on_a_terminal(*arguments):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    command, shown = [sys.executable, "-m", "clipline", *map(str, arguments)], b""
    with subprocess.Popen(command, stdout=writer, stderr=writer, env=os.environ | {"COLUMNS": "200", "TERM": "xterm"}):
        os.close(writer)
        with os.fdopen(reader, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                shown += terminal.read(4096)
    return shown.decode()


def test_piped_output_is_one_path_a_line(run, pieces):
    result = run("order", pieces[0].parent)
    assert (result.stdout.splitlines(), result.stderr) == (list(map(str, pieces)), "")


def test_a_terminal_gets_bars_and_a_table_in_which_names_stay_text(tmp_path, pieces):
    for piece, name in zip(pieces, ["[bold]x.mp4", "\x1b[31m.mp4"], strict=False):
        shutil.copy(piece, tmp_path / name)
    shown = on_a_terminal("order", tmp_path)
    assert shown.index("Reading clips") < shown.index("Follows on") < shown.index("[bold]x.mp4")
    assert shown.index("[bold]x.mp4") < shown.index("\\x1b[31m.mp4")


def test_bad_clips_are_named_and_the_rest_ordered(run, tmp_path, pieces):
    (tmp_path / "empty.mp4").touch()
    result = run("order", *pieces, tmp_path, tmp_path / "gone.mp4", "--json", status=1)
    answer = json.loads(result.stdout)
    assert answer["groups"] == [answer["paths"]] == [list(map(str, pieces))]
    assert [failure["path"] for failure in answer["failed"]] == [
        str(tmp_path / "empty.mp4"),
        str(tmp_path / "gone.mp4"),
    ]
    assert result.stderr.splitlines() == [f"error: {bad['path']}: {bad['reason']}" for bad in answer["failed"]]


def test_no_clips_and_wrong_calls(run, tmp_path, pieces):
    assert "no video clips" in run("order", tmp_path, status=1).stderr
    assert "not a model" in run("order", pieces[0], "--model", "nonsense", status=2).stderr
    assert "int8" in run("order", pieces[0], "--precision", "fp64", status=2).stderr


@pytest.mark.heavy
def test_an_unknown_modality(run, tmp_path, pieces):
    assert "A, P, I, R, S" in run("extract", pieces[0], "--out", tmp_path, "--modalities", "X", status=2).stderr


def test_fp32_gives_the_same_order(run, two_terms, examples):
    answer = json.loads(run("order", *examples, "--model", two_terms, "--precision", "fp32", "--json").stdout)
    assert (answer["paths"], answer["precision"]) == (list(map(str, examples)), {"I": "fp32"})


def test_once_prepared_ordering_needs_neither_torch_nor_the_hub(run, tmp_path, two_terms, pieces):
    run("order", *pieces, "--model", two_terms)
    doubtful = [
        write_video(tmp_path / f"{count}.mp4", flat([77] * count)) for count in (30, 31)
    ]  # these need both terms
    imports = run("order", *doubtful, "--model", two_terms, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "onnxruntime" in packages
    assert not packages & {"torch", "timm", "huggingface_hub", "scipy"}


def test_help_imports_no_heavy_library(run):
    result = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(command in result.stdout for command in ("order", "extract", "train", "evaluate", "dataset", "cache"))
    assert "typer" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.heavy
def test_extract_writes_what_python_returns(run, tmp_path, pieces):
    for folder, piece in zip("ab", pieces, strict=False):
        (tmp_path / folder).mkdir()
        shutil.copy(piece, tmp_path / folder / "clip.mp4")
    arguments = "extract", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out"
    assert "I: timm/resnet50.tv_in1k" in run(*arguments, tmp_path / "gone.mp4", "--modalities", "RI", status=1).stderr
    for folder, piece in zip("ab", pieces, strict=False):
        saved = clipline.Features.load(tmp_path / "out" / folder / "clip.mp4.safetensors")
        np.testing.assert_array_equal(saved.joined(), clipline.extract(piece, modalities="IR").joined())
    run(*arguments, "--modalities", "IR")
    assert "--overwrite" in run(*arguments, "--modalities", "R", status=1).stderr
    run(*arguments, "--modalities", "R", "--overwrite")
    assert list(clipline.Features.load(tmp_path / "out" / "a" / "clip.mp4.safetensors")) == ["R"]


def test_cache_info_and_clear(run, empty_store, pieces):
    run("order", *pieces)
    entries = len(list(empty_store.iterdir()))
    (empty_store / "mine.safetensors").write_text("not clipline's")
    assert json.loads(run("cache", "info", "--json").stdout)["entries"] == entries > len(pieces)
    run("cache", "clear")
    assert "0 entries" in run("cache", "info").stdout
    assert [file.name for file in empty_store.iterdir()] == ["mine.safetensors"]


def test_telemetry_is_off_before_any_library_starts():
    names = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "RAY_USAGE_STATS_ENABLED"
    code = f"import os, sys, clipline; print(*map(os.environ.get, {names}), 'onnxruntime' in sys.modules)"
    env = {name: value for name, value in os.environ.items() if name not in names}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split() == ["1", "1", "0", "False"]
