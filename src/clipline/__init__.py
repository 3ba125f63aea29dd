"""Put shuffled video clips back in order from their content."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipline import extras
from clipline.errors import ClipError, CliplineError, CliplineWarning, MissingExtraError, SettingError

if TYPE_CHECKING:
    from clipline import actions, datasets, embeddings, export, features, nn, training
    from clipline.embeddings import embed
    from clipline.features import Features, extract
    from clipline.ordering import Duplicate, Join, Model, Ordering, load_model, load_ordering, order

# These libraries report to their makers unless told not to, and ONNX Runtime must be told before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

__all__ = [
    "ClipError",
    "CliplineError",
    "CliplineWarning",
    "Duplicate",
    "Join",
    "MissingExtraError",
    "Model",
    "Ordering",
    "SettingError",
    "export",
    "load_model",
    "load_ordering",
    "order",
]
# Listed only where they work, so that `from clipline import *` and `help(clipline)` suit a plain install too.
if not extras.missing(extras.TORCH_EXTRA):
    __all__ += ["Features", "actions", "datasets", "embed", "embeddings", "extract", "features", "nn", "training"]

_PACKAGES = "actions", "datasets", "embeddings", "export", "features", "nn", "training"
_HEAVY_HOMES = {"Features": "features", "extract": "features", "embed": "embeddings"}


def __getattr__(name: str) -> Any:
    """Parts are imported when first used, so that ordering does not wait for torch, nor `--help` for anything."""
    if name in _PACKAGES:
        return import_module(f"clipline.{name}")
    if name in _HEAVY_HOMES or name in __all__:
        home = _HEAVY_HOMES.get(name, "ordering")
        return getattr(import_module(f"clipline.{home}"), name)
    raise AttributeError(f"module 'clipline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
