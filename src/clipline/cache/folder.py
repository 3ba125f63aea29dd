"""Where the cache is, and which files in it are clipline's."""

import os
import re
from pathlib import Path

import platformdirs

# A user may have pointed the cache at a folder that holds other files, and those may be named by a hash too.
ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.safetensors")
ENTRY_NOTES = re.compile(rb'"version":"\d+"'), re.compile(rb'"checksum":"[0-9a-f]{8}( [0-9a-f]{8})*"')
NETWORK_NAME = re.compile(r"[0-9a-f]{32}\.((fp32|int8)\.(onnx|crc|lock)|[0-9a-f]{32}\.cosine)")
CARD_NAME = re.compile(r"[0-9a-f]{32}\.json")
CARD_START = re.compile(rb'\[\d+, \d+, "|\{"version":"1\.0","truncation":')  # a timm model's facts, or a tokeniser
START_BYTES = 4096


def cache_folder() -> Path:
    return Path(os.environ.get("CLIPLINE_CACHE") or platformdirs.user_cache_dir("clipline", appauthor=False))


def stored_entries(folder: Path) -> list[Path]:
    """The files that are named like entries of the store. `is_entry` says whether one really is."""
    return [path for path in folder.glob("*") if ENTRY_NAME.fullmatch(path.name)]


def is_entry(path: Path) -> bool:
    start = _start_of(path)
    return all(note.search(start) for note in ENTRY_NOTES)


def network_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _is_network_file(path)]


def _is_network_file(path: Path) -> bool:
    if CARD_NAME.fullmatch(path.name):
        return bool(CARD_START.match(_start_of(path)))
    return bool(NETWORK_NAME.fullmatch(path.name))


def _start_of(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(START_BYTES)
    except OSError:
        return b""
