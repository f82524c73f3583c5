"""What the two networks share in training: a stack of convolutions over time, and the optimizer."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

# The spread of log-mel values is near this, so inputs are divided by it.
INPUT_SCALE = 3.0


def mixed_precision() -> torch.autocast:
    """bfloat16 doubles the speed where the CPU has it, and is very slow where it does not."""
    return torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported())


class Convolution(nn.Module):
    """Convolution, batch norm and ReLU. One that keeps its width and rate adds its middle input row."""

    def __init__(self, inputs: int, window: int, stride: int, outputs: int, ignores_gain: bool) -> None:
        super().__init__()
        self.window, self.stride, self.ignores_gain = window, stride, ignores_gain
        self.residual = inputs == outputs and stride == 1
        self.weight = nn.Parameter(torch.randn(outputs, window * inputs) / (window * inputs) ** 0.5)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)

    def _effective_weight(self) -> torch.Tensor:
        # Gain adds a constant to every log-mel value, which weights that sum to zero cannot see.
        return self.weight - self.weight.mean(dim=1, keepdim=True) if self.ignores_gain else self.weight

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        taps = self._effective_weight().view(len(self.weight), 1, self.window, -1).permute(0, 3, 1, 2)
        out = functional.relu(self.norm(functional.conv2d(rows, taps, stride=(1, self.stride))), inplace=True)
        return out + rows[..., self.window // 2 :][..., : out.shape[-1]] if self.residual else out

    def folded(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Weights (inputs, outputs) and bias, with the batch norm worked in."""
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        scale = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self._effective_weight().T * scale, self.norm.bias - self.norm.running_mean * scale


class Stack(nn.Module):
    """Log-mel (batch, frames, bands) to hidden rows (batch, ticks, width), without padding."""

    def __init__(self, bands: int, shapes: Sequence[tuple[int, int, int]]) -> None:
        """Each shape is a layer's window, stride and width."""
        super().__init__()
        widths = [bands] + [width for *_, width in shapes]
        self.convolutions = [Convolution(widths[i], *shape, ignores_gain=i == 0) for i, shape in enumerate(shapes)]
        self.layers = nn.Sequential(*self.convolutions)

    def forward(self, mel: torch.Tensor) -> torch.Tensor:
        # The first layer cannot see this centring, which only keeps the values within bfloat16's precision.
        rows = (mel - mel.mean(dim=(1, 2), keepdim=True)) / INPUT_SCALE
        return self.layers(rows[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]

    def export(self) -> dict[str, np.ndarray]:
        arrays = {"shapes": np.array([(layer.window, layer.stride, layer.residual) for layer in self.convolutions])}
        for index, layer in enumerate(self.convolutions):
            weights, bias = layer.folded()
            arrays |= exported(str(index), weights / (INPUT_SCALE if index == 0 else 1), bias)
        return arrays


def exported(name: str, weights: torch.Tensor, bias: torch.Tensor | None = None) -> dict[str, np.ndarray]:
    """One affine map, as a matrix with the bias for its first row."""
    first = torch.zeros(weights.shape[1]) if bias is None else bias
    return {name: torch.cat([first[None], weights]).detach().numpy()}


class Optimizer:
    """Muon for the hidden matrices and AdamW for the rest. The rate rises, holds, then falls to zero."""

    def __init__(self, network: nn.Module, hidden: list[nn.Parameter], steps: int, rate: float) -> None:
        self._network, self._steps, self._rate, self._done = network, steps, rate, 0
        rest = [parameter for parameter in network.parameters() if all(parameter is not each for each in hidden)]
        self._parts = [
            torch.optim.Muon(hidden, lr=rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, lr=rate, weight_decay=0.02, fused=True),
        ]

    def step(self, loss: torch.Tensor) -> None:
        self._done += 1
        share = self._done / self._steps
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 3.0)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._rate * min(share / 0.02, 1, (1 - share) / 0.65)
            part.step()
            part.zero_grad()
