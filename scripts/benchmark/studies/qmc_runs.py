"""QMC as a job, on helium: honest error bars, faults, throughput through slaves, and a crowd of workers."""

import math
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import CalledProcessError

from molecules.gaussian_atom import EXACT_ENERGY, PLAIN, Helium
from testbed.loopback_cluster import Cluster, Program
from testbed.qmc_checks import (
    Ordeal,
    answer_of,
    deviation,
    result_of,
    results_of_seeds,
    run_crowd,
    run_under_faults,
    run_under_kills,
    share_within,
    start_master,
)

from benchmark.inputs import Inputs, Unavailable
from benchmark.processes import Failed
from benchmark.settings import Settings
from benchmark.studies import Study
from benchmark.targets import Target

VMC = ("--method", "vmc", *PLAIN)


@contextmanager
def _helium_cluster(settings: Settings) -> Iterator[tuple[Path, Cluster]]:
    with tempfile.TemporaryDirectory() as folder, Cluster(settings.programs, Path(folder)) as cluster:
        try:
            yield Helium().write(Path(folder) / "he.h5"), cluster
        except (RuntimeError, TimeoutError, CalledProcessError) as error:
            raise Failed(str(error)) from error


def _bias(what: str, case: str, found: list[float]) -> Target:
    """Unbiased runs make this a standard normal number."""
    return Target(what, case, sum(found) / math.sqrt(len(found)), least=-3.3, most=3.3, is_check=True)


def _cover(case: str, found: list[float]) -> Iterator[Target]:
    """A right program falls outside each pair of limits about once in a thousand."""
    one, two = share_within(1, found), share_within(2, found)
    yield Target("qmc: seeds within one error bar", case, one, least=0.53, most=0.85, is_check=True)
    yield Target("qmc: seeds within two error bars", case, two, least=0.88, is_check=True)
    yield _bias("qmc: bias of all seeds, in its errors", case, found)


def _coverage(_: Inputs, settings: Settings) -> Iterator[Target]:
    with _helium_cluster(settings) as (helium, cluster):
        lender = cluster.folder / "jastrow"
        answer_of(settings.programs, "qmc", helium, "--method", "vmc", "--blocks", 2, "--run-dir", lender)
        dmc = ("--method", "dmc", "--jastrow-from", lender, "--walkers", 32)
        cases = {
            "VMC, 40 blocks": (*VMC, "--blocks", 40),
            "VMC, 2,000 blocks": (*VMC, "--walkers", 16, "--blocks", 2000),
            "VMC, to 2 mEh": (*VMC, "--error", 2e-3),
            "DMC, 60 blocks": (*dmc, "--blocks", 60),
            "DMC, to 0.5 mEh": (*dmc, "--error", 5e-4),
            "DMC extrapolated, to 1 mEh": (*dmc, "--extrapolate", "--error", 1e-3),
        }
        for index, (case, options) in enumerate(cases.items()):
            seeds = range(100 * index, 100 * (index + 1))
            results = results_of_seeds(settings.programs, [helium, *options, "--threads", 2], seeds)
            exact = Helium().energy if case.startswith("VMC") else EXACT_ENERGY
            yield from _cover(case, [deviation(result, exact) for result in results])
            if "--error" in options and "--extrapolate" not in options:
                dipoles = [result["dipole"][0] / result["dipole_error"][0] for result in results]
                yield from _cover(f"{case}: dipole", dipoles)


def _survival(what: str, case: str, ordeals: list[Ordeal], exact: float) -> Iterator[Target]:
    mishaps = sum(ordeal.mishaps for ordeal in ordeals)
    yield Target(f"{what}: blocks stored", case, sum(ordeal.result["blocks"] for ordeal in ordeals))
    yield Target(f"{what}: blocks lost or repeated", case, mishaps, most=0, is_check=True)
    yield _bias(f"{what}: bias, in its errors", case, [deviation(each.result, exact) for each in ordeals])


def _faults(_: Inputs, settings: Settings) -> Iterator[Target]:
    for case, options, exact in (("VMC", VMC, Helium().energy), ("DMC", ("--method", "dmc"), EXACT_ENERGY)):
        ordeals = []
        for outage in (0, 0, 0, 12):  # the last outlasts every lease
            with _helium_cluster(settings) as (helium, cluster):
                ordeals.append(run_under_faults(cluster, helium, *options, outage=outage))
        yield from _survival("qmc under faults", case, ordeals, exact)


def _kills(_: Inputs, settings: Settings) -> Iterator[Target]:
    with _helium_cluster(settings) as (helium, cluster):
        arguments = [helium, *VMC, "--walkers", 16, "--threads", 2]
        ordeal = run_under_kills(settings.programs, cluster.folder, arguments, runs=100)
    yield from _survival("qmc killed at random moments", "400 runs, 100 merges", [ordeal], Helium().energy)


def _thread_seconds(programs: list[Program]) -> dict[int, float]:
    """The CPU time of each thread."""
    seconds = {}
    for program in programs:
        for file in Path(f"/proc/{program.process.pid}/task").glob("*/schedstat"):
            seconds[int(file.parent.name)] = int(file.read_text().split()[0]) / 1e9
    return seconds


def _swap_cores(sides: list[list[Program]], cores: list[int]) -> dict[int, float]:
    """Gives each side one core, and the other every 50 ms, since a core's speed drifts by percents.

    When a program ends, it returns the CPU time that each thread of the first side has had."""
    first: dict[int, float] = {}
    used: dict[int, float] = {}
    while all(program.running() for side in sides for program in side):
        with suppress(OSError):  # threads come and go
            seconds = [_thread_seconds(side) for side in sides]
            for side in random.sample([0, 1], 2):  # so that neither always moves first
                for thread in seconds[side]:
                    os.sched_setaffinity(thread, {cores[side]})
            used |= {thread: now - first.setdefault(thread, now) for thread, now in seconds[0].items()}
        cores = cores[::-1]
        time.sleep(0.05)
    return used


def _race(settings: Settings, cores: list[int], seconds: float) -> tuple[float, float]:
    """A lone worker on one core, and at the same time a server, a master and a slave on the other.

    Returns the ratio of their speeds, and the slave's worker's share of its side's CPU time."""
    with _helium_cluster(settings) as (helium, cluster), _helium_cluster(settings) as (_, alone):
        options = [helium, *VMC, "--time", seconds]
        cluster.server().address()
        cluster.slave()
        cluster.await_groups(1)
        master = start_master(cluster, *options, "--no-local-work")
        own = ["--threads", 1, "--run-dir", alone.folder, "--json", alone.folder / "result.json"]
        command = [settings.programs / "sigmaq", "qmc", *options, *own]
        alone.programs.append(Program(command, alone.folder / "log", {}))
        master.says("keeping the run")
        used = _swap_cores([cluster.programs, alone.programs], cores).values()
        for program in (master, *alone.programs):
            program.wait()
        shared, lone = (
            each["samples"] / each["seconds"]["sampling"] for each in map(result_of, (cluster, alone))
        )
        return shared / lone, max(used) / sum(used)


def _throughput(_: Inputs, settings: Settings) -> Iterator[Target]:
    """Two equal processes differ in speed by 2%, so the share of CPU time is the sharper figure."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise Unavailable("needs two cores")
    ratios, shares = zip(*(_race(settings, cores, 8) for _ in range(12)), strict=True)
    what, case = "qmc: speed through a slave over a lone worker's", "server and master on its core"
    yield Target(what, case, statistics.geometric_mean(ratios), least=0.99)
    yield Target(f"{what}: standard error", case, statistics.stdev(ratios) / math.sqrt(len(ratios)))
    yield Target("qmc: share of all CPU time that samples", case, statistics.mean(shares), least=0.99)


def _crowd(_: Inputs, settings: Settings) -> Iterator[Target]:
    case = "1,000 groups of 100"
    if not (settings.programs.parent / "tests" / "sigmaq-load").exists():
        raise Unavailable("needs scripts/build --tests")
    with _helium_cluster(settings) as (helium, cluster):
        crowd = run_crowd(cluster, helium, groups=1000, workers=100, blocks=20, pace=1)
        seconds = crowd.result["seconds"]["sampling"]
        lost = abs(crowd.made - crowd.result["blocks"])
        yield Target("qmc: workers of one server", case, crowd.result["workers"], least=100_000)
        yield Target("qmc: blocks lost or repeated", case, lost, most=0, is_check=True)
        yield Target("qmc: blocks stored a second, of 100,000 on offer", case, crowd.made / seconds)
        yield Target(
            "qmc: cores that the server uses", case, sum(_thread_seconds([crowd.server]).values()) / seconds
        )


STUDIES = [
    Study("qmc_coverage", "qmc", _coverage, slow=True),
    Study("qmc_faults", "qmc", _faults, slow=True),
    Study("qmc_kills", "qmc", _kills, slow=True),
    Study("qmc_throughput", "qmc", _throughput, slow=True),
    Study("qmc_crowd", "qmc", _crowd),
]
