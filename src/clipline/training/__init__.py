"""Fitting ordering models and scoring them."""

from clipline.extras import require_torch

require_torch("training and evaluation")

from clipline.training.evaluation import Evaluation, evaluate
from clipline.training.metrics import Scores
from clipline.training.recipe import PRESETS, Recipe
from clipline.training.run import Trained, train
from clipline.training.tables import Tables, run_tables

__all__ = ["PRESETS", "Evaluation", "Recipe", "Scores", "Tables", "Trained", "evaluate", "run_tables", "train"]
