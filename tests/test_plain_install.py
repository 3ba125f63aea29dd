"""What works without the extra [torch], and what the rest says."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from clipline.files.manifest import NAME as MANIFEST

ROOT = Path(__file__).parent.parent
PILE = ROOT / "examples" / "pile"
REMEDY = "pip install 'clipline[torch]'"


def python(code, env):
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_example_pile_is_ordered_and_joined(run, plain_install, tmp_path):
    exports = "--join", tmp_path / "videos", "--report", tmp_path / "report.html", "--overwrite"
    for _ in range(2):
        answer = json.loads(run("order", PILE, "--json", *exports, env=plain_install).stdout)
    groups = [[Path(path).stem for path in group] for group in answer["groups"]]
    assert ["f7310", "f0452", "f9027", "f2688"] in groups
    assert ["f5194", "f8841", "f1136"] in groups
    assert ["f3975"] in groups
    assert [Path(copy["path"]).stem for copy in answer["duplicates"]] == ["f6503"]
    written = sorted(file.name for file in (tmp_path / "videos").iterdir())
    assert written == [MANIFEST, "recording-01.mp4", "recording-02.mp4", "recording-03.mp4"]
    assert "f7310.mp4" in (tmp_path / "report.html").read_text("utf-8")
    assert json.loads(run("cache", "info", "--json", env=plain_install).stdout)["network_bytes"] == 0


@pytest.mark.parametrize(
    "line",
    [
        "embed . --out e.npz",
        "search a.mp4 --in e.npz",
        "extract . --out features",
        "backbones",
        "train scenes.jsonl --out model",
        "evaluate scenes.jsonl",
        "tables scenes.jsonl",
        "dataset build . --out scenes.jsonl",
        "dataset info scenes.jsonl",
        "action train . --out model",
        "action predict . --model model",
    ],
)
def test_other_commands_name_the_extra(run, plain_install, tmp_path, line):
    (tmp_path / "a.mp4").touch()
    (message,) = run(*line.split(), status=1, env=plain_install, cwd=tmp_path).stderr.splitlines()
    assert message.endswith(REMEDY)


def test_help_needs_no_extra(run, plain_install):
    assert "--steps" in run("train", "--help", env=plain_install).stdout


def test_models_that_need_the_extra_say_so(run, plain_install, examples, two_terms):
    for model in ROOT / "tests" / "stored" / "model", two_terms:
        (message,) = run("order", *examples, "--model", model, status=1, env=plain_install).stderr.splitlines()
        assert message.endswith(REMEDY)


@pytest.mark.parametrize(
    "statement",
    [
        *(f"import clipline.{name}" for name in ("actions", "datasets", "embeddings", "features", "nn", "training")),
        "from clipline import embed",
        "clipline.extract",
    ],
)
def test_other_imports_name_the_extra(plain_install, statement):
    code = f"""
import clipline
try:
    {statement}
except ImportError as error:
    print(isinstance(error, clipline.CliplineError), error)
"""
    (message,) = python(code, plain_install).splitlines()
    assert message.startswith("True")
    assert message.endswith(REMEDY)


def test_the_package_can_be_listed(plain_install):
    code = "from clipline import *; import clipline, inspect; inspect.getmembers(clipline); print(order.__name__)"
    assert python(code, plain_install) == "order\n"


def test_a_timeline_without_its_library_is_refused_before_any_work(run, without, examples, tmp_path):
    result = run("order", *examples, "--timeline", tmp_path / "t.otio", status=1, env=without("opentimelineio"))
    (message,) = result.stderr.splitlines()
    assert "pip install 'clipline[timeline]'" in message
    assert not result.stdout
