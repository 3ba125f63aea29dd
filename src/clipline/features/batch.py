"""Features of many clips, each into a file of its own."""

import os
from collections.abc import Sequence
from pathlib import Path

from clipline.errors import ClipError, Failure
from clipline.features.extractor import Extractor
from clipline.features.result import SUFFIX
from clipline.files import write_atomically
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.work import cores, each_readable


def extract_to_folder(
    extractor: Extractor, files: Sequence[Path], folder: Path, *, overwrite: bool = False
) -> tuple[list[Path], list[Failure]]:
    """The files written, and the clips that failed. Subfolders are kept, so equal names cannot collide."""
    folder.mkdir(parents=True, exist_ok=True)
    located = {file: Path(os.path.abspath(file)) for file in files}  # noqa: PTH100 (links keep their own names)
    root = os.path.commonpath([path.parent for path in located.values() if os.path.lexists(path)] or [Path.cwd()])
    # Many clips take a core each. A few take turns with all the cores.
    together = len(files) > cores()

    def write(file: Path) -> Path:
        features = extractor.read(Reader(Clip(file), threads=1 if together else cores()))
        target = folder / f"{located[file].relative_to(root)}{SUFFIX}"
        content = features.to_bytes()
        if target.exists() and not overwrite and target.read_bytes() != content:
            raise ClipError(target, "it exists and holds other features; replace it with --overwrite")
        write_atomically(target, content)
        return target

    failed: list[Failure] = []
    written = each_readable(write, files, "Extracting", failed, parallel=together)
    return [target for _, target in written], failed
