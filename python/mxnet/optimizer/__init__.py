"""Rules that move weights along their gradients."""

from . import optimizer
from .optimizer import SGD, Adam, Optimizer, Updater, create, get_updater, register

__all__ = ["SGD", "Adam", "Optimizer", "Updater", "create", "get_updater", "optimizer", "register"]
