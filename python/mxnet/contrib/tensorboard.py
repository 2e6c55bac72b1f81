"""Writing metrics for TensorBoard."""

from __future__ import annotations

import importlib
from typing import Any

_WRITERS = ("mxboard", "tensorboardX", "torch.utils.tensorboard")


def _open_writer(folder: str) -> Any:
    reasons = []
    for package in _WRITERS:
        try:
            module = importlib.import_module(package)
        except (ImportError, TypeError) as error:  # mxboard raises the latter on a new protobuf.
            reasons.append(f"{package}: {error}")
        else:
            return module.SummaryWriter(folder)
    raise ImportError(f"install tensorboardX to write TensorBoard's files ({'; '.join(reasons)})")


class LogMetricsCallback:
    """A batch or evaluation callback that writes each score, with the epoch as its step.

    A score is named `prefix-name`. The writer is that of mxboard, tensorboardX or PyTorch.
    """

    def __init__(self, logging_dir: str, prefix: str | None = None) -> None:
        self.prefix = prefix
        self.summary_writer = _open_writer(logging_dir)

    def __call__(self, param: Any) -> None:
        if param.eval_metric is None:
            return
        for name, value in param.eval_metric.get_name_value():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, global_step=param.epoch)
