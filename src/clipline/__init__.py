"""Put shuffled video clips back in order from their content."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipline.errors import ClipError, CliplineError, CliplineWarning, SettingError

if TYPE_CHECKING:
    from clipline import datasets, export, features, nn, training
    from clipline.features import Features, extract
    from clipline.ordering import Duplicate, Join, Model, Ordering, load_model, load_ordering, order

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
    "datasets",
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
    if name in ("datasets", "export", "features", "nn", "training"):
        return import_module(f"clipline.{name}")
    if name in __all__:
        return getattr(
            import_module("clipline.features" if name in ("Features", "extract") else "clipline.ordering"), name
        )
    raise AttributeError(f"module 'clipline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
