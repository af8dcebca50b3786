id: vitmimo_flat_receiver
label: Flat Receiver
category: '[ViT-MIMO]/Receive'
flags: [python]

parameters:
- id: antennas
  label: Antennas
  dtype: int
  default: '2'

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ antennas }

outputs:
- domain: message
  id: out

asserts:
- ${ 1 <= antennas <= 8 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.FlatReceiver(${antennas})

documentation: |-
  Gathers each burst that a `packet_len` tag marks, and decodes its header.

  Antennas: the count of receive antennas.

file_format: 1
