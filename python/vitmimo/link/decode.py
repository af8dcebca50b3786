"""The receiver's last stage: equalised frames to pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vitmimo.link.messages import Equalized, Lost, Picture

if TYPE_CHECKING:
    from vitmimo.codec.model import Model

NO_PICTURE = "its channel code did not decode"


def decode(model: "Model", frames: Sequence[Equalized]) -> list[Picture | Lost]:
    """The pictures of frames that `model` made, all of one size and ratio."""
    first = frames[0].reception.frame
    pixels, coarse = model.decode(
        np.stack([each.symbols.ravel() for each in frames]),
        np.stack([each.reception.frame.plan.heatmap(first.uses) for each in frames]),
        np.stack([each.heatmap.ravel() for each in frames]),
        first.size,
    )
    return [
        Lost(NO_PICTURE, frame=each.reception.frame.number, signal=each.reception.signal)
        if is_coarse is None
        else Picture(picture, reception=replace(each.reception, coarse=is_coarse, model=model.name))
        for each, picture, is_coarse in zip(frames, pixels, coarse, strict=True)
    ]


def decode_known(
    models: Mapping[int, "Model"], frames: Sequence[Equalized]
) -> list[Picture | Lost]:
    """`decode`, with the model that the headers name. Another one would only give noise."""
    identity = frames[0].reception.frame.model_id
    if identity in models:
        return decode(models[identity], frames)
    held = ", ".join(f"{model.name} ({known:08x})" for known, model in models.items())
    reason = f"sent with a different model ({identity:08x}); this receiver has {held}"
    return [Lost.after(each.reception, reason) for each in frames]
