"""The peer of order_speed.py: timm's eager ResNet-50 on the last 48 frames of each clip.

python benchmarks/paper_recipe.py BATCH CLIP...
"""

import sys
from collections import deque

import av
import numpy as np
import timm
import torch

batch, paths = int(sys.argv[1]), sys.argv[2:]
model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
for path in paths:
    with av.open(path) as container:
        last = deque(container.decode(video=0), maxlen=48)
    frames = torch.from_numpy(np.stack([frame.to_ndarray(width=224, height=224, format="rgb24") for frame in last]))
    with torch.inference_mode():
        features = torch.cat([model(some) for some in ((frames / 255 - mean) / std).permute(0, 3, 1, 2).split(batch)])
    print(path, features.view(3, 16, -1).mean(1).shape)
