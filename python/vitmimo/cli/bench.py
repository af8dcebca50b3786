"""`vitmimo bench`."""

from typing import Any

import click

from vitmimo.cli import options

LIBRARY_GROUPS = ("codec", "library", "start_up", "large")
FLOWGRAPH_GROUPS = ("modem", "flowgraph", "video")


def _describe(line: dict[str, Any]) -> str:
    text = f"{line['name']:30}{line['ours']:10.3f} {line['unit']:9}"
    return text + (
        f"peer {line['peer']:8.3f}   speedup {line['speedup']:.2f}" if line["peer"] else ""
    )


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice([*LIBRARY_GROUPS, *FLOWGRAPH_GROUPS]))
@options.device
@options.as_json
def bench(groups: tuple[str, ...], device: str, as_json: bool) -> None:
    """Time each feature, with its peer in the same run. With no group it runs all, for minutes."""
    from vitmimo.bench import library
    from vitmimo.tuning import tune_process

    tune_process()
    show = options.printer(as_json, _describe)
    for group in groups or (*LIBRARY_GROUPS[:-1], *FLOWGRAPH_GROUPS, "large"):
        module: Any = library
        if group in FLOWGRAPH_GROUPS:
            options.need_gnuradio()
            from gnuradio.vitmimo.flowgraphs import benchmarks as module
        for figure in getattr(module, group)(device):
            show(figure.record())
