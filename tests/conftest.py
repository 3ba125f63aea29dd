import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from footage import film, panning, write_video
from hypothesis import settings

import clipline

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples" / "clips"


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the whole run, so that each network is prepared once and the user's own is left alone."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["CLIPLINE_CACHE"] = str(folder)
    os.environ.pop("CLIPLINE_CACHE_GB", None)
    return folder


@pytest.fixture
def empty_store(cache, tmp_path, monkeypatch):
    """No stored features, but the prepared networks."""
    folder = tmp_path / "cache"
    folder.mkdir()
    (cache / "networks").mkdir(exist_ok=True)
    (folder / "networks").symlink_to(cache / "networks")
    monkeypatch.setenv("CLIPLINE_CACHE", str(folder))
    return folder / "features"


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
