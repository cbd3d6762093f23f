"""Selection: its PT2 and error bars, its energies, and its time and memory beside Dice's."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmark import determinants, processes
from benchmark.cases import Space
from benchmark.inputs import Inputs
from benchmark.processes import Command, Failed
from benchmark.settings import SCRIPTS, Settings
from benchmark.solvers import Measurement, run_dice, run_sigmaq, slaves
from benchmark.stored_states import read_states
from benchmark.studies import Study
from benchmark.targets import Target

H2O_DZP = -76.256624  # Bauschlicher and Taylor, 1986
N2 = Space("n2_ccpvdz")
DICE_ITERATIONS = 3  # at each threshold
DICE_NO_PT2 = ["sampleN 200", "nPTiter 0"]
SETTLED = 1e-5  # hartree; Dice is not charged for last iterations that gain less
GROWTHS = 0.25 * 1.08 ** np.arange(
    28
)  # sigmaq's determinants over Dice's; a coarser step would cost sigmaq time


def _against_pyscf(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    case = "h2o_631g"
    integrals = inputs.plain_integrals(Space(case))
    with tempfile.TemporaryDirectory() as scratch:
        stored = Path(scratch, "state.wf")
        options: Command = ["--max-dets", 5000, "--pt2-error", 0, "--output", stored]
        small, _ = run_sigmaq(settings, "select", integrals, *options)
        arrays = Path(scratch, "state.npz")
        np.savez(arrays, *read_states(stored))
        peer: Command = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "pyscf_selection.py"]
        exact = json.loads(processes.run([*peer, integrals, arrays], settings.threads).output)
    error = abs(small["states"][0]["pt2"] - exact["pt2"])
    yield Target("selection: PT2 less the brute-force sum", case, error, most=1e-10, is_check=True)
    whole, _ = run_sigmaq(settings, "select", integrals, "--pt2-below", 1e-11)
    error = abs(whole["states"][0]["energy"] - exact["full_ci"])
    yield Target("selection: run to the end, less full CI", case, error, most=1e-9, is_check=True)


def _coverage(case: str, inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """The limits are three standard deviations of what 100 normal errors would give."""
    integrals = inputs.integrals(Space(case))
    with tempfile.TemporaryDirectory() as saved:
        problem: Command = ["select", integrals, "--max-dets", 8000, "--checkpoint", saved]
        exact = run_sigmaq(settings, *problem, "--pt2-error", 0)[0]["states"][0]["pt2"]
        sampled: Command = [*problem, "--pt2-error", -0.01 * exact, "--seed"]
        states = [run_sigmaq(settings, *sampled, seed)[0]["states"][0] for seed in range(100)]
    deviations = [(state["pt2"] - exact) / state["pt2_error"] for state in states]
    for width, least, most in [(1, 54, 82), (2, 89, 100)]:
        covered = sum(abs(deviation) < width for deviation in deviations)
        what = f"selection: of 100 seeds, within {width} error of the exact PT2"
        yield Target(what, case, covered, least, most, is_check=True)
    bias = statistics.fmean(deviations)
    yield Target("selection: mean deviation, in errors", case, bias, -0.3, 0.3, is_check=True)


def _dice_selection(space: Space, thresholds: list[float], inputs: Inputs, settings: Settings) -> Measurement:
    """From the Hartree–Fock determinant up to the iteration in which the energy settles."""
    schedule = [f"{DICE_ITERATIONS * step} {threshold}" for step, threshold in enumerate(thresholds)]
    keywords = ["schedule", *schedule, "end", f"maxiter {DICE_ITERATIONS * len(thresholds)}", *DICE_NO_PT2]
    (electrons,) = determinants.header_numbers(inputs.integrals(space), "NELEC")
    iterations = run_dice(inputs.plain_integrals(space), [range(electrons)], keywords, settings)
    return next(each for each in iterations if each.energy < iterations[-1].energy + SETTLED)


def _against_dice(
    space: Space, thresholds: list[float], inputs: Inputs, settings: Settings
) -> Iterator[Target]:
    """Runs of growing size find the --max-dets that reaches Dice's energy. Only the last one counts."""
    dice = _dice_selection(space, thresholds, inputs, settings)
    assert dice.determinants
    for growth in GROWTHS:
        size = int(growth * dice.determinants)
        result, done = run_sigmaq(settings, "select", inputs.integrals(space), "--max-dets", size)
        if result["states"][0]["energy"] <= dice.energy:
            break
    else:
        raise Failed(f"{result['determinants']:,} determinants do not reach Dice's energy, {dice.energy}")
    case = f"{space.integrals}, threshold {thresholds[-1]:g}"
    yield Target("selection: Dice's energy", case, dice.energy)
    yield Target("selection: energy", case, result["states"][0]["energy"])
    yield Target("selection: Dice's determinants", case, dice.determinants)
    yield Target("selection: determinants", case, result["determinants"])
    yield Target("selection: Dice's seconds", case, dice.solver_seconds)
    yield Target("selection: seconds", case, done.seconds)
    yield Target("selection: speed over Dice's", case, dice.solver_seconds / done.seconds, least=20)
    yield Target("selection: memory over Dice's", case, done.peak_bytes / dice.peak_bytes, most=0.5)


def _extrapolation(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    problem: Command = ["select", inputs.integrals(Space("h2o_dzp")), "--max-dets", 500_000]
    result, done = run_sigmaq(settings, *problem)
    error = abs(result["states"][0]["extrapolated"] - H2O_DZP)
    yield Target("selection: error of the extrapolation", "h2o_dzp", error, most=2e-5, is_check=True)
    yield Target("selection: seconds", "h2o_dzp", done.seconds)
    with slaves(settings) as through_slaves:
        _, remote = run_sigmaq(settings, *problem, *through_slaves)
    yield Target("selection: time through slaves over local", "h2o_dzp", remote.seconds / done.seconds)


def _size(case: str, size: int, options: Command, inputs: Inputs, settings: Settings) -> Iterator[Target]:
    result, done = run_sigmaq(settings, "select", inputs.integrals(Space(case)), "--max-dets", size, *options)
    name = " ".join(map(str, [case, *options]))
    # The last configurations may be too large for the room that is left.
    yield Target("selection: determinants", name, result["determinants"], least=0.9999 * size)
    for key in ("energy", "pt2", "extrapolated", "extrapolated_error"):
        if result["states"][0][key] is not None:
            yield Target(f"selection: {key}", name, result["states"][0][key])
    yield Target("selection: seconds", name, done.seconds)
    yield Target("selection: peak GB", name, done.peak_bytes / 1e9)


STUDIES = [
    Study("selection_pyscf", "selection", _against_pyscf, peers=("pyscf",)),
    Study("selection_coverage_n2", "selection", partial(_coverage, "n2_ccpvdz")),
    Study("selection_coverage_cr2", "selection", partial(_coverage, "cr2_24e30o")),
    Study("selection_dice_small", "selection", partial(_against_dice, N2, [1e-3, 5e-4]), peers=("dice",)),
    *(
        Study(
            f"selection_dice{suffix}", "selection", partial(_against_dice, space, thresholds), peers=("dice",)
        )
        for suffix, space, thresholds in [
            ("", N2, [1e-3, 1e-4, 2e-5]),
            ("_h2o", Space("h2o_dzp"), [1e-3, 1e-4, 1e-5]),
            ("_c2", Space("c2_72orb"), [1e-3, 3e-4, 1e-4]),
        ]
    ),
    Study("selection_n2", "selection", partial(_size, "n2_ccpvdz", 1_320_000, [])),
    Study("selection_kept", "selection", partial(_size, "n2_ccpvdz", 1_320_000, ["--keep-orbitals"])),
    Study("selection_h2o", "selection", _extrapolation),
    Study("selection_c2", "selection", partial(_size, "c2_72orb", 300_000, [])),
    Study("selection_cr2", "selection", partial(_size, "cr2_24e30o", 5_000_000, []), slow=True),
]
