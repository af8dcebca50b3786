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
- id: video_fps
  label: Video frame rate
  dtype: real
  default: '0'
  hide: part

inputs:
- domain: message
  id: in

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.ImageSink(${folder}, suffix=${suffix}, video_fps=${video_fps})

documentation: |-
  Writes each picture as a PNG, and a video's frames as a lossless .mkv file, and prints a line about each. It never writes over a file: a taken name gets -1, -2 and so on. A picture keeps its source's name if it passed a Quality Meter; otherwise it is named by its frame number.

  Folder: made if it does not exist.
  Name suffix: added to every name.
  Video frame rate: above 0, all pictures become the frames of one video.

file_format: 1
