"""The training loop. A step's randomness depends on the seed and its number alone, so a run
that is stopped and resumed ends with the same weights as one that never stopped."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from vitmimo.codec.base import Codec
from vitmimo.codec.checkpoint import ARCHITECTURES, Checkpoint
from vitmimo.codec.core.mapping import moved
from vitmimo.codec.model import checked_decode, checked_encode, to_arrays, to_tensor
from vitmimo.media.quality import psnr_db
from vitmimo_training.batches import STOP_SIGNALS, Batch, Batches, core_of, prepare_batch
from vitmimo_training.channels import Links
from vitmimo_training.cluster import Cluster
from vitmimo_training.data import Pictures
from vitmimo_training.objective import Objective
from vitmimo_training.optimiser import Optimiser
from vitmimo_training.recipe import Recipe

VALIDATION_SNR_DB = 10.0
VALIDATION_RATIOS = {"cifar10": 1 / 12, "photos": 1 / 24}


@dataclass(frozen=True)
class Run:
    """What to train on, and where to keep the result. workers: None for the device's default."""

    pictures: Pictures
    out: Path
    save_every: int = 1000
    workers: int | None = None


class Trainer:
    """Trains `codec` in place, on the cluster's device. progress: as a checkpoint holds it."""

    def __init__(
        self,
        codec: Codec,
        recipe: Recipe,
        run: Run,
        cluster: Cluster,
        progress: dict[str, Any],
        csi_file: str | None = None,
    ) -> None:
        self.codec, self.recipe, self.run = codec.to(cluster.device), recipe, run
        self.cluster, self.progress = cluster, progress
        self.optimiser = Optimiser(codec, recipe.optimiser)
        self._links = Links(recipe, codec.adapts_streams, csi_file)

    def prepare(self) -> None:
        """Fit what the codec does not learn by gradient."""
        survey = self.run.pictures.survey(self.recipe)
        self.codec.prepare(to_tensor(batch, self.cluster.device) for batch in survey)

    def train(self, report: Callable[[dict[str, Any]], None]) -> None:
        """Train to the recipe's last step; `report` gets the progress at each checkpoint."""
        cluster, progress, steps = self.cluster, self.progress, self.recipe.steps
        cluster.share_state(self.codec)
        batches = Batches(self.run.pictures, self._links, core_of(self.codec), cluster.rank)
        # The steps do not check a codec's promises, since that would make the device wait.
        self._through_the_interface(batches[progress["step"]])
        is_own = type(self.codec) not in ARCHITECTURES.values()
        objective = cluster.parallel(Objective(self.codec, self.recipe), may_skip_weights=is_own)
        workers = cluster.default_workers() if self.run.workers is None else self.run.workers
        loader = batches.loader(range(progress["step"], steps), workers, cluster.device)
        quiet = None if cluster.leads else True
        bar = tqdm(initial=progress["step"], total=steps, unit="step", disable=quiet)
        with bar, _deferred_stop() as stop:
            since = time.process_time()
            for batch in loader:
                self.step(objective, batch)
                bar.update()
                before, since = since, time.process_time()
                stopping, spent = cluster.totals(
                    stop.is_set(), since - before + batch.worker_seconds
                )
                step, progress["seconds"] = progress["step"], round(progress["seconds"] + spent, 4)
                if cluster.leads and (stopping or step % self.run.save_every == 0 or step == steps):
                    progress["validation_psnr_db"] = {} if stopping else self.validate()
                    self._checkpoint().save(self.run.out)
                    bar.set_postfix(progress["validation_psnr_db"])
                    with bar.external_write_mode():
                        report(progress)
                    since = time.process_time()
                if stopping:
                    raise KeyboardInterrupt

    def step(self, objective: nn.Module, batch: Batch) -> None:
        """One update."""
        torch.manual_seed(batch.seed)
        objective.train()(moved(batch, self.cluster.device)).backward()
        self.optimiser.step(self.recipe.rate_at(self.progress["step"]))
        self.progress["step"] += 1

    def validate(self) -> dict[str, float]:
        """Mean PSNR of each held-out set, always on the same channels, with real side information.

        They have the recipe's first antenna setting, and its SNR and ratio nearest to 10 dB and
        1/12 (CIFAR-10) or 1/24 (photographs).
        """
        recipe, rng = self.recipe, np.random.default_rng(0)
        snr_db = float(np.clip(VALIDATION_SNR_DB, *recipe.snr_db))
        fixed = replace(
            recipe,
            antennas=recipe.antennas[:1],
            snr_db=(snr_db, snr_db),
            clean_share=0,
            loop="open" if recipe.loop == "open" else "closed",
            varied_channels=False,
        )
        # Only in open loop do the streams interfere, so that their powers matter.
        core = core_of(self.codec) if fixed.loop == "open" else None
        scores: dict[str, list[float]] = defaultdict(list)
        for name, pixels in self.run.pictures.validation():
            ratio = float(np.clip(VALIDATION_RATIOS[name], *recipe.ratio))
            links = replace(self._links, recipe=replace(fixed, ratio=(ratio, ratio)))
            received = self._through_the_interface(prepare_batch(rng, pixels, links, core))
            scores[name] += map(psnr_db, pixels, to_arrays(received))
        return {name: round(float(np.mean(values)), 3) for name, values in scores.items()}

    @torch.no_grad()
    def _through_the_interface(self, batch: Batch) -> Tensor:
        """The received pictures, by `encode` and `decode` as the link calls and checks them."""
        codec, (pictures, channels, *_) = self.codec.eval(), moved(batch, self.cluster.device)
        received = channels(checked_encode(codec, pictures, channels.planned))
        size = pictures.shape[2], pictures.shape[3]
        return checked_decode(codec, received, channels.planned, channels.actual, size).pictures

    def _checkpoint(self) -> Checkpoint:
        finished = self.progress["step"] == self.recipe.steps
        return Checkpoint.of(
            self.codec,
            recipe=self.recipe.as_json(),
            progress=self.progress,
            trainer={} if finished else self.optimiser.tensors(),
        )


@contextmanager
def _deferred_stop() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event, so that the run can save between two steps."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = STOP_SIGNALS if on_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
