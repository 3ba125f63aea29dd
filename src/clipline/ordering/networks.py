"""A model's networks, ready to run."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from clipline.errors import CliplineError
from clipline.files.digests import digest
from clipline.ordering import cues
from clipline.ordering.model import Model
from clipline.runtime.exported import Network
from clipline.runtime.sessions import run, shared_session

if TYPE_CHECKING:
    from torch.nn import Module


def seam_scores(model: Model, rows: np.ndarray) -> np.ndarray:
    """How well one clip's end runs into another's start, from rows of all cues."""
    own_cues = np.ascontiguousarray(rows[:, cues.columns(model.settings.architecture.cues)])
    return run_network(model, "seam", own_cues) * np.float32(model.settings.seam_weight)


def run_network(model: Model, name: str, rows: np.ndarray) -> np.ndarray:
    """From the model's own ONNX file if it has one."""
    if (content := model.onnx(name)) is None:
        network = exported(model, name, lambda: (np.zeros((2, rows.shape[1]), np.float32),))
        return model.check_finite(network(rows))
    try:
        # From bytes, so that the file cannot point at others.
        output = run(shared_session(content), (rows,))
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise CliplineError(f"{model.folder}: its {name} network does not run; copy the model again") from error
    return model.check_finite(output)


def exported(model: Model, name: str, examples: Callable[[], tuple[np.ndarray, ...]]) -> Network:
    """A part of the model's weights. Only its first use needs torch."""
    return Network(f"the model's {name}", digest(model.digest, name), partial(_module, model, name), examples)


def _module(model: Model, name: str) -> "Module":
    from clipline.precedence.network import OrderNetwork

    return OrderNetwork.of(model).get_submodule(name)
