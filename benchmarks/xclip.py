"""X-CLIP in int8 beside transformers' eager form, each on one thread and with its real weights.

python benchmarks/xclip.py VIDEO...

Both get the same 8 frames of each video's first segment. The text side is compared too.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from measure import milliseconds
from transformers import XCLIPModel, XCLIPProcessor

from clipline.features.hub import revision_of
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import XCLIP, get_backbone
from clipline.media.clip import Clip
from clipline.media.segments import Reader

FRAMES = 8
TURNS = 3


def cosine(ours, theirs):
    return float(torch.cosine_similarity(torch.from_numpy(ours), theirs))


def main(*videos):
    torch.set_num_threads(1)
    backbone = get_backbone(XCLIP)
    video_side = LoadedBackbone(backbone, None, "int8", "cpu")
    text_side = LoadedBackbone(backbone.text, None, "fp32", "cpu")
    model = XCLIPModel.from_pretrained(XCLIP, revision=revision_of(XCLIP), attn_implementation="eager")
    processor = XCLIPProcessor.from_pretrained(XCLIP, revision=revision_of(XCLIP))
    segments = [next(Reader(Clip(Path(video))).segments(backbone.reads.request(FRAMES))) for video in videos]
    rows = [backbone.reads.rows(segment, FRAMES) for segment in segments]
    pixels = [processor.image_processor(list(row[0]), return_tensors="pt").pixel_values for row in rows]

    @torch.inference_mode()
    def eager(pixels, *, half=False):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            return model.get_video_features(pixels).pooler_output.float()

    cosines = [cosine(video_side(ours), eager(theirs)) for ours, theirs in zip(rows, pixels, strict=True)]
    print(f"Cosine of {video_side.precision} to eager fp32: least {min(cosines):.4f}, mean {np.mean(cosines):.4f}")

    words = "Two cellists, playing in a café"
    expected = model.get_text_features(**processor.tokenizer(words, return_tensors="pt")).pooler_output.detach()
    print(f"Cosine of the text side: {cosine(text_side(backbone.text.reads.rows_of([words])), expected):.6f}")

    calls = {
        "transformers, eager fp32": lambda: eager(pixels[0]),
        "transformers, eager bf16": lambda: eager(pixels[0], half=True),
        "clipline, 8 frames": lambda: video_side(rows[0]),
        "clipline, 4 frames": lambda: video_side(rows[0][:, ::2]),
    }
    times = np.median([[milliseconds(call, 2) for call in calls.values()] for _ in range(TURNS)], axis=0)
    for name, time in zip(calls, times, strict=True):
        print(f"{name}: {time:.0f} ms a segment, {times[0] / time:.1f} times as fast as the first")


if __name__ == "__main__":
    main(*sys.argv[1:])
