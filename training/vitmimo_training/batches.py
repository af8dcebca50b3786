"""All of a step that needs no network: pictures, channels and the core's allocation.

It is the host's work, and DataLoader workers do it ahead of the device.
"""

import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, get_worker_info

from vitmimo.codec.base import Codec
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.core.mapping import Mapping
from vitmimo.codec.model import to_tensor
from vitmimo_training.channels import Channels, Links, realise
from vitmimo_training.data import Pictures

CROP_SHARE = 0.85
"""This share of the steps treats its pictures as parts of large ones; the rest, as small ones."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Batch(NamedTuple):
    """mapping: for a codec with our core. seed: for whatever is random in the network.

    worker_seconds: the CPU time that another process spent on it.
    """

    pictures: Tensor
    channels: Channels
    mapping: Mapping | None
    seed: int
    worker_seconds: float = 0.0


@torch.no_grad()
def prepare_batch(
    rng: np.random.Generator, pixels: Sequence[np.ndarray], links: Links, core: CoreCodec | None
) -> Batch:
    """On the CPU. With no core, the codec is taken to share its power evenly."""
    pictures = to_tensor(pixels, "cpu")
    frames = links.draw(rng, len(pictures), pictures.shape[2:])
    planned = torch.from_numpy(np.stack([frame.planned for frame in frames]))
    mapping, powers = None, torch.ones_like(planned)
    if core is not None:
        coeffs, grid = core.analyse(pictures)
        mapping = core.arrange(coeffs, planned.numpy(), grid, rng.random() < CROP_SHARE)
        reals = mapping.expected_powers()
        powers = (reals[:, ::2] + reals[:, 1::2]) / 2
    return Batch(pictures, realise(rng, frames, planned, powers), mapping, int(rng.integers(2**63)))


def core_of(codec: Codec) -> CoreCodec | None:
    """A copy on the CPU of a codec's core, if it has ours."""
    return codec.core().train() if isinstance(codec, CoreCodec) else None


@dataclass(frozen=True, eq=False)
class Batches(Dataset[Batch]):
    """Step n's batch depends on the seed, n and the rank alone, whichever worker makes it."""

    pictures: Pictures
    links: Links
    core: CoreCodec | None
    rank: int = 0

    def __getitem__(self, step: int) -> Batch:
        recipe, since = self.links.recipe, time.process_time()
        rng = np.random.default_rng([recipe.seed, step, self.rank])
        batch = prepare_batch(rng, self.pictures.batch(rng, recipe), self.links, self.core)
        spent = time.process_time() - since
        return batch._replace(worker_seconds=spent) if get_worker_info() else batch

    def loader(self, steps: range, workers: int, device: str) -> DataLoader[Batch]:
        """With 0 workers, the caller's own process makes each batch."""
        return DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=device.startswith("cuda"),
            worker_init_fn=_leave_stopping_to_the_trainer,
            # Workers that fork share the pictures' memory.
            multiprocessing_context="fork" if workers else None,
        )


def _leave_stopping_to_the_trainer(_: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
