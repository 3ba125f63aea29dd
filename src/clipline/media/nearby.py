"""Where a stream may keep its other tracks, as in `video/` and `audio/`, or `video/720/` and `audio/en/`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clipline.media.fragments import read_fragment

MAX_LEVELS_UP = 2
MAX_LEVELS_DOWN = 3
# A tree with more than this is no single download, and is not searched.
MAX_FOLDERS = 64
MAX_FILES = 100_000


def folders_near(folder: Path) -> Iterator[list[Path]]:
    """The other folders with fragments: those below it, then those below its parent too, and so on."""
    for level, root in enumerate([folder, *folder.parents][: MAX_LEVELS_UP + 1]):
        if (tree := _tree(root)) is None:
            return
        yield [other for other, files in tree.items() if other != folder and any(map(read_fragment, files))]
        if level and tree[root]:  # a folder that only sorts qualities holds no files
            return


def _tree(root: Path) -> dict[Path, list[Path]] | None:
    """The files of each folder. None if it is past the limits."""
    tree: dict[Path, list[Path]] = {}
    level = [root]
    for _ in range(MAX_LEVELS_DOWN + 1):
        if len(tree) + len(level) > MAX_FOLDERS:
            return None
        below = []
        for folder in level:
            tree[folder], folders = _listed(folder)
            below += folders
        level = below
    return tree if sum(map(len, tree.values())) <= MAX_FILES else None


def _listed(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its files, and its folders but for links."""
    with suppress(OSError):
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        folders = [path for path in visible if path.is_dir() and not path.is_symlink()]
        return [path for path in visible if path.is_file()], folders
    return [], []
