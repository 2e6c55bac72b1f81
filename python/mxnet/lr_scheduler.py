"""Learning rate schedules: callables from the number of updates so far to a rate.

Attribute names and their meaning are part of the optimizer state format.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence


class LRScheduler:
    """Base class, which holds the warm-up that precedes every schedule.

    For the first `warmup_steps` updates the rate climbs from `warmup_begin_lr` to `base_lr`
    (`warmup_mode="linear"`) or stays at `warmup_begin_lr` (`"constant"`).
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_steps < 0:
            raise ValueError(f"warmup_steps={warmup_steps} is negative")
        if warmup_begin_lr > base_lr:
            raise ValueError(f"warmup_begin_lr={warmup_begin_lr} exceeds base_lr={base_lr}")
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(f"warmup_mode={warmup_mode!r} is neither 'linear' nor 'constant'")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps = warmup_steps
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate for an update within the warm-up."""
        if num_update >= self.warmup_steps:
            raise AssertionError(f"update {num_update} is past the {self.warmup_steps} of warm-up")
        progress = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + progress * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        """The rate after `num_update` updates. The count must not fall between calls."""
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


def _checked_factor(factor: float) -> float:
    if factor > 1:
        raise ValueError(f"factor={factor} would raise the rate; it must be at most 1")
    return factor


class FactorScheduler(LRScheduler):
    """Multiply the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if step < 1:
            raise ValueError(f"step={step} must be at least 1")
        self.count = 0
        self.step = step
        self.factor = _checked_factor(factor)
        self.stop_factor_lr = stop_factor_lr

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        drops = math.ceil((num_update - self.count) / self.step) - 1
        if drops > 0:
            self.count += drops * self.step
            self.base_lr = max(self.base_lr * self.factor**drops, self.stop_factor_lr)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiply the rate by `factor` after each of the update counts listed in `step`."""

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if len(step) == 0 or step[0] < 1 or any(a >= b for a, b in itertools.pairwise(step)):
            raise ValueError(f"step={step} must list increasing update counts of 1 or more")
        self.count = self.cur_step_ind = 0
        self.step = step
        self.factor = _checked_factor(factor)

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        for milestone in self.step[self.cur_step_ind :]:
            if num_update <= milestone:
                break
            self.base_lr *= self.factor
            self.count = milestone
            self.cur_step_ind += 1
        return self.base_lr


class _AnnealingScheduler(LRScheduler):
    """Move from `base_lr` after the warm-up to `final_lr` at `max_update`, then stay there."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if max_update < 1:
            raise ValueError(f"max_update={max_update} must be at least 1")
        self.max_update = max_update
        self.max_steps = max_update - warmup_steps
        self.base_lr_orig = base_lr
        self.final_lr = final_lr

    def _remaining(self, progress: float) -> float:
        """The share of the descent still to come: 1 at `progress` 0, and 0 at 1."""
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        done = num_update >= self.max_update
        progress = 1.0 if done else (num_update - self.warmup_steps) / self.max_steps
        descent = self.base_lr_orig - self.final_lr
        self.base_lr = self.final_lr + descent * self._remaining(progress)
        return self.base_lr


class PolyScheduler(_AnnealingScheduler):
    """Descend along `(1 - progress) ** pwr` to `final_lr`, reached at `max_update`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return math.pow(1 - progress, self.power)


class CosineScheduler(_AnnealingScheduler):
    """Descend along half a cosine wave to `final_lr`, reached at `max_update`."""

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
