"""Downloading weights by name."""

from collections.abc import Iterator
from contextlib import contextmanager

from clipline.errors import CliplineError

# The commits of the registered backbones, so that an upload cannot change their features. Other models take the latest.
COMMITS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/vjepa2-vitl-fpc64-256": "b3c1679b7c34d3255ef3547f27c7b226aefab26f",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
}
MAX_WAIT_SECONDS = 86_400


def revision_of(name: str) -> str:
    return COMMITS.get(name, "main")


@contextmanager
def downloading(name: str) -> Iterator[None]:
    from huggingface_hub import constants

    # Behind a mirror, HF_HUB_ETAG_TIMEOUT is often set to years, which overflows the client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_WAIT_SECONDS)
    try:
        yield
    except Exception as error:  # the hub's clients raise many unrelated types
        cause = str(error).strip().partition("\n")[0][:200]
        raise CliplineError(
            f"the weights of {name} could not be loaded ({cause}); they download from huggingface.co on first use, "
            "so check the name and the connection"
        ) from error
