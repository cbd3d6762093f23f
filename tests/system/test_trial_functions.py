"""Trial functions from PySCF, through the converter and TREXIO, against PySCF's own numbers."""

import json
import os
import subprocess
from pathlib import Path

import libtrexio
import numpy as np
import programs
import pytest

BARE = ["--jastrow", "none", "--no-cusp"]


@pytest.fixture(scope="module")
def folder(pyscf_python, tmp_path_factory):
    path = tmp_path_factory.mktemp("trial")
    script = Path(__file__).with_name("trial_cases.py")
    subprocess.run([pyscf_python, script, path], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return path


@pytest.fixture(scope="module")
def answers(folder):
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture
def run_qmc(sigmaq, tmp_path_factory):
    def run(*arguments):
        place = ["--run-dir", tmp_path_factory.mktemp("run") / "run"]
        return sigmaq("qmc", *arguments, "--seed", 1, "--threads", 1, "--json", "-", *place)

    return run


@pytest.fixture
def vmc(run_qmc):
    def run(*arguments, blocks, error):
        """A block has 1,024 samples, and `error` bounds the standard error."""
        done = run_qmc(*arguments, "--method", "vmc", "--walkers", 16, "--blocks", blocks)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["error"] < error
        return result

    return run


@pytest.fixture
def fingerprint(vmc):
    """The energy of a few steps, which are the same for equal wave functions."""
    return lambda file, state: vmc(file, "--state", state, *BARE, blocks=2, error=1)["energy"]


def assert_energy(result, exact):
    """The random numbers depend on the processor, so the bound is four standard errors."""
    assert result["energy"] == pytest.approx(exact, abs=4 * result["error"])


def orbitals_at(file, points):
    np.savetxt(file.with_suffix(".points"), points)
    command = [programs.BIN / "qmc-walk", "orbitals", file, file.with_suffix(".points")]
    return np.loadtxt(subprocess.check_output(command, text=True).splitlines())


@pytest.mark.parametrize("name", ["spherical", "cartesian"])
def test_orbitals_gradients_and_laplacians_up_to_g_match_pyscf(folder, answers, name):
    found = orbitals_at(folder / f"{name}.h5", answers[name]["points"])
    assert found == pytest.approx(np.array(answers[name]["fields"]), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("no_angular_factors", "lih"),
        ("moved_factors", "lih"),
        ("junk_shell_factors", "cartesian"),
        ("reversed_orbitals", "lih"),
        ("only_energies", "lih"),
    ],
)
def test_other_writers_habits_give_the_same_occupied_orbitals(folder, name, clean):
    found, expected = (orbitals_at(folder / f"{file}.h5", [[0.3, 0.9, 1.1]]) for file in (name, clean))
    assert np.sort(found, axis=0) == pytest.approx(np.sort(expected, axis=0), abs=1e-10)


@pytest.mark.parametrize(
    ("name", "clean", "state"),
    [
        ("interleaved_singlet", "singlet", 1),
        ("interleaved_nearly_singlet", "nearly_singlet", 1),
        ("interleaved_doublet", "doublet", 1),
        ("uncounted_states", "casscf", 2),
    ],
)
def test_other_writers_habits_give_the_same_determinants(folder, fingerprint, name, clean, state):
    assert fingerprint(folder / f"{name}.h5", state) == pytest.approx(
        fingerprint(folder / f"{clean}.h5", state), abs=1e-8
    )


@pytest.mark.parametrize("name", ["mixed_spins", "own_mixed_spins"])
def test_a_state_of_mixed_spins_keeps_its_signs(folder, answers, vmc, name):
    assert_energy(
        vmc(folder / f"{name}.h5", *BARE, blocks=100, error=0.005), answers["mixed_spins"]["energy"]
    )


def test_vmc_of_one_determinant_gives_the_scf_energy_and_dipole(folder, answers, vmc):
    result = vmc(folder / "lih.h5", *BARE, blocks=6000, error=0.003)
    assert_energy(result, answers["lih"]["energy"])
    assert result["dipole"] == pytest.approx(answers["lih"]["dipole"], abs=4 * max(result["dipole_error"]))


@pytest.mark.parametrize(
    ("name", "blocks"),
    [("rohf", 1000), ("uhf", 500), ("hcl_ccecp", 250), ("hcl_lanl", 400), ("tungsten", 1200)],
)
def test_vmc_gives_the_scf_energy_of_open_shells_ghosts_and_pseudopotentials(
    folder, answers, vmc, name, blocks
):
    assert_energy(vmc(folder / f"{name}.h5", *BARE, blocks=blocks, error=0.008), answers[name]["energy"])


def test_nuclear_charges_may_include_the_cores(folder, answers, vmc):
    assert_energy(
        vmc(folder / "full_charges.h5", *BARE, blocks=150, error=0.03), answers["hcl_ccecp"]["energy"]
    )


@pytest.mark.parametrize(("name", "blocks"), [("lih_states", 1000), ("hcl_states", 600)])
@pytest.mark.parametrize("state", [1, 2])
def test_vmc_of_hundreds_of_determinants_gives_their_energy(folder, answers, vmc, name, blocks, state):
    result = vmc(folder / f"{name}.h5", "--state", state, *BARE, blocks=blocks, error=0.03)
    assert_energy(result, answers[name]["energies"][state - 1])


def test_the_converter_gives_each_state_a_file_for_later_releases_of_libtrexio(folder, vmc, fingerprint):
    first, second = folder / "lih_states.h5", folder / "lih_states.state2.h5"
    linked = vmc(first, "--wave-function", second, *BARE, blocks=2, error=1)["energy"]
    assert linked == pytest.approx(fingerprint(first, 2), abs=1e-8)
    if not libtrexio.NEWEST.exists():
        pytest.skip("the newest libtrexio is absent: run `scripts/install trexio`")
    names = libtrexio.read(libtrexio.NEWEST, first, ("names", "state_file_name", 2))
    assert names == [[first.name, second.name]]
    for state, path in enumerate([first, second]):
        [(_, words, coefficients)] = libtrexio.read(libtrexio.OLDEST, first, ("state", state))
        number, found = libtrexio.read(libtrexio.NEWEST, path, ("numbers", "state_id"), ("state", state))
        assert (number, found[0]) == (state, 2)
        assert np.array_equal(found[1], words)
        assert np.array_equal(found[2], coefficients)


@pytest.mark.parametrize("output", ["states.h5", "states.wf"])
def test_a_solve_with_frozen_orbitals_goes_straight_into_vmc(folder, answers, solve, vmc, tmp_path, output):
    source, states = folder / "beh2.h5", tmp_path / output
    solved = programs.energies(solve(source, "--frozen", 1, "--active", 8, "--roots", 2, "--output", states))
    assert solved[0] == pytest.approx(answers["beh2"]["frozen"], abs=1e-7)
    given = [states] if output.endswith(".h5") else [source, "--wave-function", states]
    assert_energy(vmc(*given, "--state", 2, *BARE, blocks=400, error=0.004), solved[1])


def test_the_defaults_find_most_of_the_correlation_energy(folder, answers, vmc):
    result = vmc(folder / "lih.h5", blocks=1200, error=0.001)
    exact = -8.0705
    assert exact < result["energy"] < exact + 0.1 * (answers["lih"]["energy"] - exact)
    assert result["variance"] < 0.06


def test_the_unoptimised_jastrow_factor_helps_even_a_dense_atom(folder, answers, vmc):
    result = vmc(folder / "argon.h5", "--no-optimise", blocks=400, error=0.05)
    assert result["energy"] < answers["argon"]["energy"] - 4 * result["error"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("periodic", "periodic"),
        ("complex", "complex"),
        ("slater", "Slater"),
        ("numerical", "Numerical"),
        ("h_shell", "l = 5"),
        ("angstrom", "orthonormal"),
        ("no_basis", "no basis set"),
        ("wrong_kind", "Cartesian functions"),
        ("far_shell", "basis.nucleus_index"),
        ("negative_exponent", "exponent"),
        ("open_singlet", "mo.occupation"),
        ("unmarked_spins", "mo.spin"),
        ("shifted_powers", "ecp.power"),
        ("shifted_lanl", "ecp.power"),
        ("shifted_stuttgart", "ecp.power"),
        ("lost_ecp", "no pseudopotential"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(folder, run_qmc, name, cause):
    done = run_qmc(folder / f"{name}.h5", "--method", "vmc")
    assert done.returncode == 2
    assert cause in done.stderr.partition(f"{name}.h5: ")[2]


def test_determinants_of_another_molecule_or_a_missing_state_are_refused(folder, run_qmc):
    other = run_qmc(folder / "lih.h5", "--method", "vmc", "--wave-function", folder / "hcl_states.h5")
    assert other.returncode == 2
    assert "hcl_states.h5" in other.stderr
    missing = run_qmc(folder / "lih_states.h5", "--method", "vmc", "--state", 3)
    assert missing.returncode == 2
    assert "no state 3" in missing.stderr


def test_the_converter_refuses_what_the_file_cannot_hold(folder, answers):
    for cause, message in answers["refusals"].items():
        assert cause in message
    assert not list(folder.glob("refused*"))


@pytest.fixture
def convert(folder, pyscf_python, tmp_path):
    def run(name, *options):
        converter = programs.ROOT / "master" / "python" / "sigmaq" / "from_pyscf.py"
        command = [pyscf_python, converter, folder / f"{name}.chk", tmp_path / "converted.h5", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(
    ("words", "direct", "state"),
    [(["lih"], "lih", 1), (["casscf"], "casscf", 2), (["casscf_without_ci", "--scf"], "before_casscf", 1)],
)
def test_a_checkpoint_gives_the_same_wave_function(
    folder, convert, fingerprint, tmp_path, words, direct, state
):
    assert convert(*words).returncode == 0
    expected = fingerprint(folder / f"{direct}.h5", state)
    assert fingerprint(tmp_path / "converted.h5", state) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("name", "cause"), [("crystal", "periodic"), ("casscf_without_ci", "chk_ci")])
def test_a_checkpoint_that_would_be_misread_is_refused(convert, tmp_path, name, cause):
    done = convert(name)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "converted.h5").exists()
