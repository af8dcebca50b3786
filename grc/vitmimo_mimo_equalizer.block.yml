id: vitmimo_mimo_equalizer
label: MIMO Equalizer
category: '[ViT-MIMO]/Receive'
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
    vitmimo.MimoEqualizer()

documentation: |-
  Applies unbiased MMSE, which with perfect CSI in closed loop is S^-1 U^H, and undoes the spreading. Each frame comes out as symbols and a heatmap: the noise variance of each symbol. What did not arrive is an erasure.

file_format: 1
