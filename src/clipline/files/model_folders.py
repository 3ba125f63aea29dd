"""A model's folder: settings in versioned JSON, and weights in safetensors. Nothing in it is ever run."""

from collections.abc import Mapping, Set
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from clipline.errors import CliplineError, SettingError
from clipline.files.outputs import Inputs, check_outputs, with_contents
from clipline.files.text import check_not_pointer
from clipline.files.writing import atomic


class _Version(msgspec.Struct):
    version: int


def read_settings[Settings](path: Path, weights: Path, kind: type[Settings], newest: int) -> Settings:
    """Also checks that the weights are whole."""
    try:
        text = path.read_text("utf-8-sig")
        if msgspec.json.decode(text, type=_Version).version > newest:
            raise CliplineError(f"{path.parent}: this model is from a newer clipline; upgrade it")
        settings = msgspec.json.decode(text, type=kind)
    except (OSError, ValueError) as error:
        raise CliplineError(f"{path}: not a model's settings ({error}); copy the model again") from error
    try:
        check_not_pointer(weights)
        with safe_open(weights, "np"):
            return settings
    except (OSError, SafetensorError) as error:
        raise CliplineError(f"{weights}: missing, or not a whole safetensors file; copy it again") from error


def check_replaceable(folder: Path, settings_file: str, own_files: Set[str], inputs: Inputs, overwrite: bool) -> None:
    """A folder is replaced whole, so it must hold nothing but a model."""
    if folder.is_dir() and not any(folder.iterdir()):
        return
    check_outputs(with_contents(folder), inputs, overwrite=overwrite)
    if folder.exists() and not ((folder / settings_file).exists() and {f.name for f in folder.iterdir()} <= own_files):
        raise SettingError(f"{folder} holds more than a model, and would be replaced whole; choose another name")


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, content in files.items():
            (scratch / name).write_bytes(content)
