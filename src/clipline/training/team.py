"""The processes that `torchrun` starts for one training job. Without it, a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

# Some processes may wait this long for others to extract their share of the features.
PATIENCE = timedelta(days=2)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes."""
        return self.rank == 0

    @property
    def share(self) -> slice:
        return slice(self.rank, None, self.size)

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def spread(self, module: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True) if self.size > 1 else module

    def gather(self, own: Tensor, count: int) -> Tensor:
        """All `count` rows from each process's `share`, so that a loss can compare any two of them."""
        if self.size == 1:
            return own
        whole = own.new_zeros(count, *own.shape[1:])
        whole[self.share] = own.detach()
        distributed.all_reduce(whole)
        # Each process finds the gradient of its own rows. These should add up, but they will be averaged.
        whole[self.share] += self.size * (own - own.detach())
        return whole


@contextmanager
def assembled(device: str) -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team()
        return
    if ours := not distributed.is_initialized():
        if device == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if device == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()
