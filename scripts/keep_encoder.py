"""Replace the shipped model by a newly trained one, but keep its encoder, so that stored embeddings stay searchable.

python scripts/keep_encoder.py NEW_MODEL
"""

import shutil
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace
from safetensors.numpy import load_file, save_file

import clipline
from clipline.ordering.model import SETTINGS_FILE, WEIGHTS_FILE


def main(folder):
    new, shipped = clipline.load_model(folder), clipline.load_model()
    architecture = replace(shipped.settings.architecture, cues=new.settings.architecture.cues)
    settings = replace(new.settings, architecture=architecture, encoder_from=shipped.encoder_digest)
    tensors = load_file(shipped.folder / WEIGHTS_FILE)
    encoder = {name: tensor for name, tensor in tensors.items() if name.startswith("encoder.")}

    shutil.copytree(new.folder, shipped.folder, dirs_exist_ok=True)
    save_file(encoder | load_file(new.folder / WEIGHTS_FILE), shipped.folder / WEIGHTS_FILE)
    (shipped.folder / SETTINGS_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
    with (shipped.folder / "README.md").open("a") as card:
        card.write(Path(__file__).with_name("default_footage.md").read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
