"""The peer of extract_speed.py: timm's eager fp32 ResNet-50, fed by PyAV.

python benchmarks/eager_resnet.py BATCH OUT.npy CLIP

It runs on every frame, saves the mean of each 16, and prints its seconds.
"""

import sys
import time
from itertools import islice

import av
import numpy as np
import timm
import torch

batch, out, path = int(sys.argv[1]), sys.argv[2], sys.argv[3]
model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
started = time.perf_counter()
with av.open(path) as container, torch.inference_mode():
    frames, rows = container.decode(video=0), []
    while some := [frame.to_ndarray(width=224, height=224, format="rgb24") for frame in islice(frames, batch)]:
        rows.append(model(((torch.from_numpy(np.stack(some)) / 255 - mean) / std).permute(0, 3, 1, 2)))
features = torch.stack([segment.mean(0) for segment in torch.cat(rows).split(16)])
print(time.perf_counter() - started)
np.save(out, features.numpy())
