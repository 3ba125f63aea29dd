"""Features of many clips, each into a file of its own."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from clipline.cluster import Job, each_file
from clipline.errors import ClipError, Failure
from clipline.features.devices import Device
from clipline.features.extractor import Extractor
from clipline.features.result import SUFFIX, key_in
from clipline.files.outputs import Inputs, check_outputs
from clipline.files.writing import remove_abandoned, write_atomically
from clipline.media.clip import Clip
from clipline.media.companions import with_companions
from clipline.media.segments import Reader


def extract_to_folder(
    make_extractor: Callable[[], Extractor],
    files: Sequence[Path],
    folder: Path,
    *,
    subtitle_encoding: str | None = None,
    weights: Collection[Path] = (),
    overwrite: bool = False,
    ray: str | None = None,
    device: Device = "auto",
) -> tuple[list[Path], list[Failure]]:
    """The files that hold the features, and the clips that failed. A file that is up to date is left as it is."""
    present = [file for file in files if os.path.lexists(file)]
    root = Path(os.path.commonpath([_located(file).parent for file in present] or [Path.cwd()]))
    # Whether other features may be replaced is settled file by file, once they are known.
    targets = [folder / _name(file, root) for file in present]
    check_outputs(targets, Inputs(with_companions(files), weights), overwrite=True)
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(folder)
    failed: list[Failure] = []
    prepare = partial(_writer, make_extractor, root, folder.absolute(), subtitle_encoding, overwrite)
    return [folder / name for _, name in each_file(prepare, files, "Extracting", failed, ray, device)], failed


def _writer(
    make_extractor: Callable[[], Extractor], root: Path, folder: Path, encoding: str | None, overwrite: bool
) -> Job[str]:
    extractor = make_extractor()

    def write(file: Path, threads: int) -> str:
        key = extractor.key(clip := Clip(file, subtitle_encoding=encoding))
        name = _name(file, root)
        target = folder / name
        if key_in(target) != key:
            features = extractor.read(Reader(clip, threads=threads))
            if target.exists() and not overwrite and target.read_bytes() != features.to_bytes(key_in(target)):
                raise ClipError(target, "it exists and holds other features; replace it with --overwrite")
            # Features of a file that changed while it was read are not passed off as up to date.
            write_atomically(target, features.to_bytes(key if extractor.key(clip) == key else None))
        return name

    return write


def _name(file: Path, root: Path) -> str:
    """Subfolders are kept, so equal names cannot collide."""
    return f"{_located(file).relative_to(root)}{SUFFIX}"


def _located(file: Path) -> Path:
    return Path(os.path.abspath(file))  # noqa: PTH100 (links keep their own names)
