# conda env create -f environment.yml && conda activate vitmimo && pip install --no-deps .
name: vitmimo
channels:
  - conda-forge
dependencies:
  - python=3.11
  - gnuradio=3.10.11
  - pytorch-cpu>=2.13
  - numpy>=2
  - av>=14
  - click>=8.1
  - matplotlib-base
  - pillow>=10.3
  - pyzmq
  - safetensors>=0.6
  - scipy
  - threadpoolctl
  - tqdm
  - pip
  - pip:
      - pytorch-msssim
      - sigmf>=1.2
