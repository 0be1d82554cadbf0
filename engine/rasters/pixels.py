"""From whatever a file stores to bytes: RGB for imagery, class shares for masks."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np
from rasterio import DatasetReader
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from ..errors import JointGapError
from ..vision.model import CLASSES

Decoder = Callable[[DatasetReader, Window, tuple[int, int]], np.ndarray]
"""Reads a window at the given (rows, columns) as bytes with the channels last."""

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLE_PX = 512


def colour_decoder(dataset: DatasetReader) -> Decoder:
    """Masked pixels come out black. A nodata value is left as it is: a gap is often as black as nodata."""
    roles = dataset.colorinterp
    if set(_RGB) <= set(roles):
        bands = [roles.index(role) + 1 for role in _RGB]
    else:
        bands = [1, 2, 3] if dataset.count >= 3 else [1]
    palette = None
    if roles[0] == ColorInterp.palette:
        palette = np.zeros((np.iinfo(dataset.dtypes[0]).max + 1, 3), np.uint8)
        for value, colour in dataset.colormap(1).items():
            palette[value] = colour[:3]
    is_plain = palette is not None or dataset.dtypes[0] == "uint8"
    gain = 1.0 if is_plain else 255 / _white(dataset, bands)

    def decode(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
        pixels = np.empty((*shape, len(bands)), dataset.dtypes[0] if is_plain else np.float32)
        dataset.read(bands, window=window, out=pixels.transpose(2, 0, 1))
        if palette is not None:
            pixels = palette[pixels[..., 0]]
        elif not is_plain:
            pixels = (np.clip(np.nan_to_num(pixels), 0, 255 / gain) * gain + 0.5).astype(np.uint8)
        if pixels.shape[2] == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        if MaskFlags.per_dataset in dataset.mask_flag_enums[0]:
            valid = dataset.read_masks(1, window=window, out_shape=shape)
            pixels = cv2.bitwise_and(pixels, pixels, mask=valid)
        return pixels

    return decode


def _white(dataset: DatasetReader, bands: list[int]) -> float:
    """The value that stands for white: files seldom say how many of their bits they use."""
    shape = (len(bands), min(dataset.height, _SAMPLE_PX), min(dataset.width, _SAMPLE_PX))
    values = np.ma.masked_invalid(dataset.read(bands, out_shape=shape, masked=True)).compressed()
    bright = float(np.percentile(values, 99.9)) if values.size else 0.0
    return 1.0 if bright < 2 else max(255.0, 2 ** np.ceil(np.log2(bright + 1)) - 1)


def mask_decoder(dataset: DatasetReader) -> Decoder:
    """One band of labels (0 other, 1 steel, 2 gap), or bands of shares in the order of `CLASSES`."""
    if dataset.count > 1 and set(_RGB) <= set(dataset.colorinterp) and dataset.count != len(CLASSES):
        raise JointGapError(f"{dataset.name} is a colour picture, not a mask; give the output of the segment step.")
    bands = list(range(1, (len(CLASSES) if dataset.count == len(CLASSES) else min(dataset.count, 2)) + 1))
    is_ours = dataset.descriptions == CLASSES

    def decode(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
        if is_ours:
            return cv2.merge(list(dataset.read(window=window, out_shape=(len(bands), *shape))))
        values = dataset.read(bands, window=window, out_shape=(len(bands), *shape), masked=True)
        values = np.nan_to_num(values.filled(0))
        if len(bands) == 1:
            if not np.isin(values, (0, 1, 2)).all():
                raise JointGapError(
                    f"The mask {dataset.name} holds values other than 0, 1 and 2; code it as 0 other, 1 steel, 2 gap."
                )
            values = np.concatenate([values > 0, values == 2])
        shares = (np.clip(values * (255.0 if values.max() <= 1 else 1.0), 0, 255) + 0.5).astype(np.uint8)
        return cv2.merge([np.maximum(shares[0], shares[1]), *shares[1:]])

    return decode
