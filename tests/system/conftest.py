"""Fixtures for the tests that run the real programs."""

import importlib
import os
import shutil
import sys
from pathlib import Path

# Set before numpy loads: BLAS threads that spin would starve the programs under test.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import programs  # noqa: E402
import pytest  # noqa: E402

pytest.register_assert_rewrite("submitting")


@pytest.fixture(scope="session")
def bin_dir() -> Path:
    """The folder of the programs: $SIGMAQ_BIN, or build/bin."""
    if not programs.BIN.is_dir():
        pytest.fail(f"{programs.BIN} does not exist: run scripts/build, or set SIGMAQ_BIN")
    return programs.BIN


@pytest.fixture(scope="session")
def sigmaq(bin_dir):
    """sigmaq("info", file) runs the master and returns the finished process, whatever its status."""
    return programs.sigmaq


@pytest.fixture(scope="session")
def solve(bin_dir):
    """solve(file, "--roots", 3) runs `sigmaq solve`, demands exit status 0, and returns its JSON."""
    return programs.solve


@pytest.fixture(scope="session")
def pyscf_python() -> Path:
    """An interpreter that has PySCF: $SIGMAQ_PYSCF, or the one that `scripts/install pyscf` makes."""
    if named := os.environ.get("SIGMAQ_PYSCF"):
        return Path(shutil.which(named) or pytest.fail(f"SIGMAQ_PYSCF={named} is not a program")).absolute()
    python = programs.ROOT / "build-pyscf" / "bin" / "python"
    if not python.exists():
        pytest.skip("PySCF is absent: run `scripts/install pyscf`, or set SIGMAQ_PYSCF")
    return python


@pytest.fixture(scope="session")
def package(bin_dir):
    """The Python package that was built beside the programs."""
    programs.python_environment(sys.executable)
    sys.path.insert(0, str(programs.PACKAGES))
    return importlib.import_module("sigmaq")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of large inputs beside the repository. A test that asks for it is skipped without it."""
    folder = programs.ROOT.parent / "shared"
    if not (folder / "workloads").is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
