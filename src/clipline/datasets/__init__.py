"""Scene lists: building them from footage, and reading them."""

from clipline.extras import require_torch

require_torch("scene lists and training")

from clipline.datasets.builder import Built, build
from clipline.datasets.info import Info, describe
from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import Scene, SceneList, drop_scenes, write_scenes
from clipline.datasets.sheet import write_sheet
from clipline.media.clip import Clip

__all__ = [
    "Built",
    "Clip",
    "Info",
    "Scene",
    "SceneList",
    "build",
    "describe",
    "drop_scenes",
    "read_scenes",
    "write_scenes",
    "write_sheet",
]
