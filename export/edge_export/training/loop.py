"""The training loop. Samples depend only on the seed and the step, so a resumed run is the same run."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from edge_export.checkpoint import Checkpoint, Recipe
from edge_runtime.errors import EdgeError

Loss = Callable[[nn.Module, Mapping[str, Tensor]], dict[str, Tensor]]  # runs the network on the batch
_SAVE_EVERY_S = 30.0


class Samples(Protocol):
    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        """One `image` and its targets; `progress` runs from 0 to 1 over the training."""


@dataclass(frozen=True)
class Sgd:
    """With momentum 0.9. The rate falls tenfold at each of `drops`, which are shares of the run."""

    weight_decay: float
    drops: tuple[float, ...]


class _Batches(Dataset[dict[str, Tensor]]):
    def __init__(self, samples: Samples, recipe: Recipe) -> None:
        self._samples, self._recipe = samples, recipe

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self._recipe.seed, step])
        progress = step / self._recipe.steps
        batch: dict[str, Tensor] = default_collate(
            [self._samples.sample(rng, progress) for _ in range(self._recipe.batch)]
        )
        return batch


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


class Trainer:
    def __init__(
        self,
        model: nn.Module,
        recipe: Recipe,
        device: torch.device,
        sgd: Sgd | None = None,
        unfitted: bool = False,
    ) -> None:
        self.step = 0
        self._recipe, self._device, self._sgd, self._unfitted = recipe, device, sgd, unfitted
        self._model = model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._average = copy.deepcopy(model.state_dict())
        self._live = {name: value for name, value in model.state_dict().items() if value.is_floating_point()}
        self._trained = [p for p in model.parameters() if p.requires_grad]
        self._trained.sort(key=lambda p: p.ndim == 1)
        kernels = sum(p.ndim > 1 for p in self._trained)
        groups: list[dict[str, object]] = [
            {"params": self._trained[:kernels]},
            {"params": self._trained[kernels:], "weight_decay": 0.0},
        ]
        self._optimiser = (
            torch.optim.SGD(groups, recipe.rate, momentum=0.9, weight_decay=sgd.weight_decay)
            if sgd
            else torch.optim.AdamW(groups, recipe.rate, weight_decay=0.05, fused=True)
        )
        self._state_name = "sgd" if sgd else "adam"

    def run(self, samples: Samples, loss: Loss, out: Path, workers: int) -> Iterator[dict[str, float]]:
        """Yields each step's losses, and saves to `out` as it goes."""
        steps = range(self.step, self._recipe.steps)
        due = time.monotonic() + _SAVE_EVERY_S
        on_gpu = self._device.type == "cuda"
        loader = DataLoader(
            _Batches(samples, self._recipe),
            None,
            sampler=steps,
            num_workers=workers,
            pin_memory=on_gpu,
            worker_init_fn=_one_thread,
        )
        for batch in loader:
            batch = {name: value.to(self._device, non_blocking=True) for name, value in batch.items()}
            torch.manual_seed(self._recipe.seed * self._recipe.steps + self.step)  # for dropout
            with torch.autocast("cuda", torch.bfloat16, enabled=on_gpu):
                losses = loss(self._model, batch)
            terms = torch.stack(list(losses.values()))
            slope = self._descend(terms.sum())
            *values, norm = torch.cat([terms, slope[None]]).tolist()  # one wait for the GPU
            if not math.isfinite(norm):
                raise EdgeError(f"Training diverged at step {self.step}. Start again with a lower --rate.")
            if (now := time.monotonic()) > due or self.step == self._recipe.steps:
                self.checkpoint().write(out)
                # A full-size checkpoint takes seconds to write.
                due = now + max(_SAVE_EVERY_S, 20 * (time.monotonic() - now))
            yield dict(zip(losses, values, strict=True))

    def _descend(self, total: Tensor) -> Tensor:
        """Gives the gradient's norm."""
        self._model.zero_grad()
        total.backward()  # type: ignore[no-untyped-call]
        norm = nn.utils.clip_grad_norm_(self._trained, 10.0)
        self.step += 1
        progress = self.step / self._recipe.steps
        decay = (
            0.1 ** sum(progress > at for at in self._sgd.drops) if self._sgd else 0.02 + (1 - progress) / 0.7
        )
        rate = self._recipe.rate * min(progress / 0.03, 1.0, decay)
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.step()
        blend = max(1 / (1 + self.step / 20), min(25 / self._recipe.steps, 0.005))
        torch._foreach_lerp_([self._average[name] for name in self._live], list(self._live.values()), blend)
        return norm

    def checkpoint(self) -> Checkpoint:
        resume = {}
        if self.step < self._recipe.steps:
            resume = {f"live.{name}": value for name, value in self._model.state_dict().items()}
            for index, parameter in enumerate(self._trained):
                resume |= {
                    f"{self._state_name}.{index}.{k}": value
                    for k, value in self._optimiser.state[parameter].items()
                }
        return Checkpoint(self._recipe, self.step, self._average, resume, self._unfitted)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.step = checkpoint.step
        for name, value in checkpoint.weights.items():
            self._average[name].copy_(value)
        stored = checkpoint.resume
        self._model.load_state_dict({name: stored[f"live.{name}"] for name in self._average})
        for name, value in stored.items():
            if name.startswith(self._state_name):
                _, index, key = name.split(".")
                parameter = self._trained[int(index)]
                # The fused optimiser walks raw memory, so state must be laid out like its parameter.
                state = value.to(self._device) if key == "step" else torch.empty_like(parameter).copy_(value)
                self._optimiser.state[parameter][key] = state
