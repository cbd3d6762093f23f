"""Selection: its PT2 and error bars, its energies, and its time and memory beside Dice's."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark import processes, solvers
from benchmark.cases import N2_100K, Case, Space
from benchmark.inputs import Inputs
from benchmark.processes import Command, Finished
from benchmark.settings import SCRIPTS, Settings
from benchmark.stored_states import read_states
from benchmark.studies import Study
from benchmark.targets import Target

# Dice's selection on N2/cc-pVDZ with one rank, and the yardstick's solve of n2_100k on the same machine.
DICE_ENERGY, DICE_DETERMINANTS, DICE_SECONDS, DICE_BYTES = -109.27669, 1_320_000, 270, 4.9e9
YARDSTICK_SECONDS = 0.54
H2O_DZP = -76.256624  # Bauschlicher and Taylor, 1986


def _select(settings: Settings, *arguments: str | float | Path) -> tuple[dict[str, Any], Finished]:
    command: Command = [settings.programs / "sigmaq", "select", *arguments, "--json", "-"]
    done = processes.run([*command, "--threads", settings.threads], settings.threads)
    return json.loads(done.output), done


def _against_pyscf(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    case = "h2o_631g"
    integrals = inputs.plain_integrals(Space(case))
    with tempfile.TemporaryDirectory() as scratch:
        stored = Path(scratch, "state.wf")
        partial, _ = _select(settings, integrals, "--max-dets", 5000, "--pt2-error", 0, "--output", stored)
        arrays = Path(scratch, "state.npz")
        np.savez(arrays, *read_states(stored))
        peer: Command = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "pyscf_selection.py"]
        exact = json.loads(processes.run([*peer, integrals, arrays], settings.threads).output)
    error = abs(partial["states"][0]["pt2"] - exact["pt2"])
    yield Target("selection: PT2 less the brute-force sum", case, error, most=1e-10, is_check=True)
    whole, _ = _select(settings, integrals, "--pt2-below", 1e-11)
    error = abs(whole["states"][0]["energy"] - exact["full_ci"])
    yield Target("selection: run to the end, less full CI", case, error, most=1e-9, is_check=True)


@dataclass(frozen=True)
class _Coverage:
    case: str

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        """The limits are three standard deviations of what 100 normal errors would give."""
        with tempfile.TemporaryDirectory() as saved:
            problem: Command = [inputs.integrals(Space(self.case)), "--max-dets", 8000, "--checkpoint", saved]
            exact = _select(settings, *problem, "--pt2-error", 0)[0]["states"][0]["pt2"]
            sampled: Command = [*problem, "--pt2-error", -0.01 * exact, "--seed"]
            states = [_select(settings, *sampled, seed)[0]["states"][0] for seed in range(100)]
        deviations = [(state["pt2"] - exact) / state["pt2_error"] for state in states]
        for width, least, most in [(1, 54, 82), (2, 89, 100)]:
            covered = sum(abs(deviation) < width for deviation in deviations)
            what = f"selection: of 100 seeds, within {width} error of the exact PT2"
            yield Target(what, self.case, covered, least, most, is_check=True)
        bias = statistics.fmean(deviations)
        yield Target("selection: mean deviation, in errors", self.case, bias, -0.3, 0.3, is_check=True)


def _against_dice(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    yardstick = [solvers.yardstick(Case("", "", N2_100K), inputs, settings).solver_seconds for _ in range(3)]
    dice_seconds = DICE_SECONDS * statistics.median(yardstick) / YARDSTICK_SECONDS
    runs: list[tuple[str, Command]] = [
        ("n2", [DICE_DETERMINANTS]),
        ("n2_natural", [DICE_DETERMINANTS, "--natural-orbitals"]),
        ("n2_larger", [1_600_000]),
    ]
    for case, options in runs:
        result, done = _select(settings, inputs.integrals(N2_100K), "--max-dets", *options)
        yield Target(
            "selection: energy less Dice's", case, result["states"][0]["energy"] - DICE_ENERGY, most=0
        )
        yield Target(
            "selection: determinants over Dice's", case, result["determinants"] / DICE_DETERMINANTS, most=1
        )
        yield Target("selection: seconds", case, done.seconds)
        yield Target("selection: speed over Dice's", case, dice_seconds / done.seconds, least=10)
        yield Target("selection: memory over Dice's", case, done.peak_bytes / DICE_BYTES, most=0.5)


def _extrapolation(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    problem: Command = [inputs.integrals(Space("h2o_dzp")), "--max-dets", 500_000]
    result, done = _select(settings, *problem)
    error = abs(result["states"][0]["extrapolated"] - H2O_DZP)
    yield Target("selection: error of the extrapolation", "h2o_dzp", error, most=2e-5, is_check=True)
    yield Target("selection: seconds", "h2o_dzp", done.seconds)
    with solvers.slaves(settings) as through_slaves:
        _, remote = _select(settings, *problem, *through_slaves)
    yield Target("selection: time through slaves over local", "h2o_dzp", remote.seconds / done.seconds)


@dataclass(frozen=True)
class _Size:
    case: str
    determinants: int

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        result, done = _select(settings, inputs.integrals(Space(self.case)), "--max-dets", self.determinants)
        # The last configurations may be too large for the room that is left.
        yield Target(
            "selection: determinants", self.case, result["determinants"], least=0.9999 * self.determinants
        )
        yield Target("selection: seconds", self.case, done.seconds)
        yield Target("selection: peak GB", self.case, done.peak_bytes / 1e9)


STUDIES = [
    Study("selection_pyscf", "selection", _against_pyscf, peers=("pyscf",)),
    Study("selection_coverage_n2", "selection", _Coverage("n2_ccpvdz")),
    Study("selection_coverage_cr2", "selection", _Coverage("cr2_24e30o")),
    Study("selection_n2", "selection", _against_dice, peers=("yardstick",)),
    Study("selection_h2o", "selection", _extrapolation),
    Study("selection_c2", "selection", _Size("c2_72orb", 300_000)),
    Study("selection_cr2", "selection", _Size("cr2_24e30o", 5_000_000), slow=True),
]
