"""Option types and the options that several commands share."""

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from vitmimo import settings
from vitmimo.errors import InputError
from vitmimo.lines import json_line, printable

Decorator = Callable[[Any], Any]


class Parsed(click.ParamType):
    """A value that one of the library's parsers reads; with `many`, a comma-separated list."""

    def __init__(self, name: str, parse: Callable[[str], Any], many: bool = False) -> None:
        self.name, self._parse, self._many = name + ",..." * many, parse, many

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        try:
            if self._many:
                return tuple(self._parse(item.strip()) for item in value.split(","))
            return self._parse(value)
        except ValueError as error:
            self.fail(printable(str(error)), param, ctx)


def choice(name: str, choices: tuple[str, ...], text: str) -> Decorator:
    """An option whose default is its first choice."""
    return click.option(name, type=click.Choice(choices, False), default=choices[0], help=text)


def snr(text: str, many: bool = False) -> Decorator:
    return click.option(
        "--snr", "snr_db", type=Parsed("DB", settings.parse_snr, many), default="10", help=text
    )


def ratio(many: bool = False) -> Decorator:
    kind = Parsed("RATIO", settings.parse_ratio, many)
    return click.option(
        "--ratio", type=kind, default="1/12", help="Channel uses for each pixel value."
    )


PATH = click.Path(path_type=Path, readable=False)
inputs = click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT...")
out_folder = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the pictures.",
)
antennas = click.option(
    "--antennas",
    type=Parsed("TXxRX", settings.parse_antennas),
    default="2x2",
    help="Transmit x receive, up to 8x8.",
)
loop = choice(
    "--loop", settings.LOOPS, "Precode on the receiver's CSI report, or send without one."
)
estimator = choice("--estimator", settings.ESTIMATORS, "How the channel is estimated from pilots.")
pilots = click.option(
    "--pilots",
    type=click.IntRange(0, settings.MAX_PILOTS),
    default=0,
    help="Channel uses in a pilot block; 0 chooses them from the frame's size.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    help="The same seed gives the same result.",
)
model = click.option(
    "--model", default="default", help="default, best, linear, or a checkpoint file."
)
codec = click.option(
    "--codec", metavar="FILE.py:CLASS", help="Your own codec's class; also module:Class."
)
device = click.option("--device", default="cpu", help="Where the networks run: cpu, cuda, cuda:1.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON Lines on standard output."
)


def printer(
    as_json: bool, describe: Callable[[dict[str, Any]], str]
) -> Callable[[dict[str, Any]], None]:
    """Prints each record on standard output, in the form that the user asked for."""
    return lambda record: click.echo((json_line if as_json else describe)(record))


@contextmanager
def wrong_call() -> Iterator[None]:
    """Settings that are refused inside this block are a wrong call: exit status 2."""
    try:
        yield
    except InputError as error:
        raise click.UsageError(printable(str(error))) from error


def need_gnuradio() -> None:
    """Say what to install, if GNU Radio is not there."""
    if not (importlib.util.find_spec("gnuradio") and importlib.util.find_spec("gnuradio.gr")):
        raise click.ClickException(
            "this command needs GNU Radio 3.10. Install it (apt install gnuradio, or conda-forge's "
            "gnuradio), and use a Python that sees it: /usr/bin/python3 -m venv --system-site-packages"
        )
