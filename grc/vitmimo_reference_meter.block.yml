id: vitmimo_reference_meter
label: Reference Meter
category: '[ViT-MIMO]/Pictures'
flags: [python]

parameters:
- id: paths
  label: File or folder
  dtype: file_open
  default: ''

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.ReferenceMeter(${paths})

documentation: |-
  For a receiver far from its transmitter: finds each picture's local copy by the id in its header, and adds its name and PSNR. A picture with no copy passes unchanged.

  File or folder: the copies. Empty means the sample pictures.

file_format: 1
