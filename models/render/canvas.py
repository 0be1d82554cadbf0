"""A picture in linear light that is painted in ground millimetres."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ...engine.geometry.coverage import coverage
from ...engine.geometry.ground import rotation
from .geometry import log_uniform

_TILE_PX = 512


@cache
def _noise_tile(slope: float) -> np.ndarray:
    """Seamless noise of unit variance whose finest blobs are about four texels wide."""
    frequency = np.hypot(np.fft.fftfreq(_TILE_PX)[:, None], np.fft.rfftfreq(_TILE_PX))
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=(_TILE_PX, _TILE_PX)))
    tile = np.fft.irfft2(spectrum * np.exp(-((frequency / 0.2) ** 2)) / (frequency + 0.01) ** slope)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def step(field: np.ndarray, softness: float = 1.0) -> np.ndarray:
    """0 where the field is negative and 1 where it is positive, blended over `softness`."""
    return np.clip(field * np.float32(1 / softness) + np.float32(0.5), 0, 1)


def blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    if sigma_px > 4:
        size = int(2 * sigma_px) | 1
        return cv2.blur(cv2.blur(image, (size, size)), (size, size))
    return cv2.GaussianBlur(image, (0, 0), max(sigma_px, 0.01))


class Canvas:
    """`u` and `v` hold each pixel's place in the joint's frame; `centre_mm` is that of the picture's middle.

    `harshness`, from 0 to 1, scales how often dirt, shadows and camera faults make a joint hard to read.
    """

    def __init__(
        self,
        rng: Generator,
        shape: tuple[int, int],
        pixel_mm: float,
        turn_rad: float,
        centre_mm: tuple[float, float],
        harshness: float = 1.0,
    ) -> None:
        self.rng, self.shape, self.pixel_mm, self.harshness = rng, shape, float(pixel_mm), harshness
        self.reach_mm = float(np.hypot(*shape)) * pixel_mm / 2
        self.centre_mm = np.array(centre_mm)
        self._mm_per_px = rotation(turn_rad) * pixel_mm
        self._corner_mm = self.centre_mm - self._mm_per_px @ (np.array(shape[::-1]) / 2)
        self.u, self.v = self.distance(np.pi / 2), self.distance(0)
        self.colour: np.ndarray = np.zeros((*shape, 3), np.float32)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def mishap(self, probability: float) -> bool:
        """The chance of something that makes a joint hard to read."""
        return self.chance(probability * self.harshness)

    def between(self, low: float, high: float) -> float:
        """A size, as likely to be doubled as halved."""
        return log_uniform(self.rng, low, high)

    def one_of(self, *options: float) -> float:
        return options[self.rng.integers(len(options))]

    def somewhere(self) -> np.ndarray:
        return self.centre_mm + self._mm_per_px @ (self.rng.uniform(-0.5, 0.5, 2) * self.shape[::-1])

    def tint(self, grey: float, spread: float = 0.06) -> np.ndarray:
        warmth, green = self.rng.normal(0, spread), self.rng.normal(0, spread / 2.5)
        return (grey * np.exp([warmth, green, -1.3 * warmth])).astype(np.float32)

    def to_px(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm - self._corner_mm) @ np.linalg.inv(self._mm_per_px).T

    def to_mm(self, points_px: np.ndarray) -> np.ndarray:
        return points_px @ self._mm_per_px.T + self._corner_mm

    def offset_px(self, offset_mm: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self._mm_per_px, offset_mm)

    def distance(self, bearing_rad: float, origin_mm: np.ndarray | tuple[float, float] = (0, 0)) -> np.ndarray:
        """How far each pixel lies from the origin along a bearing, which is 0 for `v` and a quarter turn for `u`."""
        direction = np.array([np.sin(bearing_rad), np.cos(bearing_rad)])
        per_column, per_row = direction @ self._mm_per_px
        rows, columns = (np.arange(size) + 0.5 for size in self.shape)
        first_column = rows * per_row + direction @ (self._corner_mm - origin_mm)
        return first_column.astype(np.float32)[:, None] + (columns * per_column).astype(np.float32)

    def band(self, distance_mm: np.ndarray, width_mm: float | np.ndarray) -> np.ndarray:
        """Coverage of a stripe about distance zero, exact also when it is thinner than a pixel."""
        width_px = np.asarray(width_mm / self.pixel_mm, np.float32)
        inside = (width_px + 1) / 2 - np.abs(distance_mm) / self.pixel_mm
        return np.maximum(np.minimum(inside, np.minimum(width_px, 1)), 0)

    def stripes(self, distance_mm: np.ndarray, pitch_mm: float, width_mm: float) -> np.ndarray:
        if pitch_mm < 2 * self.pixel_mm:
            return np.full(self.shape, width_mm / pitch_mm, np.float32)
        turns = distance_mm / float(pitch_mm)
        return self.band((turns - np.rint(turns)) * float(pitch_mm), width_mm)

    def cover(self, polygons_mm: shapely.Geometry) -> np.ndarray:
        return coverage(shapely.transform(polygons_mm, self.to_px), self.shape)

    def stroke(self, lines_mm: shapely.Geometry, thickness_px: int) -> np.ndarray:
        drawn = np.zeros(self.shape, np.uint8)
        for line in shapely.get_parts(lines_mm):
            points = np.rint((self.to_px(shapely.get_coordinates(line)) - 0.5) * 16).astype(np.int32)
            cv2.polylines(drawn, [points], False, (255,), thickness_px, cv2.LINE_AA, 4)
        return drawn * np.float32(1 / 255)

    def shifted(self, image: np.ndarray, by_mm: np.ndarray) -> np.ndarray:
        move = np.c_[np.eye(2), self.offset_px(by_mm)]
        return cv2.warpAffine(image, move, self.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    def lay(
        self, tile: np.ndarray, texel_mm: tuple[float, float], bearing_rad: float, border: int = cv2.BORDER_REFLECT
    ) -> np.ndarray:
        """Repeat a tile over the picture, with its rows' axis along the bearing."""
        to_tile = np.diag(1 / np.array(texel_mm)) @ rotation(bearing_rad) @ self._mm_per_px
        start = self.rng.random(2) * tile.shape[1::-1] - to_tile @ self.shape[::-1] / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(tile, np.c_[to_tile, start], self.shape[::-1], flags=flags, borderMode=border)

    def grain(self, size_mm: float, stretch: float = 1.0, bearing_rad: float | None = None) -> np.ndarray:
        """Blobs of one size, which fade as they fall below the pixel."""
        texel_mm = max(size_mm / 4, self.pixel_mm / 3)
        bearing_rad = self.rng.uniform(0, np.pi) if bearing_rad is None else bearing_rad
        field = self.lay(_noise_tile(0), (texel_mm, texel_mm * stretch), bearing_rad, cv2.BORDER_WRAP)
        return field * float(size_mm / 4 / texel_mm)

    def clouds(self, size_mm: float, stretch: float = 1.0, bearing_rad: float | None = None) -> np.ndarray:
        """Patches of about that size, with ragged detail."""
        bearing_rad = self.rng.uniform(0, np.pi) if bearing_rad is None else bearing_rad
        return self.lay(_noise_tile(1.7), (size_mm / 40, size_mm / 40 * stretch), bearing_rad, cv2.BORDER_WRAP)

    def paint(self, opacity: np.ndarray, colour: np.ndarray) -> None:
        """Blend in one colour or a picture."""
        opacity = opacity.astype(np.float32, copy=False)
        picture = colour.astype(np.float32, copy=False) if colour.ndim == 3 else toned(np.ones_like(opacity), colour)
        self.colour = cv2.blendLinear(self.colour, picture, 1 - opacity, opacity)

    def shade(self, factor: np.ndarray) -> None:
        self.colour *= cv2.merge([factor.astype(np.float32, copy=False)] * 3)


def toned(brightness: np.ndarray, colour: np.ndarray) -> np.ndarray:
    brightness = np.maximum(brightness, 0.02, dtype=np.float32)
    return cv2.merge([brightness * float(channel) for channel in colour])
