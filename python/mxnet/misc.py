"""The forerunners of `mx.lr_scheduler`."""

import logging


class LearningRateScheduler:
    """A function from the number of an iteration to its learning rate."""

    def __init__(self) -> None:
        self.base_lr = 0.01

    def __call__(self, iteration: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


class FactorScheduler(LearningRateScheduler):
    """Multiplies the rate by `factor` every `step` iterations."""

    def __init__(self, step: int, factor: float = 0.1) -> None:
        super().__init__()
        if step < 1 or factor >= 1:
            raise ValueError(f"step must be at least 1 and factor below 1, not {step} and {factor}")
        self.step, self.factor, self.old_lr = step, factor, self.base_lr

    def __call__(self, iteration: int) -> float:
        rate = self.base_lr * self.factor ** (iteration // self.step)
        if rate != self.old_lr:
            logging.info("The learning rate is %.5f from iteration %d", rate, iteration)
            self.old_lr = rate
        return rate
