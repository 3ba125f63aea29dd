"""ONNX Runtime's sessions. Any number of threads may run one at once."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(model: Path | bytes) -> InferenceSession:
    import onnxruntime  # a job that finds everything in the store needs none of it

    options = onnxruntime.SessionOptions()
    # One thread a call, and one call a core: that scales better, and leaves no spinning threads to fight the decoder.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Without it, sums of int8 products overflow on x86 CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


# A program that calls `order` or `extract` in a loop loads each network once.
shared_session = lru_cache(maxsize=8)(open_session)


def run(session: InferenceSession, inputs: tuple[np.ndarray, ...]) -> np.ndarray:
    return session.run(None, {slot.name: array for slot, array in zip(session.get_inputs(), inputs, strict=True)})[0]
