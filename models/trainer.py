"""One step of learning, shared by the building of the shipped model and by fine-tuning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, max_pool2d

from ..engine.vision.model import SCOUT_STRIDE
from .network import Networks, normalised


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    weight_decay: float
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    """Muon learns more from each example, but needs bfloat16 in hardware."""

    @property
    def plain(self) -> bool:
        """At a constant step on unweighted cross-entropy, instead of a falling one with edges stressed."""
        return self.optimiser == "sgd"


@dataclass(frozen=True)
class Batch:
    examples: Tensor
    """Bytes in (example, row, column, channel): RGB, then the share of each class."""
    known: Tensor | None = None
    """Weight 1 or 0 for each label; None when all are known."""


class Trainer:
    def __init__(self, networks: Networks, recipe: Recipe, device: torch.device) -> None:
        self.networks = networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe, self.device, self.steps_done = recipe, device, 0
        learnt = [weights for weights in networks.parameters() if weights.requires_grad]
        settings: dict[str, Any] = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay}
        self._matrices = {w: _as_matrix(w.detach()) for w in learnt if recipe.optimiser == "muon" and _mixes(w)}
        kind = torch.optim.SGD if recipe.plain else torch.optim.AdamW
        self._optimisers: list[torch.optim.Optimizer] = [
            kind([weights for weights in learnt if weights not in self._matrices], fused=True, **settings)
        ]
        if self._matrices:
            matrices = self._matrices.values()
            self._optimisers.append(torch.optim.Muon(matrices, adjust_lr_fn="match_rms_adamw", **settings))

    def step(self, fraction_done: float, strips: Sequence[Batch], overviews: Batch) -> Tensor:
        """Learn from strips, in a batch for each shape, and from overviews. Returns the two networks' losses."""
        self.networks.zero_grad()
        strip_loss = torch.stack([self._strip_loss(batch) for batch in strips]).mean()
        losses = torch.stack([strip_loss, self._scout_loss(overviews)])
        losses.sum().backward()
        for network in (self.networks.unet, self.networks.scout):
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for weights, matrix in self._matrices.items():
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
        pace = min(1, 0.02 + fraction_done / 0.04) * (1 + math.cos(math.pi * fraction_done)) / 2
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self.recipe.learning_rate * (1 if self.recipe.plain else pace)
            optimiser.step()
        self.steps_done += 1
        return losses.detach()

    def _predict(self, network: torch.nn.Module, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        examples = batch.examples.to(self.device)
        has_bfloat16 = self.device.type == "cuda" or self.recipe.optimiser == "muon"
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16):
            logits = network(normalised(_recoloured(examples[..., :3].float())))
        labels = examples[..., 3:].permute(0, 3, 1, 2) / 255
        known = torch.ones_like(labels) if batch.known is None else batch.known.to(self.device).permute(0, 3, 1, 2)
        return logits.float(), labels, known.float()

    def _strip_loss(self, batch: Batch) -> Tensor:
        logits, labels, weights = self._predict(self.networks.unet, batch)
        if not self.recipe.plain:
            # A band that lies evenly about each edge, so that stressing it moves no edge.
            blurred = interpolate(avg_pool2d(labels[:, :2], 4), scale_factor=4, mode="bilinear")
            edges = (4 * blurred * (1 - blurred)).clamp(0).sqrt()
            weights[:, 0] *= 1 + 2 * edges[:, 0]
            weights[:, 1] *= 2 + 2 * labels[:, 0] + 12 * edges[:, 1]
            weights[:, 2] *= 2
            weights[:, 3:] *= 0.5
        return binary_cross_entropy_with_logits(logits, labels, weights) * labels.shape[1]

    def _scout_loss(self, batch: Batch) -> Tensor:
        logits, labels, known = self._predict(self.networks.scout, batch)
        labels = max_pool2d(labels, SCOUT_STRIDE)
        # A miss loses a joint for good; a false alarm only costs the U-Net a look.
        weights = avg_pool2d(known, SCOUT_STRIDE) * (1 + 3 * labels)
        return binary_cross_entropy_with_logits(logits, labels, weights)

    def save(self, path: Path, purpose: str) -> None:
        """Write a checkpoint that only a run with the same `purpose` resumes."""
        tensors = {f"network/{name}": tensor for name, tensor in self.networks.state_dict().items()}
        for index, (optimiser, weights) in enumerate(self._optimised()):
            tensors |= {f"{index}/{name}": tensor for name, tensor in optimiser.state[weights].items()}
        tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
        partial = path.with_name(path.name + ".partial")
        try:
            safetensors.torch.save_file(tensors, partial, {"purpose": purpose, "steps_done": str(self.steps_done)})
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def resume(self, path: Path, purpose: str) -> None:
        if not path.exists():
            return
        groups: dict[str, dict[str, Tensor]] = {}
        with safetensors.safe_open(path, "pt") as stored:
            if stored.metadata()["purpose"] != purpose:
                return
            self.steps_done = int(stored.metadata()["steps_done"])
            for key in stored.keys():  # noqa: SIM118 - not a mapping
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = stored.get_tensor(key)
        self.networks.load_state_dict(groups.pop("network"))
        for index, (optimiser, weights) in enumerate(self._optimised()):
            # The fused optimiser needs its moments laid out in memory as the weights are.
            optimiser.state[weights] = {
                name: torch.empty_like(weights).copy_(tensor) if tensor.ndim else tensor.to(self.device)
                for name, tensor in groups.get(str(index), {}).items()
            }

    def _optimised(self) -> list[tuple[torch.optim.Optimizer, Tensor]]:
        return [(each, weights) for each in self._optimisers for weights in each.param_groups[0]["params"]]


def _mixes(weights: Tensor) -> bool:
    """Whether these belong to a convolution across channels."""
    return weights.ndim == 4 and weights.shape[1] > 1


def _as_matrix(kernels: Tensor) -> Tensor:
    """A view with a row for each output, since Muon takes only matrices. The kernels are stored channels last."""
    return kernels.permute(0, 2, 3, 1).view(len(kernels), -1)


def _recoloured(pixels: Tensor) -> Tensor:
    """Another exposure, white balance, saturation and contrast for each example."""

    def spread(amount: float, channels: int = 1) -> Tensor:
        return 1 + amount * (2 * torch.rand(len(pixels), 1, 1, channels, device=pixels.device) - 1)

    grey = pixels.mean(3, keepdim=True)
    pixels = (grey + (pixels - grey) * spread(0.8)).clamp(0, 255)
    in_shade = 1 - 0.55 * torch.rand_like(grey[:, :1, :1]) ** 4  # the camera exposes for the scene, not for the strip
    return (255 * (pixels / 255) ** spread(0.15) * spread(0.2) * spread(0.03, 3) * in_shade).clamp(0, 255)


def flipped(examples: Tensor) -> Tensor:
    """Mirror a batch at random, which keeps a joint along the rows."""
    return examples.flip([axis for axis in (1, 2) if torch.rand(1) < 0.5])
