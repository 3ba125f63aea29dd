"""Action recognition with TLE: training on a folder per class, prediction, and the official benchmarks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipline.actions.model import Prediction, Predictions, Recipe, predict

if TYPE_CHECKING:
    from clipline.actions.evaluation import Benchmark, benchmark
    from clipline.actions.fitting import Trained, train

__all__ = ["Benchmark", "Prediction", "Predictions", "Recipe", "Trained", "benchmark", "predict", "train"]


def __getattr__(name: str) -> Any:
    """Prediction does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'clipline.actions' has no attribute {name!r}")
    return getattr(
        import_module(f"clipline.actions.{'fitting' if name in ('Trained', 'train') else 'evaluation'}"), name
    )
