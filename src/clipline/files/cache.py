"""Where the cache is, and which files in it are clipline's."""

import os
import re
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("CLIPLINE_CACHE") or platformdirs.user_cache_dir("clipline", appauthor=False))


def own_files(folder: Path) -> list[Path]:
    """The cache's files in this folder. A user may have pointed the cache at a place that holds others too."""
    return [path for path in folder.glob("*") if re.match(r"[0-9a-f]{32}\.", path.name)]
