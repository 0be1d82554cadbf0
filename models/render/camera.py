"""From light on the road to the bytes of an orthomosaic."""

from __future__ import annotations

import cv2
import numpy as np

from .canvas import Canvas, blur, step


def photograph(canvas: Canvas, softness_px: float) -> np.ndarray:
    """Expose the canvas as 8-bit RGB. Every blur is symmetric, so that no edge moves."""
    rng = canvas.rng
    if canvas.chance(0.1):  # a seam between two exposures
        seam = canvas.distance(rng.uniform(0, 2 * np.pi), canvas.somewhere()) + 60 * canvas.clouds(1500)
        canvas.shade(1 + rng.uniform(-0.3, 0.4) * step(seam, canvas.between(2, 100)))
    is_line_scan = canvas.chance(0.08)
    if is_line_scan:
        canvas.shade(1 + canvas.between(0.02, 0.1) * canvas.grain(canvas.between(4, 60), 500, rng.normal(0, 0.2)))
    light = blur(canvas.colour, softness_px)
    if canvas.mishap(0.15):  # motion, or a rectified oblique view
        smear_px = rng.uniform(0.6, 2.2)
        light = cv2.GaussianBlur(light, (0, 0), sigmaX=smear_px, sigmaY=0.01 if canvas.chance(0.7) else smear_px / 2)
    exposure = canvas.between(0.7, 1.5) * (0.18 / max(float(light.mean()), 0.01)) ** rng.uniform(0.1, 0.7)
    light = light * canvas.tint(exposure, 0.04) + canvas.between(0.0005, 0.03) * canvas.chance(0.5)
    image = cv2.pow(np.clip(light, 1e-5, 1), 1 / rng.uniform(1.9, 2.5)) * 255
    if canvas.mishap(0.25):
        image = (image - 120) * rng.uniform(0.75, 1.5) + 120
    if canvas.mishap(0.25):
        image += rng.uniform(0.2, 1.2) * (image - blur(image, rng.uniform(0.8, 1.8)))
    image += canvas.between(0.4, 6) * rng.standard_normal((*canvas.shape, 1), np.float32)
    pixels = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    if is_line_scan or canvas.chance(0.2):
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if canvas.chance(0.75):
        _, encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
    return blur(pixels, rng.uniform(0.3, 0.65)) if canvas.mishap(0.4) else pixels  # resampled after encoding
