"""Feature extraction on a GPU, beside a DataLoader of PyAV decoders that feeds timm's ResNet-50 in fp16.

python benchmarks/gpu_speed.py FOLDER

The clips in FOLDER have 24 frames a second, so that both sides see the same frames. Each side is a process of its own,
and is timed from its first clip to its last, once its network is loaded.
"""

import sys
import time
from functools import partial
from pathlib import Path

from measure import in_turns, process

SEGMENT_FRAMES = 16


def decoded(path, every):
    import av
    import numpy as np

    with av.open(path) as container:
        sampled = (frame for index, frame in enumerate(container.decode(video=0)) if index % every == every // 2)
        return np.stack([frame.to_ndarray(width=224, height=224, format="rgb24") for frame in sampled])


def peer(clips, frames):
    import timm
    import torch

    from clipline.work import cores

    model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0)
    mean, std = (torch.tensor(model.pretrained_cfg[key], device="cuda").half() for key in ("mean", "std"))
    model = model.eval().half().to("cuda", memory_format=torch.channels_last)
    decode = partial(decoded, every=SEGMENT_FRAMES // frames)

    @torch.inference_mode()
    def extract(some):
        for pixels in torch.utils.data.DataLoader(some, None, collate_fn=decode, num_workers=cores(), pin_memory=True):
            pixels = torch.as_tensor(pixels).to("cuda", non_blocking=True).half()
            rows = model(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))
            torch.stack([segment.mean(0) for segment in rows.split(frames)]).cpu()

    return seconds_when_warm(extract, clips)


def ours(clips, frames):
    from clipline.cluster import each_file
    from clipline.features import Extractor
    from clipline.media.clip import Clip
    from clipline.media.segments import Reader

    extractor = Extractor(frames_per_segment=frames, device="cuda")

    def job(file, threads):
        return extractor.read(Reader(Clip(file), threads=threads))

    return seconds_when_warm(lambda some: list(each_file(lambda: job, some, "", None)), clips)


def seconds_when_warm(extract, clips):
    extract(clips[:32])
    started = time.perf_counter()
    extract(clips)
    return time.perf_counter() - started


def main(folder):
    for frames in 4, SEGMENT_FRAMES:
        run = partial(process, sys.executable, __file__, folder, frames, env={"CLIPLINE_CACHE_GB": "0"})
        costs = in_turns({side: partial(run, side) for side in ("peer", "ours")})
        theirs, own = (float(costs[side].output) for side in ("peer", "ours"))
        print(f"{frames} frames a segment: the peer {theirs:.2f} s, clipline {own:.2f} s, {theirs / own:.2f} as fast")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        side = {"peer": peer, "ours": ours}[sys.argv[3]]
        print(side(sorted(Path(sys.argv[1]).iterdir()), int(sys.argv[2])))
