"""Between this module's blocks a message is handed over as it is; any other block gets a PDU."""

import numpy as np
import pytest

from gnuradio import gr, vitmimo
from gnuradio.vitmimo.base import HANDED, Block
from support import crop
from support.graphs import Collector, feed, finish
from vitmimo.link.messages import Picture

pytestmark = pytest.mark.timeout(60)


class Relay(Block):
    def __init__(self):
        super().__init__("Relay")
        self.seen = []
        self.accept("in", self._relay, Picture)

    def _relay(self, picture):
        self.seen.append(picture)
        self.publish(picture)


def relayed(*takers, first_item=()):
    graph, first = gr.top_block(), Relay()
    for taker in takers:
        graph.msg_connect(first, "out", taker, "in")
    feed(first, *first_item, *(Picture(crop(8, 8, index), str(index)) for index in range(20)))
    finish(graph, first)
    return first


def test_our_blocks_get_the_messages_themselves_in_order():
    takers = Relay(), Relay()
    sent = relayed(*takers).seen
    assert [picture.name for picture in sent] == [str(index) for index in range(20)]
    for taker in takers:
        assert list(map(id, taker.seen)) == list(map(id, sent))


def test_with_one_listener_for_pdus_every_block_gets_them():
    ours, other = Relay(), Collector()
    sent = [picture.pixels for picture in relayed(ours, other).seen]
    for pictures in (ours.seen, other.messages):
        assert np.array_equal([picture.pixels for picture in pictures], sent)


def test_a_handed_message_of_the_wrong_kind_is_named(caplog):
    precoder = vitmimo.SvdPrecoder()
    relayed(precoder)
    assert precoder.errors == 20
    assert "expected a PDU of kind Encoded or Lost, not Picture" in caplog.text


def test_a_stray_token_is_refused_and_takes_no_message(caplog):
    first = relayed(Relay(), first_item=[HANDED])
    assert (first.errors, len(first.seen)) == (1, 20)
    assert "not a PDU" in caplog.text
