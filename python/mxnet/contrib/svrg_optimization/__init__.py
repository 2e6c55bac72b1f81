"""Stochastic variance-reduced gradients (Johnson and Zhang, 2013) for symbols."""

from . import svrg_module, svrg_optimizer

__all__ = ["svrg_module", "svrg_optimizer"]
