"""Running a flowgraph from a command."""

import signal

import gnuradio.gr as gr

from gnuradio.vitmimo.base import exit_status


def run_to_end(flowgraph: gr.top_block, endless: bool = False) -> int:
    """Returns the exit status. On Ctrl-C or SIGTERM each block ends its work, so files stay whole.

    endless: the flowgraph has no end of its own, so being interrupted is no failure.
    """
    flowgraph.handle_sigint = False
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        flowgraph.start()
        flowgraph.wait()
    except KeyboardInterrupt:
        if not endless:
            raise
    finally:
        signal.signal(signal.SIGTERM, previous)
        flowgraph.stop()
        flowgraph.wait()
    return exit_status(flowgraph)
