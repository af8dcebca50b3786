id: vitmimo_link_monitor
label: Link Monitor
category: '[ViT-MIMO]/Pictures'
flags: [python, show_id, need_qt_gui]

parameters:
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  default: ''
  hide: part

inputs:
- domain: message
  id: in
  optional: true
- domain: message
  id: report
  optional: true

templates:
  imports: from gnuradio import vitmimo
  make: |-
    vitmimo.LinkMonitor()
    ${gui_hint() % ("self." + id + ".widget")}

documentation: |-
  A Qt dashboard. From `report` it plots the eigenmode gains: across subcarriers with OFDM, across recent pictures on the flat channel. From `in` it counts frames received and lost, and shows the PSNR, SNR, carrier offset, level, loop and the last failure.

file_format: 1
