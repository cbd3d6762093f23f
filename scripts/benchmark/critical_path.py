"""The processor time of a calculation through one-thread ranks, which stand for cores that it does not have.

Waits sleep, so the time of the slowest rank, the master and the server adds up to what the calculation would
take with a core for each, were none of them to overlap.
"""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.loopback_cluster import Cluster, Program, eventually

from benchmark.processes import Command, Failed
from benchmark.settings import Settings

LONGEST_RUN = 7200


@dataclass(frozen=True)
class Times:
    """Processor seconds."""

    ranks: list[float]
    master: float
    server: float

    @property
    def path(self) -> float:
        return max(self.ranks, default=0) + self.master + self.server

    def since(self, earlier: "Times") -> "Times":
        ranks = [now - then for now, then in zip(self.ranks, earlier.ranks, strict=True)]
        return Times(ranks, self.master - earlier.master, self.server - earlier.server)


@dataclass(frozen=True)
class Measured:
    result: Any  # the command's JSON
    times: Times
    master_peak: int
    other_peak: int  # of the server and the ranks


def _seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _peak_bytes(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


class Machines:
    """A server and groups of so many ranks. With no groups, the master works alone."""

    def __init__(self, cluster: Cluster, groups: Sequence[int], memory: str | None) -> None:
        self.cluster = cluster
        self.memory = ["--memory", memory] if memory else []
        self.server = cluster.server() if groups else None
        self.groups = [self.start_group(ranks) for ranks in groups]
        if groups:
            cluster.await_groups(len(groups))

    def start_group(self, ranks: int) -> Program:
        slave = [*self.cluster.slave_program, "--separate-ranks", "--threads", 1, *self.memory]
        return self.cluster.start("slave", "mpirun", "-n", ranks, *slave)

    def _others(self) -> list[int]:
        ranks = [pid for group in self.groups for pid in group.ranks()]
        return [*ranks, self.server.process.pid] if self.server else []

    def times(self, master: float = 0) -> Times:
        seconds = [_seconds(pid) for pid in self._others()]
        return Times(seconds[:-1], master, sum(seconds[-1:]))

    def start(self, words: Command) -> Program:
        command = [
            self.cluster.bin / "sigmaq",
            *words,
            "--threads",
            1,
            "--json",
            self.cluster.folder / "result",
        ]
        if self.server:
            return self.cluster.start("master", *command, "--no-local-work")
        self.cluster.programs.append(Program(command, self.cluster.folder / "alone.log", {}))
        return self.cluster.programs[-1]

    def finish(self, master: Program, before: Times) -> Measured:
        peak = 0
        # It stays a zombie until its time has been read.
        while os.waitid(os.P_PID, master.process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is None:
            with suppress(OSError):
                peak = max(peak, _peak_bytes(master.process.pid))
            time.sleep(0.02)
        times = self.times(_seconds(master.process.pid)).since(before)
        if master.wait() != 0:
            raise Failed(f"sigmaq exited {master.process.returncode}: {master.output.splitlines()[-1]}")
        result = json.loads((self.cluster.folder / "result").read_text())
        return Measured(result, times, peak, max(map(_peak_bytes, self._others()), default=0))

    def await_iteration(self, master: Program, number: int) -> None:
        text = f"iteration {number}:"
        eventually(lambda: master.last_iteration() >= number or not master.running(), text, LONGEST_RUN)
        if not master.running():
            raise Failed(f"sigmaq ended before {text} {master.output.splitlines()[-1]}")


@contextmanager
def machines(settings: Settings, groups: Sequence[int], memory: str | None = None) -> Iterator[Machines]:
    with (
        tempfile.TemporaryDirectory(dir=settings.cache) as folder,
        Cluster(settings.programs, Path(folder)) as cluster,
    ):
        try:
            yield Machines(cluster, groups, memory)
        except (OSError, RuntimeError) as error:
            raise Failed(f"the cluster failed: {error}") from error


def measure(settings: Settings, groups: Sequence[int], words: Command) -> Measured:
    with machines(settings, groups) as started:
        before = started.times()
        return started.finish(started.start(words), before)


def measure_iterations(
    settings: Settings,
    groups: Sequence[int],
    words: Command,
    first: int,
    last: int,
    memory: str | None = None,
) -> tuple[Times, int]:
    """The mean times of the iterations after `first`, up to `last`; and the master's peak until then."""
    with machines(settings, groups, memory) as started:
        master = started.start(words)
        samples = []
        for number in (first, last):
            started.await_iteration(master, number)
            samples.append(started.times(_seconds(master.process.pid)))
        total, count = samples[1].since(samples[0]), last - first
        mean = Times([each / count for each in total.ranks], total.master / count, total.server / count)
        return mean, _peak_bytes(master.process.pid)
