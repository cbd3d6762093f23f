"""The README's example, solved by copies that are installed outside the checkout."""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import installation

from benchmark.cases import all_cases
from benchmark.inputs import Inputs, Unavailable
from benchmark.processes import Failed
from benchmark.settings import SCRIPTS, Settings
from benchmark.studies import Study
from benchmark.targets import Target

Energies = dict[str, list[float]]


def _from_deb(settings: Settings, folder: Path) -> Energies:
    prefix = installation.unpack_deb(installation.make_deb(settings.programs.parent, folder), folder)
    packages = prefix / "lib" / "python3" / "dist-packages"
    return {
        ".deb, command": installation.energies_by_command(prefix, folder, 3),
        ".deb, Python": installation.energies_by_python(Path(sys.executable), folder, 3, PYTHONPATH=packages),
    }


def _from_git(settings: Settings, folder: Path) -> Energies:
    python = SCRIPTS.parent / "build-pyscf" / "bin" / "python"
    if not python.exists():
        raise Unavailable("it needs scikit-build-core: run `scripts/install pyscf`")
    installed = installation.pip_install_from_git(python, settings.programs.parent, folder)
    return {"git URL, Python": installation.energies_by_python(installed, folder, 3)}


def _check(
    install: Callable[[Settings, Path], Energies], inputs: Inputs, settings: Settings
) -> Iterator[Target]:
    reference = next(case.space.energy for case in all_cases() if case.name == "nh3_631g")
    assert reference is not None
    with tempfile.TemporaryDirectory() as folder:
        try:
            found = install(settings, Path(folder))
        except (OSError, RuntimeError) as error:
            raise Failed(str(error).strip().rpartition("\n")[2]) from error
    for way, energies in found.items():
        yield Target(
            "installed: error of the README's example",
            way,
            abs(energies[0] - reference),
            most=1e-7,
            is_check=True,
        )


STUDIES = [
    Study("installed_deb", "installed", functools.partial(_check, _from_deb)),
    Study("installed_git", "installed", functools.partial(_check, _from_git), slow=True),
]
