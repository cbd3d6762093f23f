"""Other programs' TREXIO files in sigmaq, and sigmaq's in theirs, with the oldest and newest libtrexio."""

import fcntl
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import libtrexio
import numpy as np
import programs
import pytest
from exact import exact_energies, hamiltonian
from models import Model, full_space, hubbard, random_model, write_fcidump
from programs import energies, environment_with_library, select, sigmaq, solve

MODEL = random_model(1, 5, (2, 2))
SPACE = full_space(MODEL)
LEVELS, VECTORS = np.linalg.eigh(hamiltonian(MODEL, SPACE).toarray())
WORDS = SPACE @ (1 << np.arange(5))
NUCLEI = {"nucleus_num": 2, "nucleus_charge": [3.0, 1.0], "nucleus_coord": [[0.0, 0, 0], [0, 0, 3]]}
REPULSION = 1.0  # of those nuclei


needs_an_old_library = pytest.mark.skipif(
    libtrexio.OLDEST != "libtrexio.so.0", reason="the installed libtrexio is a new one"
)


@pytest.fixture
def newest():
    if not libtrexio.NEWEST.exists():
        pytest.skip("the newest libtrexio is absent: run `scripts/install trexio`")
    return libtrexio.NEWEST


@pytest.fixture(params=["oldest", "newest"])
def library(request, monkeypatch, bin_dir):
    """The release that sigmaq loads."""
    path = libtrexio.OLDEST if request.param == "oldest" else request.getfixturevalue("newest")
    monkeypatch.setenv("SIGMAQ_TREXIO_LIBRARY", str(path))
    return path


@pytest.fixture(params=[".h5", ".trexio/"], ids=["hdf5", "text"])
def place(request, tmp_path):
    return lambda stem: f"{tmp_path}/{stem}{request.param}"


def close_to(expected):
    return pytest.approx(list(expected), abs=1e-8)


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert cause in done.stderr


def assert_parallel(found, expected):
    assert abs(np.dot(found, expected)) == pytest.approx(1, abs=1e-8)


def fields_of(model, order="physicists", is_unique=True):
    indices = np.argwhere(model.eri)
    if is_unique:
        indices = np.array([(p, q, r, s) for p, q, r, s in indices if p >= q and r >= s and (p, q) >= (r, s)])
    return {
        "mo_num": model.orbitals,
        "electron_up_num": model.electrons[0],
        "electron_dn_num": model.electrons[1],
        "nucleus_repulsion": float(model.core),
        "mo_1e_int_core_hamiltonian": model.h,
        "mo_2e_int_eri": (
            indices if order == "chemists" else indices[:, [0, 2, 1, 3]],
            model.eri[tuple(indices.T)],
        ),
    }


@needs_an_old_library
def test_the_library_that_is_named_is_the_one_that_writes(library, tmp_path):
    solve(write_fcidump(tmp_path / "h", MODEL), "--output", f"{tmp_path}/out/")
    assert ("\n2.6." in (tmp_path / "out" / "metadata.txt").read_text()) == (library == libtrexio.NEWEST)


# The order of the indices


def with_pair_terms(model, repulsion, exchange):
    eri = model.eri.copy()
    for p in range(model.orbitals - 1):
        for a, b in ((p, p + 1), (p + 1, p)):
            eri[a, a, b, b] = repulsion
            eri[a, b, a, b] = eri[a, b, b, a] = exchange
    return replace(model, eri=eri)


CHAIN = hubbard(4, (2, 2), 4, periodic=False)
ORDERED = {
    "molecule": (MODEL, NUCLEI),
    "two orbitals": (random_model(2, 2, (1, 1)), NUCLEI),
    "no nuclei": (MODEL, {}),
    "attraction": (replace(MODEL, eri=-MODEL.eri), {}),
    "contact": (CHAIN.rotated(np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4)))[0]), {}),
}


@pytest.mark.parametrize("name", ORDERED)
@pytest.mark.parametrize("is_unique", [True, False], ids=["unique", "complete"])
@pytest.mark.parametrize("order", ["physicists", "chemists"])
def test_integrals_in_either_order_give_the_exact_energies(bin_dir, tmp_path, name, is_unique, order):
    model, more = ORDERED[name]
    path = libtrexio.write(libtrexio.OLDEST, tmp_path / "in.h5", fields_of(model, order, is_unique) | more)
    assert energies(solve(path, "--roots", 2)) == close_to(exact_energies(model, roots=2))


@pytest.mark.parametrize("order", ["physicists", "chemists"])
def test_complex_orbitals_of_a_molecule_are_read_in_either_order(bin_dir, tmp_path, order):
    k = np.arange(5)
    transfer = k[:, None] - k
    kernel = (1 + 0.3 * np.cos(2 * np.pi * transfer / 5))[:, :, None, None]
    eri = 4 / 5 * kernel * ((transfer[:, :, None, None] + transfer) % 5 == 0)
    waves = Model(np.diag(-2 * np.cos(2 * np.pi * k / 5)), eri, (2, 2))
    sites = hubbard(5, (2, 2), 4)
    sites.eri[k, k, k - 1, k - 1] = sites.eri[k - 1, k - 1, k, k] = 0.6
    path = libtrexio.write(libtrexio.OLDEST, tmp_path / "in.h5", fields_of(waves, order, False) | NUCLEI)
    assert energies(solve(path)) == close_to(exact_energies(sites))


def test_a_model_that_could_be_in_either_order_is_refused_until_all_is_listed(bin_dir, tmp_path):
    """Exchange without repulsion in TREXIO's order looks like repulsion without exchange in the other."""
    for order, model in (
        ("chemists", with_pair_terms(CHAIN, 1, 0)),
        ("physicists", with_pair_terms(CHAIN, 0, 1)),
    ):
        fields = fields_of(model, order)
        path = libtrexio.write(libtrexio.OLDEST, tmp_path / f"{order}.h5", fields)
        assert_refused(sigmaq("solve", path), "may be in chemists' order")
        dense = model.eri if order == "chemists" else model.eri.transpose(0, 2, 1, 3)
        fields["mo_2e_int_eri"] = (list(np.ndindex(dense.shape)), dense.ravel())
        path = libtrexio.write(libtrexio.OLDEST, tmp_path / f"all_{order}.h5", fields)
        assert energies(solve(path)) == close_to(exact_energies(model))


@pytest.mark.parametrize("option", ["--output", "--rdm"])
def test_sigmaqs_own_file_of_such_a_model_is_read(bin_dir, tmp_path, option):
    model = with_pair_terms(CHAIN, 0, 1)
    solve(write_fcidump(tmp_path / "h", model), option, tmp_path / "out.h5")
    assert energies(solve(tmp_path / "out.h5")) == close_to(exact_energies(model))


# An active block


WHOLE = replace(random_model(3, 7, (3, 3)), core=REPULSION)


def active_block(core, **changes):
    """As pyscf-forge writes a CASCI of four orbitals. Also returns the exact energy, and the core energy."""
    filled, active = slice(core), slice(core, core + 4)
    whole = replace(WHOLE, electrons=(core + 2, core + 2))
    field = 2 * np.einsum("pqcc->pq", whole.eri[:, :, filled, filled])
    field -= np.einsum("pccq->pq", whole.eri[:, filled, filled])
    h, eri = np.zeros_like(whole.h), np.zeros_like(whole.eri)
    h[active, active] = (whole.h + field)[active, active]
    eri[(active,) * 4] = whole.eri[(active,) * 4]
    space = full_space(whole)
    space = space[space[:, :, filled].all(axis=(1, 2)) & ~space[:, :, core + 4 :].any(axis=(1, 2))]
    fields = fields_of(replace(whole, h=h, eri=eri), "chemists", False) | NUCLEI
    fields["mo_class"] = ["Core"] * core + ["Active"] * 4 + ["Virtual"] * (3 - core)
    fields["determinant_list"] = space @ (1 << np.arange(7))
    core_energy = REPULSION + np.trace((2 * whole.h + field)[filled, filled])
    return fields | changes, exact_energies(whole, space), core_energy


NO_NUCLEI = dict.fromkeys(NUCLEI)
INACTIVE = ["Inactive"] + ["Active"] * 4 + ["Virtual"] * 2
HABITS = [{}, {"mo_class": None}, {"determinant_list": None}, NO_NUCLEI, NO_NUCLEI | {"mo_class": None}]


@pytest.mark.parametrize("habit", [*HABITS, {"mo_class": INACTIVE}])
def test_an_active_block_is_refused_without_its_core_energy_and_read_with_it(library, tmp_path, habit):
    fields, exact, core_energy = active_block(1, **habit)
    done = sigmaq("solve", libtrexio.write(library, tmp_path / "bare.h5", fields))
    assert_refused(done, "cover only 4 of the 7 orbitals, the active block, and the core energy")
    path = libtrexio.write(library, tmp_path / "in.h5", fields | {"nucleus_repulsion": core_energy})
    result = solve(path, "--space", "full", "--output", f"{tmp_path}/out/")
    assert (result["determinants"], energies(result)) == (36, close_to(exact))
    assert energies(solve(tmp_path / "out", "--space", "full")) == close_to(exact)


@pytest.mark.parametrize("habit", HABITS)
def test_an_active_block_with_no_core_needs_no_core_energy(library, place, habit):
    fields, exact, _ = active_block(0, **habit)
    result = solve(libtrexio.write(library, place("in"), fields), "--space", "full")
    assert (result["determinants"], energies(result)) == (36, close_to(exact))


@pytest.mark.parametrize(
    ("habit", "cause"),
    [
        ({"mo_1e_int_core_hamiltonian": WHOLE.h}, "orbital 1 has only a part"),
        ({"mo_2e_int_eri": fields_of(WHOLE)["mo_2e_int_eri"]}, "orbital 1 has only a part"),
        ({"mo_class": None, "determinant_list": None}, "neither mo.class nor the determinants"),
        ({"mo_class": ["Active"] * 7}, "neither mo.class nor the determinants"),
    ],
)
def test_other_gaps_in_the_integrals_are_refused_whatever_the_core_energy(bin_dir, tmp_path, habit, cause):
    fields, _, _ = active_block(1, nucleus_repulsion=-9.0, **habit)
    assert_refused(sigmaq("solve", libtrexio.write(libtrexio.OLDEST, tmp_path / "in.h5", fields)), cause)


def test_a_model_may_have_sites_without_repulsion(bin_dir, tmp_path):
    model = hubbard(4, (2, 2), 4, periodic=False)
    model.eri[1:] = 0
    path = libtrexio.write(libtrexio.OLDEST, tmp_path / "in.h5", fields_of(model))
    assert energies(solve(path)) == close_to(exact_energies(model))


# Several states


def helium(**more):
    """Two s functions on one nucleus, and the orthonormal orbitals that they span."""
    exponents = np.array([2.0, 0.4])
    overlap = (np.pi / (exponents[:, None] + exponents)) ** 1.5
    return {
        "nucleus_num": 1,
        "nucleus_charge": [2.0],
        "nucleus_coord": [[0.0, 0, 0]],
        "basis_shell_num": 2,
        "basis_prim_num": 2,
        "basis_nucleus_index": [0, 0],
        "basis_shell_ang_mom": [0, 0],
        "basis_shell_index": [0, 1],
        "basis_exponent": exponents,
        "basis_coefficient": [1.0, 1.0],
        "ao_cartesian": 1,
        "ao_num": 2,
        "mo_num": 2,
        "mo_coefficient": np.linalg.inv(np.linalg.cholesky(overlap)),
        "electron_up_num": 1,
        "electron_dn_num": 1,
    } | more


PAIRS = np.array([[1, 1], [1, 2], [2, 1], [2, 2]])
STATES = np.array([[0.9, 0.3, 0.3, 0.1], [0.3, -0.5, -0.5, 0.7], [0.1, 0.2, 0.2, -0.9]])


def qmc(path, *more):
    """A few steps, which are the same for equal wave functions."""
    run = Path(path).parent / "run"
    shutil.rmtree(run, ignore_errors=True)
    few = ["--walkers", 8, "--blocks", 2, "--seed", 1, "--threads", 1, "--jastrow", "none", "--no-cusp"]
    return sigmaq("qmc", path, "--method", "vmc", *few, "--json", "-", "--run-dir", run, *more)


def fingerprint(path, *more):
    done = qmc(path, *more)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["energy"]


@pytest.fixture(scope="module")
def fingerprints(bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    files = [helium(determinant_list=PAIRS, determinant_coefficient=state) for state in STATES]
    found = [
        fingerprint(libtrexio.write(libtrexio.OLDEST, folder / f"{k}.h5", f)) for k, f in enumerate(files)
    ]
    assert len({round(energy, 3) for energy in found}) == 3
    return [pytest.approx(energy, abs=1e-9) for energy in found]


def write_linked(writer, place, first_id=0, second=None):
    """As Quantum Package writes three states, from another folder."""
    paths = [place(stem) for stem in ("he", "he1", "he2")]
    for k, path in enumerate(paths):
        fields = helium() if k == 0 else {"mo_num": 2, "electron_up_num": 1, "electron_dn_num": 1}
        fields |= {"state_num": 3, "state_id": first_id + k}
        fields |= {"state_file_name": [f"/gone/{Path(each).name}" for each in paths]}
        fields |= {"determinant_list": PAIRS, "determinant_coefficient": STATES[k]}
        libtrexio.write(writer, path, fields | (second if second and k == 1 else {}))
    return paths


def test_states_in_linked_files_are_found(library, newest, place, fingerprints):
    paths = write_linked(newest, place)
    assert [fingerprint(paths[0], "--state", k) for k in (1, 2, 3)] == fingerprints
    assert fingerprint(paths[0], "--wave-function", paths[2]) == fingerprints[2]
    assert_refused(qmc(paths[0], "--wave-function", paths[2], "--state", 2), "holds only state 3")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"state_id": 2, "state_file_name": None}, "holds state 3"),
        ({"determinant_list": PAIRS[::-1]}, "has other determinants"),
        ({"ao_num": 2, "mo_coefficient": np.eye(2)}, "has other orbitals"),
        ({"determinant_coefficient": None}, "has no determinant.coefficient"),
    ],
)
def test_a_linked_file_that_does_not_belong_is_refused(library, newest, tmp_path, second, cause):
    paths = write_linked(newest, lambda stem: tmp_path / f"{stem}.h5", second=second)
    assert_refused(qmc(paths[0], "--state", 2), cause)


def test_a_state_that_is_counted_but_not_stored_is_refused(library, newest, place, fingerprints):
    paths = write_linked(newest, place)
    Path(paths[0]).rename(place("backup"))
    assert_refused(qmc(place("backup"), "--state", 2), "its links may be stale")
    Path(place("backup")).rename(paths[0])
    Path(paths[1]).rename(place("elsewhere"))
    assert_refused(qmc(paths[0], "--state", 2), "state 2 is not in the file: its own file")
    assert fingerprint(paths[0]) == fingerprints[0]

    counted = helium(state_num=3, state_id=0, determinant_list=PAIRS, determinant_coefficient=STATES[0])
    assert_refused(qmc(libtrexio.write(newest, place("one"), counted), "--state", 2), "counts 3 states")


def test_ids_from_fortran_with_release_2_3_count_from_one(library, newest, place, fingerprints):
    paths = write_linked(newest, place, first_id=1)
    assert fingerprint(paths[0], "--state", 3) == fingerprints[2]


@needs_an_old_library
def test_states_in_one_file_as_sigmaq_0_2_wrote_them_are_all_read(library, place, fingerprints):
    path = libtrexio.write(libtrexio.OLDEST, place("he"), helium(determinant_list=PAIRS, state_num=3))
    calls = [[("call", "set_state", k), ("write", "determinant_coefficient", STATES[k])] for k in range(3)]
    libtrexio.run(libtrexio.OLDEST, path, b"w", sum(calls, []))
    assert [fingerprint(path, "--state", k) for k in (1, 2, 3)] == fingerprints


@pytest.mark.parametrize("command", ["solve", "select", "copy"])
def test_an_output_gives_each_state_to_readers_of_either_release(library, newest, place, tmp_path, command):
    source = write_fcidump(tmp_path / "h", MODEL)
    if command == "copy":  # of a file that holds an excited state
        stale = {"state_num": 5, "state_id": 4, "state_energy": 1.0}
        source = libtrexio.write(newest, place("in"), fields_of(MODEL) | stale)
    run, more = (select, ["--max-dets", 1000]) if command == "select" else (solve, [])
    run(source, *more, "--roots", 3, "--tol", 1e-9, "--output", place("out"))
    paths = [place(stem) for stem in ("out", "out.state2", "out.state3")]
    # A text list has the width of the release that made the file.
    maker = newest if command == "copy" else library
    readers = {maker} if paths[0].endswith("/") else {libtrexio.OLDEST, newest}
    for reader in readers:
        for k, path in enumerate(paths):
            [(count, words, found)] = libtrexio.read(
                reader, path if reader == newest else paths[0], ("state", k)
            )
            assert count == 3
            assert_parallel(found, VECTORS[[WORDS.tolist().index(pair) for pair in words.tolist()], k])
    for k, path in enumerate(paths):
        found = libtrexio.read(newest, path, ("numbers", "state_id"), ("numbers", "state_energy", (), float))
        assert found == close_to([k, LEVELS[k]])
    assert libtrexio.read(newest, paths[0], ("names", "state_file_name", 3)) == [
        [Path(p).name for p in paths]
    ]


def test_an_output_of_bare_integrals_has_what_qp_import_trexio_reads(library, newest, place, tmp_path):
    solve(write_fcidump(tmp_path / "h", MODEL), "--output", place("out"))
    counts = [("numbers", name) for name in ("ao_num", "mo_num", "electron_up_num", "nucleus_num")]
    nuclei = [("numbers", "nucleus_charge", 1, float), ("numbers", "nucleus_coord", 3, float)]
    *found, labels = libtrexio.read(newest, place("out"), *counts, *nuclei, ("names", "nucleus_label", 1))
    assert (np.hstack(found).tolist(), labels) == ([5, 5, 2, 1, 0, 0, 0, 0], ["X"])


def test_an_output_alone_holds_all_states_for_sigmaq(library, place, tmp_path, monkeypatch, newest):
    model = random_model(1, 2, (1, 1))
    source = libtrexio.write(library, place("in"), fields_of(model) | helium())
    solve(source, "--roots", 3, "--output", tmp_path / "states.wf")
    solve(source, "--roots", 3, "--output", place("out"))
    Path(place("out")).rename(place("renamed"))
    expected = fingerprint(source, "--wave-function", tmp_path / "states.wf", "--state", 3)
    for reader in (libtrexio.OLDEST, newest):
        monkeypatch.setenv("SIGMAQ_TREXIO_LIBRARY", str(reader))
        assert fingerprint(place("renamed"), "--state", 3) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("joins_output", [True, False])
def test_each_density_file_has_the_coefficients_of_its_own_state(library, newest, tmp_path, joins_output):
    out, rdm = tmp_path / "out.h5", tmp_path / ("out.h5" if joins_output else "rdm.h5")
    dump, exact = write_fcidump(tmp_path / "h", MODEL), ["--roots", 2, "--tol", 1e-9]
    solve(dump, *exact, "--output", out, *(["--rdm", rdm] if joins_output else []))
    if not joins_output:
        solve(out, *exact, "--rdm", rdm)
    for k, path in enumerate([rdm, rdm.with_suffix(".state2.h5")]):
        calls = [("numbers", "state_id"), ("state", k), ("numbers", "rdm_1e", (5, 5), float)]
        number, (count, words, found), matrix = libtrexio.read(newest, path, *calls)
        assert (number, count) == (k, 2)
        assert_parallel(found, VECTORS[[WORDS.tolist().index(pair) for pair in words.tolist()], k])
        assert matrix.diagonal() == close_to(VECTORS[:, k] ** 2 @ SPACE.sum(axis=1))


def test_the_file_of_a_further_state_never_replaces_the_input(bin_dir, tmp_path):
    source = libtrexio.write(libtrexio.OLDEST, tmp_path / "a.state2.h5", fields_of(MODEL))
    before = source.read_bytes()
    done = sigmaq("solve", source, "--roots", 2, "--output", tmp_path / "a.h5")
    assert (done.returncode, source.read_bytes()) == (2, before)
    assert f"--output would replace the input {source}" in done.stderr
    assert not (tmp_path / "a.h5").exists()


def test_a_long_name_stays_out_of_a_text_folder(library, newest, tmp_path):
    """The text back end would overrun its buffer."""
    output = f"{tmp_path}/{'long' * 20}/"
    solve(write_fcidump(tmp_path / "h", MODEL), "--roots", 2, "--output", output)
    assert "longlong" not in Path(output, "state.txt").read_text()
    assert libtrexio.read(newest, output, ("numbers", "state_num")) == [2]


# Basis functions beyond plain Gaussians


def with_p_shell(power=0, **more):
    """One electron in an s function, and one in a p function times r to that power."""
    squared = (np.pi / 2) ** 1.5 * np.array([1, {0: 1 / 4, 1: 5 / 16}[power]])
    orbitals = np.eye(4)[:2] / np.sqrt(squared)[:, None]
    shells = {"basis_shell_ang_mom": [0, 1], "basis_exponent": [1.0, 1.0], "ao_num": 4}
    return helium(**shells, mo_coefficient=orbitals, determinant_list=PAIRS[1:2], **more)


@pytest.mark.parametrize("powers", [[0, 0], [0, 1], [0, -1]])
def test_the_spurious_powers_of_trexio_tools_change_nothing(library, newest, place, powers):
    expected = fingerprint(libtrexio.write(newest, place("plain"), with_p_shell()))
    assert fingerprint(libtrexio.write(newest, place("in"), with_p_shell(basis_r_power=powers))) == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (
            with_p_shell(1, basis_r_power=[0, 1]),
            "basis.r_power is not 0, and the orbitals are not orthonormal",
        ),
        (with_p_shell(basis_r_power=[2, 0]), "basis.r_power is not 0"),
        (with_p_shell(basis_exponent_im=[0.0, 0.5]), "basis.exponent_im is not 0"),
        (with_p_shell(basis_coefficient_im=[0.0, 0.5]), "basis.coefficient_im is not 0"),
        (with_p_shell(basis_oscillation_arg=[0.0, 0.5]), "basis.oscillation_arg is not 0"),
    ],
)
def test_other_radial_functions_are_refused_by_name(library, newest, place, fields, cause):
    assert_refused(qmc(libtrexio.write(newest, place("in"), fields), "--nonorthogonal"), cause)


def test_natural_orbitals_keep_the_later_fields_of_the_basis(library, newest, place):
    later = {"basis_shell_num": 2, "basis_prim_num": 2, "basis_exponent": [1.0, 2.0]}
    later |= {"basis_r_power": [0, 2], "basis_exponent_im": [0.5, 0.0]}
    source = libtrexio.write(newest, place("in"), fields_of(random_model(1, 8, (3, 3))) | later)
    select(source, "--natural-orbitals", "--max-dets", 150, "--output", place("out"))
    calls = [("numbers", "basis_r_power", 2), ("numbers", "basis_exponent_im", 2, float)]
    *found, _ = libtrexio.read(newest, place("out"), *calls, ("numbers", "mo_occupation", 8, float))
    assert np.hstack(found).tolist() == [0, 2, 0.5, 0]


# Locks, threads and damage


def test_a_file_that_a_writer_has_locked_is_not_called_damaged(library, tmp_path):
    path = libtrexio.write(library, tmp_path / "in.h5", fields_of(MODEL))
    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert_refused(sigmaq("solve", path), "locked by a program that has it open for writing")


def test_a_file_system_without_locks_is_named_with_its_remedy(library, tmp_path):
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }"
    lockless = environment_with_library(source, tmp_path)
    path = libtrexio.write(library, tmp_path / "in.h5", fields_of(MODEL))
    cause = "refuses HDF5's lock (No locks available): set HDF5_USE_FILE_LOCKING=FALSE"
    assert_refused(sigmaq("solve", path, env=lockless), cause)
    dump = write_fcidump(tmp_path / "h", MODEL)
    assert cause in sigmaq("solve", dump, "--output", tmp_path / "out.h5", env=lockless).stderr
    remedied = lockless | {"HDF5_USE_FILE_LOCKING": "FALSE"}
    assert energies(solve(path, "--output", tmp_path / "out.h5", env=remedied)) == close_to(LEVELS[:1])


THREADS = """
import sys, threading, numpy as np, sigmaq
from concurrent.futures import ThreadPoolExecutor
source, finished = sys.argv[1], threading.Event()
hamiltonian = sigmaq.read(source)
states = sigmaq.solve(hamiltonian, roots=2, threads=1).wave_function

def use_trexio(name):
    for _ in range(10):
        assert np.array_equal(sigmaq.read(source).one_body(), hamiltonian.one_body())
        states.write(name, hamiltonian)
        assert np.array_equal(sigmaq.WaveFunction.read(name, hamiltonian).coefficients, states.coefficients)

def multiply():
    while not finished.is_set():
        np.ones((300, 300)) @ np.ones((300, 300))

def use_h5py():
    import h5py
    while not finished.is_set():
        with h5py.File("other.h5", "w", locking=False) as file:
            file["data"] = np.ones(1000)

with ThreadPoolExecutor(4) as pool:
    others = [pool.submit(globals()[name]) for name in sys.argv[2:]]
    try:
        list(pool.map(use_trexio, ["a.h5", "b/"]))
    finally:
        finished.set()
    [other.result() for other in others]
"""


def test_python_threads_share_trexio_with_each_other_and_with_blas_and_h5py(library, request, tmp_path):
    # conda-forge's libtrexio loads only into conda-forge's Python.
    is_newest = library == libtrexio.NEWEST
    python = request.getfixturevalue("pyscf_python") if is_newest else sys.executable
    path = libtrexio.write(library, tmp_path / "in.h5", fields_of(MODEL))
    environment = programs.python_environment(python) | {"OPENBLAS_NUM_THREADS": "2"}
    command = [python, "-c", THREADS, path, "multiply", *(["use_h5py"] if is_newest else [])]
    subprocess.run(command, env=environment, cwd=tmp_path, timeout=120, check=True)


def test_a_damaged_folder_gets_one_line(library, tmp_path):
    """Release 2.2 aborts on this one."""
    folder = libtrexio.write(library, f"{tmp_path}/in/", fields_of(MODEL))
    damaged = Path(folder, "mo_1e_int.txt")
    damaged.write_text(damaged.read_text().replace("core_hamiltonian 0 5", "core_hamiltonian 0 x"))
    done = sigmaq("solve", folder)
    assert_refused(done, " damaged")
    assert len(done.stderr.splitlines()) == 1


def test_a_folder_that_libtrexio_spins_on_is_refused(library, tmp_path):
    folder = libtrexio.write(library, f"{tmp_path}/in/", fields_of(MODEL))
    Path(folder, "mo_2e_int_eri.txt.size").write_text("x 0\n")
    assert_refused(sigmaq("solve", folder, timeout=120), " damaged")


def test_no_damaged_hdf5_file_crashes_sigmaq(library, tmp_path):
    solve(write_fcidump(tmp_path / "h", MODEL), "--roots", 2, "--output", tmp_path / "whole.h5")
    whole = (tmp_path / "whole.h5").read_bytes()
    random, refusals = np.random.default_rng(1), 0
    for _ in range(40):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.choice(np.flatnonzero(damaged), 10)] = random.integers(256, size=10)
        (tmp_path / "damaged.h5").write_bytes(damaged.tobytes())
        done = sigmaq("info", tmp_path / "damaged.h5")
        assert done.returncode in (0, 2), done.stderr
        refusals += done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert refusals >= 10


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("h2o_active_block_only", ["solve"], "the core energy of the 3 filled ones is missing"),
        ("lih_three_states_one_stored", ["qmc", "--method", "vmc", "--state", 2], "counts 3 states"),
        ("r_power", ["qmc", "--method", "vmc"], "basis.r_power"),
    ],
)
def test_the_shared_samples_are_refused_by_name(library, shared, tmp_path, name, words, cause):
    assert_refused(sigmaq(words[0], shared / "faults" / f"{name}.h5", *words[1:], cwd=tmp_path), cause)


def test_the_shared_active_block_gives_its_casci_energy_once_it_has_the_core_energy(
    library, shared, tmp_path
):
    path = shutil.copyfile(shared / "faults" / "h2o_active_block_only.h5", tmp_path / "in.h5")
    libtrexio.run(library, path, b"u", [("write", "nucleus_repulsion", -69.7895946)])  # both from PySCF
    assert energies(solve(path)) == pytest.approx([-75.985067], abs=1e-5)
