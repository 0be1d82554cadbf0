# QGIS, the engine, the training stack and the test tools in one environment.
# `make` then installs the package itself with pip, which adds whatever else requirements/ names.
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
  - pytorch-cpu
  - torchvision
  - segmentation-models-pytorch
  - libllvm22  # for Mitsuba
  - postgis
  - pip
  - pip:
      - bandit
      - build
      - lxml
      - mitsuba
      - mypy
      - pytest
      - pytest-qgis
      - ruff
