"""QMC's orbitals and energies against known ones, and the speed of its kernels."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark import processes
from benchmark.inputs import OWN_MOLECULES, Inputs
from benchmark.processes import Word
from benchmark.settings import SCRIPTS, Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target

Floats = NDArray[np.float64]

# Exact energies, and how far above them nodes or T-moves may leave DMC.
EXACT = {"he": (-2.903724, 0.0), "h2": (-1.174476, 0.0), "lih": (-8.0705, 5e-4), "be": (-14.66736, 5e-4)}
EXACT["lih_ci"] = EXACT["lih"]
# Two electrons under a pseudopotential: PySCF's full CI in ccecp-cc-pVQZ and 5Z, extrapolated as 1/X³.
EXACT["be_ecp"] = (-1.01022, 5e-4)
DMC_ERRORS = {"he": 1e-4, "h2": 1e-4, "lih": 1.5e-4, "lih_ci": 1.5e-4, "be": 2.5e-4, "be_ecp": 1e-4}
VMC_ERRORS = {"lih": 5e-4, "lih_ci": 5e-4, "h2o_ecp": 1.5e-3, "h2o_ecp_ci": 1.5e-3}
BARE_VMC = ("--method", "vmc", "--jastrow", "none", "--no-cusp")
QWALKS_MOST_DETERMINANTS = {"n2": 10_000}  # and else 1,000: its start alone would take minutes


def _trial(inputs: Inputs, settings: Settings, name: str) -> tuple[Path, Any]:
    """A TREXIO file, and PySCF's answers."""

    def write(folder: Path) -> None:
        folder.mkdir()
        command = [settings.peers["pyscf"], OWN_MOLECULES / "trial_functions.py"]
        (folder / "answer.json").write_text(processes.run([*command, name, folder / "trial.h5"], 1).output)

    folder = inputs.cached(f"trial_{name}", write)
    return folder / "trial.h5", json.loads((folder / "answer.json").read_text())


def _qmc(settings: Settings, file: Path, *options: Word) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return run_sigmaq(settings, "qmc", file, *options, "--seed", 1, "--run-dir", Path(folder, "run"))[0]


def _walk(settings: Settings, *words: Word) -> Floats:
    return np.array(processes.run([settings.programs / "qmc-walk", *words], 1).output.split(), dtype=float)


def _fields(settings: Settings, what: str, file: Path, points: Floats) -> Floats:
    """By point and function: value, gradient and Laplacian."""
    with tempfile.NamedTemporaryFile() as listed:
        np.savetxt(listed.name, points)
        return _walk(settings, what, file, listed.name).reshape(len(points), -1, 5)


def _differences(settings: Settings, what: str, case: str, file: Path, points: Floats) -> Iterator[Target]:
    """Against five-point formulas, over the largest of a function's value and derivatives at that point."""
    step = 1e-3
    found = _fields(settings, what, file, points)
    shifted = np.array(
        [
            [_fields(settings, what, file, points + k * step * axis)[..., 0] for axis in np.eye(3)]
            for k in range(-2, 3)
        ]
    )
    gradient = np.tensordot(np.array([1, -8, 0, 8, -1]) / (12 * step), shifted, 1)
    laplacian = np.tensordot(np.array([-1, 16, -30, 16, -1]) / (12 * step**2), shifted, 1).sum(axis=0)
    misses = np.abs(np.stack([*gradient, laplacian], axis=-1) - found[..., 1:])
    misses /= np.abs(found).max(axis=-1, keepdims=True)
    for name, miss, most in (("gradients", misses[..., :3], 1e-7), ("Laplacians", misses[..., 3], 1e-5)):
        yield Target(f"{what}: {name} from differences", case, float(miss.max()), most=most, is_check=True)


def _derivatives(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    for name in ("spherical", "cartesian"):
        file, answer = _trial(inputs, settings, name)
        points = np.array(answer["points"])
        miss = float(np.abs(_fields(settings, "orbitals", file, points) - answer["fields"]).max())
        yield Target("orbitals: largest difference from PySCF", name, miss, most=1e-8, is_check=True)
        yield from _differences(settings, "orbitals", name, file, points)
    file, answer = _trial(inputs, settings, "lih_ci")
    yield from _differences(settings, "ratios", "lih_ci", file, np.array(answer["points"]))


def _excess(what: str, case: str, result: Any, known: float, most_error: float | None = None) -> list[Target]:
    return [
        Target(f"{what}: mEh above the known energy", case, 1000 * (result["energy"] - known)),
        Target(f"{what}: standard error, mEh", case, 1000 * result["error"], most=most_error),
        Target(f"{what}: seconds", case, result["seconds"]["total"]),
    ]


def _agreement(what: str, case: str, result: Any, known: float, allowed: float = 0.0) -> list[Target]:
    excess = result["energy"] - known
    miss = max(-excess, excess - allowed, 0.0) / result["error"]
    check = Target(f"{what}: standard errors from the known energy", case, miss, most=3, is_check=True)
    return [check, *_excess(what, case, result, known, 0.5 if what == "DMC" else None)]


def _vmc(name: str, inputs: Inputs, settings: Settings) -> list[Target]:
    file, answer = _trial(inputs, settings, name)
    result = _qmc(settings, file, *BARE_VMC, "--error", VMC_ERRORS[name])
    return _agreement("bare VMC", name, result, answer["energy"])


def _vmc_of_selection(inputs: Inputs, settings: Settings) -> list[Target]:
    source = _trial(inputs, settings, "h2o_ecp_dz")[0]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "selected.h5")
        options = ("--frozen", 1, "--max-dets", 500, "--natural-orbitals", "--output", file)
        energy = run_sigmaq(settings, "select", source, *options)[0]["states"][0]["energy"]
        return _agreement("bare VMC", "selected", _qmc(settings, file, *BARE_VMC, "--error", 2e-3), energy)


def _dmc(name: str, inputs: Inputs, settings: Settings) -> list[Target]:
    file = _trial(inputs, settings, name)[0]
    result = _qmc(settings, file, "--method", "dmc", "--extrapolate", "--error", DMC_ERRORS[name])
    first = result["series"][0]
    at_first = 1000 * (first["energy"] - EXACT[name][0])
    return [
        *_agreement("DMC", name, result, *EXACT[name]),
        Target(f"DMC: mEh above the known energy at time step {first['time_step']}", name, at_first),
    ]


def _population_bias(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """Few walkers and no optimisation make a bias. Without the cusps, the time step would add its own."""
    file, known = _trial(inputs, settings, "h2")[0], EXACT["h2"][0]
    options = ("--method", "dmc", "--walkers", 8, "--no-optimise", "--error", 2e-4)
    yield from _agreement("DMC", "h2, 8 walkers", _qmc(settings, file, *options), known)
    biased = _qmc(settings, file, *options, "--weight-memory", 0)
    yield from _excess("DMC", "h2, 8 walkers, no carried weights", biased, known)


def _speeds(settings: Settings, name: str, file: Path, determinants: int) -> tuple[float, list[Target]]:
    """Ours without a Jastrow factor, and the rows."""

    def ours(*options: str) -> float:
        return float(_walk(settings, "speed", file, "--max-dets", determinants, *options)[1])

    case = f"{name}, {determinants} det"
    speed = ours()
    rows = [
        Target("QMC: steps a second", case, speed),
        Target("QMC: steps a second with the Jastrow factor", case, ours("--jastrow")),
        Target("QMC: speed over the scalar build's", case, speed / ours("--scalar")),
    ]
    if "qwalk" in settings.peers and determinants <= QWALKS_MOST_DETERMINANTS.get(name, 1000):
        peer = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "qwalk_peer.py", settings.peers["qwalk"]]
        theirs = json.loads(processes.run([*peer, file, determinants], 1).output)["steps_per_second"]
        rows.append(Target("QMC: QWalk's steps a second", case, theirs))
        rows.append(Target("QMC: speed over QWalk's", case, speed / theirs))
    return speed, rows


def _electrons(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    for name in ("water_1", "water_2", "water_5"):
        yield from _speeds(settings, name, _trial(inputs, settings, name)[0], 1)[1]


def _selected_n2(inputs: Inputs, settings: Settings) -> Path:
    words = ("select", _trial(inputs, settings, "n2")[0], "--frozen", 2, "--max-dets", 120_000)
    return inputs.cached("n2_selected.h5", lambda path: run_sigmaq(settings, *words, "--output", path))


def _determinants(name: str, counts: tuple[int, ...], inputs: Inputs, settings: Settings) -> Iterator[Target]:
    file = _selected_n2(inputs, settings) if name == "n2" else _trial(inputs, settings, name)[0]
    speeds = {}
    for count in counts:
        speeds[count], rows = _speeds(settings, name, file, count)
        yield from rows
    yield Target("QMC: cost of 10,000 determinants over one", name, speeds[1] / speeds[10_000], most=30)


_PYSCF = ("pyscf",)
STUDIES = [
    Study("qmc_derivatives", "qmc_energy", _derivatives, _PYSCF),
    *(Study(f"vmc_{name}", "qmc_energy", partial(_vmc, name), _PYSCF) for name in VMC_ERRORS),
    Study("vmc_selected", "qmc_energy", _vmc_of_selection, _PYSCF),
    *(Study(f"dmc_{name}", "qmc_energy", partial(_dmc, name), _PYSCF) for name in EXACT),
    Study("dmc_population", "qmc_energy", _population_bias, _PYSCF),
    Study("qmc_electrons", "qmc_speed", _electrons, _PYSCF),
    Study("qmc_n2", "qmc_speed", partial(_determinants, "n2", (1, 100, 1000, 10_000, 100_000)), _PYSCF),
    Study(
        "qmc_water_10", "qmc_speed", partial(_determinants, "water_10", (1, 1000, 10_000, 100_000)), _PYSCF
    ),
]
