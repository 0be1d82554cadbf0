"""Train the gauge on rendered joints: python -m jointgap.models.gauge.build --help"""

from __future__ import annotations

import argparse
import io
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import smooth_l1_loss
from tqdm import tqdm

from ...engine.vision.ribbons import CONTRAST, GRAIN, GREY, HUE, LEVEL
from ..render.surfaces import Photographs
from .examples import Example, examples_of
from .network import Gauge

_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 24, 2.5e-3, 0.25
_COVERED = 0.95
_CAMERAS_DIFFER = ((GREY, 0.15, 0.1), (GRAIN, 0.25, 0), (HUE, 0.6, 0.15), (LEVEL, 0, 0.25), (CONTRAST, 0, 0.25))


def fit(examples: Sequence[Example], epochs: int, seed: int) -> Gauge:
    torch.manual_seed(seed)
    gauge, rng = Gauge(examples[0].features.shape[2]), np.random.default_rng(seed)
    matrices = {weights: None for weights in gauge.parameters() if weights.ndim == 2 and min(weights.shape) > 8}
    optimisers = [
        torch.optim.Muon(list(matrices), weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([weights for weights in gauge.parameters() if weights not in matrices], fused=True),
    ]
    batches = [batch for _ in range(epochs) for batch in _batches(examples, rng)]
    for done, batch in enumerate(tqdm(batches, "learning")):
        gauge.zero_grad()
        features, widths, true_widths, present = _padded(batch)
        fitted, bounds = gauge(_through_another_camera(features), widths, present)
        _loss(fitted, bounds, true_widths).backward()
        torch.nn.utils.clip_grad_norm_(gauge.parameters(), 1, error_if_nonfinite=True)
        for optimiser in optimisers:
            fraction_done = done / len(batches)
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(0.02 + 30 * fraction_done, 1 - fraction_done)
            optimiser.step()
    return gauge


def _batches(examples: Sequence[Example], rng: Generator) -> Iterator[list[Example]]:
    """Each of about one length, so that little of it is padding."""
    order = np.argsort([len(example.true_widths) * rng.uniform(0.85, 1.15) for example in examples])
    for start in rng.permutation(np.arange(0, len(order), _BATCH)):
        yield [examples[index] for index in order[start : start + _BATCH]]


def _padded(batch: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    shape = (len(batch), max(len(example.true_widths) for example in batch))
    features = np.zeros((shape[0], 2, shape[1], batch[0].features.shape[2]), np.float32)
    widths, true_widths = np.zeros_like(features[..., 0]), np.full(shape, np.nan, np.float32)
    present = np.zeros(shape, np.float32)
    for index, example in enumerate(batch):
        own = slice(len(example.true_widths))
        features[index, :, own], widths[index, :, own], true_widths[index, own] = example
        present[index, own] = 1
    return torch.tensor(features), torch.tensor(widths), torch.tensor(true_widths), torch.tensor(present)


def _through_another_camera(features: Tensor) -> Tensor:
    def noise() -> Tensor:
        return torch.randn(len(features), 1, 1, 1)

    for part, gain, offset in _CAMERAS_DIFFER:
        features[..., part] = features[..., part] * (1 + gain * noise()) + offset * noise()
    return features


def _loss(widths: Tensor, bounds: Tensor, true_widths: Tensor) -> Tensor:
    def cost(errors: Tensor) -> Tensor:
        """It flattens out, since some edges cannot be seen at all."""
        return 1.5 * (smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.1) / 1.5).log1p()

    known, true_widths = true_widths.isfinite(), true_widths.nan_to_num(1e3)
    everywhere = (cost(widths - true_widths) * known).sum(1) / known.sum(1)
    least_error = widths.where(known, 1e3).amin(1) - true_widths.amin(1)
    beyond = ((least_error.detach().abs() + 0.05) / bounds).log()
    quantile = torch.maximum(_COVERED * beyond, (_COVERED - 1) * beyond)
    return (everywhere + 0.4 * cost(least_error) + 0.5 * quantile).mean()


def export(gauge: Gauge) -> bytes:
    blank, content = (torch.zeros(1, 2, 32, gauge.features), torch.zeros(1, 2, 32)), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            gauge.eval(),
            blank,
            content,  # type: ignore[arg-type]
            input_names=["features", "widths"],
            output_names=["fitted", "bound"],
            dynamic_axes={"features": {2: "pools"}, "widths": {2: "pools"}, "fitted": {1: "pools"}},
            dynamo=False,
            opset_version=17,
        )
    return content.getvalue()


_photographs = cache(Photographs)


def _rendered(folders: tuple[Path, ...], model: Path | None, seed: int) -> list[Example]:
    return examples_of(seed, _photographs(folders), model)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train JointGap's gauge on rendered joints.")
    parser.add_argument("output", type=Path)
    parser.add_argument("--photographs", type=Path, nargs="*", default=[], help="folders of joint-free surfaces")
    parser.add_argument("--model", type=Path, help="whose masks it learns from (default: the shipped one)")
    parser.add_argument("--joints", type=int, default=15_000)
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args(argv)
    seeds = [(arguments.seed << 32) + index for index in range(arguments.joints)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rendered = pool.map(partial(_rendered, tuple(arguments.photographs), arguments.model), seeds)
        examples = [example for own in tqdm(rendered, "rendering", len(seeds)) for example in own]
    arguments.output.write_bytes(export(fit(examples, arguments.epochs, arguments.seed)))


if __name__ == "__main__":
    main()
