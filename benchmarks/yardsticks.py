"""Print the seconds that one full decode and dense segmentation take: python -m jointgap.benchmarks.yardsticks IMAGE"""

from __future__ import annotations

import io
import math
import sys
import time
import warnings

import numpy as np
import onnxruntime
import rasterio
import segmentation_models_pytorch as smp
import torch
from rasterio.windows import Window

_TILE_PX, _OVERLAP_PX, _TILES_TIMED = 512, 64, 12


def decode_s(path: str) -> float:
    """Every pixel once, on two threads."""
    start = time.perf_counter()
    with rasterio.Env(GDAL_NUM_THREADS=2, GDAL_CACHEMAX=64 << 20), rasterio.open(path) as image:
        for column in range(0, image.width, 2048):
            image.read(window=Window(column, 0, min(2048, image.width - column), image.height))
    return time.perf_counter() - start


def dense_s(path: str) -> float:
    """A stock EfficientNet-B0 U-Net over every tile, from the time of a few. Reading is not counted."""
    tile, graph = np.zeros((1, 3, _TILE_PX, _TILE_PX), np.float32), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network = smp.Unet("tu-efficientnet_b0", encoder_weights=None, classes=2).eval()
        torch.onnx.export(network, (torch.from_numpy(tile),), graph, input_names=["tile"], dynamo=False)  # type: ignore[arg-type]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(graph.getvalue(), options)
    session.run(None, {"tile": tile})
    start = time.perf_counter()
    for _ in range(_TILES_TIMED):
        session.run(None, {"tile": tile})
    each_s = (time.perf_counter() - start) / _TILES_TIMED
    with rasterio.open(path) as image:
        return each_s * math.prod(math.ceil((side - _OVERLAP_PX) / (_TILE_PX - _OVERLAP_PX)) for side in image.shape)


if __name__ == "__main__":
    print(min(decode_s(sys.argv[1]) for _ in range(3)), dense_s(sys.argv[1]))
