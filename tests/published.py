"""Files with random weights in the published layouts, and plain functional forms of their networks as oracles."""

import struct

import numpy as np
import torch
from torch.nn import functional as F

SOUNDNET_STAGES = [
    (1, 16, 64, 8),
    (16, 32, 32, 8),
    (32, 64, 16, 0),
    (64, 128, 8, 0),
    (128, 256, 4, 4),
    (256, 512, 4, 0),
]


# Name, number in the second port, inputs, outputs, and the pooling that follows.
C3D_LAYERS = [
    ("1", 0, 3, 64, (1, 2, 2)),
    ("2", 3, 64, 128, 2),
    ("3a", 6, 128, 256, 1),
    ("3b", 8, 256, 256, 2),
    ("4a", 11, 256, 512, 1),
    ("4b", 13, 512, 512, 2),
    ("5a", 16, 512, 512, 1),
    ("5b", 18, 512, 512, 1),
]


def c3d():
    """Of the three dense layers, which are never used, only the last: the others would take 200 MB."""
    torch.manual_seed(0)
    tensors = {"fc8.weight": torch.zeros(487, 4096), "fc8.bias": torch.zeros(487)}
    for name, _, inputs, outputs, _ in C3D_LAYERS:
        tensors |= {f"conv{name}.weight": kernel(outputs, inputs, 3, 3, 3), f"conv{name}.bias": torch.randn(outputs)}
    return tensors


def run_c3d(tensors, x):
    for name, *_, pooling in C3D_LAYERS:
        x = F.max_pool3d(F.conv3d(x, tensors[f"conv{name}.weight"], tensors[f"conv{name}.bias"], 1, 1).relu(), pooling)
    return x


def batch_norm(channels, gain=1.0):
    return {
        "weight": gain * (0.5 + torch.rand(channels)),
        "bias": 0.1 * torch.randn(channels),
        "running_mean": 0.1 * torch.randn(channels),
        "running_var": 0.5 + torch.rand(channels),
    }


def kernel(*shape):
    return torch.randn(shape) / np.prod(shape[1:]) ** 0.5


def resnet50(axes, classes):
    """The 267 tensors of a ResNet-50 saved before PyTorch 0.4.1."""
    torch.manual_seed(axes)
    tensors, channels = {"fc.weight": torch.randn(classes, 2048), "fc.bias": torch.zeros(classes)}, 64

    def add(conv, norm, outputs, inputs, size):
        tensors[f"{conv}.weight"] = kernel(outputs, inputs, *[size] * axes)
        tensors.update({f"{norm}.{key}": value for key, value in batch_norm(outputs).items()})

    add("conv1", "bn1", 64, 3, 7)
    for layer, (blocks, width) in enumerate([(3, 64), (4, 128), (6, 256), (3, 512)], start=1):
        for block in range(blocks):
            at = f"layer{layer}.{block}"
            for number, shape in enumerate([(width, channels, 1), (width, width, 3), (4 * width, width, 1)], start=1):
                add(f"{at}.conv{number}", f"{at}.bn{number}", *shape)
            if block == 0:
                add(f"{at}.downsample.0", f"{at}.downsample.1", 4 * width, channels, 1)
            channels = 4 * width
    return tensors


def run_resnet50(tensors, x):
    convolve, pool = (F.conv2d, F.max_pool2d) if x.dim() == 4 else (F.conv3d, F.max_pool3d)

    def unit(x, conv, norm, stride=1):
        weight = tensors[f"{conv}.weight"]
        values = (tensors[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias"))
        return F.batch_norm(convolve(x, weight, None, stride, weight.shape[-1] // 2), *values)

    x = pool(unit(x, "conv1", "bn1", (1, 2, 2)[5 - x.dim() :]).relu(), 3, 2, 1)
    for layer, blocks in enumerate([3, 4, 6, 3], start=1):
        for block in range(blocks):
            at, stride = f"layer{layer}.{block}", 2 if block == 0 and layer > 1 else 1
            inner = unit(unit(x, f"{at}.conv1", f"{at}.bn1").relu(), f"{at}.conv2", f"{at}.bn2", stride).relu()
            shortcut = x if block else unit(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
            x = (unit(inner, f"{at}.conv3", f"{at}.bn3") + shortcut).relu()
    return x.flatten(2).mean(2)


def write_checkpoint(path, tensors, prefix):
    """Without a prefix, a bare state dict."""
    content = {
        "epoch": 90,
        "arch": "resnet-50",
        "state_dict": {(prefix or "") + key: value for key, value in tensors.items()},
    }
    torch.save(tensors if prefix is None else content, path, _use_new_zipfile_serialization=False)


def soundnet_layers():
    torch.manual_seed(0)
    layers = []
    for inputs, outputs, size, pool in SOUNDNET_STAGES:
        layers += [
            ("cudnn.SpatialConvolution", {"weight": kernel(outputs, inputs, size, 1), "bias": torch.randn(outputs)}),
            ("nn.SpatialBatchNormalization", batch_norm(outputs) | {"eps": 1e-5}),
            ("cudnn.ReLU", {"inplace": True}),
            *[("cudnn.SpatialMaxPooling", {"kH": pool})] * bool(pool),
        ]
    return layers


def run_soundnet(layers, sound):
    x = 256 * sound[:, None, :, None]
    for kind, fields in layers[:18]:
        if kind.endswith("Convolution"):
            x = F.conv2d(x, fields["weight"], fields["bias"], (2, 1), (fields["weight"].shape[2] // 2, 0))
        elif kind.endswith("Normalization"):
            x = F.batch_norm(x, *(fields[key] for key in ("running_mean", "running_var", "weight", "bias")))
        else:
            x = x.relu() if kind.endswith("ReLU") else F.max_pool2d(x, (fields["kH"], 1))
    return x.mean((2, 3))


def write_torch7(path, layers):
    identities = iter(range(1, 10**6))

    def text(string):
        return struct.pack("<i", len(string)) + string.encode()

    def instance(kind, body):
        return struct.pack("<ii", 4, next(identities)) + text("V 1") + text(kind) + body

    def value(item):
        if isinstance(item, tuple):
            return instance(item[0], value(item[1]))
        if isinstance(item, dict):
            body = b"".join(value(key) + value(member) for key, member in item.items())
            return struct.pack("<iii", 3, next(identities), len(item)) + body
        if isinstance(item, torch.Tensor):
            numbers = np.append(np.float32([7, 7]), item.numpy())  # a shared storage: the tensor starts at its third
            storage = instance("torch.CudaStorage", struct.pack("<q", len(numbers)) + numbers.tobytes())
            layout = struct.pack(f"<i{2 * item.dim() + 1}q", item.dim(), *item.shape, *item.stride(), 3)
            return instance("torch.CudaTensor", layout + storage)
        if isinstance(item, str):
            return struct.pack("<i", 2) + text(item)
        return struct.pack("<ii", 5, item) if isinstance(item, bool) else struct.pack("<id", 1, item)

    path.write_bytes(value(("nn.Sequential", {"modules": dict(enumerate(layers, start=1)), "train": False})))


def write_glove(path, vectors):
    zeros = " 0" * 300 + "\n"
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items())
        file.writelines(f"w{index}{zeros}" for index in range(400_000 - len(vectors)))
