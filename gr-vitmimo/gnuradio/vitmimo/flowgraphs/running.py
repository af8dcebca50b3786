"""Running a flowgraph from a command."""

from gnuradio import gr
from gnuradio.vitmimo.base import exit_status


def run_to_end(flowgraph: gr.top_block) -> int:
    """Returns the exit status. On Ctrl-C every block ends its work first, so files stay whole."""
    flowgraph.handle_sigint = False
    flowgraph.start()
    try:
        flowgraph.wait()
    finally:
        flowgraph.stop()
        flowgraph.wait()
    return exit_status(flowgraph)
