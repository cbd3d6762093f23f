"""sigmaq finds the true lowest roots where Davidson's method is known to miss some."""

import json

import hard_cases
import hard_models
import large_cases
import pytest
from programs import energies

pytest_plugins = ["cluster"]

TRAPS = [
    "c2_hidden_symmetry",
    "co_stretched",
    "o_atom_degenerate",
    "n_atom_doublets",
    "ch2_triplet_below_singlet",
    "h2_four_determinants",
]


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("roots", [1, 2, 3, 6, 12])
def test_a_trap_gives_its_exact_spectrum_by_default_and_for_each_spin(shared, solve, trap, roots):
    listed = json.loads((shared / "traps" / "spectra.json").read_text())[trap]
    spin_of = {state["s2"]: round((1 + 4 * state["s2"]) ** 0.5) for state in listed["states"]}
    for multiplicity in [None, *sorted(set(spin_of.values()))]:
        options = ["--multiplicity", multiplicity] if multiplicity else []
        result = solve(shared / "traps" / f"{trap}.fcidump", "--roots", roots, *options)
        expected = [state for state in listed["states"] if multiplicity in (None, spin_of[state["s2"]])][
            :roots
        ]
        whole_spectrum = len(listed["states"]) == listed["determinants"]
        if whole_spectrum or not multiplicity:
            assert len(result["states"]) == len(expected), options
        assert energies(result)[: len(expected)] == pytest.approx(
            [s["energy"] for s in expected], abs=1e-7
        ), options
        assert [s["s2"] for s in result["states"][: len(expected)]] == pytest.approx(
            [state["s2"] for state in expected], abs=1e-2
        ), options


@pytest.mark.parametrize("seed", range(1000, 1042))
def test_a_hard_case_matches_dense_diagonalisation(bin_dir, tmp_path, seed):
    family = hard_models.MODELS[seed % len(hard_models.MODELS)]
    hard_cases.check(hard_cases.make(seed, family, tmp_path, sizes=(1000, 4000)), tmp_path)


def test_the_check_notices_a_missed_root(bin_dir, tmp_path):
    case = hard_cases.make(0, hard_models.symmetric, tmp_path, sizes=(300, 1000))
    case["energies"][-1] -= 1e-6
    with pytest.raises(AssertionError, match="errors"):
        hard_cases.check(case, tmp_path)


# Release 0.2.0 misses a root in each of these.
@pytest.mark.parametrize("seed", [2003, 2004, 2005, 2016, 2024, 2026, 2031, 2042, 2043, 2046, 2048, 2068])
def test_a_large_case_matches_lanczos_from_a_random_start(bin_dir, tmp_path, seed):
    family = large_cases.MODELS[seed % len(large_cases.MODELS)]
    hard_cases.check(large_cases.make(seed, family, tmp_path, most=60_000), tmp_path)


@pytest.mark.parametrize("through_slaves", [False, True])
@pytest.mark.parametrize(
    ("arguments", "last_energy"),
    [
        ("hubbard4x4_sites.fcidump --alpha-strings hubbard4x4_strings.txt", -2.803405),
        ("two_pieces.fcidump --dets two_pieces.dets.gz", -4.587277),
        ("distant_bond.fcidump", -0.978701),
        ("h2o_cation.fcidump.gz --frozen 1 --active 10 --roots 3", -75.395203),
    ],
)
def test_a_state_off_the_low_diagonal_or_in_another_irrep_is_found(
    shared, solve, request, arguments, last_energy, through_slaves
):
    options = []
    if through_slaves:
        cluster = request.getfixturevalue("cluster")
        cluster.server().address()
        for _ in range(2):
            cluster.slave()
        options = ["--job-file", cluster.job_file, "--no-local-work"]
    result = solve(*arguments.split(), *options, cwd=shared / "faults")
    assert energies(result)[-1] == pytest.approx(last_energy, abs=1e-6)
