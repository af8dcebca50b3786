title: gr-vitmimo
version: 0.2.0
brief: Pictures over multi-antenna radio with a Vision Transformer joint source-channel code
tags:
  - MIMO
  - OFDM
  - joint source-channel coding
  - machine learning
author:
  - The gr-vitmimo maintainers
copyright_owner:
  - The gr-vitmimo maintainers
license: GPL-3.0-or-later
gr_supported_version:
  - "3.10"
description: |-
  JSCC encoder and decoder blocks with trained weights, CSI estimation, SVD precoding, a Rayleigh
  MIMO channel, and a MIMO-OFDM modem for USRPs. It comes with a trainer and HEVC baselines.
