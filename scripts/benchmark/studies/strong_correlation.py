"""Selections at default settings where the starts and the orbitals decide the result."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmark import processes
from benchmark.cases import Space
from benchmark.inputs import Inputs
from benchmark.processes import Command
from benchmark.settings import Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target

FE2S2 = -116.605609  # full CI, of a singlet
BENZENE_HARTREE_FOCK = -230.721819
BENZENE_CORRELATION = -0.863  # Eriksen et al., J. Phys. Chem. Lett. 11, 8922 (2020)
LAST_DIGIT = 1e-6  # hartree, of the energies here
REPEATS = 3


@dataclass(frozen=True)
class Trap:
    """A selection that converges smoothly to a wrong state, unless its start is good."""

    file: str  # from the folder of the workloads
    options: str
    energies: list[float | None]  # of full CI, as far as they are known
    spins_squared: list[int]


TRAPS = [
    Trap("../faults/h10_3.0.fcidump.gz", "--max-dets 20000", [-4.668300], [0]),
    Trap(
        "../faults/h10_1.8.fcidump.gz",
        "--max-dets 8000 --roots 3 --irrep all",
        [None, -4.799445, -4.781541],
        [0, 2, 2],
    ),
    Trap("../faults/cr2_2.8_local.fcidump.gz", "--multiplicity 1 --max-dets 1e5", [-2086.382031], [0]),
    Trap("../faults/cr2_2.8.fcidump.gz", "--multiplicity 1 --pt2-below 1e-3", [-2086.382031], [0]),
    Trap(
        "../faults/cr2_2.8.fcidump.gz",
        "--irrep all --roots 3 --max-dets 3e4",
        [-2086.382031, -2086.381951, -2086.381797],
        [0, 2, 6],
    ),
    Trap("fe2s2_30e20o.fcidump.gz", "--max-dets 1e5", [FE2S2], [0]),
    Trap("../faults/distant_bond.fcidump", "--max-dets 5000", [-0.978701], [0]),
]


def _traps(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    for trap in TRAPS:
        result, done = run_sigmaq(settings, "select", inputs.workload(trap.file), *trap.options.split())
        case, states = f"{Path(trap.file).name.split('.fcidump')[0]} {trap.options}", result["states"]
        spin_error = max(abs(state["s2"] - s2) for state, s2 in zip(states, trap.spins_squared, strict=True))
        yield Target("traps: error of ⟨S²⟩", case, spin_error, most=0.01, is_check=True)
        for k, (state, exact) in enumerate(zip(states, trap.energies, strict=True)):
            if exact is None:
                continue
            value, uncertainty = state["extrapolated"], state["extrapolated_error"]
            if value is None:
                value, uncertainty = state["energy"] + state["pt2"], abs(state["pt2"])
            deviation = abs(value - exact) / (uncertainty + LAST_DIGIT)
            yield Target(
                "traps: error in uncertainties", f"{case}, state {k + 1}", deviation, most=3, is_check=True
            )
        yield Target("traps: seconds", case, done.seconds)


def _iron_sulphur(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    result, done = run_sigmaq(
        settings, "select", inputs.workload("fe2s2_30e20o.fcidump.gz"), "--max-dets", 3_000_000
    )
    case, (state,) = "fe2s2_30e20o", result["states"]
    yield Target("[2Fe-2S]: ⟨S²⟩", case, state["s2"], most=0.01, is_check=True)
    error = float("inf") if state["extrapolated"] is None else abs(state["extrapolated"] - FE2S2)
    yield Target("[2Fe-2S]: error of the extrapolation", case, error, most=2e-3, is_check=True)
    yield Target("[2Fe-2S]: seconds", case, done.seconds, most=300)
    yield Target("[2Fe-2S]: peak GB", case, done.peak_bytes / 1e9)


def _benzene(sizes: list[int], inputs: Inputs, settings: Settings) -> Iterator[Target]:
    writer: Command = [settings.peers["pyscf"], inputs.workload("make_benzene.py")]
    integrals = inputs.cached(
        "benzene.fcidump", lambda path: processes.run([*writer, path], settings.threads)
    )
    for size in sizes:
        result, done = run_sigmaq(
            settings, "select", integrals, "--max-dets", size, "--memory", 8_000_000_000
        )
        case, (state,) = f"{size:,} determinants, {result['orbitals']}", result["states"]
        correlation = 1000 * (state["energy"] - BENZENE_HARTREE_FOCK)
        yield Target(
            "benzene: variational correlation energy, mEh",
            case,
            correlation,
            most=-750 if size >= 2e6 else None,
        )
        yield Target("benzene: the same with PT2", case, correlation + 1000 * state["pt2"])
        if state["extrapolated"] is not None:
            extrapolated = state["extrapolated"] - BENZENE_HARTREE_FOCK
            deviation = abs(extrapolated - BENZENE_CORRELATION) / state["extrapolated_error"]
            yield Target("benzene: the same extrapolated", case, 1000 * extrapolated)
            yield Target("benzene: error in uncertainties", case, deviation, most=1, is_check=True)
        yield Target("benzene: seconds", case, done.seconds, most=1200)
        yield Target("benzene: peak GB", case, done.peak_bytes / 1e9, most=8)


def _cost_of_choosing(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """With a limit on the PT2, better orbitals also shorten the selection."""
    for case, limit in [
        ("n2_ccpvdz", "--max-dets 1e4"),
        ("n2_ccpvdz", "--max-dets 3e5"),
        ("h2o_dzp", "--max-dets 5e5"),
        ("c2_72orb", "--max-dets 1e5"),
        ("n2_ccpvdz", "--pt2-below 1e-3"),
    ]:
        command: Command = ["select", inputs.integrals(Space(case)), *limit.split()]
        ratios = [
            run_sigmaq(settings, *command)[1].seconds
            / run_sigmaq(settings, *command, "--keep-orbitals")[1].seconds
            for _ in range(REPEATS)
        ]
        yield Target(
            "choice of orbitals: time over --keep-orbitals",
            f"{case} {limit}",
            statistics.median(ratios),
            most=1.15,
        )


STUDIES = [
    Study("selection_traps", "selection", _traps),
    Study("selection_choice", "selection", _cost_of_choosing),
    Study("selection_fe2s2", "selection", _iron_sulphur, slow=True),
    Study(
        "selection_benzene_small",
        "selection",
        partial(_benzene, [1000, 10_000, 100_000, 300_000, 500_000, 1_000_000]),
        ("pyscf",),
        slow=True,
    ),
    Study("selection_benzene", "selection", partial(_benzene, [2_000_000]), ("pyscf",), slow=True),
]
