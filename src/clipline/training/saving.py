"""Writing models, and the checkpoints from which training goes on."""

import copy
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from clipline.features.conversion import export
from clipline.files import model_folders
from clipline.files.digests import content_digest
from clipline.files.outputs import Inputs
from clipline.nn.links import LinkScorer
from clipline.ordering.model import SETTINGS_FILE, WEIGHTS_FILE, Settings
from clipline.training.trainer import Trainer

CARD_FILE, CURVES_FILE = "README.md", "curves.png"
PROGRESS_FILE, OPTIMISER_FILE = "progress.json", "optimiser.safetensors"
OWN_FILES = {
    SETTINGS_FILE,
    WEIGHTS_FILE,
    CARD_FILE,
    CURVES_FILE,
    PROGRESS_FILE,
    OPTIMISER_FILE,
    "seam.onnx",
    "links.onnx",
}


class Point(msgspec.Struct):
    step: int
    losses: dict[str, float]  # each a mean over the steps since the point before
    accuracy: float | None  # on the validation scenes


class Progress(msgspec.Struct):
    job: str  # a digest of the recipe and the data
    points: list[Point]

    @property
    def step(self) -> int:
        return self.points[-1].step if self.points else 0


def check_replaceable(folder: Path, inputs: Inputs, overwrite: bool) -> None:
    model_folders.check_replaceable(folder, SETTINGS_FILE, OWN_FILES, inputs, overwrite)


def save_model(folder: Path, trainer: Trainer, settings: Settings, more: Mapping[str, bytes]) -> None:
    files = {
        SETTINGS_FILE: msgspec.json.format(msgspec.json.encode(settings)) + b"\n",
        WEIGHTS_FILE: _bytes_of(trainer.network.state_dict()),
    }
    model_folders.write_folder(folder, {**files, **more})


def save_finished(
    folder: Path, trainer: Trainer, links: LinkScorer | None, settings: Settings, more: Mapping[str, bytes]
) -> None:
    """With its small networks as ONNX, so that ordering needs no torch."""
    small = {"seam": trainer.network.seam, "links": links}
    files, digests = {}, {}
    for name, module in small.items():
        if module is not None:
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, f"{name}.onnx")
                export(copy.deepcopy(module).cpu(), (np.zeros((2, len(module.mean)), np.float32),), path)
                files[path.name], digests[name] = path.read_bytes(), content_digest(path)
    save_model(folder, trainer, msgspec.structs.replace(settings, networks=digests), {**files, **more})


def save_checkpoint(folder: Path, trainer: Trainer, settings: Settings, progress: Progress) -> None:
    """A checkpoint is a model like any other, with what it takes to go on."""
    state = trainer.optimiser.state_dict()["state"]
    tensors = {f"{index}.{name}": value for index, slots in state.items() for name, value in slots.items()}
    save_model(
        folder, trainer, settings, {OPTIMISER_FILE: _bytes_of(tensors), PROGRESS_FILE: msgspec.json.encode(progress)}
    )


def resume(folder: Path, trainer: Trainer, job: str) -> Progress:
    """Go on from the checkpoint if it is whole and belongs to this very job."""
    try:
        progress = msgspec.json.decode((folder / PROGRESS_FILE).read_bytes(), type=Progress)
        weights, tensors = load_file(folder / WEIGHTS_FILE), load_file(folder / OPTIMISER_FILE)
    except OSError, msgspec.DecodeError, SafetensorError:
        return Progress(job, [])
    if progress.job != job:
        return Progress(job, [])
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        index, name = key.split(".")
        state[int(index)][name] = value.clone()
    trainer.network.load_state_dict(weights)
    trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": dict(state)})
    trainer.go_on_from(progress.step)
    return progress


def _bytes_of(tensors: Mapping[str, Tensor]) -> bytes:
    return save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})
