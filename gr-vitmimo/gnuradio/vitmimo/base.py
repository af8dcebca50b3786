"""What every block needs: PDUs in and out, bad messages, back-pressure, and finishing.

GNU Radio's message queues have no bound, and a block ends when the first of its neighbours does,
whatever it still holds. So blocks here know of each other: a sender waits while its subscriber
is behind, and a block ends only when all that feed it have, and its queues are empty. Where
only such blocks listen, a message is handed over as it is, and the queue holds just a token.
"""

import functools
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gnuradio.gr as gr
import numpy as np
import pmt

from gnuradio.vitmimo.pdu import from_pdu, kind_named, to_pdu
from vitmimo.errors import InputError
from vitmimo.lines import printable
from vitmimo.link.messages import Lost
from vitmimo.tuning import tune_process

LOG = logging.getLogger("vitmimo")
MAX_BACKLOG = 2
POLL_SECONDS = 0.005
"""How often a block looks for what no event announces, such as a PDU from a foreign block."""
HANDED = pmt.intern("vitmimo_handed")
SYSTEM = pmt.intern("system")
DONE = pmt.cons(pmt.intern("done"), pmt.from_long(1))
FEEDBACK_PORTS = ("report", "async_msgs")
"""Output ports that make a cycle, so they neither hold a sender back nor end a block."""

_symbol = functools.cache(pmt.intern)
_blocks: "weakref.WeakValueDictionary[int, Block]" = weakref.WeakValueDictionary()


def _all_blocks() -> list["Block"]:
    return [block for ref in _blocks.valuerefs() if (block := ref())]


def running_blocks() -> list["Block"]:
    """This module's blocks in this process that have started and not ended."""
    return [block for block in _all_blocks() if block.started and not block.ended]


def has_frames_under_way(blocks: Iterable["Block"]) -> bool:
    """Whether any of these works on a message, or has one waiting at its `in` port."""
    return any(block.handling or block.backlog("in") for block in blocks if block.has_input("in"))


class Block(gr.basic_block):
    """`errors` counts the messages that the block refused. Each is logged with its cause."""

    def __init__(
        self,
        title: str,
        outputs: Sequence[str] = ("out",),
        streams_in: int = 0,
        streams_out: int = 0,
    ) -> None:
        signatures = ([np.complex64] * count for count in (streams_in, streams_out))
        gr.basic_block.__init__(self, title, *signatures)
        tune_process()
        self.title, self.errors = title, 0
        self.started = self.ended = self._finishing = False
        self.holds_back = self.takes_input = True
        self._in_hand: list[Callable[..., None]] = []
        self._period_s: float | None = None
        self._stopped = threading.Event()
        self._room, self.was_handed = threading.Condition(), threading.Event()
        self._handed: dict[str, deque[Any]] = {}
        self._links: dict[str, list[tuple[Block | None, str]]] = {}
        self._outputs = outputs
        self._inputs: dict[str, Callable[[Any], None]] = {}
        for port in outputs:
            self.message_port_register_out(pmt.intern(port))
        self.set_msg_handler(SYSTEM, self._on_system)
        _blocks[id(self)] = self

    def accept(self, port: str, handler: Callable[[Any], None], *kinds: type) -> None:
        """Add an input port. A `Lost` that is not among the kinds is passed on to `out`."""
        handed = self._handed[port] = deque()

        def on_pdu(pdu: Any) -> None:
            message = handed.popleft() if handed and pmt.eq(pdu, HANDED) else None
            if not self.takes_input:
                return
            message = message or from_pdu(pdu, *kinds, Lost)
            if kind_named(type(message).__name__, (*kinds, Lost)) in kinds:
                handler(message)
            elif "out" in self._outputs:
                self.publish(message)

        self.accept_raw(port, on_pdu)

    def accept_raw(self, port: str, handler: Callable[[Any], None]) -> None:
        """Add an input port whose handler takes the PMT itself."""
        guarded = functools.partial(self.guard, handler)
        # GNU Radio finds a handler by its name, as an attribute of the block.
        guarded.__name__ = f"_on_port_{port}"  # type: ignore[attr-defined]
        setattr(self, f"_on_port_{port}", guarded)
        self._inputs[port] = guarded
        self.message_port_register_in(pmt.intern(port))
        self.set_msg_handler(pmt.intern(port), guarded)

    def every(self, period_s: float, action: Callable[[], None]) -> None:
        """Call the action this often, on the handlers' thread, while no message waits."""
        self._period_s = period_s
        self.accept_raw("idle", lambda _: None if self._finishing else action())

    def _tick(self, stopped: threading.Event) -> None:
        while not stopped.wait(self._period_s):
            if not Block.is_busy(self):
                self._post(pmt.intern("idle"), pmt.PMT_T)

    @property
    def handling(self) -> bool:
        """Whether any thread is inside `guard`."""
        return bool(self._in_hand)

    def guard(self, action: Callable[..., None], *arguments: Any) -> None:
        """Run the action and log what it raises: a thread that died would hang the flowgraph."""
        self._in_hand.append(action)
        self.made_room()
        try:
            action(*arguments)
        except (InputError, OSError, MemoryError) as error:
            self.fail(str(error) or "out of memory")
        except Exception:
            self.errors += 1
            LOG.exception("%s could not handle a message", self.title)
        finally:
            self._in_hand.pop()

    def fail(self, cause: str) -> None:
        """Log an error and count it."""
        self.errors += 1
        LOG.error("%s: %s", self.title, printable(cause))

    def publish(self, message: Any, port: str = "out") -> None:
        """Send a message, once every subscriber from this module has room for it."""
        self.wait_for_room(port)
        links = self._all_subscribers(port)
        takers = [(block, at) for block, at in links if block and at in block._handed]
        if len(takers) < len(links):
            self.message_port_pub(pmt.intern(port), to_pdu(message))
            return
        for block, its_port in takers:
            block._handed[its_port].append(message)
            block._post(_symbol(its_port), HANDED)
            block.was_handed.set()

    def wait_for_room(self, port: str = "out", backlog: int = MAX_BACKLOG) -> None:
        for block, its_port in () if port in FEEDBACK_PORTS else self.subscribers(port):
            with block._room:
                while block.holds_back and block.backlog(its_port) >= backlog:
                    if self.ended or block.ended:
                        break
                    block._room.wait(10 * POLL_SECONDS)

    def made_room(self) -> None:
        """Wake those that wait for this block's `backlog` to fall."""
        with self._room:
            self._room.notify_all()

    def subscribers(self, port: str) -> list[tuple["Block", str]]:
        """The running blocks of this module that the port feeds, each with its input port."""
        links = self._all_subscribers(port)
        return [(block, its_port) for block, its_port in links if block and not block.ended]

    def _all_subscribers(self, port: str) -> list[tuple["Block | None", str]]:
        """None stands for a block that is not of this module."""
        if port not in self._links:
            by_alias = {block.alias(): block for block in _all_blocks()}
            links, found = self.message_subscribers(pmt.intern(port)), []
            while pmt.is_pair(links):
                link, links = pmt.car(links), pmt.cdr(links)
                alias, its_port = map(pmt.symbol_to_string, (pmt.car(link), pmt.cdr(link)))
                found.append((by_alias.get(alias), its_port))
            self._links[port] = found
        return self._links[port]

    def has_input(self, port: str) -> bool:
        return port in self._inputs

    def backlog(self, port: str) -> int:
        """Messages that wait at an input port."""
        return self.nmsgs(_symbol(port))

    def backlog_s(self) -> float:
        """Seconds of decoding that wait in this block, or in those after it."""
        after = self.subscribers("out") if "out" in self._outputs else []
        return max((block.backlog_s() for block, _ in after), default=0.0)

    def is_busy(self) -> bool:
        return self.handling or any(map(self.backlog, self._inputs))

    def drain(self, port: str) -> None:
        """Handle now whatever waits at an input port."""
        while (message := self.delete_head_nowait(_symbol(port))) is not None:
            self._inputs[port](message)

    def finish(self) -> None:
        """Called once when the input has ended, while the subscribers still run."""

    def leave(self) -> None:
        """From any thread: finish and end, as when the input has ended."""
        self._post(SYSTEM, DONE)

    def end(self) -> None:
        """Leave the flowgraph."""
        self.system_handler(DONE)

    def _on_system(self, message: Any) -> None:
        feeders = (
            block
            for block in running_blocks()
            for port in block._outputs
            if port not in FEEDBACK_PORTS and any(fed is self for fed, _ in block.subscribers(port))
        )
        if pmt.equal(message, DONE) and not self._finishing and next(feeders, None) is None:
            self._finishing = True
            for port in self._inputs:
                self.drain(port)
            self.guard(self.finish)
            self.end()

    def start(self) -> bool:
        self.ended = self._finishing = False
        self.started, self._links = True, {}
        # A flowgraph that is locked or restarted must not hear of its own last stop.
        while self.delete_head_nowait(SYSTEM) is not None:
            pass
        if self._period_s:
            self._stopped = threading.Event()
            threading.Thread(target=self._tick, args=(self._stopped,), daemon=True).start()
        return True

    def stop(self) -> bool:
        self.ended = True
        self._stopped.set()
        self.made_room()
        # GNU Radio told the subscribers just before this, when the block still counted as running.
        for port in set(self._outputs).difference(FEEDBACK_PORTS):
            for block, _ in self.subscribers(port):
                block._post(SYSTEM, DONE)
        return True


class ThreadedBlock(Block):
    """Runs `run` on a thread of its own: GNU Radio cannot stop a block inside a message handler."""

    def __init__(self, title: str, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(title, outputs)
        self.halt = threading.Event()
        self._thread: threading.Thread | None = None

    def run(self) -> None:
        """Must return soon after `halt` is set."""
        raise NotImplementedError

    def leave(self) -> None:
        if not self.halt.is_set():
            super().leave()

    def is_busy(self) -> bool:
        return False

    def start(self) -> bool:
        super().start()
        self.halt.clear()
        self._thread = threading.Thread(target=self.run, daemon=True)
        self._thread.start()
        return True

    def stop(self) -> bool:
        self.halt.set()
        super().stop()
        if self._thread:
            self._thread.join()
        return True


def exit_status(flowgraph: gr.top_block) -> int:
    """1 if a block of this module refused or lost anything, or a PSNR was missed; else 0."""
    parts = vars(flowgraph).values()
    nested = (exit_status(part) for part in parts if isinstance(part, gr.hier_block2))
    return int(any(isinstance(part, Block) and part.errors for part in parts) or any(nested))
