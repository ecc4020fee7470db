name: vestigia
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - qgis=3.44
  - libopenblas  # without it the qgis program does not start beside MKL torch
  - shapely
  - scipy
  - contourpy
  - matplotlib-base
  - tqdm
  - pytorch-cpu
  - torchvision
  - timm
  - scikit-image
  - scikit-learn
  - pip
  - pip:
      - onnxruntime
      - onnx
      - onnxscript
      - opencv-python-headless
      - pytest
      - pytest-qgis
      - hypothesis
      - rvt-py
      - ruff
      - mypy
