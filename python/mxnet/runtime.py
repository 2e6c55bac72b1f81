"""What this installation can do, under the names of MXNet's build options."""

from __future__ import annotations

from collections import OrderedDict
from typing import ClassVar, NamedTuple

from . import _core

__all__ = ["Feature", "Features", "feature_list"]


class Feature(NamedTuple):
    """A build option of MXNet, and whether this installation has what it stands for."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every feature, whether it is enabled or not."""
    return [Feature(name, enabled) for name, enabled in _core.features()]


class Features(OrderedDict[str, Feature]):
    """The features by name. There is one instance."""

    instance: ClassVar[Features | None] = None

    def __new__(cls) -> Features:
        if cls.instance is None:
            features = super().__new__(cls)
            features.update((feature.name, feature) for feature in feature_list())
            cls.instance = features
        return cls.instance

    def __repr__(self) -> str:
        return repr(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Ignores case, and raises RuntimeError for a name that is no feature."""
        if feature_name.upper() not in self:
            raise RuntimeError(f"{feature_name!r} is no feature; choose from {', '.join(self)}")
        return self[feature_name.upper()].enabled
