id: vitmimo_recording_sink
label: Recording Sink
category: '[ViT-MIMO]/Radio'
flags: [python]

parameters:
- id: file
  label: File
  dtype: file_save
  default: capture.sigmf-meta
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

asserts:
- ${ 1 <= antennas <= 8 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.RecordingSink(${file}, antennas=${antennas}, sample_rate=${sample_rate})

documentation: |-
  Saves the streams as one SigMF recording: cf32_le, antennas interleaved. It refuses to replace a recording.

  File: the .sigmf-meta file.
  Antennas, Sample rate: stored in the metadata.

file_format: 1
