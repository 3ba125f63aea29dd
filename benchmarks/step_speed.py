"""A paper-sized training step, against eager fp32 with dense sketches and PyTorch's default SGD.

python benchmarks/step_speed.py

Each side has its own process, since the trainer tunes how its process gets memory.
"""

import sys

from measure import in_turns, milliseconds, process

BATCH, CHANNELS = 32, {"A": 256, "P": 2048, "I": 2048}


def ours():
    import numpy as np

    from clipline import Features
    from clipline.datasets import Scene
    from clipline.ordering.model import Stream
    from clipline.training import PRESETS
    from clipline.training.examples import Example
    from clipline.training.trainer import Trainer

    recipe, rng = PRESETS["paper"], np.random.default_rng(0)
    clips = [Features({m: rng.random((5, c), np.float32) for m, c in CHANNELS.items()}) for _ in range(300)]
    examples = [Example(Scene([], ""), clips[i : i + 3], None) for i in range(0, 300, 3)]
    streams = {modality: Stream("own features", channels) for modality, channels in CHANNELS.items()}
    trainer = Trainer(recipe.architecture(streams), recipe, examples, "cpu")
    return lambda: trainer.step(int(rng.integers(recipe.steps)))


def dense():
    import torch
    from tcbp_speed import dense_form

    from clipline import nn

    encoder, batch = nn.ClipEncoder(list(CHANNELS.values())), torch.rand(2 * BATCH, sum(CHANNELS.values()), 3)
    encoder.body[0] = torch.nn.Conv1d(batch.shape[1], 2048, 1)
    encoder.body[1].forward = dense_form(encoder.body[1])
    optimiser = torch.optim.SGD(encoder.parameters(), 1e-3, 0.9, weight_decay=5e-4)

    def step():
        optimiser.zero_grad()
        embeddings = encoder(batch)
        nn.ordering_loss(embeddings[::2], embeddings[1::2], negatives=False).backward()
        optimiser.step()

    return step


if len(sys.argv) > 1:
    print(milliseconds({"ours": ours, "dense": dense}[sys.argv[1]](), 9))
else:
    costs = in_turns({side: lambda side=side: process(sys.executable, __file__, side) for side in ("dense", "ours")})
    theirs, own = (float(cost.output) for cost in costs.values())
    print(f"dense {theirs:.0f} ms, clipline {own:.0f} ms; {theirs / own:.1f} times as fast")
