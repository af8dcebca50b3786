"""`vitmimo grc`."""

import os
import shutil
import sys
from pathlib import Path

import click

from vitmimo.cli import options


def grc_folder() -> Path:
    """The block descriptions, with `examples` inside. They lie beside the native module."""
    from vitmimo import _native

    return Path(_native.__file__).with_name("grc")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[FLOWGRAPH.grc]...")
@click.option("--compile", "compiles", is_flag=True, help="Run grcc in place of the editor.")
@click.option(
    "--examples",
    type=options.PATH,
    metavar="DIR",
    help="Copy the example flowgraphs to a new folder.",
)
def grc(arguments: tuple[str, ...], compiles: bool, examples: Path | None) -> None:
    """Open GNU Radio Companion with the blocks in place.

    Other arguments go to Companion, or with --compile to grcc.
    """
    if examples:
        click.echo(shutil.copytree(grc_folder() / "examples", examples))
        return
    options.need_gnuradio()
    name = "grcc" if compiles else "gnuradio-companion"
    if not (program := shutil.which(name, path=options.program_path())):
        raise click.ClickException(f"{name} is not on the PATH; it comes with GNU Radio")
    blocks = filter(None, [str(grc_folder()), os.environ.get("GRC_BLOCKS_PATH")])
    # Companion runs flowgraphs with its own interpreter, so it must be started with this one.
    environment = os.environ | {"GRC_BLOCKS_PATH": os.pathsep.join(blocks)}
    os.execve(sys.executable, [sys.executable, program, *arguments], environment)
