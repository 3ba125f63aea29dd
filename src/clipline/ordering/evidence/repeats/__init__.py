"""The footage that clips share: duplicates, excerpts and overlaps. Thumbnails propose, and only a proof drops."""

from clipline.ordering.evidence.repeats.footage import Footage
from clipline.ordering.evidence.repeats.pile import Repeats, find_repeats

__all__ = ["Footage", "Repeats", "find_repeats"]
