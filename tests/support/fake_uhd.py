"""A stand-in for `gnuradio.uhd` on the virtual radio. Each call must fit a real signature.

As a program it runs a Python file or `vitmimo` with the stand-in in place. The real bindings are
only read: no device is looked for or made.
"""

import json
import os
import re
import runpy
import sys
import types

import gnuradio.uhd as real
from gnuradio.uhd import uhd_python

import gnuradio
from gnuradio import gr, vitmimo

SIMPLE = {"float": (int, float), "int": int, "str": str, "bool": bool}


def accepts(annotation, value):
    name = annotation.replace("::", ".").rpartition(".")[2]
    if name in SIMPLE:
        return isinstance(value, SIMPLE[name])
    # The Python layer of gr-uhd turns text into a device address, and a number into a request.
    loose = {"device_addr_t": str, "tune_request_t": (int, float)}.get(name, ())
    return isinstance(value, loose) or any(name == kind.__name__ for kind in type(value).__mro__)


def check(function, name, arguments):
    """pybind11 writes each overload's signature in the docstring."""
    for signature in re.findall(rf"{name}\((.*)\) ->", function.__doc__):
        parameters = re.findall(r"(\w+): ([\w.:]+)( =)?", signature)[1:]
        required = sum(not default for *_, default in parameters)
        pairs = zip(parameters, arguments, strict=False)
        if required <= len(arguments) <= len(parameters) and all(
            accepts(p[1], a) for p, a in pairs
        ):
            return
    raise TypeError(f"no overload of {name} takes {arguments}:\n{function.__doc__}")


class Device(gr.hier_block2):
    def __init__(self, kind, address, streams, *rest):
        self._binding = getattr(uhd_python, kind)
        check(self._binding.__init__, "__init__", (address, streams, *rest))
        count, self._rate = len(streams.channels), None
        ports, none = gr.io_signature(count, count, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        meeting = os.environ["FAKE_UHD_ADDRESS"]
        if kind == "usrp_sink":
            assert rest == ("packet_len",)
            gr.hier_block2.__init__(self, kind, ports, none)
            self.radio = vitmimo.VirtualUsrpSink(count, address=meeting)
            self.message_port_register_hier_out("async_msgs")
            self.msg_connect(self.radio, "async_msgs", self, "async_msgs")
            ends = self, self.radio
        else:
            gr.hier_block2.__init__(self, kind, none, ports)
            self.radio = vitmimo.VirtualUsrpSource(
                f"{count}x{count}", 20, address=meeting, cfo_hz=8e3
            )
            ends = self.radio, self
        for port in range(count):
            self.connect((ends[0], port), (ends[1], port))

    def get_samp_rate(self):
        return self._rate

    def __getattr__(self, name):
        if name.startswith("_") or not name.startswith("set_") or "buffer" in name:
            return super().__getattr__(name)

        def call(*arguments):
            check(getattr(self._binding, name), name, arguments)
            self._rate = arguments[0] if name == "set_samp_rate" else self._rate
            plain = [
                getattr(a, "target_freq", a if isinstance(a, int | float | str) else None)
                for a in arguments
            ]
            print("UHD", json.dumps([name, *plain]), file=sys.stderr, flush=True)

        return call


def install():
    fake = types.ModuleType("gnuradio.uhd")
    for name in ("stream_args", "tune_request", "time_spec", "ALL_MBOARDS"):
        setattr(fake, name, getattr(real, name))
    fake.usrp_sink = lambda *arguments: Device("usrp_sink", *arguments)
    fake.usrp_source = lambda *arguments: Device("usrp_source", *arguments)
    sys.modules["gnuradio.uhd"] = gnuradio.uhd = fake


if __name__ == "__main__":
    install()
    del sys.argv[0]
    if sys.argv[0] == "vitmimo":
        runpy.run_module("vitmimo", run_name="__main__")
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
