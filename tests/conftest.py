import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import programs
import pytest
from footage import film, panning, write_video
from hypothesis import settings

import clipline
from clipline.extras import TORCH_EXTRA

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples" / "clips"
NETWORKS = programs.TOOLS / "networks"
# These import the heavy half, or see the decoder through `clipline.extract`. Single tests have the marker `heavy`.
HEAVY_FILES = {
    f"test_{name}.py"
    for name in "actions backbones cluster datasets embeddings faults layers media real_files store training".split()
}

programs.put_on_path()
# The oracles call the hub's client themselves, and it overflows on the timeout of years that a mirror may have set.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"


def pytest_addoption(parser):
    parser.addoption("--light", action="store_true", help="Run only the tests that need no torch.")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("light") and collection_path.name in HEAVY_FILES:
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("light"):
        heavy = [item for item in items if needs_torch(item)]
        items[:] = [item for item in items if item not in heavy]
        config.hook.pytest_deselected(items=heavy)


def needs_torch(item):
    runs_precedence = "two_terms" in item.fixturenames and "plain_install" not in item.fixturenames
    return runs_precedence or item.get_closest_marker("heavy") is not None


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the whole run, so that the user's own is left alone. Exported networks outlast the run."""
    folder = tmp_path_factory.mktemp("cache")
    NETWORKS.mkdir(parents=True, exist_ok=True)
    (folder / "networks").symlink_to(NETWORKS)
    os.environ["CLIPLINE_CACHE"] = str(folder)
    os.environ.pop("CLIPLINE_CACHE_GB", None)
    return folder


@pytest.fixture
def empty_store(cache, tmp_path, monkeypatch):
    """No stored features, but the prepared networks."""
    folder = tmp_path / "cache"
    folder.mkdir()
    (folder / "networks").symlink_to(cache / "networks")
    monkeypatch.setenv("CLIPLINE_CACHE", str(folder))
    return folder / "features"


@pytest.fixture
def without(tmp_path_factory):
    """Gives the environment of a process in which some modules cannot be imported, and whose cache is empty."""

    def environment(*modules):
        folder = tmp_path_factory.mktemp("without")
        (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({modules}))\n")
        paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
        return os.environ | {"PYTHONPATH": os.pathsep.join(paths), "CLIPLINE_CACHE": str(folder / "cache")}

    return environment


@pytest.fixture
def plain_install(without):
    return without(*TORCH_EXTRA, "huggingface_hub", "tokenizers")


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or programs.lacking("Chromium")


@pytest.fixture
def run():
    def clipline(*arguments, status=0, **options):
        command = [sys.executable, "-m", "clipline", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return clipline


@pytest.fixture(scope="session")
def examples():
    """The example clips in their true order."""
    return [EXAMPLES / f"{name}.mp4" for name in ("qx7", "d04", "zk2", "b91", "m5e")]


@pytest.fixture(scope="session")
def pieces(tmp_path_factory):
    """Four touching 2 s clips with sound, in order, under names that sort otherwise."""
    folder, (frames, sound) = tmp_path_factory.mktemp("pieces"), film(1, 8)
    return [
        write_video(folder / f"{name}.mp4", frames[48 * i : 48 * (i + 1)], sound=sound[96000 * i : 96000 * (i + 1)])
        for i, name in enumerate("cadb")
    ]


@pytest.fixture(scope="session")
def two_terms(tmp_path_factory):
    """The default model with a weight on its precedence term, whatever training gave it."""
    folder = shutil.copytree(clipline.load_model().folder, tmp_path_factory.mktemp("two") / "terms")
    settings = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(settings | {"precedence_weight": 0.01}, indent=2))
    return folder


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    return [write_video(folder / f"{i:02}.mp4", part) for i, part in enumerate(np.split(panning(1, 24 * 96), 24))]
