import os

import numpy as np
import pytest
from PyQt5 import QtWidgets

from gnuradio import gr, vitmimo
from support import crop, send
from support.graphs import feed, finish
from vitmimo.link.messages import Lost, Picture, Signal
from vitmimo.mimo.plan import Report


@pytest.fixture(scope="module")
def application():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QtWidgets.QApplication([])
    del os.environ["QT_QPA_PLATFORM"]
    return application


def show(application, block, *messages):
    graph, before = gr.top_block(), vitmimo.ReferenceMeter()
    graph.msg_connect(before, "out", block, "in")
    feed(before, *messages)
    finish(graph, before)
    application.processEvents()


def test_the_viewer_draws_the_picture_and_keeps_its_name_as_text(application):
    viewer = vitmimo.ImageViewer("Received")
    show(
        application,
        viewer,
        Picture(np.full((30, 41, 3), (200, 30, 90), np.uint8), "<b>x.png", psnr_db=31.0),
    )
    drawn = viewer.widget.canvas.grab().toImage()
    assert drawn.pixelColor(drawn.rect().center()).getRgb()[:3] == (200, 30, 90)
    assert viewer.widget.caption.text() == "<b>x.png: PSNR 31.00 dB"
    assert viewer.widget.caption.textFormat() == 0


def test_the_monitor_counts_explains_and_plots(application, linear):
    monitor = vitmimo.LinkMonitor()
    feed(monitor, Report(np.tile(np.complex64([[10, 0], [0, 1]]), (52, 1, 1)), 0.1), port="report")
    show(
        application,
        monitor,
        *send(linear, crop(32, 32), 2),
        Lost("fading", frame=2, signal=Signal(-40, 900)),
    )
    texts = {name: label.text() for name, label in monitor.widget.values.items()}
    assert (texts["Received"], texts["Lost"], texts["Loop"]) == ("2", "1", "closed")
    assert texts["Last failure"] == "frame 2: lost: fading, level -40.0 dBFS, offset 900 Hz"
    assert [line.get_ydata()[0] for line in monitor.widget.plot.lines] == pytest.approx(
        [20, 0], abs=1e-3
    )
