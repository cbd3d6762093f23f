"""What `select` writes with and without natural orbitals, and which files may then be used together."""

import ctypes
import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from models import random_list, random_model, write_determinants, write_fcidump
from programs import ROOT, energies, select, sigmaq, solve
from test_densities import Trexio

MODEL = random_model(1, 10, (4, 4), irreps=[0, 1, 0, 2, 1, 0, 3, 2, 0, 1])
NATURAL = ["--natural-orbitals", "--max-dets", 150, "--tol", 1e-8]
WINDOW = ["--frozen", 1, "--active", 8]

# The orbitals are scrambled, so that determinants in the wrong ones give a far higher energy.
MOLECULE = """
import runpy, sys, h5py, numpy as np, scipy.linalg
from pyscf import gto, scf, tools
write_trexio = runpy.run_path(sys.argv[1])["write_trexio"]
atoms = "Be 0 0 0; H 0 0 2.5; H 0 2.4 -0.8"
rhf = scf.RHF(gto.M(atom=atoms, basis="ccecp-cc-pvdz", ecp="ccecp", unit="bohr", verbose=0)).run()
turn = 0.2 * np.random.default_rng(1).normal(size=(7, 7))
rhf.mo_coeff[:, :7] = rhf.mo_coeff[:, :7] @ scipy.linalg.expm(turn - turn.T)
write_trexio("in.h5", rhf, integrals=True)
write_trexio("no_integrals.h5", rhf)
tools.fcidump.from_scf(rhf, "in.fcidump")
with h5py.File("in.h5", "r+") as file:
    file["mo_1e_int/mo_1e_int_kinetic"] = rhf.mo_coeff.T @ rhf.mol.intor("int1e_kin") @ rhf.mo_coeff
    file["rdm/rdm_1e"] = np.diag(rhf.mo_occ)
    file["mo"].create_dataset("mo_symmetry", data=["A"] * rhf.mol.nao, dtype=h5py.string_dtype("ascii"))
moved = scf.RHF(rhf.mol.set_geom_(atoms.replace("2.5", "2.55"), inplace=False)).run()
write_trexio("moved.h5", moved, integrals=True)
tools.fcidump.from_scf(moved, "moved.fcidump")
"""


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def names_in(file, field):
    buffers = [ctypes.create_string_buffer(64) for _ in range(file.orbitals)]
    pointers = (ctypes.c_char_p * len(buffers))(*map(ctypes.addressof, buffers))
    assert getattr(file.library, f"trexio_read_{field}")(file.file, pointers, 63) == 0
    return [buffer.value.decode() for buffer in buffers]


def square(file, field):
    return file.read(field, [int(file.orbitals)] * 2)


def energy_in(path):
    """From the file's own integrals and density matrices."""
    with Trexio(path) as file:
        eri = file.sparse("mo_2e_int_eri")
        for axes in [(2, 1, 0, 3), (0, 3, 2, 1), (1, 0, 3, 2)]:
            eri = np.where(eri != 0, eri, eri.transpose(axes))
        one_body = np.vdot(square(file, "mo_1e_int_core_hamiltonian"), square(file, "rdm_1e"))
        return file.read("nucleus_repulsion", ()) + one_body + np.vdot(eri, file.sparse("rdm_2e")) / 2


@pytest.fixture
def dump(tmp_path):
    return write_fcidump(tmp_path / "h", MODEL)


@pytest.fixture(scope="module")
def molecule(pyscf_python, tmp_path_factory):
    """A folder with PySCF's files and out.h5, and the energy of out.h5."""
    folder = tmp_path_factory.mktemp("natural")
    command = [pyscf_python, "-c", MOLECULE, ROOT / "master" / "python" / "sigmaq" / "from_pyscf.py"]
    subprocess.run(command, check=True, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"})
    (energy,) = energies(select(folder / "in.h5", *NATURAL, "--active", 7, "--output", folder / "out.h5"))
    return folder, energy


@pytest.mark.parametrize("orbitals", [[], ["--natural-orbitals"]])
@pytest.mark.parametrize("states", [[], ["--roots", 2, "--irrep", "all"], ["--multiplicity", 3]])
def test_arrays_reproduce_the_selected_energies_in_the_orbitals_of_the_input(
    dump, tmp_path, orbitals, states
):
    files = ["--rdm", tmp_path, "--rdm-spin", "--output", tmp_path / "out.h5"]
    result = select(dump, *NATURAL[1:], *orbitals, *states, *files)
    assert result["natural_orbitals"] == bool(orbitals)
    for k, energy in enumerate(energies(result), 1):
        one, two, aa, ab, bb = (
            np.load(tmp_path / f"state{k}.rdm{name}.npy") for name in ("1", "2", "2aa", "2ab", "2bb")
        )
        found = MODEL.core + np.vdot(MODEL.h, one) + np.vdot(MODEL.eri, two) / 2
        assert found == pytest.approx(energy, abs=1e-10)
        np.testing.assert_allclose(aa + ab + ab.transpose(2, 3, 0, 1) + bb, two, atol=1e-12)


@pytest.mark.parametrize("name", ["out.h5", "out.trexio/"])
@pytest.mark.parametrize("window", [[], WINDOW])
def test_solve_and_select_go_on_from_an_output_in_natural_orbitals(dump, tmp_path, name, window):
    first = select(dump, *NATURAL, *window, "--roots", 2, "--output", f"{tmp_path}/{name}")
    again = solve(tmp_path / name, "--roots", 2, "--tol", 1e-8)
    assert again["determinants"] == first["determinants"]
    assert energies(again) == pytest.approx(energies(first), abs=1e-10)
    exact = energies(solve(dump, *window, "--irrep", 1, "--tol", 1e-8))[0]
    assert energies(solve(tmp_path / name, "--space", "full", "--irrep", 1))[0] == pytest.approx(
        exact, abs=1e-8
    )
    further = select(tmp_path / name, "--roots", 2, "--max-dets", 400)
    assert all(np.less(energies(further), energies(first)))
    with Trexio(tmp_path / name) as file:
        classes = ["Core", *["Active"] * 8, "Deleted"] if window else ["Active"] * 10
        assert names_in(file, "mo_class") == classes
        assert sorted(map(int, names_in(file, "mo_symmetry"))) == sorted(MODEL.irreps + 1)


def test_a_second_rotation_keeps_the_classes_and_the_hamiltonian(dump, tmp_path):
    select(dump, *NATURAL, *WINDOW, "--output", f"{tmp_path}/first/")
    second = select(tmp_path / "first", *NATURAL, "--output", tmp_path / "second.h5")
    assert energies(solve(tmp_path / "second.h5")) == pytest.approx(energies(second), abs=1e-9)
    whole = solve(tmp_path / "second.h5", "--space", "full", "--irrep", 1)
    assert energies(whole) == pytest.approx(energies(solve(dump, *WINDOW, "--irrep", 1)), abs=1e-8)


@pytest.mark.parametrize("rdm", ["out", "other"])
def test_matrices_in_trexio_are_in_the_orbitals_of_their_own_file(dump, tmp_path, rdm):
    files = ["--output", tmp_path / "out.h5", "--rdm", tmp_path / f"{rdm}.h5"]
    result = select(dump, *NATURAL, *WINDOW, "--roots", 2, *files)
    paths = [tmp_path / f"{rdm}.h5", tmp_path / f"{rdm}.state2.h5"]
    assert [energy_in(path) for path in paths] == pytest.approx(energies(result), abs=1e-10)
    with Trexio(paths[0]) as first, Trexio(paths[1]) as second:
        for file in (first, second):
            assert np.allclose(square(file, "mo_1e_int_core_hamiltonian"), MODEL.h) == (rdm == "other")
        if rdm == "out":
            mean = (square(first, "rdm_1e") + square(second, "rdm_1e")) / 2
            np.testing.assert_allclose(first.read("mo_occupation", 10), mean.diagonal(), atol=1e-12)


def test_determinants_in_other_orbitals_are_refused_unless_they_are_only_a_guess(dump, tmp_path):
    out, plain = tmp_path / "out.h5", tmp_path / "plain.h5"
    select(dump, *NATURAL, "--output", out)
    select(dump, *NATURAL[1:], "--output", plain)
    for arguments in [
        ["solve", dump, "--dets", out],
        ["solve", out, "--dets", plain],
        ["select", dump, "--max-dets", 300, "--dets", out],
        ["select", plain, "--max-dets", 300, "--guess", out],
    ]:
        assert_refused(sigmaq(*arguments), "is over other orbitals")
    assert "may be a poor guess" in sigmaq("solve", dump, "--guess", out).stderr
    assert energies(solve(dump, "--guess", out)) == pytest.approx(energies(solve(dump)), abs=1e-8)
    assert "other orbitals" not in sigmaq("solve", dump, "--dets", plain).stderr


def test_a_list_still_serves_after_a_change_of_signs_or_of_geometry(dump, tmp_path):
    stored = tmp_path / "stored.h5"
    dets = write_determinants(tmp_path / "dets", random_list(1, MODEL, 100))
    solve(dump, "--dets", dets, "--output", stored)
    signs = np.diag([1.0, -1, -1, 1, 1, -1, 1, 1, -1, 1])
    for model in (MODEL.rotated(signs), replace(MODEL, h=1.02 * MODEL.h)):
        other = write_fcidump(tmp_path / "other", replace(model, irreps=MODEL.irreps))
        assert energies(solve(other, "--dets", stored)) == pytest.approx(
            energies(solve(other, "--dets", dets)), abs=1e-8
        )


@pytest.mark.parametrize("name", ["out.h5", "text/"])
def test_the_coefficients_follow_the_integrals_and_nothing_stale_is_left(molecule, name):
    folder, _ = molecule
    if name == "text/":
        select(folder / "in.h5", *NATURAL, "--frozen", 1, "--output", f"{folder}/{name}")
    with Trexio(folder / "in.h5") as old, Trexio(folder / name) as new:
        rotation = np.linalg.solve(square(old, "mo_coefficient").T, square(new, "mo_coefficient").T)
        assert abs(rotation - np.eye(len(rotation))).max() > 0.3
        np.testing.assert_allclose(
            rotation.T @ square(old, "mo_1e_int_core_hamiltonian") @ rotation,
            square(new, "mo_1e_int_core_hamiltonian"),
            atol=1e-9,
        )
        assert names_in(new, "mo_symmetry") == names_in(old, "mo_symmetry")
        for field in ("mo_energy", "mo_1e_int_kinetic", "rdm_1e"):
            assert (old.has(field), new.has(field)) == (True, False)


def vmc(*arguments, blocks=2):
    bare = ["--method", "vmc", "--jastrow", "none", "--no-cusp", "--walkers", 16, "--threads", 1, "--seed", 1]
    return sigmaq("qmc", *arguments, *bare, "--blocks", blocks, "--json", "-", cwd=arguments[0].parent)


def test_qmc_samples_the_selected_wave_function(molecule):
    folder, energy = molecule
    select(folder / "out.h5", *NATURAL, "--output", f"{folder}/again/")
    for file, exact in [("out.h5", energy), ("again", energies(solve(folder / "again"))[0])]:
        result = json.loads(vmc(folder / file, blocks=40).stdout)
        assert result["error"] < 0.01
        assert result["energy"] == pytest.approx(exact, abs=4 * result["error"])


def test_qmc_refuses_a_wave_function_in_other_orbitals(molecule):
    folder, _ = molecule
    select(folder / "in.fcidump", *NATURAL, "--active", 7, "--output", folder / "bare.h5")
    select(folder / "in.fcidump", *NATURAL[1:], "--active", 7, "--output", folder / "plain.h5")
    for file, states, cause in [
        ("no_integrals.h5", "out.h5", "mo.coefficient differ"),
        ("in.h5", "bare.h5", "one-electron integrals differ"),
        ("no_integrals.h5", "bare.h5", "mo.type"),
        ("out.h5", "plain.h5", "one-electron integrals differ"),
    ]:
        assert_refused(vmc(folder / file, "--wave-function", folder / states), cause)
    for file, states in [("in.h5", "plain.h5"), ("no_integrals.h5", "plain.h5"), ("out.h5", "out.h5")]:
        assert vmc(folder / file, "--wave-function", folder / states).returncode == 0


@pytest.mark.parametrize("window", [[], WINDOW])
def test_a_stored_wave_function_brings_its_rotation_to_every_command(dump, tmp_path, window):
    stored, again = tmp_path / "stored.wf", tmp_path / "again.wf"
    first = select(dump, *window, *NATURAL, "--output", stored, "--rdm", tmp_path / "first")
    solved = solve(
        dump, *window, "--dets", stored, "--tol", 1e-8, "--output", again, "--rdm", tmp_path / "second"
    )
    assert energies(solved) == pytest.approx(energies(first), abs=1e-9)
    assert energies(solve(dump, *window, "--dets", again)) == pytest.approx(energies(first), abs=1e-8)
    matrices = [np.load(tmp_path / f"{name}.state1.rdm2.npy") for name in ("first", "second")]
    assert matrices[1] == pytest.approx(matrices[0], abs=1e-6)
    for option in ("--dets", "--guess"):
        further = select(dump, *window, option, stored, "--max-dets", 400)
        assert further["natural_orbitals"]
        assert energies(further) < energies(first)
    assert "may be a poor guess" in sigmaq("solve", dump, *window, "--guess", stored).stderr


def test_a_stored_wave_function_is_refused_where_its_rotation_cannot_be_applied(dump, tmp_path):
    natural, plain = tmp_path / "natural.wf", tmp_path / "plain.wf"
    select(dump, *NATURAL, "--output", natural)
    select(dump, *NATURAL, "--output", tmp_path / "natural.h5")
    select(dump, *NATURAL[1:], "--output", plain)
    other = write_fcidump(tmp_path / "other", replace(MODEL, h=1.02 * MODEL.h))
    assert_refused(sigmaq("solve", other, "--dets", natural), "is over other orbitals")
    assert_refused(sigmaq("solve", tmp_path / "natural.h5", "--dets", plain), "is over other orbitals")
    assert_refused(
        sigmaq("select", dump, "--max-dets", 400, "--dets", plain, "--guess", natural), "other orbitals"
    )
    assert "by the numbers of their orbitals" in sigmaq("solve", other, "--dets", plain).stderr
    own = [solve(tmp_path / "natural.h5", *options) for options in ([], ["--dets", natural])]
    assert energies(own[1]) == pytest.approx(energies(own[0]), abs=1e-8)


@pytest.mark.parametrize("name", ["stored.wf", "stored.h5"])
def test_orbitals_that_only_the_repulsion_tells_apart_are_refused(tmp_path, name):
    model = replace(random_model(2, 6, (2, 2)), h=np.diag([-1.0, 0.2, 0.2, 0.2, 1, 1]))
    turn = np.eye(6)
    turn[1:3, 1:3] = [[0.6, 0.8], [-0.8, 0.6]]
    select(write_fcidump(tmp_path / "h", model), "--max-dets", 40, "--output", tmp_path / name)
    turned = write_fcidump(tmp_path / "turned", model.rotated(turn))
    assert_refused(sigmaq("solve", turned, "--dets", tmp_path / name), "two-electron integrals differ")


def test_python_applies_a_wave_functions_rotation_or_refuses_it(package, dump, tmp_path):
    whole = package.read(dump)
    hamiltonian = whole.active_space(1, 8)
    result = package.select(hamiltonian, 150, natural_orbitals=True, tol=1e-8)
    states, rotated = result.wave_function, hamiltonian.rotated(result.natural_orbitals)
    for name in ("stored.wf", "stored.h5"):
        states.write(tmp_path / name, hamiltonian)
    read_back = package.WaveFunction.read(tmp_path / "stored.wf", hamiltonian)
    for found in [
        package.solve(hamiltonian, states.determinants).energies,
        package.solve(hamiltonian, read_back.determinants, guess=read_back).energies,
        package.solve(rotated, states.determinants).energies,
        package.solve(tmp_path / "stored.h5").energies,
        energies(solve(dump, *WINDOW, "--dets", tmp_path / "stored.wf")),
    ]:
        assert found == pytest.approx(result.energies, abs=1e-8)
    in_other_orbitals = package.select(rotated, 150).wave_function
    for call in [
        lambda: package.solve(hamiltonian, in_other_orbitals.determinants),
        lambda: package.select(hamiltonian, 300, guess=in_other_orbitals),
        lambda: package.solve(hamiltonian, guess=states, follows_guess=True),
        lambda: package.WaveFunction.read(tmp_path / "stored.h5", hamiltonian),
        lambda: in_other_orbitals.write(tmp_path / "wrong.wf", hamiltonian),
    ]:
        with pytest.raises(package.InputError, match="is over other orbitals"):
            call()


def test_qmc_turns_its_orbitals_for_a_stored_wave_function_and_refuses_another_geometry(molecule):
    folder, _ = molecule
    select("in.fcidump", "--active", 7, *NATURAL, "--output", "natural.wf", cwd=folder)
    expected = energies(solve("in.fcidump", "--active", 7, "--dets", "natural.wf", cwd=folder))[0]
    for file in ("in.h5", "no_integrals.h5"):
        found = json.loads(vmc(folder / file, "--wave-function", folder / "natural.wf", blocks=40).stdout)
        assert found["error"] < 0.01
        assert found["energy"] == pytest.approx(expected, abs=4 * found["error"])
    for source in ("moved.h5", "moved.fcidump"):
        solve(source, "--active", 5, "--output", "moved.wf", cwd=folder)
        for file in ("in.h5", "no_integrals.h5"):
            assert_refused(
                vmc(folder / file, "--wave-function", folder / "moved.wf"), "is over other orbitals"
            )


def test_a_list_is_refused_in_other_orbitals_of_a_hamiltonian_that_was_computed_again(dump, tmp_path):
    select(dump, *NATURAL, "--output", tmp_path / "natural.h5")
    select(dump, *NATURAL[1:], "--output", tmp_path / "plain.wf")
    again = replace(MODEL, h=(1 + 1e-5) * MODEL.h)
    turn = np.eye(10)
    turn[np.ix_([2, 5], [2, 5])] = [[0.6, 0.8], [-0.8, 0.6]]
    for model, states in (again, "natural.h5"), (again.rotated(turn), "plain.wf"):
        other = write_fcidump(tmp_path / "other", model)
        assert_refused(sigmaq("solve", other, "--dets", tmp_path / states), "would mean other states")


def test_a_rotation_is_not_applied_to_orbitals_with_a_sign_that_only_the_repulsion_shows(tmp_path):
    model = replace(random_model(2, 6, (2, 2)), h=np.diag(np.linspace(-1, 1, 6)))
    select(write_fcidump(tmp_path / "h", model), *NATURAL[:2], 40, "--output", tmp_path / "stored.wf")
    flipped = write_fcidump(tmp_path / "flipped", model.rotated(np.diag([1.0, 1, -1, 1, 1, 1])))
    assert_refused(sigmaq("solve", flipped, "--dets", tmp_path / "stored.wf"), "is over other orbitals")
