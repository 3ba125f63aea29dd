"""One vector for each clip, and the search among them."""

from clipline.extras import require_torch

require_torch("embeddings and search")

from clipline.embeddings.collection import Embeddings, Hit, Origin
from clipline.embeddings.embedder import embed, embed_clips, search

__all__ = ["Embeddings", "Hit", "Origin", "embed", "embed_clips", "search"]
