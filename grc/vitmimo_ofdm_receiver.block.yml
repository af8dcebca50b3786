id: vitmimo_ofdm_receiver
label: OFDM Receiver
category: '[ViT-MIMO]/Receive'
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
    vitmimo.OfdmReceiver(antennas=${antennas}, sample_rate=${sample_rate})

documentation: |-
  Finds bursts from the samples alone, at any level, with a carrier offset of up to 3% of the sample rate. An `rx_time` tag ends the open burst, since samples were lost there. A burst whose header fails is reported with its level and offset.

  Antennas: the count of receive antennas. Take them all from one USRP Source.
  Sample rate: the radio's.

file_format: 1
