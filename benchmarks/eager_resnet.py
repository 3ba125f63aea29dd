"""The peer of the speed benchmarks: timm's eager fp32 ResNet-50, fed by PyAV.

python benchmarks/eager_resnet.py BATCH last CLIP...   on each clip's last 48 frames, as the paper orders
python benchmarks/eager_resnet.py BATCH OUT.npy CLIP   on every frame; saves the mean of each 16, prints its seconds
"""

import sys
import time
from collections import deque
from itertools import islice

import av
import numpy as np
import timm
import torch

batch, task, paths = int(sys.argv[1]), sys.argv[2], sys.argv[3:]
model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
started = time.perf_counter()
for path in paths:
    with av.open(path) as container, torch.inference_mode():
        frames, rows = container.decode(video=0), []
        frames = iter(deque(frames, maxlen=48)) if task == "last" else frames
        while some := [frame.to_ndarray(width=224, height=224, format="rgb24") for frame in islice(frames, batch)]:
            rows.append(model(((torch.from_numpy(np.stack(some)) / 255 - mean) / std).permute(0, 3, 1, 2)))
    features = torch.stack([segment.mean(0) for segment in torch.cat(rows).split(16)])
print(time.perf_counter() - started)
if task != "last":
    np.save(task, features.numpy())
