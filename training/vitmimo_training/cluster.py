"""The processes of a run: one, or as many as `torchrun` starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Cluster:
    """Every process draws its own batch. The leader validates and saves."""

    device: str = "cpu"
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_weights(self, model: nn.Module) -> None:
        """Give every process the leader's weights."""
        if self.size > 1:
            for tensor in model.state_dict().values():
                distributed.broadcast(tensor, 0)

    def average_gradients(self, model: nn.Module, stop: bool) -> bool:
        """Average over the processes. Returns whether any of them wants to stop."""
        if self.size == 1:
            return stop
        weights = list(model.parameters())
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        flat = torch.cat([*(g.flatten() for g in gradients), gradients[0].new_tensor([stop])])
        distributed.all_reduce(flat)
        *means, stops = (flat / self.size).split([*(w.numel() for w in weights), 1])
        for weight, mean in zip(weights, means, strict=True):
            weight.grad = torch.empty_like(weight).copy_(mean.view(weight.shape))
        return bool(stops > 0)


@contextmanager
def join_cluster(device: str) -> Iterator[Cluster]:
    """Join the other processes, if `torchrun` started this one."""
    if not distributed.is_torchelastic_launched():
        yield Cluster(device)
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    try:
        yield Cluster(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
