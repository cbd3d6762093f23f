"""Measurements that are not one solve. Each module of this package lists its own in `STUDIES`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from benchmark.inputs import Inputs
from benchmark.settings import Settings
from benchmark.targets import Target


@dataclass(frozen=True)
class Study:
    name: str
    group: str
    run: Callable[[Inputs, Settings], Iterable[Target]]  # may raise Failed or Unavailable
    peers: tuple[str, ...] = ()  # it is skipped without them
    slow: bool = False


@dataclass
class Outcome:
    name: str
    check: str = "unchecked"  # or "ok", "WRONG", "FAILED: why", "skipped: why"
    targets: list[Target] = field(default_factory=list)

    @property
    def is_bad(self) -> bool:
        return self.check.startswith(("WRONG", "FAILED"))


def all_studies() -> list[Study]:
    modules = [importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__)]
    return [study for module in modules for study in module.STUDIES]


def select(words: list[str], slow: bool) -> list[Study]:
    """The studies that a word names by name or group. A slow one runs if it is named."""
    matching = [study for study in all_studies() if not words or {study.name, study.group} & set(words)]
    return [study for study in matching if slow or not study.slow or study.name in words]
