"""The paper's term, and the torch modules of an ordering model."""

from clipline.extras import require_torch

require_torch("a model with a precedence weight")
