"""Measure the activation ranges that a backbone's int8 network is built with.

python scripts/calibrate_int8.py timm/resnet50.tv_in1k VIDEO... > src/clipline/features/ranges/NAME.json
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np

from clipline.features import conversion
from clipline.features.registry import get_backbone
from clipline.media.clip import Clip
from clipline.media.segments import Reader

FRAMES_PER_VIDEO = 10
# The range is a mean over batches of their extremes. Small batches clip rare peaks and keep more steps for the rest.
BATCH_FRAMES = 4


def main(name: str, *videos: str) -> None:
    backbone, rng, frames = get_backbone(name), random.Random(0), []
    for video in videos:
        segments = list(Reader(Clip(Path(video))).segments(backbone.reads.request(1)))
        frames += [backbone.reads.rows(s, 1)[0] for s in rng.sample(segments, min(FRAMES_PER_VIDEO, len(segments)))]
    rng.shuffle(frames)
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "fp32.onnx")
        conversion.export(backbone.network(), (backbone.reads.examples(),), exact)
        ranges = conversion.calibrate(exact, np.array_split(np.stack(frames), len(frames) // BATCH_FRAMES))
    print("{\n" + ",\n".join(f"  {json.dumps(label)}: {json.dumps(pair)}" for label, pair in ranges.items()) + "\n}")


if __name__ == "__main__":
    main(*sys.argv[1:])
