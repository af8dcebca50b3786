id: vitmimo_image_sink
label: Image Sink
category: '[ViT-MIMO]/Pictures'
flags: [python]

parameters:
- id: folder
  label: Folder
  dtype: string
  default: received
- id: suffix
  label: Name suffix
  dtype: string
  default: ''
  hide: part

inputs:
- domain: message
  id: in

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.ImageSink(${folder}, suffix=${suffix})

documentation: |-
  Writes each picture as a PNG and prints a line about it. It never writes over a file: a taken name gets -1, -2 and so on. A picture keeps its source's name if it passed a Quality Meter; otherwise it is named by its frame number.

  Folder: made if it does not exist.
  Name suffix: added to every name.

file_format: 1
