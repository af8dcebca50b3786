id: vitmimo_jscc_decoder
label: JSCC Decoder
category: '[ViT-MIMO]/Receive'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: default
  category: General
- id: codec
  label: Codec class
  dtype: string
  default: ''
  hide: part
  category: General
- id: device
  label: Device
  dtype: string
  default: cpu
  hide: part
  category: General
- id: max_delay
  label: Max delay (s)
  dtype: real
  default: '60'
  hide: part

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.JsccDecoder(model=${model}, codec=${codec}, device=${device},
        max_delay=${max_delay})

documentation: |-
  Turns symbols and their heatmap into a picture. A frame from another model is reported as lost, with that model's identity.

  Model: default, best, linear, published, or a checkpoint file. Both ends need the same one.
  Codec class: for your own codec, file.py:Class or module:Class.
  Device: cpu, or a CUDA device such as cuda:0.
  Max delay: a radio cannot wait, so its frames queue for the decoder. Past this much work, the oldest is dropped and reported as lost.

file_format: 1
