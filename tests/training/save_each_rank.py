"""`vitmimo`, with each process of a training run also saving its own weights at the end."""

from pathlib import Path

from vitmimo.cli import main
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo_training.trainer import Trainer

train = Trainer.train


def train_and_save(self, report):
    train(self, report)
    Checkpoint.of(self.codec, progress=self.progress).save(
        Path(f"{self.run.out}-{self.cluster.rank}")
    )


Trainer.train = train_and_save
main()
