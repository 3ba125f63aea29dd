"""Segments to features: the backbones, and what feeds and runs them."""

from clipline.extras import require_torch

require_torch("features and backbones")

from clipline.features.backbone import Backbone
from clipline.features.extractor import Extractor, extract
from clipline.features.inputs import Frames, FrameSequence, FrameStack, Waveform, Words
from clipline.features.registry import list_backbones, register_backbone
from clipline.features.result import Features

__all__ = [
    "Backbone",
    "Extractor",
    "Features",
    "FrameSequence",
    "FrameStack",
    "Frames",
    "Waveform",
    "Words",
    "extract",
    "list_backbones",
    "register_backbone",
]
