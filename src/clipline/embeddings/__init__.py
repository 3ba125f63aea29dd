"""One vector for each clip, and the search among them."""

from clipline.extras import require_torch

require_torch("embeddings and search")

from clipline.embeddings.collection import Embeddings, Hit, Origin, TimedHit
from clipline.embeddings.embedder import embed, embed_clips
from clipline.embeddings.moments import Moments
from clipline.embeddings.queries import search, search_text

__all__ = ["Embeddings", "Hit", "Moments", "Origin", "TimedHit", "embed", "embed_clips", "search", "search_text"]
