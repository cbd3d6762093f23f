"""`sigmaq select` against brute force: its spaces, its PT2, its roots and its estimates of full CI."""

import json
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import exact
import hard_cases
import hard_models
import numpy as np
import pytest
from benchmark.stored_states import read_states
from models import (
    all_strings,
    full_space,
    hubbard,
    random_list,
    random_model,
    with_spin_partners,
    write_determinants,
    write_fcidump,
)
from programs import energies, select, sigmaq, solve
from test_roots import TRAPS

MODEL = random_model(3, 8, (4, 4), irreps=[0, 1, 0, 2, 1, 0, 3, 2])
LARGE = random_model(4, 12, (4, 4), irreps=[0, 1] * 6)
TO_THE_END = ["--pt2-below", 1e-11]

pytestmark = pytest.mark.usefixtures("bin_dir")


@pytest.fixture
def dump(tmp_path):
    return write_fcidump(tmp_path / "h", MODEL)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write_fcidump(tmp_path_factory.mktemp("select") / "h", LARGE)


def read_determinants(path, model):
    return (read_states(path)[0].T[:, :, None] >> np.arange(model.orbitals) & 1).astype(bool)


def places_in(space, determinants):
    place_of = {row.tobytes(): place for place, row in enumerate(space)}
    return [place_of[row.tobytes()] for row in np.ascontiguousarray(determinants)]


def of_states(result, key):
    return np.array([state[key] for state in result["states"]])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (MODEL, []),
        (MODEL, ["--roots", 3, "--irrep", "all"]),
        (MODEL, ["--roots", 2, "--multiplicity", 3]),
        (random_model(5, 7, (4, 2)), ["--roots", 2]),
        (hubbard(7, (3, 3), 4.0, periodic=False), []),
    ],
)
def test_the_space_is_spin_complete_and_its_pt2_is_the_brute_force_sum(tmp_path, model, options):
    files = [write_fcidump(tmp_path / "h", model), "--output", tmp_path / "out.wf"]
    result = select(*files, "--max-dets", 300, "--tol", 1e-9, "--keep-orbitals", *options)
    determinants, vectors = read_determinants(tmp_path / "out.wf", model), read_states(tmp_path / "out.wf")[1]
    assert 280 <= len(determinants) == result["determinants"] <= 300
    assert len(with_spin_partners(model, determinants)) == len(determinants)

    space = full_space(model)
    h, inside = exact.hamiltonian(model, space), places_in(space, determinants)
    outside = np.setdiff1d(np.arange(len(space)), inside)
    for state, vector in zip(result["states"], vectors, strict=True):
        product = h[:, inside] @ vector
        assert np.linalg.norm(product[inside] - state["energy"] * vector) < 2e-9
        pt2 = np.sum(product[outside] ** 2 / (state["energy"] - h.diagonal()[outside]))
        assert (state["pt2"], state["pt2_error"]) == (pytest.approx(pt2, abs=1e-10), 0)


@pytest.mark.parametrize("limit", [TO_THE_END, ["--max-dets", 10**6]])
@pytest.mark.parametrize("electrons", [(3, 3), (4, 1), (1, 0), (7, 7)])
def test_a_selection_run_to_the_end_is_full_ci(tmp_path, electrons, limit):
    model = random_model(6, 7, electrons)
    result = select(write_fcidump(tmp_path / "h", model), "--roots", 3, *limit)
    expected = exact.exact_energies(model, roots=3)
    assert energies(result) == pytest.approx(expected, abs=1e-9)
    assert of_states(result, "extrapolated") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(2011, 2025))
def test_a_hard_case_ends_at_its_lowest_roots(tmp_path, seed):
    family = hard_models.MODELS[seed % len(hard_models.MODELS)]
    case = hard_cases.make(seed, family, tmp_path, sizes=(1000, 3000), allows_lists=False)
    hard_cases.check(case, tmp_path, selects=True)


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("roots", [1, 3, 6])
def test_a_trap_gives_its_lowest_roots_long_before_the_end(shared, trap, roots):
    listed = json.loads((shared / "traps" / "spectra.json").read_text())[trap]["states"][:roots]
    result = select(shared / "traps" / f"{trap}.fcidump", "--roots", roots, "--pt2-below", 1e-4)
    assert energies(result) == pytest.approx([state["energy"] for state in listed], abs=3e-4)
    assert sorted(of_states(result, "s2")) == pytest.approx(sorted(s["s2"] for s in listed), abs=1e-3)


HYDROGEN_RING = """
import sys, numpy as np
from pyscf import gto, scf, tools
atoms, radius, charge = int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
ring = [("H", (radius * np.cos(a), radius * np.sin(a), 0)) for a in 2 * np.pi * np.arange(atoms) / atoms]
rhf = scf.RHF(gto.M(atom=ring, basis="6-31g", charge=charge, verbose=0)).run()
tools.fcidump.from_scf(rhf, "ring")
"""


@pytest.mark.parametrize(("ring", "roots"), [((6, 2.68, 0), 1), ((7, 2.65, 1), 4)])
def test_compact_high_spin_states_do_not_displace_lower_ones(pyscf_python, tmp_path, ring, roots):
    """In small spaces the quintets of these stretched rings lie under states that end lower."""
    subprocess.run([pyscf_python, "-c", HYDROGEN_RING, *map(str, ring)], check=True, cwd=tmp_path)
    problem = [tmp_path / "ring", "--active", 12, "--roots", roots]
    result, expected = select(*problem, "--max-dets", 6000), solve(*problem)
    assert of_states(result, "extrapolated") == pytest.approx(energies(expected), abs=1e-3)
    assert of_states(result, "s2") == pytest.approx(of_states(expected, "s2"), abs=1e-3)


TRIPLE_BOND = """
import sys
from pyscf import gto, mcscf, scf, tools
rhf = scf.RHF(gto.M(atom=sys.argv[1], basis="6-31g", verbose=0)).run()
tools.fcidump.from_mcscf(mcscf.CASCI(rhf, 12, 6), "bond")
"""


@pytest.mark.parametrize(("atoms", "roots"), [("N 0 0 0; P 0 0 2.75", 1), ("N 0 0 0; N 0 0 2.5", 2)])
def test_a_broken_triple_bond_keeps_its_states_of_low_spin(pyscf_python, tmp_path, atoms, roots):
    """The configurations with the lowest diagonals hold only the quintet and the septet."""
    subprocess.run([pyscf_python, "-c", TRIPLE_BOND, atoms], check=True, cwd=tmp_path)
    problem = [tmp_path / "bond", "--roots", roots]
    result, expected = select(*problem, "--max-dets", 5000), solve(*problem)
    assert energies(result) + of_states(result, "pt2") == pytest.approx(energies(expected), abs=3e-4)
    assert of_states(result, "s2") == pytest.approx([0, 2][:roots], abs=1e-3)


@pytest.mark.parametrize(("electrons", "u"), [((4, 3), 16), ((4, 3), 30), ((3, 3), 30)])
def test_a_ferromagnet_without_any_pt2_does_not_end_the_search(tmp_path, electrons, u):
    """In plane waves it is exact in the first space, where the states of low spin lie far above."""
    angles = 2 * np.pi * np.arange(7) / 7
    waves = np.array(
        [np.cos(k * angles) if k <= 0 else np.sin(k * angles) for k in (0, -1, 1, -2, 2, -3, 3)]
    ).T
    model = hubbard(7, electrons, u).rotated(waves / np.linalg.norm(waves, axis=0))
    noise = np.random.default_rng(1).normal(scale=1e-5, size=(7, 7))
    model = replace(model, h=model.h + noise + noise.T)
    result = select(write_fcidump(tmp_path / "h", model), "--pt2-below", 1e-4)
    assert energies(result) == pytest.approx(exact.exact_energies(model), abs=3e-4)


def test_the_error_bar_covers_the_exact_pt2_as_often_as_it_should(large, tmp_path):
    problem = [large, "--max-dets", 6000, "--threads", 1, "--checkpoint", tmp_path]
    (pt2,) = of_states(select(*problem, "--pt2-error", 0), "pt2")
    results = [select(*problem, "--pt2-error", 0.02 * -pt2, "--seed", seed) for seed in range(100)]
    found, errors = (np.array([of_states(r, key)[0] for r in results]) for key in ("pt2", "pt2_error"))
    assert all(errors > 0) and all(errors <= 0.02 * -pt2)
    deviations = abs(found - pt2) / errors
    # Three binomial standard deviations around 68.3 and 95.4.
    assert 54 <= sum(deviations < 1) <= 82
    assert sum(deviations < 2) >= 89
    assert found.mean() == pytest.approx(pt2, abs=3 * found.std() / 10)


def test_a_seed_fixes_the_result_whatever_the_threads(large):
    first, again, other = (
        select(large, "--max-dets", 6000, "--pt2-error", 1e-3, "--seed", seed, "--threads", threads)
        for seed, threads in [(5, 1), (5, 2), (6, 1)]
    )
    assert energies(first) == pytest.approx(energies(again), abs=1e-9)
    assert energies(first) == pytest.approx(energies(other), abs=1e-9)
    assert of_states(first, "pt2") == pytest.approx(of_states(again, "pt2"), rel=1e-5)
    assert of_states(first, "pt2") != pytest.approx(of_states(other, "pt2"), rel=1e-5)


@pytest.mark.parametrize("orbitals", [[], ["--natural-orbitals"]])
def test_states_extrapolate_to_full_ci(large, orbitals):
    states = ["--roots", 3, "--irrep", "all"]
    result, expected = select(large, *states, "--max-dets", 30000, *orbitals), energies(solve(large, *states))
    errors = abs(of_states(result, "extrapolated") - expected)
    assert all(errors < 3 * of_states(result, "extrapolated_error"))
    assert all(errors < 0.1 * (np.array(energies(result)) - expected))


@pytest.mark.parametrize("size", [6000, 10000, 25000])
def test_several_states_end_with_a_like_pt2(large, size):
    pt2 = of_states(select(large, "--roots", 4, "--irrep", "all", "--max-dets", size), "pt2")
    assert min(pt2) > 1.5 * max(pt2)


def test_it_stops_soon_after_the_pt2_is_small_enough(large):
    result = select(large, "--roots", 2, "--pt2-below", 2e-3, "--max-dets", 10**5, "--keep-orbitals")
    assert 1e-3 < max(-of_states(result, "pt2")) < 2e-3
    sizes = [step["determinants"] for step in result["steps"]]
    assert sizes == sorted(set(sizes)) and sizes[-1] == result["determinants"]


def test_one_determinant_is_the_lowest_closed_shell(dump):
    closed = np.stack([all_strings(8, 4)] * 2, axis=1)
    lowest = exact.hamiltonian(MODEL, closed).diagonal().min()
    assert energies(select(dump, "--max-dets", 1)) == pytest.approx([lowest])


def test_the_starting_determinants_stay_in_the_space(tmp_path):
    model = replace(MODEL, irreps=None)
    start = random_list(1, model, 400)
    start = start[np.bitwise_xor.reduce((start[:, 0] ^ start[:, 1]) * MODEL.irreps, axis=1) == 0][:8]
    dump, dets = write_fcidump(tmp_path / "h", model), write_determinants(tmp_path / "dets", start)
    select(dump, "--dets", dets, "--max-dets", 600, "--output", tmp_path / "out.wf")
    assert len(places_in(read_determinants(tmp_path / "out.wf", model), start)) == 8


def test_an_output_is_taken_further_as_a_guess(large, tmp_path):
    first = select(large, "--max-dets", 2000, "--output", tmp_path / "out.wf")
    further, direct = (select(large, "--max-dets", 8000, *g) for g in (["--guess", tmp_path / "out.wf"], []))
    assert any(0 <= step["determinants"] - first["determinants"] < 1000 for step in further["steps"])
    assert energies(further) == pytest.approx(energies(direct), abs=-0.05 * direct["states"][0]["pt2"])


@pytest.mark.parametrize(
    "states", [["--roots", 3, "--irrep", "all"], ["--irrep", 3], ["--multiplicity", 3, "--irrep", "all"]]
)
@pytest.mark.parametrize("start", ["--guess", "--dets"])
def test_a_start_does_not_overrule_the_states_that_are_asked_for(dump, tmp_path, start, states):
    select(dump, "--max-dets", 1, "--output", tmp_path / "closed.wf")
    result = select(dump, start, tmp_path / "closed.wf", *states, *TO_THE_END)
    assert energies(result) == pytest.approx(energies(solve(dump, *states)), abs=1e-8)


def test_a_list_chooses_the_irrep_and_a_guess_does_not(dump, tmp_path):
    high = tmp_path / "high.wf"
    solve(write_fcidump(tmp_path / "ms2", replace(MODEL, electrons=(5, 3))), "--irrep", 3, "--output", high)
    listed, guessed = (select(dump, start, high, *TO_THE_END) for start in ("--dets", "--guess"))
    expected = solve(dump, "--irrep", 3, "--multiplicity", 3)
    assert energies(listed) == pytest.approx(energies(expected), abs=1e-8)
    assert energies(guessed) == pytest.approx(energies(solve(dump)), abs=1e-8)


def test_a_truncated_ci_as_the_start_hides_no_lower_irrep(tmp_path):
    dump = write_fcidump(tmp_path / "h", random_model(8, 7, (3, 2), irreps=[0, 0, 1, 0, 1, 0, 1]))
    result = select(dump, "--space", "cis", *TO_THE_END)
    assert of_states(result, "irrep") == [2]
    assert energies(result) == pytest.approx(energies(solve(dump)), abs=1e-8)


def test_a_guess_of_one_state_leaves_room_for_the_others(large, tmp_path):
    select(large, "--max-dets", 3000, "--output", tmp_path / "out.wf")
    same = [large, "--max-dets", 3000, "--roots", 3]
    guessed, direct = (of_states(select(*same, *g), "pt2") for g in (["--guess", tmp_path / "out.wf"], []))
    assert min(guessed) > 1.5 * min(direct)


def test_full_ci_is_also_given_in_natural_orbitals(dump, tmp_path):
    for _ in range(2):
        result = select(dump, "--max-dets", 10**6, "--natural-orbitals", "--checkpoint", tmp_path / "saved")
        assert result["natural_orbitals"] and of_states(result, "pt2") == [0]
        assert energies(result) == pytest.approx(energies(solve(dump)), abs=1e-8)


def test_the_table_and_the_plot_show_every_state(tmp_path):
    dump = write_fcidump(tmp_path / "<a> & b", MODEL)
    files = ["--json", tmp_path / "json", "--plot", tmp_path / "plot.svg"]
    done = sigmaq("select", dump, "--max-dets", 800, "--roots", 2, *files)
    for step in json.loads((tmp_path / "json").read_text())["steps"]:
        for state in step["states"]:
            assert f"{state['energy']:.10f} {state['pt2']:14.10f}" in done.stdout
    texts = {element.text for element in ElementTree.parse(tmp_path / "plot.svg").iter()}
    assert {dump.name, "state 1", "state 2"} <= texts


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "say where to stop"),
        (["--max-dets", 0], "--max-dets"),
        (["--max-dets", "many"], "--max-dets"),
        (["--max-dets", 2, "--roots", 3], "too small"),
        (["--max-dets", 3, "--multiplicity", 5], "too small"),
        (["--pt2-below", 0], "--pt2-below"),
        (["--pt2-below", "nan"], "--pt2-below"),
        (["--max-dets", 50, "--pt2-error", -1], "--pt2-error"),
        (["--max-dets", 50, "--space", "cisd"], "more than --max-dets"),
        (["--max-dets", 50, "--plot", "plot.png"], ".svg"),
        (["--max-dets", 50, "--plot", "/nonexistent/plot.svg"], "/nonexistent"),
    ],
)
def test_bad_options_are_refused_in_one_line(dump, options, cause):
    done = sigmaq("select", dump, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr.splitlines()[-1]


def test_a_selection_that_runs_out_of_memory_keeps_its_last_space(large, tmp_path):
    files = ["--output", tmp_path / "out.wf", "--scratch", tmp_path]
    result = select(large, "--pt2-below", 1e-9, "--memory", "20M", "--threads", 1, *files, status=3)
    assert not result["converged"] and result["states"][0]["residual"] < 1e-5
    again = solve(large, "--dets", tmp_path / "out.wf")
    assert again["determinants"] == result["determinants"]
    assert energies(again) == pytest.approx(energies(result), abs=1e-8)


def test_a_size_that_cannot_fit_is_refused_at_once(tmp_path):
    dump = write_fcidump(tmp_path / "h", hubbard(30, (15, 15), 4.0))
    done = sigmaq("select", dump, "--max-dets", "1e9", "--memory", "1G", timeout=30)
    assert done.returncode == 2
    assert "lower --max-dets" in done.stderr
