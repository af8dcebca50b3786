"""Runs a generated Qt flowgraph until its monitor has counted two pictures in closed loop.

It then prints the monitor's fields as JSON and closes the window, as a user would.
"""

import json
import runpy
import sys

from PyQt5 import Qt


def look():
    for widget in Qt.QApplication.allWidgets():
        texts = {name: label.text() for name, label in getattr(widget, "values", {}).items()}
        if texts.get("Loop") == "closed" and int(texts["Received"]) >= 2 and widget.plot.lines:
            print(json.dumps(texts), file=sys.stderr, flush=True)
            widget.window().close()
            return
    Qt.QTimer.singleShot(100, look)


def run(_):
    Qt.QTimer.singleShot(0, look)
    return event_loop()


event_loop, Qt.QApplication.exec_ = Qt.QApplication.exec_, run
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
