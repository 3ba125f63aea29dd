"""The layers and losses of "Deep Multimodal Feature Encoding for Video Ordering", as plain torch modules."""

from clipline.extras import require_torch

require_torch("the layers", ["torch"])

from clipline.nn.encoder import ClipEncoder
from clipline.nn.losses import order_violation, ordering_loss, reversal_loss
from clipline.nn.normalise import L2Norm, SignedSqrt, signed_sqrt
from clipline.nn.pooling import ConcatMLP, MeanPool, NetVLAD
from clipline.nn.seam import SeamScorer
from clipline.nn.sketch import CBP, TCBP, CountSketch
from clipline.nn.tle import TLE
from clipline.nn.trend import TrendEncoder

__all__ = [
    "CBP",
    "TCBP",
    "TLE",
    "ClipEncoder",
    "ConcatMLP",
    "CountSketch",
    "L2Norm",
    "MeanPool",
    "NetVLAD",
    "SeamScorer",
    "SignedSqrt",
    "TrendEncoder",
    "order_violation",
    "ordering_loss",
    "reversal_loss",
    "signed_sqrt",
]
