"""Real sigmaq programs on loopback, and links between them that can be cut."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
MPI_ENVIRONMENT = dict(re.findall(r"(?m)^(\w+)=(.*)", Path(__file__).with_name("mpi.env").read_text()))


def eventually(condition: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.05)
    return value


def _children_of(pid: int) -> list[int]:
    children: list[int] = []
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            children += map(int, (thread / "children").read_text().split())
    return children


class Program:
    """A process that can be signalled together with its MPI ranks, and started again."""

    def __init__(self, command: Sequence[object], log: Path, environment: dict[str, str]) -> None:
        self.command = [str(word) for word in command]
        self.log = log
        self.environment = {**os.environ, **MPI_ENVIRONMENT, **environment}
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.environment
            )

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def running(self) -> bool:
        return self.process.poll() is None

    def ranks(self) -> list[int]:
        """The processes that mpirun has started, in the order of their ranks. MPICH has one in between."""
        children = _children_of(self.process.pid)
        return sorted(rank for child in children for rank in _children_of(child) or [child])

    def signal(self, number: int) -> None:
        if self.running():
            for pid in [*self.ranks(), self.process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()

    def wait(self, timeout: float = 60) -> int:
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{self.log.name} is still running:\n{self.output[-2000:]}") from None

    def last_iteration(self) -> int:
        """The numbers that a master prints skip one where it divides the rows anew."""
        return max(map(int, re.findall(r"iteration +(\d+):", self.output)), default=0)

    def says(self, pattern: str, timeout: float = 60) -> re.Match[str]:
        return eventually(lambda: re.search(pattern, self.output), f"{pattern!r} in {self.log}", timeout)

    def address(self) -> str:
        """Of a task server or a tunnel."""
        return self.says(r"listening on (\S+:\d+)")[1]


class Link:
    """Forwards a port of its own, `delay` late. Cut, it falls silent, as an unplugged cable does."""

    def __init__(self, target: str, delay: float = 0, listen: str = "127.0.0.1") -> None:
        host, port = target.rsplit(":", 1)
        self.target = (host, int(port))
        self.delay = delay
        self.bytes_down = 0
        self.whole = threading.Event()
        self.whole.set()
        self.connections: list[socket.socket] = []
        self.listener = socket.create_server((listen, 0))
        self.address = f"{listen}:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        self.whole.clear()

    def restore(self) -> None:
        self.whole.set()

    def reset(self) -> None:
        """Closes every connection, and loses what was on its way."""
        _shut(*self.connections)

    def close(self) -> None:
        _shut(self.listener, *self.connections)
        self.listener.close()
        self.restore()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=(self.listener.accept()[0],), daemon=True).start()

    def _join(self, near: socket.socket) -> None:
        self.whole.wait()
        with near, contextlib.suppress(OSError), socket.create_connection(self.target) as far:
            self.connections += [near, far]
            upward = threading.Thread(target=self._pump, args=(near, far, False), daemon=True)
            upward.start()
            self._pump(far, near, True)
            upward.join()

    def _pump(self, source: socket.socket, sink: socket.socket, downward: bool) -> None:
        in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def read() -> None:
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 20):
                    in_flight.put((time.monotonic() + self.delay, data))
            in_flight.put((0, b""))

        threading.Thread(target=read, daemon=True).start()
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (parcel := in_flight.get())[1]:
                time.sleep(max(0, parcel[0] - time.monotonic()))
                self.whole.wait()
                sink.sendall(parcel[1])
                self.bytes_down += len(parcel[1]) * downward
        self.whole.wait()
        _shut(source, sink)


def _shut(*sockets: socket.socket) -> None:
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Cluster:
    """Owns the programs and links of one job file, and ends them all on exit."""

    def __init__(self, programs: Path, folder: Path, host: str = "127.0.0.1") -> None:
        self.host = host
        self.bin = programs
        self.folder = folder
        self.job_file = folder / "run.job"
        self.master_program: list[object] = [programs / "sigmaq"]
        self.slave_program: list[object] = [programs / "sigmaq-slave"]
        self.programs: list[Program] = []
        self.links: list[Link] = []

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        for program in self.programs:
            program.kill()
        for link in self.links:
            link.close()

    def start(self, name: str, *command: object, **environment: str) -> Program:
        log = self.folder / f"{len(self.programs)}-{name}.log"
        # What a killed mpirun cannot remove goes with the folder.
        folders = [f"OMPI_MCA_{part}_backing_directory" for part in ("btl_vader", "btl_sm", "osc_sm")]
        scratch = dict.fromkeys(["TMPDIR", *folders], str(self.folder))
        self.programs.append(Program([*command, "--job-file", self.job_file], log, scratch | environment))
        return self.programs[-1]

    def server(self, *arguments: object) -> Program:
        return self.start("server", self.bin / "sigmaq-taskserver", *arguments)

    def tunnel(self, connect: str | None = None, *arguments: object) -> Program:
        """Once it listens, its command names the port, so that a restart keeps it."""
        towards = ["--connect", connect] if connect else []
        tunnel = self.start(
            "tunnel", self.bin / "sigmaq-tunnel", "--listen", f"{self.host}:0", *towards, *arguments
        )
        tunnel.command[2] = tunnel.address()
        return tunnel

    def slave(self, connect: str | None = None, ranks: int = 0, **environment: str) -> Program:
        """Its ranks stay separate, as if each had a node of its own."""
        command = (
            ["mpirun", "-n", ranks, *self.slave_program, "--separate-ranks"] if ranks else self.slave_program
        )
        towards = ["--connect", connect] if connect else []
        return self.start("slave", *command, "--threads", 1, *towards, **environment)

    def link(self, target: str, delay: float = 0) -> Link:
        self.links.append(Link(target, delay, self.host))
        return self.links[-1]

    def ask(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in (self.bin / "sigmaq", *arguments, "--job-file", self.job_file)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    def status(self) -> dict[str, Any]:
        """Asks again when the command gives up, as it may on a machine that is starved for seconds."""
        return dict(json.loads(eventually(lambda: self.ask("status", "--json").stdout, "a status")))

    def await_groups(self, count: int) -> None:
        eventually(lambda: len(self.status()["groups"]) == count, f"{count} groups")
