# QGIS, the engine, the training stack and the test tools in one environment.
name: jointgap
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - libopenblas  # qgis_process does not start without it
  - rasterio
  - shapely>=2.1
  - geopandas
  - pyogrio
  - pyarrow
  - tqdm
  - pytorch-cpu
  - torchvision
  - segmentation-models-pytorch
  - postgis
  - pip
  - pip:
      - onnxruntime
      - onnx
      - opencv-python-headless
      - pytest
      - pytest-qgis
      - ruff
      - mypy
      - bandit
      - build
