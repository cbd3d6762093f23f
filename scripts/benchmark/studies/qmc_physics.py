"""QMC's energies against known ones, and the speed of its kernels."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmark import processes
from benchmark.inputs import OWN_MOLECULES, Inputs
from benchmark.settings import SCRIPTS, Settings
from benchmark.studies import Study
from benchmark.targets import Target

# Exact energies, and how far from them the nodes may leave DMC.
EXACT = {"he": (-2.903724, 0.0), "h2": (-1.174476, 0.0), "lih": (-8.0705, 5e-4), "be": (-14.66736, 5e-4)}
DMC_ERRORS = {"he": 5e-5, "h2": 5e-5, "lih": 1.5e-4, "be": 1.5e-4}
VMC_ERRORS = {"lih": 5e-4, "lih_ci": 5e-4, "h2o_ecp": 1.5e-3, "h2o_ecp_ci": 1.5e-3}
QWALKS_MOST_DETERMINANTS = 10_000


def _trial(inputs: Inputs, settings: Settings, name: str) -> tuple[Path, float]:
    """A TREXIO file, and PySCF's energy."""

    def write(folder: Path) -> None:
        folder.mkdir()
        command = [settings.peers["pyscf"], OWN_MOLECULES / "trial_functions.py"]
        (folder / "answer.json").write_text(processes.run([*command, name, folder / "trial.h5"], 1).output)

    folder = inputs.cached(f"trial_{name}", write)
    return folder / "trial.h5", json.loads((folder / "answer.json").read_text())["energy"]


def _qmc(settings: Settings, file: Path, options: processes.Command) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        common: processes.Command = [
            "--seed",
            1,
            "--threads",
            settings.threads,
            "--run-dir",
            Path(folder, "run"),
        ]
        command: processes.Command = [
            settings.programs / "sigmaq",
            "qmc",
            file,
            *options,
            *common,
            "--json",
            "-",
        ]
        return json.loads(processes.run(command, settings.threads).output)


def _agreement(what: str, case: str, result: Any, known: float, allowed: float = 0.0) -> Iterator[Target]:
    excess = result["energy"] - known
    miss = max(-excess, excess - allowed, 0.0)
    yield Target(
        f"{what}: standard errors from the known energy", case, miss / result["error"], most=3, is_check=True
    )
    yield Target(f"{what}: mEh above the known energy", case, 1000 * excess)
    yield Target(
        f"{what}: standard error, mEh", case, 1000 * result["error"], most=0.5 if what == "DMC" else None
    )
    yield Target(f"{what}: seconds", case, result["seconds"]["total"])


def _vmc(name: str, inputs: Inputs, settings: Settings) -> Iterator[Target]:
    file, energy = _trial(inputs, settings, name)
    options: processes.Command = [
        "--method",
        "vmc",
        "--jastrow",
        "none",
        "--no-cusp",
        "--error",
        VMC_ERRORS[name],
    ]
    return _agreement("bare VMC", name, _qmc(settings, file, options), energy)


def _dmc(name: str, inputs: Inputs, settings: Settings) -> Iterator[Target]:
    options: processes.Command = ["--method", "dmc", "--extrapolate", "--error", DMC_ERRORS[name]]
    return _agreement("DMC", name, _qmc(settings, _trial(inputs, settings, name)[0], options), *EXACT[name])


def _speeds(settings: Settings, case: str, file: Path, determinants: int) -> tuple[float, list[Target]]:
    """Ours without a Jastrow factor, and the rows."""

    def ours(jastrow: str, lanes: str) -> float:
        command: processes.Command = [
            settings.programs / "qmc-walk",
            "speed",
            file,
            determinants,
            jastrow,
            lanes,
        ]
        return float(processes.run(command, 1).output.split()[1])

    case = f"{case}, {determinants} det"
    speed = ours("none", "vector")
    rows = [
        Target("QMC: steps a second", case, speed),
        Target("QMC: steps a second with the Jastrow factor", case, ours("three-body", "vector")),
        Target("QMC: speed over the scalar build's", case, speed / ours("none", "scalar")),
    ]
    if "qwalk" in settings.peers and determinants <= QWALKS_MOST_DETERMINANTS:
        peer = [
            settings.peers["pyscf"],
            SCRIPTS / "benchmark" / "qwalk_peer.py",
            settings.peers["qwalk"],
            file,
        ]
        theirs = json.loads(processes.run([*peer, str(determinants)], 1).output)["steps_per_second"]
        rows.append(Target("QMC: speed over QWalk's", case, speed / theirs))
    return speed, rows


def _electrons(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    for name in ("water_1", "water_2", "water_5"):
        yield from _speeds(settings, name, _trial(inputs, settings, name)[0], 1)[1]


def _selected_n2(inputs: Inputs, settings: Settings) -> Path:
    source = _trial(inputs, settings, "n2")[0]
    command: processes.Command = [
        settings.programs / "sigmaq",
        "select",
        source,
        "--frozen",
        2,
        "--max-dets",
        120_000,
    ]
    return inputs.cached(
        "n2_selected.h5", lambda path: processes.run([*command, "--output", path], settings.threads)
    )


def _determinants(name: str, counts: tuple[int, ...], inputs: Inputs, settings: Settings) -> Iterator[Target]:
    file = _selected_n2(inputs, settings) if name == "n2" else _trial(inputs, settings, name)[0]
    speeds = {}
    for count in counts:
        speeds[count], rows = _speeds(settings, name, file, count)
        yield from rows
    yield Target("QMC: cost of 10,000 determinants over one", name, speeds[1] / speeds[10_000], most=30)


_PYSCF = ("pyscf",)
STUDIES = [
    *(Study(f"vmc_{name}", "qmc_energy", partial(_vmc, name), _PYSCF) for name in VMC_ERRORS),
    *(Study(f"dmc_{name}", "qmc_energy", partial(_dmc, name), _PYSCF) for name in EXACT),
    Study("qmc_electrons", "qmc_speed", _electrons, _PYSCF),
    Study("qmc_n2", "qmc_speed", partial(_determinants, "n2", (1, 100, 1000, 10_000, 100_000)), _PYSCF),
    Study("qmc_water_10", "qmc_speed", partial(_determinants, "water_10", (1, 10_000, 100_000)), _PYSCF),
]
