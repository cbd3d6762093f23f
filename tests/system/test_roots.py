"""sigmaq finds the true lowest roots where Davidson's method is known to miss some."""

import json
from dataclasses import replace

import hard_cases
import hard_models
import large_cases
import models
import numpy as np
import pytest
from exact import exact_energies
from programs import energies
from scipy import linalg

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


@pytest.mark.parametrize("unit", [1, 27.2, 627.5])
def test_a_degenerate_ground_state_converges_in_any_unit_of_energy(solve, tmp_path, unit):
    ring = models.hubbard(7, (4, 3), 100)
    model = replace(ring, h=unit * ring.h, eri=unit * ring.eri)
    result = solve(models.write_fcidump(tmp_path / "h", model))
    assert energies(result) == pytest.approx(exact_energies(model), abs=1e-7)


@pytest.mark.parametrize("link", [1e-6, 1e-5])
def test_two_electrons_that_gain_by_avoiding_each_other_are_found_in_canonical_orbitals(
    solve, tmp_path, link
):
    """The lowest determinant has both on a centre, and is nearly exact. Opposite on a ring is lower."""
    sites = 20
    angles = 2 * np.pi * np.arange(sites) / sites
    places = np.vstack([np.zeros((2, 2)), 1.5 * np.column_stack([np.cos(angles), np.sin(angles)])])
    widths = np.array([2, 2] + [1] * sites)
    repulsion = 1 / np.hypot(np.linalg.norm(places[:, None] - places, axis=2), (widths[:, None] + widths) / 2)
    h = linalg.block_diag(
        np.zeros((2, 2)), 0.005 * models.hubbard(sites, (0, 0), 0).h + 0.096 * np.eye(sites)
    )
    h[:2, 2:] = link * np.random.default_rng(0).normal(size=(2, sites))
    model = models.Model(np.triu(h) + np.triu(h, 1).T, np.zeros([sites + 2] * 4), (2, 0))
    p, q = np.indices(h.shape)
    model.eri[p, p, q, q] = repulsion
    p, q = p[:2, 2:], q[:2, 2:]
    for indices in (p, q, p, q), (p, q, q, p), (q, p, p, q), (q, p, q, p):
        model.eri[indices] = 0.002
    model = model.rotated(
        np.linalg.eigh(model.h + np.diag(repulsion[:, :2].sum(axis=1) - 0.5 * (widths == 2)))[1]
    )
    (expected,) = exact_energies(model)
    assert expected < 0.499
    assert energies(solve(models.write_fcidump(tmp_path / "h", model))) == pytest.approx([expected], abs=1e-7)
