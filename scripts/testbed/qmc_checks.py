"""Checks of QMC runs, which the tests make briefly and the benchmark harness at length."""

import json
import random
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from testbed.loopback_cluster import Cluster, Program, eventually

Result = dict[str, Any]


class Record(NamedTuple):
    stream: int
    series: int
    first: int
    strides: int
    samples: int
    weight: float
    energy: float


def stored_records(folder: Path) -> list[Record]:
    """Reads a run directory as docs/reference/byte-layouts.md describes it, with no code of sigmaq's."""
    log = folder / "sigmaq.blocks"
    data = log.read_bytes() if log.exists() else b""
    records, offset = [], 16
    while offset + 20 <= len(data):
        kind, size = struct.unpack_from("<II", data, offset + 12)
        payload = data[offset + 20 : offset + 20 + size]
        if kind == 2 and len(payload) == size:
            records += [Record(*fields) for fields in struct.iter_unpack("<5Q2d56x", payload)]
        offset += 20 + size
    return records


def flaws_of(records: Iterable[Record]) -> int:
    """How many records repeat a part of their stream, or leave a gap in it."""
    ends: dict[int, int] = {}
    flaws = 0
    for record in records:
        flaws += record.first != ends.get(record.stream, 0)
        ends[record.stream] = record.first + record.strides
    return flaws


def answer_of(programs: Path, *arguments: object) -> Result:
    words = [str(word) for word in (programs / "sigmaq", *arguments, "--json=-")]
    return dict(json.loads(subprocess.run(words, capture_output=True, check=True).stdout))


def deviation(result: Result, exact: float) -> float:
    """By how many of its own error bars a run misses the exact energy."""
    return float((result["energy"] - exact) / result["error"])


def results_of_seeds(programs: Path, arguments: Sequence[object], seeds: range) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        runs = (["--seed", seed, "--run-dir", Path(folder, str(seed))] for seed in seeds)
        return list(pool.map(lambda run: answer_of(programs, "qmc", *arguments, *run), runs))


def share_within(errors: float, found: Sequence[float]) -> float:
    return sum(abs(each) < errors for each in found) / len(found)


def start_master(cluster: Cluster, *arguments: object) -> Program:
    files = ["--run-dir", cluster.folder / "run", "--json", cluster.folder / "result.json"]
    return cluster.start("master", *cluster.master_program, "qmc", *arguments, *files)


def result_of(cluster: Cluster) -> Result:
    return dict(json.loads((cluster.folder / "result.json").read_text()))


@dataclass
class Ordeal:
    result: Result
    lost: int  # records that were once stored, and are no longer
    flaws: int
    uncounted: int  # samples in the store less those in the result, before any is dropped as warm-up

    @staticmethod
    def of(programs: Path, run: Path, seen: set[Record]) -> "Ordeal":
        records = stored_records(run)
        counted = answer_of(programs, "qmc-result", run, "--skip=0")["samples"]
        uncounted = sum(record.samples for record in records) - counted
        result = answer_of(programs, "qmc-result", run)
        return Ordeal(result, len(seen - set(records)), flaws_of(records), uncounted)

    @property
    def mishaps(self) -> int:
        return self.lost + self.flaws + abs(self.uncounted)


def run_under_kills(programs: Path, folder: Path, arguments: Sequence[object], runs: int) -> Ordeal:
    """Kills each run four times, from its first moment on, and then its merge; and completes both."""
    moments = random.Random(1)
    merged = folder / "merged"
    seen: set[Record] = set()

    def perform(*words: object, kill_within: float | None = None) -> float:
        begun = time.monotonic()
        command = [str(word) for word in (programs / "sigmaq", *words)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            if kill_within is not None:
                time.sleep(kill_within * moments.random())
                process.kill()
            complaint = process.communicate()[1]
        if process.returncode not in (0, -signal.SIGKILL):
            raise RuntimeError(complaint)
        return time.monotonic() - begun

    sampling = perform("qmc", *arguments, "--blocks", 20, "--run-dir", merged, "--seed", 0)
    merging = perform("qmc-merge", folder / "copy", merged)
    for seed in range(1, runs + 1):
        run = folder / f"run-{seed}"
        qmc = ["qmc", *arguments, "--run-dir", run, "--seed", seed]
        for _kill in range(4):
            perform(*qmc, "--time", "1h", kill_within=1.5 * sampling)
            seen.update(stored_records(run))
        perform(*qmc, "--blocks", len(stored_records(run)) + 2)
        perform("qmc-merge", merged, run, kill_within=1.5 * merging)
        merging = perform("qmc-merge", merged, run)
    return Ordeal.of(programs, merged, seen)


def run_under_faults(cluster: Cluster, *arguments: object, outage: float = 0) -> Ordeal:
    """Kills half the workers, adds others, and cuts a link. Meanwhile it kills the server and then the
    master, each for `outage` seconds. `sigmaq stop` ends the run."""
    run = cluster.folder / "run"
    seen: set[Record] = set()

    def await_blocks(of: set[int] | None = None, newcomers: int = 0) -> set[int]:
        """Returns the streams that have stored more: all of `of`, and so many new ones."""
        before = set(stored_records(run))
        known = {record.stream for record in before}
        seen.update(before)

        def grown() -> set[int] | None:
            streams = {record.stream for record in set(stored_records(run)) - before}
            return streams if streams >= (of or set()) and len(streams - known) >= newcomers else None

        return eventually(grown, "blocks")

    server = cluster.server()
    link = cluster.link(server.address())
    tunnel = cluster.tunnel(link.address)
    far = cluster.slave(tunnel.address())
    master = start_master(cluster, *arguments, "--no-local-work", "--time", "1h")
    far_streams = await_blocks(newcomers=1)
    victim = cluster.slave()
    await_blocks(newcomers=1)
    victim.kill()
    link.cut()
    cluster.slave(ranks=2)
    await_blocks(newcomers=2)
    for program in (server, master):
        program.kill()
        time.sleep(outage)
        program.start()
        await_blocks()
    link.restore()
    await_blocks(of=far_streams)
    far.signal(signal.SIGTERM)
    far.wait()
    cluster.ask("stop").check_returncode()
    if master.wait() != 3:
        raise RuntimeError(master.output)
    return Ordeal.of(cluster.bin, run, seen)


@dataclass
class Crowd:
    result: Result
    made: int  # blocks
    server: Program


def run_crowd(cluster: Cluster, helium: Path, groups: int, workers: int, blocks: int, pace: float) -> Crowd:
    """Simulated workers send a block every `pace` seconds, through a real server to a real master."""
    server = cluster.server()
    server.address()
    shape = ["--groups", groups, "--workers", workers, "--task-seconds", pace]
    crowd = cluster.start("crowd", cluster.bin.parent / "tests" / "sigmaq-load", *shape)
    eventually(lambda: int(cluster.status()["group_count"]) == groups, "the groups")
    options = ["--method", "vmc", "--no-optimise", "--no-local-work", "--blocks", groups * workers * blocks]
    master = start_master(cluster, helium, *options)
    if master.wait(60 + 3 * blocks * pace) != 0:
        raise RuntimeError(master.output)
    crowd.signal(signal.SIGTERM)
    return Crowd(result_of(cluster), int(crowd.says(r"made (\d+) blocks")[1]), server)
