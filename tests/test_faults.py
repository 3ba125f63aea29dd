"""Kills, full disks, broken stores, limits, and parsers fed with noise."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import published
import pytest
from footage import flat, write_video
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import start, wait_for

import clipline
from clipline.datasets.actions import read_splits
from clipline.features.networks.soundnet import soundnet
from clipline.media.subtitles import read_subtitle_file

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_extraction_keeps_what_it_finished(run, empty_store, tmp_path, many, how):
    call = "extract", many[0].parent, "--modalities", "R", "--out", (out := tmp_path / "out")
    with start(*call) as process:
        wait_for(lambda: list(out.glob("*.safetensors")))
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-how if how == signal.SIGKILL else 128 + how)
    finished = {file: file.stat().st_mtime_ns for file in out.glob("*.safetensors")}
    assert 0 < len(finished) < len(many)
    assert how == signal.SIGKILL or set(out.iterdir()) == set(finished)
    run(*call)
    assert {file: file.stat().st_mtime_ns for file in finished} == finished
    assert [len(clipline.Features.load(out / f"{clip.name}.safetensors")["R"]) for clip in many] == [6] * len(many)


def test_a_killed_join_leaves_no_video(run, tmp_path, many):
    odd = write_video(tmp_path / "odd.mp4", flat([90] * 24, size=720))  # so that it takes a while
    with start("order", *many, odd, "--one-sequence", "--join", out := tmp_path / "out") as process:
        wait_for(lambda: out.exists() and list(out.iterdir()))
        process.kill()
    assert [file.suffix for file in out.iterdir()] == [".partial"]
    os.utime(next(out.iterdir()), (0, 0))
    run("order", *many[:2], "--join", out)
    assert sorted(file.name for file in out.iterdir()) == ["clipline-manifest.json", "recording-01.mp4"]


def test_a_full_disk_under_the_store_and_under_an_output(run, empty_store, tmp_path, pieces, many):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    result = run("order", *pieces, preexec_fn=limited)
    assert (result.stdout.split(), "not being kept" in result.stderr) == (list(map(str, pieces)), True)
    for command in ("embed", "--out", tmp_path / "out" / "e.npz"), ("extract", "--out", tmp_path / "out"):
        assert "free space" in run(*command, *pieces, "--modalities", "R", status=1, preexec_fn=limited).stderr
    assert not list((tmp_path / "out").iterdir())


def test_a_cache_that_cannot_be_written(run, tmp_path, pieces):
    (tmp_path / "file").touch()
    result = run("order", *pieces, env=os.environ | {"CLIPLINE_CACHE": str(tmp_path / "file" / "cache")})
    assert (result.stdout.split(), "set CLIPLINE_CACHE" in result.stderr) == (list(map(str, pieces)), True)


def test_a_corrupt_cache_is_made_again(run, cache, tmp_path, pieces):
    def unfinished_or_large(folder, names):
        return [
            name for name in names if name.endswith((".partial", ".lock")) or Path(folder, name).stat().st_size > 2e6
        ]

    # This model has no ONNX of its own, so the cache holds a network too.
    call = "order", *pieces, "--json", "--model", STORED / "model"
    expected = run(*call).stdout
    copy = shutil.copytree(cache, tmp_path / "cache", ignore=unfinished_or_large)
    for file in filter(Path.is_file, copy.rglob("*")):
        content = file.read_bytes()
        file.write_bytes(content[: len(content) // 2] + bytes(len(content) - len(content) // 2))
    assert run(*call, env=os.environ | {"CLIPLINE_CACHE": str(copy)}).stdout == expected


def test_no_network(run, tmp_path, pieces):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert run("order", *pieces, env=offline).stdout.split() == list(map(str, pieces))
    fresh = offline | {"CLIPLINE_CACHE": str(tmp_path)}
    (line,) = run("embed", *pieces, "--out", tmp_path / "e.npz", env=fresh, status=1).stderr.splitlines()
    assert "check the name and the connection" in line


def test_input_past_the_limits_is_refused_in_little_memory(run, tmp_path):
    def refusal(*arguments):
        cap = 2 << 30
        return run(
            *arguments, status=1, timeout=30, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        ).stderr

    (tmp_path / "many").mkdir()
    for index in range(10_001):
        (tmp_path / "many" / f"{index}.mp4").touch()
    assert "limit of 10,000" in refusal("order", tmp_path / "many")
    (tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F24:1 C420\nFRAME\n")
    assert "16K limit" in refusal("order", tmp_path / "wide.y4m")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(10 << 30)
    assert "limit of 500 MB" in refusal("dataset", "info", tmp_path / "huge.json")
    assert "limit of 100 MB" in refusal("export", tmp_path / "huge.json", "--join", tmp_path)


def mutated(content, edits):
    content = bytearray(content)
    for place, removed, added in edits:
        start = int(place * len(content))
        content[start : start + removed] = added
    return bytes(content)


TOKENS = [
    b'"',
    b"[",
    b"{",
    b"}",
    b",",
    b"\n",
    b"-",
    b"null",
    b"1e999",
    b"NaN",
    b"\\u0000",
    b"\\ud800",
    b"/",
    b" ",
    b"9" * 30,
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4) | st.sampled_from(TOKENS)),
    min_size=1,
    max_size=3,
)
PAPER = [
    {
        "num_clips": 2,
        "scene": 1,
        "type": "Val",
        "path": [f"0001_A/0001_A_00.00.0{i}.000-00.00.0{i + 1}.000.h5" for i in (1, 2)],
    }
]


@pytest.fixture(scope="module")
def parsers(tmp_path_factory, pieces):
    """For each, a good file and what reads it."""
    folder = tmp_path_factory.mktemp("fuzz")
    for label in "AB":
        (folder / "videos" / label).mkdir(parents=True)
        for name in "xy":
            (folder / "videos" / label / f"{label}{name}.avi").touch()
    for number in 1, 2, 3:
        (folder / f"trainlist0{number}.txt").write_bytes(b"A/Ax.avi 1\r\nB/Bx.avi 2\r\n")
        (folder / f"testlist0{number}.txt").write_bytes(b"A/Ay.avi\r\nB/By.avi\r\n")
    (folder / "paper.json").write_text(json.dumps(PAPER))
    (folder / "a.srt").write_text("1\n00:00:00,100 --> 00:00:00,500\nthe <i>door</i>\n")
    (folder / "order.json").write_text(
        json.dumps(
            {
                "groups": [[str(p)] for p in pieces[:2]],
                "duplicates": [{"path": "a", "original": "b"}],
                "joins": [{"before": "a", "after": "b", "confidence": 1, "overlap_seconds": 0}],
            }
        )
    )
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    published.write_torch7(folder / "net.t7", published.soundnet_layers()[:4])
    return {
        "scenes": (folder / "scenes.jsonl", clipline.datasets.read_scenes),
        "paper": (folder / "paper.json", clipline.datasets.read_scenes),
        "splits": (folder / "testlist01.txt", lambda path: read_splits(folder / "videos", folder)),
        "subtitles": (folder / "a.srt", read_subtitle_file),
        "order": (folder / "order.json", clipline.load_ordering),
        "features": (folder / "features.safetensors", clipline.Features.load),
        "embeddings": (folder / "embeddings.npz", clipline.embeddings.Embeddings.load),
        "model": (folder / "model" / "model.json", lambda path: clipline.load_model(path.parent)),
        "torch7": (folder / "net.t7", soundnet),
    }


@pytest.mark.filterwarnings("ignore::clipline.CliplineWarning")
@pytest.mark.parametrize("name", "scenes paper splits subtitles order features embeddings model torch7".split())
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "150")))
@given(edits=EDITS)
def test_a_mangled_file_is_read_or_refused(parsers, name, edits):
    path, read = parsers[name]
    good = path.read_bytes()
    try:
        path.write_bytes(mutated(good, edits))
        try:
            read(path)
        except clipline.CliplineError as error:
            assert str(path.parent) in str(error)  # noqa: PT017 (either outcome is right)
    finally:
        path.write_bytes(good)
