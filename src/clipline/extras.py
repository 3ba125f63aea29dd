"""What a plain install lacks, and how to say so."""

from collections.abc import Iterable
from importlib.util import find_spec

from clipline.errors import MissingExtraError

# The modules of the extra `torch` in pyproject.toml.
TORCH_EXTRA = tuple("torch filelock finch matplotlib onnx onnxscript scenedetect scipy timm transformers".split())


def missing(modules: Iterable[str]) -> list[str]:
    """Those that are not installed. None of them is imported, since that takes seconds."""
    return [module for module in modules if not _is_installed(module)]


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # an import hook refuses it
        return False


def require_torch(purpose: str, modules: Iterable[str] = TORCH_EXTRA) -> None:
    if absent := missing(modules):
        raise MissingExtraError(
            f"the extra [torch] is needed for {purpose} (no module {absent[0]}); "
            "install it with: pip install 'clipline[torch]'"
        )


def require_timeline() -> None:
    if missing(["opentimelineio"]):
        raise MissingExtraError(
            "the extra [timeline] is needed for a timeline (no module opentimelineio); "
            "install it with: pip install 'clipline[timeline]', which needs a C++ compiler"
        )
