"""Image Viewer block."""

from pathlib import Path

from PyQt5 import QtCore, QtGui, QtWidgets

from gnuradio.vitmimo.base import Block
from vitmimo.lines import describe
from vitmimo.link.messages import Lost, Picture
from vitmimo.link.records import record


class _Canvas(QtWidgets.QWidget):
    """Draws a picture as large as fits."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QtGui.QImage()
        self.setMinimumSize(320, 240)

    def paintEvent(self, event: QtGui.QPaintEvent | None) -> None:
        target = QtCore.QRect(
            QtCore.QPoint(), self.image.size().scaled(self.size(), QtCore.Qt.KeepAspectRatio)
        )
        target.moveCenter(self.rect().center())
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.SmoothPixmapTransform)
            painter.drawImage(target, self.image)


class _View(QtWidgets.QGroupBox):
    """Blocks run on their own threads, so results reach Qt's through a signal."""

    arrived = QtCore.pyqtSignal(object)

    def __init__(self, label: str) -> None:
        super().__init__(label)
        self.canvas, self.caption = _Canvas(), QtWidgets.QLabel("Waiting for a picture")
        self.caption.setTextFormat(QtCore.Qt.PlainText)
        self.caption.setAlignment(QtCore.Qt.AlignCenter)
        self.caption.setWordWrap(True)
        layout = QtWidgets.QVBoxLayout(self)
        layout.addWidget(self.canvas, 1)
        layout.addWidget(self.caption)
        self.arrived.connect(self._show)

    def _show(self, result: Picture | Lost) -> None:
        if isinstance(result, Picture):
            height, width, _ = result.pixels.shape
            pixels = result.pixels.tobytes()
            self.canvas.image = QtGui.QImage(
                pixels, width, height, 3 * width, QtGui.QImage.Format_RGB888
            ).copy()
            self.canvas.update()
        self.caption.setText(describe(record(result) | {"input": Path(result.name).name}))


class ImageViewer(Block):
    """Shows the latest picture in `widget`, with its PSNR and SNR beneath."""

    def __init__(self, label: str = "") -> None:
        super().__init__("Image Viewer", ())
        self.widget = _View(label)
        self.accept("in", self.widget.arrived.emit, Picture, Lost)
