id: vitmimo_link_check
label: Link Check
category: '[ViT-MIMO]/Radio'
flags: [python]

parameters:
- id: interval
  label: Interval (s)
  dtype: real
  default: '1.0'

inputs:
- domain: message
  id: report

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.LinkCheck(${interval})

documentation: |-
  Prints each antenna pair's level, the SNR and any clipping, with advice.

  Interval: the least time between two checks.

file_format: 1
