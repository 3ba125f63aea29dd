"""TCBP against the same sketch as two dense matrices, at batch 64, 2048 channels, t = 3 and d = 8192.

python benchmarks/tcbp_speed.py
"""

from functools import partial
from statistics import median

import torch
from measure import milliseconds

from clipline.nn import TCBP

BATCH, CHANNELS, SEGMENTS, DIM = 64, 2048, 3, 8192


def dense_form(layer):
    """Row i·t + k of each matrix holds one sign, in the column of channel i's bin. The matrices take no gradient."""
    matrices = torch.zeros(2, CHANNELS * SEGMENTS, DIM)
    matrices.scatter_(2, layer.hashes.repeat_interleave(SEGMENTS, 1)[..., None], layer.signs.flatten(1)[..., None])

    def forward(x):
        first, second = (torch.fft.rfft(x.flatten(1) @ matrix) for matrix in matrices)
        return torch.fft.irfft(first * second, DIM)

    return forward


def main():
    layer, x = TCBP(CHANNELS, SEGMENTS, DIM), torch.randn(BATCH, CHANNELS, SEGMENTS)
    dense, upstream = dense_form(layer), torch.randn(BATCH, DIM)
    torch.testing.assert_close(layer(x), dense(x), atol=0.01, rtol=0)
    leaf = x.clone().requires_grad_()
    for name, call in {
        "forward": lambda form: form(x),
        "with backward": lambda form: torch.autograd.grad(form(leaf), leaf, upstream),
    }.items():
        # In turns, so that a slow spell of the machine falls on both.
        rounds = [[milliseconds(partial(call, form), n) for form, n in ((dense, 3), (layer, 60))] for _ in range(9)]
        theirs, ours = map(median, zip(*rounds, strict=True))
        print(f"{name}: dense {theirs:.1f} ms, TCBP {ours:.2f} ms; {theirs / ours:.0f} times as fast")

    first, second = torch.randn(2, BATCH, DIM)
    spectrum = torch.fft.rfft(first)
    forms = partial(layer, x), lambda: (torch.fft.rfft(first), torch.fft.rfft(second), torch.fft.irfft(spectrum, DIM))
    ours, alone = map(median, zip(*([milliseconds(form, 60) for form in forms] for _ in range(9)), strict=True))
    print(f"forward {ours:.2f} ms, its three FFTs alone {alone:.2f} ms; {ours / alone:.2f} times their time")


if __name__ == "__main__":
    main()
