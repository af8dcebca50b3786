"""Small flowgraphs around one block."""

import time

import numpy as np
import pmt

from gnuradio import blocks, gr
from gnuradio.vitmimo.base import DONE, SYSTEM, Block
from gnuradio.vitmimo.pdu import from_pdu, to_pdu
from vitmimo.link import messages
from vitmimo.mimo.plan import Report

KINDS = [
    Report,
    *(
        getattr(messages, name)
        for name in (
            "Picture",
            "Lost",
            "Encoded",
            "Precoded",
            "Burst",
            "Received",
            "Estimated",
            "Equalized",
        )
    ),
]


class Collector(Block):
    def __init__(self, delay=0.0):
        super().__init__("Collector", ())
        self.messages, self.longest_queue, self._delay = [], 0, delay
        self.accept_raw("in", self._keep)

    def _keep(self, pdu):
        self.longest_queue = max(self.longest_queue, self.backlog("in"))
        self.messages.append(from_pdu(pdu, *KINDS))
        time.sleep(self._delay)


def feed(block, *items, port="in"):
    """Queue messages, or raw PMTs, at a block's port."""
    for item in items:
        block._post(pmt.intern(port), item if isinstance(item, pmt.pmt_base) else to_pdu(item))


def finish(graph, block):
    """Run the flowgraph until the block has handled what it was fed."""
    graph.start()
    block._post(SYSTEM, DONE)
    graph.wait()


def through(block, *items, output="out"):
    """What a message block makes of the messages."""
    graph, collector = gr.top_block(), Collector()
    graph.msg_connect(block, output, collector, "in")
    feed(block, *items)
    finish(graph, block)
    return collector.messages


def tag(offset, key, value):
    return gr.python_to_tag(
        {"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F}
    )


def sources(graph, block, samples, tags=()):
    """Connect (samples, antennas) to the block's inputs."""
    graph.sources = [blocks.vector_source_c(row.tolist(), tags=list(tags)) for row in samples.T]
    for port, source in enumerate(graph.sources):
        graph.connect(source, (block, port))


def sinks(graph, block, count):
    graph.sinks = [blocks.vector_sink_c() for _ in range(count)]
    for port, sink in enumerate(graph.sinks):
        graph.connect((block, port), sink)


def sunk(graph):
    """The (samples, antennas) that `sinks` caught."""
    return np.array([sink.data() for sink in graph.sinks], np.complex64).T
