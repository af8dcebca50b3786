id: vitmimo_framer
label: Framer
category: '[ViT-MIMO]/Transmit'
flags: [python]

parameters:
- id: pilots
  label: Pilots
  dtype: int
  default: '0'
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
    vitmimo.Framer(${pilots})

documentation: |-
  Cuts a frame into bursts, each with a header and precoded pilots. Connect it to a Flat Modulator or an OFDM Modulator.

  Pilots: the length in time of a pilot block; 0 chooses it from the frame. The flat PHY needs at least two for each stream.

file_format: 1
