"""Files in each dialect, solved by the real program and held against dense diagonalisation."""

import gzip
import itertools
from dataclasses import replace

import hard_models
import numpy as np
import pytest
from exact import exact_energies, hamiltonian, lowest, operator
from models import (
    Model,
    full_space,
    hubbard,
    random_list,
    random_model,
    write_determinants,
    write_fcidump,
    write_lines,
)
from programs import energies, select


def close_to(expected):
    return pytest.approx(list(expected), abs=1e-8)


def lines_of(integrals, left=lambda p: p + 1, right=lambda p: p + 1):
    """Every element that is not zero; `left` and `right` number the orbitals of each electron."""
    lines = []
    for place in np.argwhere(integrals).tolist():
        indices = [*map(left, place[:2]), *map(right, place[2:]), 0, 0][:4]
        lines.append(f"{integrals[tuple(place)]:.17g} {' '.join(map(str, indices))}")
    return lines


def test_gzip_on_standard_input_gives_the_same_energy(solve, tmp_path):
    model = random_model(1, 5, (2, 2))
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(write_fcidump(tmp_path / "plain", model).read_bytes()))
    with packed.open("rb") as stream:
        assert energies(solve("-", stdin=stream)) == close_to(exact_energies(model))


@pytest.mark.parametrize("sites", [5, 6])
def test_a_hubbard_ring_has_the_same_spectrum_in_momentum_space(solve, tmp_path, sites):
    k = np.arange(sites)
    transfer = k[:, None] - k
    eri = 4 / sites * ((transfer[:, :, None, None] + transfer) % sites == 0)
    h = np.diag(-2 * np.cos(2 * np.pi * k / sites))
    dump = write_lines(tmp_path / "k", [f"&FCI NORB={sites},NELEC=4 /", *lines_of(eri), *lines_of(h)])
    assert energies(solve(dump, "--roots", 3)) == close_to(exact_energies(hubbard(sites, (2, 2), 4), roots=3))


@pytest.mark.parametrize("layout", ["blocks", "interleaved", "offset"])
def test_rotating_the_beta_orbitals_alone_leaves_the_spectrum(solve, tmp_path, layout):
    model = random_model(2, 4, (2, 1))
    u = np.linalg.qr(np.random.default_rng(2).normal(size=(4, 4)))[0]
    beta = model.rotated(u)
    mixed = np.einsum("pqrs,rk,sl->pqkl", model.eri, u, u)
    keys, a, b = {
        "blocks": ("NORB=4,IUHF=1", lambda p: p + 1, lambda p: p + 1),
        "interleaved": ("NORB=8,UHF=.TRUE.", lambda p: 2 * p + 1, lambda p: 2 * p + 2),
        "offset": ("NORB=4", lambda p: p + 1, lambda p: p + 5),
    }[layout]
    lines = [f"&FCI {keys},NELEC=3,MS2=1 /"]
    for block in ((model.eri, a, a), (beta.eri, b, b), (mixed, a, b), (model.h, a), (beta.h, b)):
        lines += lines_of(*block) + ["0.0 0 0 0 0"] * (layout == "blocks")
    dump = write_lines(tmp_path / "uhf", [*lines, f"{model.core:.17g} 0 0 0 0"])
    assert energies(solve(dump, "--roots", 3)) == close_to(exact_energies(model, roots=3))

    # The full space cannot tell alpha from beta, but a list can.
    chosen = random_list(2, model, 12)
    exact = lowest(operator(chosen, (model.h, beta.h), model.eri, mixed, beta.eri), 1) + model.core
    assert energies(solve(dump, "--dets", write_determinants(tmp_path / "dets", chosen))) == close_to(exact)


SPATIAL = random_model(6, 3, (2, 2))


def in_spin_orbitals(kind):
    """SPATIAL over six spin orbitals, as if its four electrons were all alpha."""
    spin, random = np.eye(2), np.random.default_rng(1)
    eri = np.einsum("pqrs,ab,cd->paqbrcsd", SPATIAL.eri, spin, spin).reshape([6] * 4)
    model = Model(np.kron(SPATIAL.h, spin), eri, (4, 0), SPATIAL.core)
    unrestricted = np.eye(6)
    unrestricted[1::2, 1::2] = np.linalg.qr(random.normal(size=(3, 3)))[0]
    turns = {
        "in turn": np.eye(6),
        "in blocks": np.eye(6)[:, [0, 2, 4, 1, 3, 5]],
        "unrestricted": unrestricted,
        "spins mixed": np.linalg.qr(random.normal(size=(6, 6)))[0],
    }
    return model.rotated(turns[kind])


SPIN_ORBITALS = ["in turn", "in blocks", "unrestricted", "spins mixed"]


@pytest.mark.parametrize("kind", SPIN_ORBITALS)
def test_spin_orbitals_give_the_energy_and_their_own_occupations_but_no_spin(solve, sigmaq, tmp_path, kind):
    dump = write_fcidump(tmp_path / "h", in_spin_orbitals(kind))
    [singlet] = solve(write_fcidump(tmp_path / "spatial", SPATIAL), "--tol", 1e-9)["states"]
    assert singlet["s2"] == pytest.approx(0, abs=1e-8)
    for result in (solve(dump, "--tol", 1e-9), select(dump, "--max-dets", 100, "--tol", 1e-9)):
        [state] = result["states"]
        assert energies(result) == close_to(exact_energies(SPATIAL))
        assert (state["s2"], state["natural_occupations"]) == (None, None)
        assert state["natural_occupations_by_spin"][0] == close_to(
            np.repeat(singlet["natural_occupations"], 2) / 2
        )
    for multiplicity in (1, 5):
        assert sigmaq("solve", dump, "--multiplicity", multiplicity).returncode == 2


@pytest.mark.parametrize("kind", SPIN_ORBITALS)
def test_spin_orbitals_under_the_spin_of_the_state_are_refused(solve, sigmaq, tmp_path, kind):
    model = replace(in_spin_orbitals(kind), electrons=(2, 2))
    dump = write_fcidump(tmp_path / "h", model)
    done = sigmaq("solve", dump)
    assert done.returncode == 2
    assert "general spin orbitals: set MS2 equal to NELEC" in done.stderr
    dump.write_text(dump.read_text().replace("ISYM", "SPINORB=0,ISYM"))
    assert energies(solve(dump)) == close_to(exact_energies(model))


@pytest.mark.parametrize("family", hard_models.MODELS)
def test_models_in_spatial_orbitals_are_not_taken_for_spin_orbitals(sigmaq, tmp_path, family):
    for seed in range(8):
        done = sigmaq("info", write_fcidump(tmp_path / "h", family(np.random.default_rng(seed))))
        assert (done.returncode, "spin orbitals" in done.stderr + done.stdout) == (0, False), seed


def test_a_hubbard_model_in_spin_orbitals_has_no_spin(solve, tmp_path):
    sites = hubbard(3, (1, 1), 4)
    up, eri = np.arange(0, 6, 2), np.zeros([6] * 4)
    eri[up, up, up + 1, up + 1] = eri[up + 1, up + 1, up, up] = 4
    result = solve(write_fcidump(tmp_path / "h", Model(np.kron(sites.h, np.eye(2)), eri, (2, 0))))
    assert (energies(result), result["states"][0]["s2"]) == (close_to(exact_energies(sites)), None)


@pytest.mark.parametrize(
    "model", [random_model(7, 6, (4, 0)), hubbard(6, (4, 0), 4)], ids=["molecule", "lattice"]
)
def test_parallel_spins_in_spatial_orbitals_keep_their_spin_unless_the_header_denies_it(
    solve, tmp_path, model
):
    dump = write_fcidump(tmp_path / "h", model)
    assert solve(dump, "--multiplicity", 5)["states"][0]["s2"] == pytest.approx(6)
    dump.write_text(dump.read_text().replace("ISYM", "SPINORB=.TRUE.,ISYM"))
    assert solve(dump)["states"][0]["s2"] is None


def test_irrep_numbers_are_one_more_than_labels_that_count_from_zero(solve, tmp_path):
    model = random_model(3, 5, (2, 2), irreps=[0, 3, 0, 1, 2])
    dump = write_fcidump(tmp_path / "h", model)
    dump.write_text(dump.read_text().replace("ORBSYM=1,4,1,2,3", "ORBSYM=0,3,10,11,2"))
    assert "ORBSYM=0,3" in dump.read_text()
    assert energies(solve(dump, "--irrep", 4)) == close_to(exact_energies(model, full_space(model, 4)))


@pytest.mark.parametrize("name", ["states.h5", "folder/"])
def test_a_trexio_output_is_an_input_with_its_own_determinants(solve, tmp_path, name):
    model = random_model(4, 6, (3, 2))
    chosen = random_list(4, model, 100)
    output = f"{tmp_path}/{name}"
    dets = write_determinants(tmp_path / "dets", chosen)
    solve(write_fcidump(tmp_path / "h", model), "--dets", dets, "--output", output)
    again = solve(output)
    assert again["determinants"] == 100
    assert energies(again) == close_to(exact_energies(model, chosen))
    assert energies(solve(output, "--space", "full")) == close_to(exact_energies(model))


def test_stored_coefficients_have_the_documented_layout_and_phase(solve, tmp_path):
    model = random_model(5, 6, (3, 2))
    solve(write_fcidump(tmp_path / "h", model), "--tol", 1e-9, "--output", tmp_path / "states.wf")
    words = np.fromfile(tmp_path / "states.wf", np.int64, offset=16)
    version, orbitals, count, states = words[:4]
    assert (version, orbitals, states) == (2, 6, 1)
    edges = np.cumsum([6, 1 + 2, count + 2, count + 2, count + 2])
    energy, alpha, beta, state = (words[first : last - 2] for first, last in itertools.pairwise(edges))
    determinants = (np.stack([alpha, beta], axis=1)[:, :, None] >> np.arange(6) & 1).astype(bool)
    vector = state.view(float)
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert np.linalg.norm(hamiltonian(model, determinants) @ vector - energy.view(float) * vector) < 1e-8


def test_an_output_never_replaces_the_integrals(sigmaq, tmp_path):
    dump = write_fcidump(tmp_path / "h", Model(np.eye(1), np.ones((1, 1, 1, 1)), (1, 1)))
    before = dump.read_bytes()
    assert sigmaq("solve", dump, "--output", dump).returncode == 2
    assert dump.read_bytes() == before


GOOD_BODY = "1.0 1 1 1 1\n-1.0 1 1 0 0\n0.0 0 0 0 0\n"


@pytest.mark.parametrize(
    ("text", "dets", "cause"),
    [
        (None, None, "No such file"),
        ("&FCI NORB=2,NELEC=2 /\n1.0 3 1 1 1\n", None, "h:2: orbital 3, but NORB=2"),
        ("&FCI NORB=2,NELEC=2 /\n1.0 1 1 1 1\n", None, "truncated"),
        ("&FCI NORB=2,NELEC=5 /\n" + GOOD_BODY, None, "h:1: NELEC=5"),
        ("&FCI NORB=1000000000,NELEC=2 /\n" + GOOD_BODY, None, "h:1: NORB=1000000000"),
        ("&FCI NORB=2,NELEC=2 /\n(1.0,0.5) 1 2 1 1\n", None, "h:2: the integrals are complex"),
        ("&FCI NORB=2,NELEC=2 /\n" + GOOD_BODY, "20\n200\n", "dets:2: the determinant has 3 orbitals"),
        ("&FCI NORB=60,NELEC=30 /\n" + GOOD_BODY, None, "memory"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(sigmaq, tmp_path, text, dets, cause):
    if text is not None:
        (tmp_path / "h").write_text(text)
    more = ["--dets", write_lines(tmp_path / "dets", dets.split())] if dets else []
    done = sigmaq("solve", tmp_path / "h", *more)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
