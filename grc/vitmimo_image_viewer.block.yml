id: vitmimo_image_viewer
label: Image Viewer
category: '[ViT-MIMO]/Pictures'
flags: [python, show_id, need_qt_gui]

parameters:
- id: label
  label: Label
  dtype: string
  default: ''
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  default: ''
  hide: part

inputs:
- domain: message
  id: in

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.ImageViewer(${label})
    ${gui_hint() % ("self." + id + ".widget")}

documentation: |-
  Shows the latest picture in a Qt flowgraph, with its PSNR and SNR beneath.

  Label: the title above the picture.

file_format: 1
