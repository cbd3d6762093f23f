"""PySCF's CASSCF with sigmaq.FCISolver, against the same with its own solver."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark import processes
from benchmark.inputs import Inputs
from benchmark.settings import SCRIPTS, Settings
from benchmark.studies import Study
from benchmark.targets import Target


def _casscf(case: str, settings: Settings, *options: str | int | Path) -> Any:
    script = SCRIPTS / "benchmark" / "casscf_peer.py"
    done = processes.run([settings.peers["pyscf"], script, case, *options], settings.threads)
    return json.loads(done.output) | {"peak_bytes": done.peak_bytes}


def _compare(
    case: str, repeats: int, speed: float | None, inputs: Inputs, settings: Settings
) -> Iterator[Target]:
    ours = _casscf(case, settings, "--repeats", repeats, "--package", inputs.python_package())
    theirs = _casscf(case, settings, "--repeats", repeats)
    error = abs(ours["energy"] - theirs["energy"])
    yield Target("CASSCF: energy's distance from PySCF's", case, error, most=1e-7, is_check=True)
    yield Target("CASSCF: seconds", case, ours["seconds"])
    yield Target("CASSCF: speed over PySCF's", case, theirs["seconds"] / ours["seconds"], least=speed)
    yield Target("CASSCF: peak memory over PySCF's", case, ours["peak_bytes"] / theirs["peak_bytes"])


def _selected(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """The run fails unless PySCF calls it converged."""
    case = "n2_10_26"
    found = _casscf(case, settings, "--max-dets", 100_000, "--package", inputs.python_package())
    yield Target(
        "selected CASSCF: largest orbital gradient", case, found["gradient"], most=3.2e-4, is_check=True
    )
    yield Target("selected CASSCF: energy", case, found["energy"])
    yield Target("selected CASSCF: seconds", case, found["seconds"])


def _study(case: str, repeats: int, speed: float | None, slow: bool = False) -> Study:
    return Study(f"cas_{case}", "casscf", functools.partial(_compare, case, repeats, speed), ("pyscf",), slow)


STUDIES = [
    *(_study(case, 5, 1) for case in ("n2_6_6", "ch2_triplet_6_6", "ch2_average_6_6")),
    _study("n2_10_10", 3, None),
    _study("c2h6_14_14", 1, 2, slow=True),
    Study("cas_n2_10_26", "casscf", _selected, ("pyscf",)),
]
