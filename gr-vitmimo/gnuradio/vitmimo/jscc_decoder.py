"""JSCC Decoder block."""

from gnuradio.vitmimo.base import Block
from vitmimo.codec.checkpoint import CodecName
from vitmimo.codec.model import Model, ModelName
from vitmimo.link.messages import Equalized
from vitmimo.link.receive import decode_known


class JsccDecoder(Block):
    """Symbols and their heatmap in, pictures out."""

    def __init__(
        self, model: ModelName = "default", codec: CodecName = "", device: str = "cpu"
    ) -> None:
        super().__init__("JSCC Decoder")
        loaded = Model.load(model, codec, device)
        models = {loaded.identity: loaded}
        self.accept("in", lambda frame: self.publish(decode_known(models, frame)), Equalized)
