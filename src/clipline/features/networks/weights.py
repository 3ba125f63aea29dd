"""Loading published weights. A file either fits its network exactly or is refused, and no code in it is ever run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from clipline.errors import CliplineError
from clipline.features.hub import downloading, revision_of
from clipline.features.networks.old_checkpoints import read_old_checkpoint


def from_hub(model_class: Any, name: str, attention: str = "eager") -> Any:
    """A transformers model, by default with the plain attention that exports to ONNX."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    with downloading(name):
        model = model_class.from_pretrained(
            name, revision=revision_of(name), use_safetensors=True, attn_implementation=attention
        )
    return model.float()


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors of a `torch.save` file, without the prefix that training on several GPUs adds."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        if is_zip:
            content = torch.load(path, map_location="cpu", weights_only=True)
        else:
            content = {key: torch.from_numpy(array) for key, array in read_old_checkpoint(path).items()}
        return {key.removeprefix("module."): value for key, value in content.get("state_dict", content).items()}
    except Exception as error:  # the unpickler fails in many ways
        raise CliplineError(f"{path}: not a whole checkpoint of plain tensors") from error


def fill(module: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    # Files from before PyTorch 0.4.1 lack these counters, which only training uses.
    wanted = {key: value for key, value in module.state_dict().items() if not key.endswith("num_batches_tracked")}
    if missing := [key for key in wanted if not isinstance(tensors.get(key), Tensor)]:
        raise CliplineError(f"{path}: lacks {len(missing)} of {len(wanted)} tensors, such as {missing[0]}")
    for key, value in wanted.items():
        if tensors[key].shape != value.shape:
            raise CliplineError(
                f"{path}: expected {key} of shape {tuple(value.shape)}, got {tuple(tensors[key].shape)}"
            )
    module.load_state_dict({key: tensors[key] for key in wanted}, strict=False)
