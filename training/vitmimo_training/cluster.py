"""The processes of a run: one, or as many as `torchrun` starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

PATIENCE = timedelta(hours=1)
"""The others wait this long while the leader fits the tables, or validates."""


@dataclass(frozen=True)
class Cluster:
    """Every process draws its own batch. The leader validates and saves."""

    device: str = "cpu"
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def default_workers(self) -> int:
        """On a CPU the cores are the network's. A GPU's process gets its share, less one."""
        sharing = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return (
            0 if self.device == "cpu" else max(torch.multiprocessing.cpu_count() // sharing - 1, 1)
        )

    def share_state(self, model: nn.Module) -> None:
        """Give every process the leader's weights and tables."""
        if self.size > 1:
            state = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
            for tensor in state.values():
                distributed.broadcast(tensor.view(-1).view(torch.uint8), 0)
            model.load_state_dict(state)

    def parallel(self, model: nn.Module, may_skip_weights: bool) -> nn.Module:
        """The model, with its gradients averaged over the processes. Call `share_state` first."""
        if self.size == 1:
            return model
        return nn.parallel.DistributedDataParallel(
            model,
            init_sync=False,
            forward_sync_buffers=False,
            find_unused_parameters=may_skip_weights,
        )

    def totals(self, *values: float) -> list[float]:
        """Each value's sum over the processes. They stay on the host, so no device waits."""
        if self.size == 1:
            return [*values]
        sums = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(sums)
        return sums.tolist()


@contextmanager
def join_cluster(device: str) -> Iterator[Cluster]:
    """Join the other processes, if `torchrun` started this one."""
    if not distributed.is_torchelastic_launched():
        yield Cluster(device)
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group(
        "gloo" if device == "cpu" else "cpu:gloo,cuda:nccl", timeout=PATIENCE
    )
    try:
        yield Cluster(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
