"""JSCC Decoder block."""

from collections.abc import Sequence

from gnuradio.vitmimo.base import Block
from vitmimo.codec.checkpoint import CodecName
from vitmimo.codec.model import ModelName, load_models
from vitmimo.link.messages import Equalized
from vitmimo.link.receive import decode_known


class JsccDecoder(Block):
    """Symbols and their heatmap in, pictures out. Of several models, each frame names its own."""

    def __init__(
        self,
        model: ModelName | Sequence[ModelName] = "default",
        codec: CodecName = "",
        device: str = "cpu",
    ) -> None:
        super().__init__("JSCC Decoder")
        models = {each.identity: each for each in load_models(model, codec, device)}
        self.accept("in", lambda frame: self.publish(decode_known(models, frame)), Equalized)
