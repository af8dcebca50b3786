id: vitmimo_csi_recorder
label: CSI Recorder
category: '[ViT-MIMO]/Radio'
flags: [python]

parameters:
- id: file
  label: File
  dtype: file_save
  default: csi.npy

inputs:
- domain: message
  id: report

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.CsiRecorder(${file})

documentation: |-
  Saves each report's channel in a .npy file of complex64 (packets, subcarriers, rx, tx), which `train`, `evaluate` and the channel blocks read.

  File: a new file; an existing one is refused.

file_format: 1
