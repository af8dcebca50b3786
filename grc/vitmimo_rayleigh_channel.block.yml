id: vitmimo_rayleigh_channel
label: Rayleigh MIMO Channel
category: '[ViT-MIMO]/Channels'
flags: [python]

parameters:
- id: tx
  label: TX antennas
  dtype: int
  default: '2'
- id: rx
  label: RX antennas
  dtype: int
  default: '2'
- id: snr_db
  label: SNR (dB)
  dtype: real
  default: '10'
- id: fading
  label: Fading
  dtype: string
  default: rayleigh
  options: [rayleigh, awgn]
  option_labels: [Rayleigh, AWGN]
- id: seed
  label: Seed
  dtype: int
  default: '0'

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ tx }

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ rx }

asserts:
- ${ 1 <= tx <= 8 }
- ${ 1 <= rx <= 8 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.RayleighChannel('%dx%d' % (${tx}, ${rx}), snr_db=${snr_db}, fading=${fading},
        seed=${seed})
  callbacks:
  - set_snr_db(${snr_db})

documentation: |-
  Y = HX + W, with one complex stream for each antenna. H holds from a picture's sounding to its last sample and is then drawn anew. Samples from other sources see one fixed H.

  TX antennas, RX antennas: 1 to 8 each.
  SNR: the mean at one receive antenna, M / sigma^2 for M transmit antennas of unit power. A change takes effect at the next picture.
  Fading: Rayleigh has CN(0, 1) entries. AWGN is H = sqrt(M) I.
  Seed: the same seed gives the same channels and noise.

file_format: 1
