"""`sigmaq select` where electrons are strongly correlated: its starts, its orbitals and its doubts."""

import json
import signal
import subprocess
from dataclasses import replace

import exact
import numpy as np
import pytest
from benchmark.stored_states import read_states
from benchmark.studies.strong_correlation import LAST_DIGIT, TRAPS
from cluster import succeeds
from models import full_space, hubbard, random_model, write_fcidump
from programs import BIN, ROOT, energies, select, sigmaq, solve
from test_select import of_states

pytest_plugins = ["cluster"]
pytestmark = pytest.mark.usefixtures("bin_dir")


def in_bands(sites):
    """A chain's orbitals alternate in parity. A band at zero would look like a missing integral."""
    model = sites.rotated(np.linalg.eigh(sites.h)[1])
    parities = np.arange(model.orbitals) % 2
    allowed = np.bitwise_xor.outer(*[np.bitwise_xor.outer(parities, parities)] * 2) == 0
    return replace(model, h=np.diag(model.h.diagonal() + 0.1), eri=model.eri * allowed, irreps=parities)


# Its high-spin state is one configuration of bands, and its singlet is spread over all of them.
CHAIN = in_bands(hubbard(8, (4, 4), 12.0, periodic=False))
SMALL = ["--max-dets", 1200]


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return write_fcidump(tmp_path_factory.mktemp("strong") / "h", CHAIN)


@pytest.fixture(scope="module")
def full_ci(chain):
    return solve(chain, "--roots", 3)


@pytest.fixture(scope="module")
def undisturbed(chain):
    return select(chain, *SMALL)


def assert_covers(result, expected):
    assert of_states(result, "s2") == pytest.approx([state["s2"] for state in expected], abs=1e-3)
    for state, right in zip(result["states"], expected, strict=True):
        assert state["irrep"] == right["irrep"]
        assert abs(state["extrapolated"] - right["energy"]) < 3 * state["extrapolated_error"] < 0.03


@pytest.mark.parametrize(
    "trap", [trap for trap in TRAPS if "faults" in trap.file], ids=lambda trap: trap.file[10:]
)
def test_selections_that_used_to_end_in_a_wrong_state(shared, trap):
    result = select(shared / "workloads" / trap.file, *trap.options.split())
    assert of_states(result, "s2") == pytest.approx(trap.spins_squared, abs=1e-3)
    for state, right in zip(result["states"], trap.energies, strict=True):
        assert (
            right is None or abs(state["extrapolated"] - right) < 3 * state["extrapolated_error"] + LAST_DIGIT
        )


def test_the_lowest_states_are_found_in_local_orbitals_and_keep_their_irreps(chain, full_ci):
    result = select(chain, "--roots", 3, "--max-dets", 1800)
    assert result["orbitals"].endswith("then optimised") and result["natural_orbitals"]
    assert_covers(result, full_ci["states"])
    for state, right in zip(result["states"][1:], full_ci["states"][1:], strict=True):
        for kind in ("with_pt2", "extrapolated"):
            error = abs(state[f"excitation_ev_{kind}"] - right["excitation_ev"])
            assert error < 3 * state[f"excitation_ev_{kind}_error"] < 0.3 * right["excitation_ev"]


def test_kept_orbitals_get_the_starts_and_no_false_confidence(chain, full_ci):
    """With a small PT2 alone, this would stop at once in the state of highest spin."""
    result = select(chain, "--keep-orbitals", "--pt2-below", 1e-3)
    assert result["orbitals"] == "as given" and not result["natural_orbitals"]
    assert energies(result) == pytest.approx(energies(full_ci)[:1], abs=3e-3)


@pytest.mark.parametrize("choice", [["--keep-orbitals"], ["--natural-orbitals"], ["--irrep", 1]])
def test_a_tiny_pt2_in_delocalised_orbitals_is_not_believed(tmp_path, choice):
    """There the mean field and its spin partners make a state that second order hardly sees beyond."""
    dump = write_fcidump(tmp_path / "h", in_bands(hubbard(10, (5, 5), 30.0, periodic=False)))
    (state,) = select(dump, *choice, "--max-dets", 6000)["states"]
    (right,) = energies(solve(dump, *(choice if "--irrep" in choice else [])))
    assert state["energy"] + state["pt2"] > right + abs(state["pt2"])
    if state["extrapolated"] is None:
        assert state["why_not_extrapolated"]
    else:
        assert abs(state["extrapolated"] - right) < 2 * state["extrapolated_error"]


def test_a_trial_that_has_no_room_for_the_spin_partners_does_not_end_the_selection(tmp_path):
    """One configuration of these 16 spins has 12,870 determinants, and a trial holds 8,000."""
    dump = write_fcidump(tmp_path / "h", hubbard(16, (8, 8), 20.0, periodic=False))
    result = select(dump, "--keep-orbitals", "--multiplicity", 1, "--max-dets", 30000)
    assert result["determinants"] > 12870 and of_states(result, "s2") == pytest.approx([0], abs=1e-3)


def test_densities_and_the_wave_function_go_with_the_inputs_orbitals(chain, tmp_path):
    result = select(chain, *SMALL, "--rdm", tmp_path, "--output", tmp_path / "out.wf")
    assert result["natural_orbitals"]
    one, two = (np.load(tmp_path / f"state1.rdm{order}.npy") for order in (1, 2))
    energy = np.sum(one * CHAIN.h) + np.sum(two * CHAIN.eri) / 2 + CHAIN.core
    assert [energy] == pytest.approx(energies(result), abs=1e-8)

    again = solve(chain, "--dets", tmp_path / "out.wf")
    assert energies(again) == pytest.approx(energies(result), abs=1e-8)
    assert of_states(again, "irrep") == of_states(result, "irrep")
    further = select(chain, "--guess", tmp_path / "out.wf", "--max-dets", 2000)
    assert energies(further) < energies(result)
    refused = sigmaq("solve", chain, "--dets", tmp_path / "out.wf", "--irrep", 1)
    assert refused.returncode == 2 and "mix irreps" in refused.stderr


def test_a_trexio_output_takes_the_place_of_the_input(chain, tmp_path):
    result = select(chain, *SMALL, "--output", tmp_path / "out.h5")
    assert energies(solve(tmp_path / "out.h5")) == pytest.approx(energies(result), abs=1e-8)


def test_an_irrep_that_is_asked_for_keeps_the_symmetry(chain, tmp_path):
    result = select(chain, "--irrep", 2, "--max-dets", 2400, "--output", tmp_path / "out.wf")
    assert energies(result) == pytest.approx(energies(solve(chain, "--irrep", 2)), abs=1e-3)
    again = solve(chain, "--dets", tmp_path / "out.wf", "--irrep", 2)
    assert energies(again) == pytest.approx(energies(result), abs=1e-8)


def test_a_high_spin_does_not_win_an_irrep_by_being_compact(pyscf_python, tmp_path):
    """In this irrep of Cr2 a quintet is lowest, and the state with S = 4 needs far fewer determinants."""
    writer = ROOT / "scripts" / "benchmark" / "calibration_problems.py"
    subprocess.run([pyscf_python, writer, tmp_path, "199"], check=True, timeout=120)
    problem = [tmp_path / "199.fcidump", "--irrep", 8]
    assert_covers(select(*problem, "--max-dets", 20000), solve(*problem)["states"])


def test_optimised_orbitals_beat_natural_ones_and_those_the_given(tmp_path):
    dump = write_fcidump(tmp_path / "h", random_model(4, 12, (4, 4), irreps=[0, 1] * 6))
    kept, natural, optimised = (
        sum(energies(select(dump, "--max-dets", 8000, "--roots", 2, f"--{choice}-orbitals")))
        for choice in ("keep", "natural", "optimise")
    )
    assert optimised < natural < kept


def test_each_irrep_and_multiplicity_gets_its_roots_in_one_run(tmp_path):
    model = random_model(3, 8, (4, 4), irreps=[0, 1, 0, 2, 1, 0, 3, 2])
    files = [write_fcidump(tmp_path / "h", model), "--output", tmp_path / "out.wf"]
    lists = ["--irrep", "1,3", "--multiplicity", "3, 1", "--roots", 2]
    result = select(*files, *lists, "--pt2-below", 1e-10, "--optimise-orbitals")
    spectra = {irrep: exact.spin_spectra(model, full_space(model, irrep), 2) for irrep in (1, 3)}
    expected = sorted((e, irrep, m) for irrep in (1, 3) for m in (1, 3) for e in spectra[irrep][m])
    assert energies(result) == pytest.approx([energy for energy, _, _ in expected], abs=1e-8)
    assert list(of_states(result, "irrep")) == [irrep for _, irrep, _ in expected]
    assert of_states(result, "s2") == pytest.approx([(m * m - 1) / 4 for _, _, m in expected], abs=1e-4)
    vectors = read_states(tmp_path / "out.wf")[1]
    assert np.inner(vectors, vectors) == pytest.approx(np.eye(8), abs=1e-4)


def test_a_sparse_hamiltonian_grows_as_fast_as_a_dense_one(tmp_path):
    """Each determinant of two electrons on a chain has four neighbours."""
    model = hubbard(60, (1, 1), 1.0, periodic=False)
    result = select(
        write_fcidump(tmp_path / "h", model), "--keep-orbitals", "--multiplicity", 3, "--max-dets", 3400
    )
    sizes = [step["determinants"] for step in result["steps"]]
    assert sizes[-1] == 3400 and len(sizes) <= 6


def test_the_same_command_gives_the_same_space(tmp_path):
    """A ring has degenerate candidates, between which rounding would decide."""
    dump = write_fcidump(tmp_path / "h", hubbard(10, (5, 5), 6.0))
    for name in ("first.wf", "second.wf"):
        select(dump, "--max-dets", 12000, "--threads", 2, "--output", tmp_path / name)
    assert np.array_equal(read_states(tmp_path / "first.wf")[0], read_states(tmp_path / "second.wf")[0])


def interrupt_trials(chain, folder):
    """Returns the exit status."""
    command = [str(word) for word in (BIN / "sigmaq", "select", chain, *SMALL, "--checkpoint", folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as master:
        for line in master.stderr:
            if line.startswith("trial of orbitals (broken-symmetry"):
                master.send_signal(signal.SIGTERM)
                break
        master.stderr.read()
    return master.returncode


def test_an_interrupted_choice_of_orbitals_goes_on_from_its_last_trial(chain, undisturbed, tmp_path):
    assert interrupt_trials(chain, tmp_path) == 3
    resumed = sigmaq("select", chain, *SMALL, "--checkpoint", tmp_path, "--json", "-")
    assert "resuming" in resumed.stderr and "trial of orbitals (natural)" not in resumed.stderr
    assert energies(json.loads(resumed.stdout)) == pytest.approx(energies(undisturbed), abs=1e-9)


def test_trials_that_resume_under_another_limit_come_to_an_end(chain, tmp_path):
    assert interrupt_trials(chain, tmp_path) == 3
    assert select(chain, "--max-dets", 1500, "--checkpoint", tmp_path, timeout=60)["converged"]


def test_an_attraction_is_not_drawn_into_one_pattern_of_charges(tmp_path):
    dump = write_fcidump(tmp_path / "h", hubbard(8, (4, 4), -8.0))
    (state,), (right,) = select(dump, "--max-dets", 1000)["states"], energies(solve(dump))
    assert abs(state["extrapolated"] - right) < 2 * state["extrapolated_error"]


def test_slaves_optimise_the_orbitals_too(cluster, chain, full_ci, tmp_path):
    address = cluster.server().address()
    cluster.slave(address, ranks=2)
    cluster.await_groups(1)
    remote = ["--no-local-work", "--json", tmp_path / "result.json"]
    succeeds(cluster.start("master", cluster.bin / "sigmaq", "select", chain, *SMALL, *remote), timeout=90)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["orbitals"].endswith("then optimised")
    assert_covers(result, full_ci["states"][:1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--keep-orbitals", "--optimise-orbitals"], "give one of them"),
        (["--irrep", "1,x"], "whole numbers between commas"),
        (["--irrep", "1,9"], "from 1 to 8"),
        (["--multiplicity", "1,1"], "twice"),
        (["--multiplicity", "1,2"], "impossible"),
    ],
)
def test_bad_choices_are_refused_in_one_line(chain, options, cause):
    done = sigmaq("select", chain, *SMALL, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr.splitlines()[-1]
