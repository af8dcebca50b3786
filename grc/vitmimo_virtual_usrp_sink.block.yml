id: vitmimo_virtual_usrp_sink
label: Virtual USRP Sink
category: '[ViT-MIMO]/Radio'
flags: [python]

parameters:
- id: antennas
  label: Antennas
  dtype: int
  default: '2'
- id: sample_rate
  label: Sample rate
  dtype: real
  default: 1e6
- id: gain_db
  label: Gain (dB)
  dtype: real
  default: '0'
- id: address
  label: Address
  dtype: string
  default: 127.0.0.1:5590

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ antennas }

outputs:
- domain: message
  id: async_msgs
  optional: true

asserts:
- ${ 1 <= antennas <= 8 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.VirtualUsrpSink(antennas=${antennas}, sample_rate=${sample_rate},
        gain_db=${gain_db}, address=${address})

documentation: |-
  Takes a USRP Sink's place, and sends to a Virtual USRP Source in this process or another. It keeps UHD's rules: samples outside a `packet_len` burst are dropped, a late burst is discarded and reported on `async_msgs`, the channels of an untimed burst start apart, and I and Q saturate at 1.

  Antennas: the count of transmit antennas.
  Sample rate: the same at both ends.
  Gain: 0 dB gives the source's SNR.
  Address: the source's, on loopback.

file_format: 1
