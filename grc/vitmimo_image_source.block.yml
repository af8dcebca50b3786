id: vitmimo_image_source
label: Image Source
category: '[ViT-MIMO]/Pictures'
flags: [python, throttle]

parameters:
- id: paths
  label: File or folder
  dtype: file_open
  default: ''
- id: draws
  label: Draws
  dtype: int
  default: '1'
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
- id: interval
  label: Interval (s)
  dtype: real
  default: '0'

outputs:
- domain: message
  id: out

asserts:
- ${ draws >= 1 }

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.ImageSource(${paths}, draws=${draws}, repeat=${repeat}, interval=${interval})

documentation: |-
  Sends picture files, as fast as the link takes them, and ends the flowgraph after the last. A file that cannot be read is named, and the rest are sent.

  File or folder: a picture, or a folder of pictures. Empty sends the three sample pictures.
  Draws: how often each picture is sent in a row.
  Repeat: start again after the last picture.
  Interval: the least time between two pictures.

file_format: 1
