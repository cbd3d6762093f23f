"""Runs each check of the files pyscf_*checks.py under PySCF's interpreter, which has no pytest."""

import re
import subprocess
from pathlib import Path

import programs
import pytest

CHECKS = {
    name: path
    for path in sorted(Path(__file__).parent.glob("pyscf_*checks.py"))
    for name in re.findall(r"^def check_(\w+)", path.read_text(), re.MULTILINE)
}


@pytest.fixture(scope="module")
def run(pyscf_python, bin_dir):
    environment = programs.python_environment(pyscf_python) | {"OMP_NUM_THREADS": "1"}

    def run(*arguments):
        command = [pyscf_python, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr

    return run


@pytest.mark.parametrize("name", CHECKS)
def test_with_pyscf(run, name):
    run(CHECKS[name], name)


@pytest.mark.parametrize("order", ["sigmaq, h5py, pyscf.mcscf", "pyscf.mcscf, h5py, sigmaq"])
def test_either_import_order_gives_one_openmp_and_working_hdf5(run, tmp_path, order):
    script = f"""
import {order}, sys, pyscf.lib
hamiltonian = sigmaq.read(sys.argv[1], active=7)
pyscf.lib.num_threads(3)
found = sigmaq.solve(hamiltonian, threads=2)
assert pyscf.lib.num_threads() == 3
found.wave_function.write(sys.argv[2], hamiltonian)
assert abs(sigmaq.solve(sys.argv[2]).energies - found.energies) < 1e-8
assert h5py.File(sys.argv[2])["mo"].attrs["mo_num"] == sigmaq.read(sys.argv[1]).orbitals
assert len({{line.split()[-1] for line in open("/proc/self/maps") if "libgomp" in line}}) == 1
"""
    run("-c", script, programs.ROOT / "scripts" / "molecules" / "nh3_631g.fcidump.gz", tmp_path / "out.h5")
