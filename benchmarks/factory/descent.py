"""What both halves of the factory model share: new layers, the loss, and the descent."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from numpy.random import Generator

from edgeagent.models.gram import Array

Parameters = dict[str, torch.Tensor]

_LEVELS = torch.tensor([0.1, 0.5, 0.9])
_WARM_UP_STEPS = 100


def new_layers(rng: Generator, **layers: tuple[int, int, float]) -> dict[str, Array]:
    """Random weights and a bias of zeros, from each layer's inputs, outputs and gain."""
    arrays = {}
    for name, (inputs, outputs, gain) in layers.items():
        arrays[name] = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs))
        arrays[f"{name}_bias"] = np.zeros(outputs)
    return arrays


def parameters(arrays: dict[str, Array]) -> Parameters:
    return {
        name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in arrays.items()
    }


def pinball(quantiles: torch.Tensor, outcomes: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The loss in µg/m³, of [..., (10, 50, 90%)] as changes of z. The outcomes are `exp` of such changes."""
    misses = outcomes[..., None] - quantiles.clip(max=3).exp()
    return (weights[..., None] * misses * (_LEVELS - (misses < 0).float())).mean()


def optimizers(
    layers: Parameters, rate: float, decay: float, own_rates: dict[str, float]
) -> list[torch.optim.Optimizer]:
    """Muon for the matrices, and Adam for the biases and for what has a rate of its own."""
    rates = {name: 0.4 * rate for name, array in layers.items() if array.ndim == 1} | own_rates
    matrices = [array for name, array in layers.items() if name not in rates]
    return [
        torch.optim.Muon(matrices, rate, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([{"params": layers[name], "lr": own} for name, own in rates.items()]),
    ]


def descend(
    layers: Parameters,
    losses: Iterable[torch.Tensor],
    steps: int,
    all_optimizers: list[torch.optim.Optimizer],
) -> Iterator[int]:
    """Change `layers` in place, at rates that fall to nothing. Yields after each step."""

    def share(step: int) -> float:
        return min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, share) for each in all_optimizers]
    for step, loss in zip(range(steps), losses, strict=False):
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(layers.values(), 1, error_if_nonfinite=True)
        for optimizer, schedule in zip(all_optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        yield step


def pooled(draw: Callable[[], tuple[Array, ...]], count: int) -> list[torch.Tensor]:
    """Join `count` draws, part by part. A pool is renewed before the network can learn it by heart."""
    draws = [draw() for _ in range(count)]
    return [torch.from_numpy(np.concatenate(parts, dtype=np.float32)) for parts in zip(*draws, strict=True)]
