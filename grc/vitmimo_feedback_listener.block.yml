id: vitmimo_feedback_listener
label: Feedback Listener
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

outputs:
- domain: message
  id: report

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.FeedbackListener(${address}, ${key})

documentation: |-
  At the transmitter: takes a Feedback Sender's reports, and drops any that are not valid. Connect it to the Transmitter's `report`.

  Address: the receiver's. Any but a loopback address needs a key.
  Key file: from `vitmimo pair`, the same at both ends. It turns on CURVE encryption.

file_format: 1
