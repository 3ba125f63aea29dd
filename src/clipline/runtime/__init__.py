"""Running networks on the CPU, with ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Literal

Precision = Literal["int8", "fp32"]
Weights = Mapping[str, str | os.PathLike[str]]  # the files of backbones, by their names
