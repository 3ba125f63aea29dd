"""Clips to pair scores to an order."""

from clipline.ordering.arrange import order
from clipline.ordering.model import Model, load_model
from clipline.ordering.result import Duplicate, Join, Ordering
from clipline.ordering.saved import load_ordering

__all__ = ["Duplicate", "Join", "Model", "Ordering", "load_model", "load_ordering", "order"]
