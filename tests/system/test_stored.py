"""What earlier releases stored still opens. The files in the folder `stored` must never be written again."""

import json
import shutil
from pathlib import Path

import pytest
from exact import exact_energies
from models import random_model
from programs import energies, select, sigmaq, solve

STORED = Path(__file__).parent / "stored" / "irreps"
INTEGRALS = STORED / "fcidump.gz"
# The file has ISYM=1, and the second and third states are of irrep 2.
LOWEST = exact_energies(random_model(5, 8, (2, 2), [0, 1, 0, 2, 1, 3, 0, 2]), roots=3)


@pytest.mark.parametrize("name", ["solve-1", "solve-2", "solve-3", "solve-3-slaves"])
def test_a_solves_checkpoint_resumes_and_ends_at_the_lowest_states_of_all_irreps(bin_dir, tmp_path, name):
    result = solve(INTEGRALS, "--roots", 3, "--checkpoint", shutil.copytree(STORED / name, tmp_path / name))
    assert result["resumed_iterations"] > 3
    assert energies(result) == pytest.approx(LOWEST, abs=1e-8)


def test_the_checkpoint_of_a_list_on_slaves_resumes_in_its_order_of_determinants(bin_dir, tmp_path):
    """It had converged, so in the right order its roots need only be multiplied again."""
    folder = shutil.copytree(STORED / "list-3-slaves", tmp_path / "saved")
    result = solve(
        INTEGRALS, "--dets", STORED / "natural-2.wf", "--irrep", 1, "--roots", 2, "--checkpoint", folder
    )
    assert result["resumed_iterations"] == result["iterations"] - 1 > 0
    assert energies(result) == pytest.approx([-4.9006680930, -4.4360217255], abs=1e-8)


@pytest.mark.parametrize("name", ["select-1", "select-2", "select-3"])
def test_a_selections_checkpoint_resumes_and_ends_at_the_lowest_states_of_all_irreps(bin_dir, tmp_path, name):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    result = select(INTEGRALS, "--roots", 3, "--pt2-below", 1e-11, "--checkpoint", folder)
    assert result["resumed_iterations"] > 3
    assert energies(result) == pytest.approx(LOWEST, abs=1e-8)


def test_a_selections_checkpoint_resumes_between_two_trials_of_orbitals(bin_dir, tmp_path):
    folder = shutil.copytree(STORED.parent / "trials-3", tmp_path / "saved")
    dump = folder / "fcidump.gz"
    done = sigmaq("select", dump, "--max-dets", 1200, "--checkpoint", folder, "--json", "-")
    assert "resuming" in done.stderr and "trial of orbitals (natural)" not in done.stderr
    (state,) = json.loads(done.stdout)["states"]
    assert abs(state["extrapolated"] - energies(solve(dump))[0]) < 3 * state["extrapolated_error"] < 0.03


def test_a_wave_function_of_version_2_opens_with_its_rotation(bin_dir):
    result = solve(INTEGRALS, "--dets", STORED / "natural-2.wf", "--irrep", 1)
    assert result["natural_orbitals"]
    assert energies(result) == pytest.approx([-4.9006680930], abs=1e-8)
