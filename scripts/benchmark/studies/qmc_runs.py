"""QMC as a job, on helium: honest error bars, faults, throughput through slaves, and a crowd of workers."""

import math
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaussian_atom import EXACT_ENERGY, PLAIN, Helium
from loopback_cluster import Cluster, Program, eventually
from qmc_checks import (
    Ordeal,
    deviation,
    deviations,
    result_of,
    run_crowd,
    run_under_faults,
    run_under_kills,
    share_within,
    start_master,
)

from benchmark import processes
from benchmark.inputs import Inputs, Unavailable
from benchmark.settings import Settings
from benchmark.studies import Study
from benchmark.targets import Target

VMC = ("--method", "vmc", *PLAIN)


@contextmanager
def _helium_cluster(settings: Settings) -> Iterator[tuple[Path, Cluster]]:
    with tempfile.TemporaryDirectory() as folder, Cluster(settings.programs, Path(folder)) as cluster:
        yield Helium().write(Path(folder) / "he.h5"), cluster


def _bias(what: str, case: str, found: list[float]) -> Target:
    """Unbiased runs make this a standard normal number."""
    return Target(what, case, sum(found) / math.sqrt(len(found)), least=-3.3, most=3.3, is_check=True)


def _coverage(_: Inputs, settings: Settings) -> Iterator[Target]:
    """A right program falls outside each pair of limits about once in a thousand."""
    with _helium_cluster(settings) as (helium, cluster):
        lender = cluster.folder / "jastrow"
        start: processes.Command = [settings.programs / "sigmaq", "qmc", helium, "--method", "vmc"]
        processes.run([*start, "--blocks", 2, "--run-dir", lender], settings.threads)
        dmc = ("--method", "dmc", "--jastrow-from", lender)
        for case, options, exact in (
            ("VMC, 40 blocks", (*VMC, "--blocks", 40), Helium().energy),
            ("VMC, to 2 mEh", (*VMC, "--error", 2e-3), Helium().energy),
            ("DMC, 60 blocks", (*dmc, "--blocks", 60), EXACT_ENERGY),
            ("DMC, to 1 mEh", (*dmc, "--walkers", 32, "--error", 1e-3), EXACT_ENERGY),
            (
                "DMC extrapolated, to 1 mEh",
                (*dmc, "--walkers", 32, "--extrapolate", "--error", 1e-3),
                EXACT_ENERGY,
            ),
        ):
            found = deviations(settings.programs, [helium, *options, "--threads", 2], exact, range(100))
            one, two = share_within(1, found), share_within(2, found)
            yield Target("qmc: seeds within one error bar", case, one, least=0.53, most=0.85, is_check=True)
            yield Target("qmc: seeds within two error bars", case, two, least=0.88, is_check=True)
            yield _bias("qmc: bias of all seeds, in its errors", case, found)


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


def _thread_seconds(programs: list[Program]) -> dict[Path, float]:
    files = [file for each in programs for file in Path(f"/proc/{each.process.pid}/task").glob("*/schedstat")]
    return {file: int(file.read_text().split()[0]) / 1e9 for file in files}


def _sampling_share(programs: list[Program], workers: int, seconds: float) -> float:
    """The part of the programs' CPU time that their workers get, once these run."""
    time.sleep(1)
    before = _thread_seconds(programs)
    time.sleep(seconds - 2)
    used = sorted(now - before[thread] for thread, now in _thread_seconds(programs).items())
    return sum(used[-workers:]) / sum(used)


def _independent(settings: Settings, seconds: float) -> float:
    with _helium_cluster(settings) as (helium, cluster):
        command = [settings.programs / "sigmaq", "qmc", helium, *VMC, "--threads", 1, "--time", seconds]
        runs = [Cluster(settings.programs, cluster.folder / str(index)) for index in range(settings.threads)]
        for run in runs:
            run.folder.mkdir()
            files = ["--run-dir", run.folder, "--json", run.folder / "result.json"]
            cluster.programs.append(Program([*command, *files], run.folder / "log", {}))
        for program in cluster.programs:
            program.wait()
        return sum(int(result_of(run)["samples"]) for run in runs)


def _through_slaves(settings: Settings, seconds: float) -> tuple[float, float]:
    with _helium_cluster(settings) as (helium, cluster):
        cluster.server().address()
        for _slave in range(settings.threads):
            cluster.slave()
        cluster.await_groups(settings.threads)
        master = start_master(cluster, helium, *VMC, "--no-local-work", "--time", seconds)
        eventually(lambda: "blocks" in master.output or "warming" in master.output, "the start")
        share = _sampling_share(cluster.programs, settings.threads, seconds)
        master.wait()
        return int(result_of(cluster)["samples"]), share


def _throughput(_: Inputs, settings: Settings) -> Iterator[Target]:
    """The server and the master take their time from the workers' own cores."""
    seconds = 5
    pairs = [(_independent(settings, seconds), *_through_slaves(settings, seconds)) for _pair in range(3)]
    ratio = statistics.median(shared / alone for alone, shared, _share in pairs)
    yield Target("qmc: samples through slaves over independent workers'", "helium", ratio, least=0.99)
    share = statistics.median(share for *_samples, share in pairs)
    yield Target("qmc: share of all CPU time that samples, through slaves", "helium", share, least=0.99)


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
    Study("qmc_throughput", "qmc", _throughput),
    Study("qmc_crowd", "qmc", _crowd),
]
