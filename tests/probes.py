"""Backbones that report what they were shown, so that tests can see the time grid through `clipline.extract`."""

import numpy as np

import clipline
from clipline.features import Backbone, Frames, FrameStack, Waveform, Words, register_backbone

WORDS = ("door", "window", "café", "привет")


def _register(name, modality, channels, reads, function):
    register_backbone(Backbone(name=name, modality=modality, channels=channels, reads=reads, function=lambda: function))


_register("probe-picture", "I", 8 * 8 * 3, Frames(8), lambda rows: rows.reshape(len(rows), -1) / 1.0)
_register("probe-levels", "R", 16, FrameStack(8), lambda rows: rows.mean((2, 3, 4)))
_register("probe-loudness", "A", 1, Waveform(), lambda rows: np.abs(rows).max(1, keepdims=True))
_register(
    "probe-words", "S", 4, Words(), lambda rows: np.array([[w in str(row).split() for w in WORDS] for row in rows])
)

BACKBONES = {"A": "probe-loudness", "I": "probe-picture", "R": "probe-levels", "S": "probe-words"}


def probe(path, modalities, **options):
    return clipline.extract(path, modalities=modalities, backbones={m: BACKBONES[m] for m in modalities}, **options)
