"""`python -m vitmimo`, which is also how `torchrun` starts the trainer."""

from vitmimo.cli import main

main(prog_name="vitmimo")
