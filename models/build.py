"""Train the shipped model on rendered scenes: python -m jointgap.models.build --help"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from .examples import STRIP_SHAPE, overview_example, strip_example
from .network import Networks, export, restore
from .render.surfaces import Photographs
from .trainer import Batch, Recipe, Trainer, flipped

_FRESH_STRIPS, _FRESH_OVERVIEWS = 4, 3  # each step; rendering is slower than learning, so examples are reused
_STEPS_KEPT = 4000
# A network that sees one size of picture learns to find the joint by its distance from the border.
_STRIP_SHAPES = ((128, 512), (192, 512), (256, 256), (160, 384), (256, 512), (320, 384), STRIP_SHAPE)
_STRIP_PIXELS, _OVERVIEWS = 4_500_000, 64  # in a batch
_SETTLING = 0.85  # from here on the batch statistics are fixed, so that the weights end fitted to them


class _Renders(Dataset):
    """The fresh examples of each step."""

    def __init__(self, photographs: Photographs, seed: int) -> None:
        self.photographs, self.seed = photographs, seed

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        cv2.setNumThreads(0)
        first = (self.seed << 32) + step * _FRESH_STRIPS
        strips = [strip_example(first + index, self.photographs) for index in range(_FRESH_STRIPS)]
        overviews = [overview_example(first + index, self.photographs) for index in range(_FRESH_OVERVIEWS)]
        return np.stack(strips), np.stack(overviews)


class _Pool:
    """The latest examples, kept on the device."""

    def __init__(self, steps_kept: int, device: torch.device) -> None:
        self._steps_kept, self._device, self._added = steps_kept, device, 0

    def draw(self, fresh: Tensor, count: int) -> Tensor:
        if not self._added:
            self._held = fresh.new_empty((self._steps_kept * len(fresh), *fresh.shape[1:]), device=self._device)
        start = self._added % len(self._held)
        self._held[start : start + len(fresh)].copy_(fresh, non_blocking=True)
        self._added += len(fresh)
        return flipped(self._held[torch.randint(min(self._added, len(self._held)), (count,), device=self._device)])


def batches(photographs: Photographs, seed: int, steps: range, device: torch.device) -> Iterator[tuple[Batch, Batch]]:
    on_gpu, workers = device.type == "cuda", max(1, (os.cpu_count() or 1) - 1)
    renders = DataLoader(_Renders(photographs, seed), None, sampler=steps, num_workers=workers, pin_memory=on_gpu)
    strips, overviews = (_Pool(_STEPS_KEPT if on_gpu else _STEPS_KEPT // 10, device) for _ in range(2))
    for step, (fresh_strips, fresh_overviews) in zip(steps, renders, strict=True):
        rows, columns = _STRIP_SHAPES[step % len(_STRIP_SHAPES)]
        rng, spare_rows = np.random.default_rng([seed, step]), (STRIP_SHAPE[0] - rows) // 2
        top = spare_rows + round(rng.uniform(-1, 1) * min(spare_rows, rows / 6))
        left = rng.integers(STRIP_SHAPE[1] - columns + 1)
        crops = strips.draw(fresh_strips, _STRIP_PIXELS // (rows * columns))[:, top : top + rows, left : left + columns]
        views = overviews.draw(fresh_overviews, _OVERVIEWS)
        if step % 2:
            views = torch.cat([torch.cat(half.chunk(2), 1) for half in views.transpose(1, 2).chunk(2)], 2)
        yield Batch(crops), Batch(views)


def learn(trainer: Trainer, fraction_done: float, strips: Batch, overviews: Batch) -> Tensor:
    if trainer.networks.training and fraction_done >= _SETTLING:
        trainer.networks.eval()
    return trainer.step(fraction_done, strips, overviews)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a JointGap model on rendered scenes.")
    parser.add_argument("output", type=Path, help="the model file; a stopped run resumes from OUTPUT.checkpoint")
    parser.add_argument("--photographs", type=Path, nargs="*", default=[], help="folders of joint-free surfaces")
    parser.add_argument("--start", type=Path, help="a model to go on from, instead of ImageNet weights")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    networks = restore(arguments.start) if arguments.start else Networks(from_imagenet=True)
    trainer = Trainer(networks.train(), Recipe(arguments.learning_rate, 0.02), device)
    checkpoint, purpose = arguments.output.with_name(arguments.output.name + ".checkpoint"), repr(arguments)
    trainer.resume(checkpoint, purpose)
    steps = range(trainer.steps_done, arguments.steps)
    for pair in tqdm(batches(Photographs(arguments.photographs), arguments.seed, steps, device), total=len(steps)):
        learn(trainer, trainer.steps_done / arguments.steps, *pair)
        if trainer.steps_done % 500 == 0:
            trainer.save(checkpoint, purpose)
    arguments.output.write_bytes(export(networks, f"{arguments.steps} steps on rendered scenes, seed {arguments.seed}"))
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
