"""Searching stored vectors, by a clip or by words."""

import os
from pathlib import Path

import numpy as np

from clipline.embeddings.collection import Embeddings, Hit, TimedHit
from clipline.embeddings.embedder import ModelName, embed_clips
from clipline.embeddings.moments import unit_mean
from clipline.errors import CliplineError, SettingError
from clipline.features.backbone import Backbone
from clipline.features.inputs import Words
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import XCLIP, text_side
from clipline.media.container import check_file
from clipline.ordering.model import load_model
from clipline.runtime import Weights

Among = Embeddings | str | os.PathLike[str]

PHRASINGS = ("{}",)


def search(
    query: str | os.PathLike[str],
    among: Among,
    *,
    top: int = 10,
    model: ModelName = None,
    weights: Weights | None = None,
) -> list[Hit]:
    """The clips nearest to `query`. Vectors that a model made need that same model."""
    stored, name = _opened(among)
    origin = stored.origin
    check_file(Path(query))
    loaded = None if model is None else load_model(model, weights=weights)
    if (loaded and loaded.encoder_digest) != origin.model_digest:
        remedy = "give that model as --model" if origin.model_digest else "leave --model out"
        raise CliplineError(f"{name}: the vectors are from {origin}, which is another model; {remedy}, or embed again")
    asked = embed_clips(query, model=loaded, backbones=None if loaded else origin.backbones, weights=weights)
    if asked.origin != origin:
        raise CliplineError(
            f"{name}: the vectors are from other weights or settings of {origin}; embed the clips again"
        )
    return stored.nearest(asked.vectors[0], top)


def search_text(words: str, among: Among, *, top: int = 10) -> list[TimedHit]:
    """The clips that best show what the words say, each with its best moment."""
    if not words.strip():
        raise SettingError('there are no words to search for; give some, such as "a cellist"')
    stored, name = _opened(among)
    side = text_side(stored.origin.backbones)
    if side is None or stored.moments is None:
        raise CliplineError(
            f"{name}: the vectors from {stored.origin} have no text side; make some that do with: "
            f"clipline embed PATH... --out F.npz --modalities R --backbone R={XCLIP}"
        )
    return stored.nearest_moments(_text_vector(words, side.encoder), top)


def _text_vector(words: str, encoder: Backbone) -> np.ndarray:
    assert isinstance(encoder.reads, Words)
    encode = LoadedBackbone(encoder, None, "fp32", "cpu")  # a few words take less time than starting a GPU
    vectors = [encode(encoder.reads.rows_of([phrasing.format(words)])) for phrasing in PHRASINGS]
    return unit_mean(np.stack(vectors))


def _opened(among: Among) -> tuple[Embeddings, str]:
    """The vectors, and what to call them in an error."""
    if isinstance(among, Embeddings):
        return among, "these embeddings"
    return Embeddings.load(among), str(among)
