"""The uncertainty of a selection's extrapolation, against full CI of seeded problems."""

import json
import math
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmark import processes
from benchmark.inputs import Inputs
from benchmark.processes import Command
from benchmark.settings import SCRIPTS, Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target

FOLDER = "calibration-1"  # in the cache: raise the number when a seed comes to mean another problem
TUNING = range(240)
HELD_OUT = range(240, 360)  # for judging: once one of these has shaped the code, move on to new seeds
EXACT_TO = 1e-8  # hartree: the accuracy of the full CI, at its residual
HARTREE_IN_EV = 27.211386245988


@dataclass(frozen=True)
class Deviation:
    error: float
    uncertainty: float

    @property
    def in_uncertainties(self) -> float:
        return self.error / math.hypot(self.uncertainty, EXACT_TO)


@dataclass(frozen=True)
class Verdict:
    """Of one state."""

    is_wrong: bool
    energy: Deviation | None
    excitation: Deviation | None


def _full_ci(integrals: Path, states: Command, inputs: Inputs, settings: Settings) -> list[Any]:
    def solve(path: Path) -> None:
        result, _ = run_sigmaq(settings, "solve", integrals, *states, "--max-iterations", 5000)
        path.write_text(json.dumps(result["states"]))

    name = "_".join([integrals.stem, *(str(word).strip("-") for word in states)])
    return list(json.loads(inputs.cached(f"{FOLDER}/{name}.states", solve).read_text()))


def _multiplicity(state: Any) -> int:
    return round(math.sqrt(1 + 4 * state["s2"]))


def _judge(seed: int, inputs: Inputs, settings: Settings) -> list[Verdict]:
    integrals = settings.cache / FOLDER / f"{seed}.fcidump"
    problem = json.loads(integrals.with_suffix(".json").read_text())
    states: Command = ["--roots", problem["roots"]]
    if problem["multiplicity"]:
        states = [*states, "--multiplicity", problem["multiplicity"]]
    exact = _full_ci(integrals, states, inputs, settings)
    limit = int(problem["share"] * problem["size"])
    found = run_sigmaq(settings, "select", integrals, *states, "--max-dets", limit)[0]["states"]

    verdicts = []
    for k, (state, right) in enumerate(zip(found, exact, strict=True)):
        spin, uncertainty = _multiplicity(state), state["extrapolated_error"]
        is_wrong = False
        if spin != _multiplicity(right):
            rank = sum(_multiplicity(lower) == spin for lower in found[: k + 1])
            own = _full_ci(integrals, ["--roots", rank, "--multiplicity", spin], inputs, settings)[-1]
            # With no extrapolation, the PT2 is all that tells how far off a state is.
            allowed = abs(state["pt2"]) if uncertainty is None else 2 * uncertainty
            is_wrong = abs(own["energy"] - right["energy"]) > allowed + EXACT_TO
        energy = excitation = None
        if uncertainty is not None:
            energy = Deviation(abs(state["extrapolated"] - right["energy"]), uncertainty)
        if state["excitation_ev_extrapolated"] is not None:
            error = abs(state["excitation_ev_extrapolated"] - right["excitation_ev"])
            excitation = Deviation(
                error / HARTREE_IN_EV, state["excitation_ev_extrapolated_error"] / HARTREE_IN_EV
            )
        verdicts.append(Verdict(is_wrong, energy, excitation))
    return verdicts


def _coverage(what: str, case: str, deviations: list[Deviation]) -> Iterator[Target]:
    within = statistics.fmean(each.in_uncertainties <= 2 for each in deviations)
    yield Target(f"calibration: share of {what} within two uncertainties", case, within, least=0.95)
    worst = max(each.in_uncertainties for each in deviations)
    yield Target(
        f"calibration: largest error of {what}, in uncertainties", case, worst, most=4, is_check=True
    )


def _calibration(case: str, seeds: range, inputs: Inputs, settings: Settings) -> Iterator[Target]:
    folder = settings.cache / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [seed for seed in seeds if not (folder / f"{seed}.json").exists()]:
        writer = SCRIPTS / "benchmark" / "calibration_problems.py"
        processes.run([settings.peers["pyscf"], writer, folder, *missing], 1)
    # The problems are small, so each gets one thread.
    with ThreadPoolExecutor(settings.threads) as pool:
        judged = pool.map(partial(_judge, inputs=inputs, settings=replace(settings, threads=1)), seeds)
        verdicts = [verdict for of_problem in judged for verdict in of_problem]

    energies = [verdict.energy for verdict in verdicts if verdict.energy]
    excitations = [verdict.excitation for verdict in verdicts if verdict.excitation]
    wrong = sum(verdict.is_wrong for verdict in verdicts)
    yield Target("calibration: states", case, len(verdicts))
    yield Target("calibration: wrong states", case, wrong, most=0, is_check=True)
    yield Target("calibration: share that is extrapolated", case, len(energies) / len(verdicts), least=0.9)
    yield from _coverage("energies", case, energies)
    ratio = statistics.median(each.uncertainty for each in energies) / statistics.median(
        each.error for each in energies
    )
    yield Target("calibration: median uncertainty over median error", case, ratio, most=3)
    # The errors span many decades, so that ratio of two medians varies much more between sets than this does.
    typical = statistics.median(each.in_uncertainties for each in energies)
    yield Target("calibration: median error, in uncertainties", case, typical)
    yield Target("calibration: excitation energies", case, len(excitations))
    yield from _coverage("excitation energies", case, excitations)


STUDIES = [
    Study("calibration", "selection", partial(_calibration, "held out", HELD_OUT), ("pyscf",), slow=True),
    Study("calibration_tuning", "tuning", partial(_calibration, "tuning", TUNING), ("pyscf",), slow=True),
]
