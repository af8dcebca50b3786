"""`vitmimo tx`, `vitmimo rx` and `vitmimo pair`."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO

import click

from vitmimo import settings
from vitmimo.cli import options
from vitmimo.cli.options import Parsed
from vitmimo.lines import describe, json_line
from vitmimo.radio.settings import Radio

Record = dict[str, Any]

shared = options.together(
    click.option(
        "--radio", "kind", required=True, type=click.Choice(["usrp", "virtual", "file"], False)
    ),
    click.option("--file", type=options.PATH, help="The .sigmf-meta file of --radio file."),
    options.antennas,
    options.sample_rate,
    click.option("--frequency", type=float, metavar="HZ", help="The carrier. A USRP needs it."),
    click.option(
        "--gain",
        "gain_db",
        type=Parsed("DB", float, True),
        default=(),
        help="For all antennas, or for each. A USRP needs it.",
    ),
    click.option(
        "--args", "device_args", default="", help="USRP: device arguments, such as serial=ABC."
    ),
    click.option("--subdev", default="", help="USRP: subdevice, such as 'A:A A:B'."),
    click.option("--port", default="", help="USRP: antenna port, such as TX/RX or RX2."),
    click.option(
        "--lo-offset", type=float, metavar="HZ", help="USRP: LO offset.  [default: the sample rate]"
    ),
    click.option("--clock-source", default="", help="USRP: internal, external or gpsdo."),
    options.choice("--sync", ("pc_clock", "pc_clock_next_pps"), "USRP: how device time is set."),
    click.option(
        "--virtual-address",
        default=settings.VIRTUAL_ADDRESS,
        help="Where the virtual radio's halves meet.",
    ),
    click.option(
        "--feedback",
        default=settings.FEEDBACK_ADDRESS,
        metavar="HOST:PORT",
        help="Where the receiver offers its CSI reports.",
    ),
    click.option(
        "--key", default="", metavar="FILE", help="From `vitmimo pair`; needed beyond loopback."
    ),
    click.option(
        "--model",
        "models",
        multiple=True,
        default=["default"],
        help="default, best, linear, published or a checkpoint. Repeat it for several.",
    ),
    options.codec,
    options.device,
    click.option(
        "--log",
        type=click.File("a", lazy=False),
        help="Also append a JSON line for each frame here.",
    ),
    options.as_json,
)


def _radio(chosen: dict[str, Any]) -> Radio:
    with options.wrong_call():
        return Radio(**{field.name: chosen.pop(field.name) for field in fields(Radio)})


def _reporter(
    as_json: bool, log: TextIO | None, words: Callable[[Record], str]
) -> Callable[[Record], None]:
    show = options.printer(as_json, words)

    def report(record: Record) -> None:
        if log:
            print(json_line(record), file=log, flush=True)
        show(record)

    return report


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="INPUT...")
@shared
@options.ratio(many=True)
@options.loop
@options.snr("The SNR to plan for without a report.")
@click.option(
    "--scheme",
    "schemes",
    type=options.schemes(settings.AIR_SCHEMES),
    default="vitmimo",
    help="Schemes to step through; vitmimo stands for each --model.",
)
@click.option(
    "--backoff",
    "backoff_db",
    type=Parsed("DB", lambda db: settings.within("a back-off in dB", float(db), 0, 40), True),
    default="0",
    help="Gains to step through, in dB below --gain.",
)
@click.option(
    "--draws",
    type=click.IntRange(1, 10**9),
    default=1,
    help="How often each picture goes through those steps.",
)
@click.option("--repeat", is_flag=True, help="Start again after the last picture, until Ctrl-C.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 86400),
    default=0.0,
    help="The least seconds between pictures.",
)
@click.option(
    "--max-report-age",
    type=click.FloatRange(0, min_open=True),
    default=2.0,
    help="Seconds after which a report is too old.",
)
@options.pilots
@options.video
@click.option("--check", is_flag=True, help="Send only soundings, for `vitmimo rx --check`.")
def tx(
    inputs: tuple[Path, ...],
    schemes: tuple[str, ...],
    models: tuple[str, ...],
    check: bool,
    log: TextIO | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Transmit pictures, videos or a camera (/dev/video0) over the OFDM modem.

    With lists of ratios, back-offs or schemes, each picture goes out once for every combination.
    """
    radio = _radio(chosen)
    if bool(inputs) == check or (check and radio.kind == "file"):
        raise click.UsageError("give pictures to send, or --check with a live radio")
    options.need_gnuradio()
    from gnuradio.vitmimo.flowgraphs.running import run_to_end
    from gnuradio.vitmimo.flowgraphs.transmission import Transmission
    from vitmimo.link.inputs import is_camera

    named = [name for scheme in schemes for name in (models if scheme == "vitmimo" else [scheme])]
    report = _reporter(as_json, log, describe)
    flowgraph = Transmission(inputs, radio, report, model=named, **chosen)
    status = run_to_end(flowgraph, endless=check or chosen["repeat"] or any(map(is_camera, inputs)))
    flowgraph.wait_for_the_air()
    raise SystemExit(status)


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Folder for the pictures."
)
@shared
@click.option(
    "--reference",
    type=click.Path(exists=True, path_type=Path),
    help="Copies of the pictures, to name and score against.",
)
@click.option(
    "--save-samples", type=options.PATH, metavar="FILE.sigmf-meta", help="Also record what arrives."
)
@click.option("--save-csi", type=options.PATH, metavar="FILE.npy", help="Also record the CSI.")
@click.option("--count", type=click.IntRange(1), help="Exit after this many pictures, or checks.")
@click.option(
    "--check",
    is_flag=True,
    help="Print antenna levels, SNR, clipping and advice, in place of pictures.",
)
@click.option(
    "--video-fps",
    type=click.FloatRange(0, 1000),
    default=0.0,
    help="Write one video at this frame rate, in place of pictures.",
)
@click.option(
    "--max-delay",
    type=click.FloatRange(0),
    default=60.0,
    help="Seconds that decoding may fall behind a radio before frames are dropped.",
)
@options.estimator
@options.snr("Virtual radio: the SNR when the transmitter's gain is 0 dB.")
@options.channel
@options.seed
@options.impairments
def rx(out: Path | None, check: bool, log: TextIO | None, as_json: bool, **chosen: Any) -> None:
    """Receive pictures over the OFDM modem, until Ctrl-C or the end of a recording."""
    radio = _radio(chosen)
    if bool(out) == check:
        raise click.UsageError("give --out, or --check")
    options.need_gnuradio()
    from gnuradio.vitmimo.flowgraphs.reception import Reception
    from gnuradio.vitmimo.flowgraphs.running import run_to_end
    from vitmimo.radio.check import describe_check

    flowgraph = Reception(
        out, radio, _reporter(as_json, log, describe_check if check else describe), **chosen
    )
    if radio.kind != "file":
        click.echo("listening", err=True)
    status = run_to_end(flowgraph, endless=radio.kind != "file")
    if not check:
        click.echo(flowgraph.sink.tally.summary(), err=True)
    raise SystemExit(status or int(radio.kind == "file" and not flowgraph.is_clean()))


@click.command()
@click.argument("file", type=options.PATH)
def pair(file: Path) -> None:
    """Make a key file for CSI feedback between two computers."""
    from vitmimo.radio.sockets import write_key

    write_key(file)
    click.echo(f"Wrote {file}. Copy it to the other computer, and give it to tx and rx as --key.")
