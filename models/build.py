"""Train the shipped model on rendered scenes: python -m jointgap.models.build --help"""

from __future__ import annotations

import argparse
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from .examples import STRIP_COLUMNS, overview_example, strip_example
from .network import Networks, export, restore
from .render.openings import estimated
from .render.surfaces import Photographs
from .render.tracing import traced
from .trainer import Batch, Recipe, Trainer, flipped

_CROP_COLUMNS = (256, 384, STRIP_COLUMNS)
_EXAMPLES_KEPT = 1500  # of each shape; rendering is slower than learning, so examples are reused
_SETTLING = 0.85  # from here on the batch statistics are fixed, so that the weights end fitted to them


@dataclass(frozen=True)
class _Appetite:
    """What a device takes in one step."""

    batch_pixels: int
    """For each fresh strip, a batch of this size is drawn from the strips of its shape."""
    overviews: int
    fresh_overviews: int


_APPETITES = {"cpu": _Appetite(230_000, 20, 3), "cuda": _Appetite(2_000_000, 64, 4)}


@dataclass(frozen=True)
class _Renders(Dataset):
    """The fresh examples of each step."""

    photographs: Photographs
    seed: int
    appetite: _Appetite

    def __getitem__(self, step: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        cv2.setNumThreads(0)
        first = (self.seed << 32) + (step << 4)
        return (
            [strip_example(first + index, self.photographs, light) for index, light in enumerate((estimated, traced))],
            [overview_example(first + index, self.photographs) for index in range(self.appetite.fresh_overviews)],
        )


def _batches(renders: _Renders, steps: range, device: torch.device) -> Iterator[tuple[list[Batch], Batch]]:
    pools: dict[torch.Size, deque[Tensor]] = defaultdict(lambda: deque(maxlen=_EXAMPLES_KEPT))

    def drawn(like: Tensor, count: int, columns: int) -> Tensor:
        pool = pools[like.shape]
        chosen = torch.randint(len(pool), (count,)).tolist()
        starts = torch.randint(like.shape[1] - columns + 1, (count,)).tolist()
        return flipped(torch.stack([pool[i][:, at : at + columns] for i, at in zip(chosen, starts, strict=True)]))

    loader = DataLoader(renders, None, sampler=steps, num_workers=max(1, (os.cpu_count() or 1) - 1), prefetch_factor=16)
    for step, (strips, overviews) in zip(steps, loader, strict=True):
        for example in (*strips, *overviews):
            pools[example.shape].append(example.to(device, copy=True))  # a shared tensor holds a file open
        columns = _CROP_COLUMNS[step % len(_CROP_COLUMNS)]
        counts = [max(1, round(renders.appetite.batch_pixels / len(strip) / columns)) for strip in strips]
        views = drawn(overviews[0], renders.appetite.overviews, overviews[0].shape[1])
        if step % 2:  # four to a picture, or the scout learns to find joints by their distance from the border
            views = torch.cat([torch.cat(half.chunk(2), 1) for half in views.transpose(1, 2).chunk(2)], 2)
        yield [Batch(drawn(strip, count, columns)) for strip, count in zip(strips, counts, strict=True)], Batch(views)


def _suit_cpu(networks: Networks) -> None:
    """Avoid torch's slow paths through depthwise convolutions: their own gradients, and strides."""
    for layer in networks.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)
            if layer.stride != (1, 1):
                layer.stride = (1, 1)
                layer.register_forward_hook(lambda _layer, _input, output: nn.functional.avg_pool2d(output, 1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a JointGap model on rendered scenes.")
    parser.add_argument("output", type=Path, help="the model file; a stopped run resumes from OUTPUT.checkpoint")
    parser.add_argument("--photographs", type=Path, nargs="*", default=[], help="folders of joint-free surfaces")
    parser.add_argument("--start", type=Path, help="a model to go on from, instead of ImageNet weights")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    networks = restore(arguments.start) if arguments.start else Networks(from_imagenet=True)
    if arguments.start:  # most of the weights, and the least to do with edges; so a revised file differs little
        networks.unet.encoder.model.blocks[-2:].requires_grad_(False)
    if device.type == "cpu":
        _suit_cpu(networks)
    trainer = Trainer(networks, Recipe(arguments.learning_rate, 0.02, "muon"), device)
    checkpoint, purpose = arguments.output.with_name(arguments.output.name + ".checkpoint"), repr(arguments)
    trainer.resume(checkpoint, purpose)
    steps = range(trainer.steps_done, arguments.steps)
    renders = _Renders(Photographs(arguments.photographs), arguments.seed, _APPETITES[device.type])
    for strips, overviews in tqdm(_batches(renders, steps, device), total=len(steps)):
        fraction_done = trainer.steps_done / arguments.steps
        networks.train(not arguments.start and fraction_done < _SETTLING)
        trainer.step(fraction_done, strips, overviews)
        if trainer.steps_done % 500 == 0:
            trainer.save(checkpoint, purpose)
    training = f"{arguments.steps} steps on rendered scenes, seed {arguments.seed}"
    arguments.output.write_bytes(export(networks, training, halved=True))
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
