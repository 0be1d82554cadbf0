"""The gauge in torch. Its answer is the same for a joint that is mirrored either way."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, gelu, pad

_CHANNELS, _HEADS = 64, 4
_REACHES = (1, 2, 4, 8)  # in pools
_SCALES = (1.5, 5.0, 15.0, 50.0)  # of the lines that are fitted, in pools
_NEAR_LEAST_PX = 0.5


class _Block(nn.Module):
    """Each pool hears its neighbours, the facing edge, and a summary of both whole edges."""

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach, self.norm, self.attention = reach, nn.LayerNorm(_CHANNELS), nn.Linear(_CHANNELS, _HEADS)
        self.near, self.whole = nn.Linear(2 * _CHANNELS, _CHANNELS), nn.Linear(2 * _CHANNELS, _CHANNELS)
        self.facing, self.out = nn.Linear(_CHANNELS, _CHANNELS), nn.Linear(_CHANNELS, _CHANNELS)
        nn.init.zeros_(self.out.weight)

    def forward(self, state: Tensor, present: Tensor) -> Tensor:
        own = self.norm(state) * present
        padded = pad(own, (0, 0, self.reach, self.reach))
        neighbours = (padded[:, :, : -2 * self.reach] + padded[:, :, 2 * self.reach :]) / 2
        attention = (self.attention(own) + 1e4 * (present - 1)).softmax(2)
        edge = (own * attention.repeat(1, 1, 1, _CHANNELS // _HEADS)).sum(2, keepdim=True)
        heard = self.near(torch.cat([own, neighbours], 3)) + self.facing(own.mean(1, keepdim=True))
        return state + self.out(gelu(heard + self.whole(torch.cat([edge, edge.flip(1)], 3))))


class Gauge(nn.Module):
    """It corrects and weighs each reading, and then chooses how long a straight line to fit through them.

    So a taper or a pinch comes from the readings, and not from the shapes that it saw in training.
    """

    kernels: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features
        self.stem = nn.Sequential(nn.Linear(features, 2 * _CHANNELS), nn.GELU(), nn.Linear(2 * _CHANNELS, _CHANNELS))
        self.blocks = nn.ModuleList(_Block(reach) for reach in _REACHES)
        self.head = nn.Linear(_CHANNELS, 4 + len(_SCALES))
        nn.init.zeros_(self.head.weight)
        away = torch.arange(-3 * _SCALES[-1], 3 * _SCALES[-1] + 1) / torch.tensor(_SCALES)[:, None]
        bells = torch.exp(-(away**2) / 2) * (away.abs() < 4)
        self.register_buffer("kernels", torch.cat([bells * away**power for power in range(3)])[:, None])

    def forward(self, features: Tensor, widths: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """For a batch of `Ribbons`: the width at each pool, and a 95 % bound on the error of the least one."""
        steadied, read = widths.unbind(1)
        present = torch.ones_like(read) if present is None else present
        state = self.stem(features)
        for block in self.blocks:
            state = block(state, present[:, None, :, None])
        answers = self.head(state).mean(1).transpose(1, 2)
        shift, literalness, trust, doubt = answers[:, :4].unbind(1)
        readings = steadied + (read - steadied) * (literalness + 1).sigmoid() + 2 * shift
        lines = self._lines(readings, trust.clamp(-6, 6).exp() * present + 1e-6)
        fitted = (lines * answers[:, 4:].softmax(1)).sum(1)
        near_least = (1e4 * (present - 1) - fitted.detach() / _NEAR_LEAST_PX).softmax(1)
        return fitted, (near_least * doubt).sum(1).exp()

    def _lines(self, readings: Tensor, weights: Tensor) -> Tensor:
        """Weighted least-squares lines around each pool, at each scale."""
        reach = self.kernels.shape[2] // 2
        mass, moment, inertia = conv1d(weights[:, None], self.kernels, padding=reach).chunk(3, 1)
        total, lever, _ = conv1d((weights * readings)[:, None], self.kernels, padding=reach).chunk(3, 1)
        centre, mean = moment / mass, total / mass
        return mean - centre * (lever / mass - centre * mean) / (inertia / mass - centre**2 + 0.01)
