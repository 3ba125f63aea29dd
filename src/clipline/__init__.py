"""Put shuffled video clips back in order from their content."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipline.errors import ClipError, CliplineError, CliplineWarning, SettingError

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
    "Features",
    "Join",
    "Model",
    "Ordering",
    "SettingError",
    "actions",
    "datasets",
    "embed",
    "embeddings",
    "export",
    "extract",
    "features",
    "load_model",
    "load_ordering",
    "nn",
    "order",
    "training",
]


def __getattr__(name: str) -> Any:
    """Parts are imported when first used, so that ordering does not wait for torch, nor `--help` for anything."""
    if name in ("actions", "datasets", "embeddings", "export", "features", "nn", "training"):
        return import_module(f"clipline.{name}")
    if name in __all__:
        home = {"Features": "features", "extract": "features", "embed": "embeddings"}.get(name, "ordering")
        return getattr(import_module(f"clipline.{home}"), name)
    raise AttributeError(f"module 'clipline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
