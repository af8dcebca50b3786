id: vitmimo_svd_precoder
label: SVD Precoder
category: '[ViT-MIMO]/Transmit'
flags: [python]

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.SvdPrecoder()

documentation: |-
  Spreads a frame's symbols over its cells and sends VX, for H = U S V^H. V comes with the frame, so it is always that of the report on which the encoder planned. In open loop each antenna sends its own stream.

file_format: 1
