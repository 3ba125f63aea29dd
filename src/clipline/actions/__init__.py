"""Action recognition with TLE: training on a folder per class, prediction, and the official benchmarks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipline.extras import require_torch

require_torch("action recognition")

from clipline.actions.model import Recipe
from clipline.actions.prediction import Prediction, Predictions, predict

if TYPE_CHECKING:
    from clipline.actions.evaluation import Benchmark, benchmark
    from clipline.actions.fitting import Trained, train

__all__ = ["Benchmark", "Prediction", "Predictions", "Recipe", "Trained", "benchmark", "predict", "train"]


def __getattr__(name: str) -> Any:
    """Prediction does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'clipline.actions' has no attribute {name!r}")
    home = "fitting" if name in ("Trained", "train") else "evaluation"
    return getattr(import_module(f"clipline.actions.{home}"), name)
