id: vitmimo_quality_meter
label: Quality Meter
category: '[ViT-MIMO]/Pictures'
flags: [python]

parameters:
- id: min_psnr_db
  label: Least PSNR (dB)
  dtype: real
  default: '0'

inputs:
- domain: message
  id: sent
- domain: message
  id: received

outputs:
- domain: message
  id: out
  optional: true
- domain: message
  id: comparison
  optional: true

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.QualityMeter(${min_psnr_db})

documentation: |-
  Matches each received picture with the one that was sent. `out` gives it with its name and PSNR, and a Lost message for each picture that never came. `comparison` gives sent and received side by side. Connect the Image Source to `sent`.

  Least PSNR: a picture under this counts as an error, as a lost one does. vitmimo.exit_status(self) is then 1.

file_format: 1
