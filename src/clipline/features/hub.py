"""Downloading weights by name."""

from collections.abc import Iterator
from contextlib import contextmanager

from clipline.errors import CliplineError


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's clients raise many unrelated types
        cause = str(error).strip().partition("\n")[0][:200]
        raise CliplineError(
            f"the weights of {name} could not be loaded ({cause}); they download from huggingface.co on first use, "
            "so check the name and the connection"
        ) from error
