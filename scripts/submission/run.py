"""A run and its sites: the record, the hosts, and ending it everywhere."""

import contextlib
import sys
from collections.abc import Iterable
from pathlib import Path

from .errors import Failure
from .hosts import DryHost, Host
from .record import Record


def note(text: str) -> None:
    print(f"submit: {text}", file=sys.stderr, flush=True)


class Run:
    def __init__(self, folder: Path, record: Record, cleanup: contextlib.ExitStack, dry: bool) -> None:
        self.folder = folder
        self.record = record
        self.cleanup = cleanup
        self.dry = dry
        self.hosts: dict[str, Host] = {}

    def host(self, name: str) -> Host:
        place = self.record.places[name]
        if name not in self.hosts:
            self.hosts[name] = (DryHost if self.dry else Host)(name, place, self.cleanup)
        self.hosts[name].place = place
        return self.hosts[name]

    @property
    def home(self) -> Host:
        return self.host(self.record.home)

    def save(self) -> None:
        if not self.dry:
            self.record.save(self.folder)

    def end(self, names: Iterable[str]) -> bool:
        """Ends the run at each of these sites that answers, and says whether all did."""
        complete = True
        for name in names:
            try:
                self.host(name).agent("finish")
            except Failure as failure:
                note(str(failure))
                complete = False
        return complete
