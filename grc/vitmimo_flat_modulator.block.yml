id: vitmimo_flat_modulator
label: Flat Modulator
category: '[ViT-MIMO]/Transmit'
flags: [python]

parameters:
- id: antennas
  label: Antennas
  dtype: int
  default: '2'

inputs:
- domain: message
  id: in

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ antennas }

asserts:
- ${ 1 <= antennas <= 8 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.FlatModulator(${antennas})

documentation: |-
  Plays each burst as one complex stream for each antenna: the coded header, the pilots, then the data. One sample is one channel use, as in the papers. A `packet_len` tag marks each burst.

  Antennas: the count of transmit antennas.

file_format: 1
