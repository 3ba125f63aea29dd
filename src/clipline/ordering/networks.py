"""A model's networks, ready to run."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from clipline.errors import CliplineError
from clipline.files.digests import digest
from clipline.ordering import cues
from clipline.ordering.evidence.seams import link_inputs
from clipline.ordering.model import Model, load_model
from clipline.runtime.exported import Network
from clipline.runtime.sessions import run, shared_session

if TYPE_CHECKING:
    from torch.nn import Module


def link_odds(model: Model, pairs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of touching and of a gap, from rows of `seams.measure`. The shipped model stands in for parts that one lacks."""
    with_seam = model if model.settings.architecture.cues else load_model()
    with_links = model if "links" in model.settings.networks else load_model()
    own_cues = np.ascontiguousarray(rows[:, cues.columns(with_seam.settings.architecture.cues)])
    scores = run_network(with_seam, "seam", own_cues) * np.float32(with_seam.settings.seam_weight)
    return run_network(with_links, "links", link_inputs(pairs, rows, scores))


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


def _module(model: Model, name: str) -> Module:
    from clipline.precedence.network import OrderNetwork

    return OrderNetwork.of(model).get_submodule(name)
