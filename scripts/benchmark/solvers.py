"""Runs one solver on one case."""

import json
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from testbed.loopback_cluster import Cluster

from benchmark import determinants, processes
from benchmark.cases import Case
from benchmark.inputs import Inputs
from benchmark.processes import Command, Failed, Finished, Word
from benchmark.settings import SCRIPTS, TOLERANCE, Settings

# Iteration, root, threshold, determinants, energy, products and seconds.
DICE_ITERATION = re.compile(r"\s*\d+\s+0\s+\S+\s+(\d+)\s+(\S+)\s+(\d+)\s")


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


def run_sigmaq(settings: Settings, *words: Word) -> tuple[Any, Finished]:
    """A command's JSON, and its process."""
    options: Command = ["--threads", settings.threads, "--json", "-"]
    done = processes.run([settings.programs / "sigmaq", *words, *options], settings.threads)
    return json.loads(done.output), done


def with_earlier_release(settings: Settings) -> Settings:
    return replace(settings, programs=settings.peers["earlier"].parent)


def _solve(arguments: Command, settings: Settings) -> Measurement:
    result, done = run_sigmaq(settings, "solve", *arguments, "--tol", TOLERANCE)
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
            return _solve([*arguments, "--memory", f"{mebibytes}M"], settings)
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
    arguments: Command = [*inputs.solve_arguments(case.space), "--roots", case.roots]
    if case.mode != "all-irreps":
        arguments = [*arguments, *inputs.one_irrep(case.space)]
    if case.singlet:
        arguments = [*arguments, "--multiplicity", 1]
    if case.mode == "no-index":
        return _solve_in_least_memory(arguments, settings)
    if case.mode == "slaves":
        with slaves(settings) as options:
            return _solve([*arguments, *options], settings)
    return _solve(arguments, replace(settings, threads=1) if case.mode == "one-thread" else settings)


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
    command: list[Word] = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "pyscf_peer.py"]
    command += [inputs.plain_integrals(case.space), "--tol", TOLERANCE]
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


def run_dice(integrals: Path, references: Any, keywords: list[str], settings: Settings) -> list[Measurement]:
    """Each variational iteration, with the time since the first began. Dice gets one rank a thread.

    A row of `references` holds the spin orbitals of one determinant to start from.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "FCIDUMP").symlink_to(integrals)
        header, footer = f"nocc {len(references[0])}", "\n".join(["end", *keywords, "noio"])
        np.savetxt(folder / "input.dat", references, "%d", header=header, footer=footer, comments="")
        command: Command = ["mpirun", "-n", settings.threads, *processes.recording_peak(folder / "peak")]
        start = time.perf_counter()
        began, rows = None, []
        with processes.started(
            [*command, settings.peers["dice"]], 1, cwd=folder, stdout=subprocess.PIPE
        ) as process:
            for line in process.stdout or []:
                if line.startswith("VARIATIONAL STEP"):
                    began = time.perf_counter()
                elif began and (row := DICE_ITERATION.match(line)):
                    rows.append((row, time.perf_counter() - began))
            if process.wait() != 0 or not rows:
                raise Failed(f"Dice exited {process.returncode} without a result")
        seconds, peak = time.perf_counter() - start, processes.recorded_bytes(folder / "peak")
    return [
        Measurement(float(row[2]), seconds, elapsed, peak, int(row[3]), determinants=int(row[1]))
        for row, elapsed in rows
    ]


def dice(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    """It starts from the list, and selects nothing more. Its solver's time is building H, and Davidson."""
    occupied = determinants.occupations(inputs.plain_determinants(case.space))
    keywords = ["schedule", "0 1e10", "end", "maxiter 1", "deterministic", "epsilon2 1e10"]
    keywords += [f"davidsonTol {TOLERANCE}", f"davidsonTolLoose {TOLERANCE}"]
    references = np.nonzero(occupied)[1].reshape(len(occupied), -1)
    return run_dice(inputs.plain_integrals(case.space), references, keywords, settings)[0]


def sbd(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    """One rank with all threads. Its solver's time is its tables, and Davidson."""
    command: Command = [settings.peers["sbd"], "--fcidump", inputs.plain_integrals(case.space)]
    with tempfile.TemporaryDirectory() as folder:
        strings = Path(folder, "strings.txt")  # sbd knows a format by its suffix
        strings.symlink_to(inputs.strings(case.space))
        options: Command = ["--adetfile", strings, "--tolerance", TOLERANCE, "--iteration", 20]
        done = processes.run([*command, *options], settings.threads)
    seconds = re.findall(r"Elapsed time for (?:helper construction|diagonalization) (\S+)", done.output)
    energy = re.search(r"diagonalization: Energy = (\S+)", done.output)
    if not energy:
        raise Failed("sbd gave no energy")
    products = done.output.count("Davidson iteration")
    return Measurement(float(energy[1]), done.seconds, sum(map(float, seconds)), done.peak_bytes, products)


def earlier(case: Case, inputs: Inputs, settings: Settings) -> Measurement:
    return sigmaq(case, inputs, with_earlier_release(settings))


SOLVERS: dict[str, Callable[[Case, Inputs, Settings], Measurement]] = {
    "sigmaq": sigmaq,
    "yardstick": yardstick,
    "pyscf": pyscf,
    "dice": dice,
    "sbd": sbd,
    "earlier": earlier,
}
