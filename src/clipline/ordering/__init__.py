"""Clips to pair scores to an order."""

from clipline.ordering.arrange import order
from clipline.ordering.model import Model, load_model
from clipline.ordering.result import Join, Ordering

__all__ = ["Join", "Model", "Ordering", "load_model", "order"]
