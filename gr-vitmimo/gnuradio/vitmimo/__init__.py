"""GNU Radio blocks for ViT-MIMO.

Companion imports this package while it edits a flowgraph, so each block loads on first use.
"""

import importlib
from typing import Any

_MODULES = {
    "CsiEstimator": "csi_estimator",
    "CsiRecorder": "csi_recorder",
    "FeedbackListener": "feedback_listener",
    "FeedbackSender": "feedback_sender",
    "FlatModulator": "flat_modulator",
    "FlatReceiver": "flat_receiver",
    "Framer": "framer",
    "ImageSink": "image_sink",
    "ImageSource": "image_source",
    "ImageViewer": "image_viewer",
    "JsccDecoder": "jscc_decoder",
    "JsccEncoder": "jscc_encoder",
    "LinkCheck": "link_check",
    "LinkMonitor": "link_monitor",
    "MimoEqualizer": "mimo_equalizer",
    "OfdmModulator": "ofdm_modulator",
    "OfdmReceiver": "ofdm_receiver",
    "QualityMeter": "quality_meter",
    "RadioChannel": "radio_channel",
    "RayleighChannel": "rayleigh_channel",
    "Receiver": "receiver",
    "RecordingSink": "recording_sink",
    "RecordingSource": "recording_source",
    "ReferenceMeter": "reference_meter",
    "SvdPrecoder": "svd_precoder",
    "Transmitter": "transmitter",
    "VirtualUsrpSink": "virtual_usrp_sink",
    "VirtualUsrpSource": "virtual_usrp_source",
    "exit_status": "base",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
