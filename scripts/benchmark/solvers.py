"""Runs one solver on one case."""

import json
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from testbed.loopback_cluster import Cluster

from benchmark import determinants, processes
from benchmark.cases import Case
from benchmark.inputs import Inputs
from benchmark.processes import Command, Failed
from benchmark.settings import SCRIPTS, TOLERANCE, Settings


@dataclass(frozen=True)
class Measurement:
    energy: float  # the lowest
    seconds: float  # of the whole process
    solver_seconds: float  # a peer's, without starting and reading; sigmaq's by its own clock
    peak_bytes: int
    products: int
    seconds_per_product: float | None = None
    determinants: int | None = None
    index_kept: float | None = None
    fastest_block: dict[int, float] = field(default_factory=dict)  # seconds, by the number of vectors
    phases: dict[str, float] = field(default_factory=dict)  # they add up to `seconds`


def _solve(arguments: Command, threads: int, settings: Settings) -> Measurement:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "result.json")
        options: Command = ["--tol", TOLERANCE, "--threads", threads, "--json", report]
        done = processes.run([settings.programs / "sigmaq", "solve", *arguments, *options], threads)
        result = json.loads(report.read_text())
    seconds, products = result["seconds"], result["sigma_products"]
    index = seconds.get("index", 0.0)
    phases = {"setup": seconds["setup"] - index, "index": index, "products": seconds["sigma"]}
    phases |= {"vector work": seconds["davidson"], "analysis": seconds["analysis"]}
    return Measurement(
        energy=result["states"][0]["energy"],
        seconds=done.seconds,
        solver_seconds=seconds["total"],
        peak_bytes=done.peak_bytes,
        products=products,
        seconds_per_product=seconds["sigma"] / products if products else None,
        determinants=result["determinants"],
        index_kept=result.get("index_kept"),
        fastest_block={block["vectors"]: block["fastest"] for block in result["blocks"]},
        phases=phases | {"start and exit": done.seconds - sum(phases.values())},
    )


def _solve_in_least_memory(arguments: Command, settings: Settings) -> Measurement:
    """Grants what each refusal asks for, until there is none."""
    mebibytes = 1
    while True:
        try:
            return _solve([*arguments, "--memory", f"{mebibytes}M"], settings.threads, settings)
        except Failed as refusal:
            needs = re.search(r"needs? (?:at least )?([\d.]+) ([KMG])iB", str(refusal))
            if not needs:
                raise
            asked = float(needs[1]) * {"K": 1 / 1024, "M": 1, "G": 1024}[needs[2]]
            mebibytes = math.ceil(1.01 * max(asked, mebibytes))


@contextmanager
def slaves(settings: Settings) -> Iterator[Command]:
    """The options that give all work to one one-thread slave for each thread. They have joined already."""
    with tempfile.TemporaryDirectory() as scratch, Cluster(settings.programs, Path(scratch)) as cluster:
        try:
            cluster.server().address()
            for _ in range(settings.threads):
                cluster.slave()
            cluster.await_groups(settings.threads)
        except (OSError, RuntimeError) as error:
            raise Failed(f"the slaves did not start: {error}") from error
        yield ["--job-file", cluster.job_file, "--no-local-work"]


def sigmaq(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    arguments: Command = [*inputs.solve_arguments(case.space), "--roots", case.roots, *case.options]
    if case.singlet:
        arguments = [*arguments, "--multiplicity", 1]
    if case.mode == "no-index":
        return _solve_in_least_memory(arguments, settings)
    if case.mode == "slaves":
        with slaves(settings) as options:
            return _solve([*arguments, *options], settings.threads, settings)
    return _solve(arguments, 1 if case.mode == "one-thread" else settings.threads, settings)


def yardstick(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    """It has one thread, whatever the others get."""
    files = [inputs.integrals(case.space), inputs.determinants(case.space)]
    done = processes.run([settings.peers["yardstick"], *files], 1)
    result = json.loads(done.output)
    if result["residual"] > TOLERANCE:
        raise Failed("the yardstick did not converge")
    per_product = result["seconds_per_product"] or None  # printed to 0.1 ms
    return Measurement(
        result["energy"], done.seconds, result["seconds"], done.peak_bytes, result["products"], per_product
    )


def pyscf(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    command: list[str | float | Path] = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "pyscf_peer.py"]
    command += [inputs.plain_integrals(case.space), "--tol", TOLERANCE, "--roots", case.roots]
    if case.singlet:
        command += ["--singlet"]
    if case.space.kind == "strings":
        command += ["--strings", inputs.strings(case.space)]
    done = processes.run(command, settings.threads)
    result = json.loads(done.output)
    per_product = result["product_seconds"] / result["products"]
    return Measurement(
        result["energy"], done.seconds, result["seconds"], done.peak_bytes, result["products"], per_product
    )


def _write_dice_input(folder: Path, case: Case, inputs: Inputs) -> None:
    """The list as reference determinants, and one iteration whose threshold selects nothing more."""
    (folder / "FCIDUMP").symlink_to(inputs.plain_integrals(case.space))
    occupied = determinants.occupations(inputs.plain_determinants(case.space))
    with (folder / "input.dat").open("w") as file:
        file.write(f"nocc {occupied[0].sum()}\n")
        np.savetxt(file, np.nonzero(occupied)[1].reshape(len(occupied), -1), "%d")
        file.write("end\nschedule\n0 1e10\nend\nmaxiter 1\ndeterministic\nepsilon2 1e10\nnoio\n")
        file.write(f"davidsonTol {TOLERANCE}\ndavidsonTolLoose {TOLERANCE}\n")


def dice(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    """One rank a thread. Its solver's time is its variational step: building H, and Davidson."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_dice_input(folder, case, inputs)
        command: Command = ["mpirun", "-n", settings.threads, *processes.recording_peak(folder / "peak")]
        start = time.perf_counter()
        began, iteration = None, None
        with processes.started(
            [*command, settings.peers["dice"]], 1, cwd=folder, stdout=subprocess.PIPE
        ) as process:
            for line in process.stdout or []:
                if line.startswith("VARIATIONAL STEP"):
                    began = time.perf_counter()
                elif began and (row := re.match(r"\s*0\s+0\s+\S+\s+\S+\s+(\S+)\s+(\d+)\s", line)):
                    iteration = (float(row[1]), int(row[2]), time.perf_counter() - began)
            if process.wait() != 0 or iteration is None:
                raise Failed(f"Dice exited {process.returncode} without a result")
        energy, products, solver_seconds = iteration
        peak_bytes = processes.recorded_bytes(folder / "peak")
        return Measurement(energy, time.perf_counter() - start, solver_seconds, peak_bytes, products)


SOLVERS: dict[str, Callable[[Case, Inputs, Settings], Measurement]] = {
    "sigmaq": sigmaq,
    "yardstick": yardstick,
    "pyscf": pyscf,
    "dice": dice,
}
