id: vitmimo_feedback_sender
label: Feedback Sender
category: '[ViT-MIMO]/Radio'
flags: [python]

parameters:
- id: address
  label: Address
  dtype: string
  default: 127.0.0.1:5591
- id: key
  label: Key file
  dtype: file_open
  default: ''

inputs:
- domain: message
  id: report

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.FeedbackSender(${address}, ${key})

documentation: |-
  At the receiver: offers each CSI report over ZeroMQ, as a few hundred bytes.

  Address: the receiver's. Any but a loopback address needs a key.
  Key file: from `vitmimo pair`, the same at both ends. It turns on CURVE encryption.

file_format: 1
