"""Runs and measures programs."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.loopback_cluster import MPI_ENVIRONMENT

Word = str | int | float | Path
Command = Sequence[Word]


class Failed(Exception):
    """A program gave no result."""


@dataclass(frozen=True)
class Finished:
    output: str
    errors: str
    seconds: float
    peak_bytes: int


def environment(threads: int) -> dict[str, str]:
    """OpenBLAS chooses its own kernels, and has no threads: beside OpenMP's they slow PySCF down."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return kept | MPI_ENVIRONMENT | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


@contextmanager
def started(command: Command, threads: int, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """A process that ends, with its children, when the block does."""
    words = [str(word) for word in command]
    try:
        process = subprocess.Popen(
            words, env=environment(threads), stdin=subprocess.DEVNULL, text=True, process_group=0, **options
        )
    except OSError as error:
        raise Failed(f"cannot run {words[0]}: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def recording_peak(record: Path) -> Command:
    """A prefix that appends a program's peak resident KiB to a file. Our wait4 would count our size too."""
    return ["time", "--quiet", "--append", "--output", record, "--format", "%M"]


def recorded_bytes(record: Path) -> int:
    return 1024 * sum(map(int, record.read_text().split()))


def run(command: Command, threads: int, stdout: Any = subprocess.PIPE) -> Finished:
    with tempfile.NamedTemporaryFile() as file:
        record = Path(file.name)
        start = time.perf_counter()
        with started(
            [*recording_peak(record), *command], threads, stdout=stdout, stderr=subprocess.PIPE
        ) as process:
            output, errors = process.communicate()
            seconds = time.perf_counter() - start
        if process.returncode != 0:
            last_line = errors.strip().rpartition("\n")[2]
            raise Failed(f"{Path(str(command[0])).name} exited {process.returncode}: {last_line}")
        return Finished(output or "", errors, seconds, recorded_bytes(record))
