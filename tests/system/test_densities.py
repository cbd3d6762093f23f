"""Density matrices from the real program, held against annihilation operators in NumPy, and against PySCF."""

import ctypes
import ctypes.util
import gzip
import itertools
import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from cluster import succeeds
from exact import hamiltonian
from models import (
    all_strings,
    full_space,
    hubbard,
    product_space,
    random_list,
    random_model,
    write_determinants,
    write_fcidump,
    write_lines,
    write_strings,
)
from programs import ROOT, energies
from test_formats import lines_of
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]

PYSCF_DENSITIES = ROOT / "tests" / "system" / "pyscf_densities.py"
EVERYTHING = ["--tol", 1e-11, "--rdm-spin", "--rdm-transitions"]


def annihilated(determinants, vector):
    """[x, Fock state] holds a_x |vector>, and [y, x, Fock state] a_y a_x |vector>; beta follows alpha."""
    modes = 2 * determinants.shape[2]
    fock = np.arange(2**modes)
    state = np.zeros(len(fock))
    state[determinants.reshape(len(vector), -1) @ 2 ** np.arange(modes)] = vector
    bits = fock >> np.arange(modes)[:, None] & 1
    factors = (1 - bits) * (1 - 2 * (np.cumsum(bits, axis=0) % 2))

    def lower(states):
        return np.stack([factors[x] * states[..., fock | 1 << x] for x in range(modes)])

    once = lower(state)
    twice = lower(once)
    return once, twice[..., bits.sum(axis=0) == determinants[0].sum() - 2]


def exact_matrices(determinants, bra, ket):
    (bra1, bra2), (ket1, ket2) = annihilated(determinants, bra), annihilated(determinants, ket)
    spins = dict(zip("ab", np.split(np.arange(len(bra1)), 2), strict=True))
    one, two = ket1 @ bra1.T, np.einsum("rpf,sqf->pqrs", bra2, ket2, optimize=True)
    found = {f"rdm1{s}": one[np.ix_(spins[s], spins[s])] for s in "ab"}
    blocks = {s + t: two[np.ix_(spins[s], spins[s], spins[t], spins[t])] for s in "ab" for t in "ab"}
    found |= {f"rdm2{pair}": blocks[pair] for pair in ("aa", "ab", "bb")}
    return found | {"rdm1": found["rdm1a"] + found["rdm1b"], "rdm2": sum(blocks.values())}


def exact_states(model, determinants, count):
    return np.linalg.eigh(hamiltonian(model, determinants).toarray())[1].T[:count]


def assert_files_match(folder, determinants, vectors):
    for bra, ket in itertools.combinations_with_replacement(range(len(vectors)), 2):
        states = f"state{bra + 1}" + (f"-{ket + 1}" if ket != bra else "")
        exact = exact_matrices(determinants, vectors[bra], vectors[ket])
        found = {name: np.load(folder / f"{states}.{name}.npy") for name in exact}
        sign = 1 if bra == ket else np.sign(sum(np.vdot(found[name], exact[name]) for name in exact))
        for name in exact:
            np.testing.assert_allclose(found[name], sign * exact[name], atol=1e-8, err_msg=f"{states}.{name}")


class Trexio:
    """Reads with libtrexio itself."""

    def __init__(self, path):
        self.library = ctypes.CDLL(ctypes.util.find_library("trexio"))
        self.library.trexio_open.restype = ctypes.c_void_p
        mode, back_end, status = ctypes.c_char(b"r"), int(path.is_dir()), ctypes.c_int()
        self.file = ctypes.c_void_p(
            self.library.trexio_open(bytes(path), mode, back_end, ctypes.byref(status))
        )
        self.orbitals = self.read("mo_num", (), np.int32)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.trexio_close(self.file)

    def has(self, name):
        return getattr(self.library, f"trexio_has_{name}")(self.file) == 0

    def read(self, name, shape, kind=float):
        values = np.zeros(shape, kind)
        assert getattr(self.library, f"trexio_read_{name}")(self.file, values.ctypes) == 0
        return values

    def sparse(self, name):
        size = self.read(f"{name}_size", (), np.int64)
        indices, values = np.zeros((size, 4), np.int32), np.zeros(size)
        read = getattr(self.library, f"trexio_read_{name}")
        assert read(self.file, ctypes.c_int64(0), size.ctypes, indices.ctypes, values.ctypes) == 0
        dense = np.zeros([self.orbitals] * 4)
        np.add.at(dense, tuple(indices.T), values)
        return dense


@pytest.mark.parametrize("electrons", [(2, 2), (3, 1), (1, 0), (5, 4)])
def test_full_ci_gives_the_exact_matrices_between_states_of_any_irrep_and_spin(solve, tmp_path, electrons):
    model = random_model(1, 5, electrons, irreps=[0, 1, 0, 1, 2])
    dump = write_fcidump(tmp_path / "h", model)
    result = solve(dump, "--roots", 4, "--irrep", "all", "--rdm", tmp_path, *EVERYTHING)
    assert len({state["irrep"] for state in result["states"]}) > 1
    vectors = exact_states(model, full_space(model), 4)
    assert_files_match(tmp_path, full_space(model), vectors)
    for state, vector in zip(result["states"], vectors, strict=True):
        exact = np.linalg.eigvalsh(exact_matrices(full_space(model), vector, vector)["rdm1"])[::-1]
        assert state["natural_occupations"] == pytest.approx(exact, abs=1e-8)


def test_lists_and_products_of_strings_give_the_exact_matrices(solve, tmp_path):
    model = random_model(2, 6, (3, 3))
    dump, strings, chosen = (
        write_fcidump(tmp_path / "h", model),
        all_strings(6, 3)[:13],
        random_list(2, model, 90),
    )
    for space, options in [
        (chosen, ["--dets", write_determinants(tmp_path / "dets", chosen)]),
        (product_space(strings, strings), ["--alpha-strings", write_strings(tmp_path / "strings", strings)]),
    ]:
        solve(dump, *options, "--roots", 2, "--rdm", f"{tmp_path}/new/", *EVERYTHING)
        assert_files_match(tmp_path / "new", space, exact_states(model, space, 2))


def test_a_triplet_is_given_at_the_spin_projection_of_the_input(solve, tmp_path):
    model = random_model(3, 5, (2, 2))
    solve(write_fcidump(tmp_path / "h", model), "--multiplicity", 3, "--rdm", tmp_path, *EVERYTHING[:3])
    (triplet,) = np.linalg.eigvalsh(
        hamiltonian(model, full_space(replace(model, electrons=(3, 1)))).toarray()
    )[:1]
    values, vectors = np.linalg.eigh(hamiltonian(model, full_space(model)).toarray())
    assert_files_match(tmp_path, full_space(model), [vectors[:, abs(values - triplet).argmin()]])


@pytest.mark.parametrize("electrons", [(3, 3), (4, 2)])
def test_the_matrices_equal_those_of_pyscf(solve, pyscf_python, tmp_path, electrons):
    dump = write_fcidump(tmp_path / "h", random_model(4, 6, electrons, irreps=[0, 1, 0, 1, 2, 3]))
    solve(dump, "--roots", 3, "--irrep", "all", "--rdm", tmp_path, *EVERYTHING)
    peer = [pyscf_python, PYSCF_DENSITIES, dump, tmp_path, "3"]
    assert float(subprocess.run(peer, capture_output=True, text=True, check=True).stdout) < 1e-8


def test_the_singlets_and_triplets_of_water_have_pyscfs_matrices(solve, pyscf_python, shared, tmp_path):
    dump = tmp_path / "h"
    dump.write_bytes(gzip.decompress((shared / "workloads" / "h2o_631g.fcidump.gz").read_bytes()))
    solve(dump, "--active", 9, "--roots", 4, "--irrep", "all", "--rdm", tmp_path, *EVERYTHING)
    peer = [pyscf_python, PYSCF_DENSITIES, dump, tmp_path, "4", "--active", "9"]
    assert float(subprocess.run(peer, capture_output=True, text=True, check=True).stdout) < 1e-8


def test_unrestricted_orbitals_give_each_spin_apart_and_reproduce_the_energy(solve, tmp_path):
    alpha, beta = random_model(5, 4, (2, 1)), random_model(6, 4, (2, 1))
    mixed = np.einsum("pqrs,rk,sl->pqkl", alpha.eri, beta.h, beta.h) / 4
    blocks = {"2aa": alpha.eri / 2, "2bb": beta.eri / 2, "2ab": mixed, "1a": alpha.h, "1b": beta.h}
    lines = ["&FCI NORB=4,IUHF=1,NELEC=3,MS2=1 /"]
    for block in (alpha.eri, beta.eri, mixed, alpha.h, beta.h):
        lines += [*lines_of(block), "0.0 0 0 0 0"]
    (state,) = solve(write_lines(tmp_path / "uhf", [*lines, "0.0 0 0 0 0"]), "--rdm", tmp_path / "u.npy")[
        "states"
    ]
    found = {path.name.split(".")[2][3:]: np.load(path) for path in tmp_path.glob("u.state1.rdm*.npy")}
    assert found.keys() == blocks.keys()
    assert sum(np.vdot(found[name], blocks[name]) for name in blocks) == pytest.approx(
        state["energy"], abs=1e-10
    )
    assert state["natural_occupations"] is None
    assert np.sum(state["natural_occupations_by_spin"], axis=1) == pytest.approx([2, 1])


def test_four_fold_integrals_are_contracted_to_the_energy(solve, tmp_path):
    k = np.arange(6)
    eri = 4 / 6 * (((k[:, None] - k)[:, :, None, None] + k[:, None] - k) % 6 == 0)
    h = np.diag(-2 * np.cos(2 * np.pi * k / 6))
    dump = write_lines(tmp_path / "k", ["&FCI NORB=6,NELEC=6 /", *lines_of(eri), *lines_of(h)])
    (energy,) = energies(solve(dump, "--rdm", tmp_path))
    one, two = (np.load(tmp_path / f"state1.rdm{order}.npy") for order in (1, 2))
    assert np.vdot(h, one) + np.vdot(eri, two) / 2 == pytest.approx(energy, abs=1e-10)


@pytest.mark.parametrize("name", ["rdm.h5", "rdm.trexio/"])
def test_trexio_gets_all_orbitals_in_its_own_order_and_arrays_the_active_ones(solve, tmp_path, name):
    model = random_model(7, 6, (3, 3))
    problem = [
        write_fcidump(tmp_path / "h", model),
        "--frozen",
        1,
        "--active",
        4,
        "--roots",
        2,
        *EVERYTHING[:3],
    ]
    solve(*problem, "--rdm", f"{tmp_path}/{name}")
    solve(*problem, "--rdm", tmp_path / "active")
    space = full_space(model)
    space = space[space[:, :, 0].all(axis=1) & ~space[:, :, 5].any(axis=1)]
    for k, vector in enumerate(exact_states(model, space, 2)):
        exact = exact_matrices(space, vector, vector)
        exact["both"] = exact["rdm2ab"] + exact["rdm2ab"].transpose(2, 3, 0, 1)
        with Trexio(tmp_path / name.replace(".", ".state2." if k else ".")) as file:
            for theirs, ours in {"1e": "rdm1", "1e_up": "rdm1a", "1e_dn": "rdm1b"}.items():
                np.testing.assert_allclose(file.read(f"rdm_{theirs}", (6, 6)), exact[ours], atol=1e-8)
            for theirs, ours in {
                "2e": "rdm2",
                "2e_upup": "rdm2aa",
                "2e_dndn": "rdm2bb",
                "2e_updn": "both",
            }.items():
                expected = np.einsum("kilj->ijkl", exact[ours])
                np.testing.assert_allclose(file.sparse(f"rdm_{theirs}"), expected, atol=1e-8)
        active = np.load(tmp_path / f"active.state{k + 1}.rdm2.npy")
        np.testing.assert_allclose(active, exact["rdm2"][1:5, 1:5, 1:5, 1:5], atol=1e-8)


@pytest.mark.parametrize("suffix", [".h5", ".trexio/"])
def test_trexio_keeps_the_other_groups_and_replaces_old_matrices(solve, tmp_path, suffix):
    model = random_model(8, 5, (2, 2))
    first, second, third = (f"{tmp_path}/{name}{suffix}" for name in "abc")
    dets = write_determinants(tmp_path / "dets", random_list(8, model, 30))
    listed = solve(write_fcidump(tmp_path / "h", model), "--dets", dets, "--output", first, "--rdm", first)
    solve(first, "--rdm", second, "--rdm-order", 1)
    assert energies(solve(second)) == pytest.approx(energies(listed), abs=1e-9)
    with Trexio(tmp_path / f"a{suffix}") as old, Trexio(tmp_path / f"b{suffix}") as new:
        assert (old.has("rdm_2e"), new.has("rdm_2e"), new.has("determinant_list")) == (True, False, True)
        np.testing.assert_allclose(new.read("rdm_1e", (5, 5)), old.read("rdm_1e", (5, 5)), atol=1e-4)

    high_spin = write_determinants(tmp_path / "dets", full_space(replace(model, electrons=(3, 1))))
    solve(first, "--dets", high_spin, "--rdm", third, "--rdm-spin")
    with Trexio(tmp_path / f"c{suffix}") as file:
        assert (
            file.read("electron_up_num", (), np.int32) == 3 == round(file.read("rdm_1e_up", (5, 5)).trace())
        )
        assert not file.has("determinant_list")


def test_the_report_shows_natural_occupations_by_default(sigmaq, tmp_path):
    report = sigmaq("solve", write_fcidump(tmp_path / "h", hubbard(2, (1, 1), 3))).stdout
    assert "natural occupations of state 1\n  1.800000  0.200000\n" in report


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rdm-spin"], "needs --rdm"),
        (["--rdm", "-"], "name of a file"),
        (["--rdm", "x", "--rdm-order", 3], "must be 1 or 2"),
        (["--rdm", "x", "--rdm-transitions"], "--roots 2"),
        (["--rdm", "x.h5", "--rdm-transitions", "--roots", 2], "no place for"),
        (["--rdm", "pipe"], "pipe or device"),
        (["--rdm", "absent/x"], "No such file"),
        (["--rdm", "absent/x.h5"], "No such file"),
        (["--rdm", "h.h5"], "would replace the input"),
        (["--rdm", "x.h5", "--json", "x.h5"], "same file"),
        (["--rdm", "x.h5", "--roots", 2, "--output", "x.state2.h5"], "--output and --rdm name the same file"),
    ],
)
def test_a_bad_request_is_refused_before_the_solve(sigmaq, tmp_path, options, cause):
    write_fcidump(tmp_path / "h.h5", hubbard(2, (1, 1), 3))
    os.mkfifo(tmp_path / "pipe")
    done = sigmaq("solve", "h.h5", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"h.h5", "pipe"}


def test_no_electrons_give_zeros_and_no_active_orbitals_are_refused(sigmaq, solve, tmp_path):
    empty = write_fcidump(tmp_path / "empty", hubbard(2, (0, 0), 3))
    assert solve(empty, "--rdm", tmp_path)["states"][0]["natural_occupations"] == [0, 0]
    np.testing.assert_array_equal(np.load(tmp_path / "state1.rdm2.npy"), np.zeros([2] * 4))
    for option in ("--rdm", "--output"):
        refused = sigmaq("solve", empty, option, tmp_path / "x.h5")
        assert (refused.returncode, refused.stdout) == (2, "")
        assert "at least one electron" in refused.stderr
    filled = write_fcidump(tmp_path / "filled", hubbard(2, (2, 2), 3))
    assert solve(filled, "--frozen", 2)["states"][0]["natural_occupations"] == []
    assert "all are frozen" in sigmaq("solve", filled, "--frozen", 2, "--rdm", tmp_path).stderr


def test_too_many_orbitals_for_two_particles_are_refused_and_one_particle_works(sigmaq, tmp_path):
    hops = [f"-1 {p + 1} {p} 0 0" for p in range(1, 600)]
    dump = write_lines(
        tmp_path / "chain", ["&FCI NORB=600,NELEC=1,MS2=1 /", "4 1 1 1 1", "-2 1 1 0 0", *hops]
    )
    refused = sigmaq("solve", dump, "--rdm", tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "600 orbitals need" in refused.stderr
    assert sigmaq("solve", dump, "--rdm", tmp_path, "--rdm-order", 1, "--tol", 1e-9).returncode == 0
    wave = np.sqrt(3 / 4) * 0.5 ** np.arange(600)  # bound to the first site
    np.testing.assert_allclose(np.load(tmp_path / "state1.rdm1.npy"), np.outer(wave, wave), atol=1e-8)


def test_slaves_give_the_same_matrices_though_one_is_killed_among_them(cluster, solve, tmp_path):
    problem = [write_fcidump(tmp_path / "h", random_model(9, 10, (5, 5))), "--roots", 3, "--rdm-transitions"]
    problem += ["--checkpoint", tmp_path / "saved", "--rdm"]
    solve(*problem, tmp_path / "local")
    doomed = cluster.slave(cluster.server().address())
    # The master waits at this pipe, with five rounds still to come.
    gate = tmp_path / "remote.state1.rdm2.npy"
    os.mkfifo(gate)
    report = tmp_path / "result.json"
    remote = [tmp_path / "remote", "--no-local-work", "--json", report]
    master = cluster.start("master", cluster.bin / "sigmaq", "solve", *problem, *remote)
    eventually((tmp_path / "remote.state1.rdm1.npy").exists, "the first matrix")
    doomed.kill()
    passed = gate.read_bytes()
    gate.unlink()
    gate.write_bytes(passed)
    master.says("waiting for a slave group")
    cluster.slave()
    succeeds(master)
    assert json.loads(report.read_text())["converged"]
    arrays = sorted(tmp_path.glob("local.*.npy"))
    assert len(arrays) == 12
    for path in arrays:
        other = path.with_name(path.name.replace("local", "remote"))
        np.testing.assert_allclose(np.load(other), np.load(path), atol=1e-10)
