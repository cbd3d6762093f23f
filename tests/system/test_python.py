"""The Python package, against dense diagonalisation and against the command."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import exact
import models
import numpy as np
import programs
import pytest
from interruption import running_script
from programs import energies

pytest_plugins = ["cluster"]

MODEL = models.random_model(1, 6, (3, 2))
LABELLED = models.random_model(2, 7, (3, 3), irreps=[0, 1, 0, 2, 0, 1, 3])


def hamiltonian_of(package, model, **changes):
    irreps = None if model.irreps is None else model.irreps + 1
    given = {"one_body": model.h, "two_body": model.eri, "electrons": model.electrons}
    return package.Hamiltonian(**given | {"core_energy": model.core, "orbital_irreps": irreps} | changes)


def numbers(strings):
    return strings @ (1 << np.arange(strings.shape[-1]))


def occupations(determinants):
    alpha, beta = (
        (strings.astype(np.int64)[:, None] >> np.arange(determinants.orbitals) & 1).astype(bool)
        for strings in (determinants.alpha, determinants.beta)
    )
    return models.product_space(alpha, beta) if determinants.product else np.stack([alpha, beta], axis=1)


def assert_eigenvectors(model, result):
    matrix = exact.hamiltonian(model, occupations(result.wave_function.determinants))
    for energy, state in zip(result.energies, result.wave_function.coefficients, strict=True):
        assert np.linalg.norm(state) == pytest.approx(1)
        assert np.linalg.norm(matrix @ state.ravel() - energy * state.ravel()) < 1e-5


def test_the_package_and_the_command_have_one_version(package, sigmaq):
    assert sigmaq("--version").stdout == f"sigmaq {package.__version__}\n"


@pytest.mark.parametrize("model", [MODEL, LABELLED], ids=["plain", "labelled"])
def test_arrays_give_the_exact_states(package, model):
    result = package.solve(hamiltonian_of(package, model), roots=4)
    assert result.energies == pytest.approx(exact.exact_energies(model, roots=4), abs=1e-8)
    assert_eigenvectors(model, result)
    assert_eigenvectors(model, pickle.loads(pickle.dumps(result)))


def test_a_file_gives_what_the_command_gives_and_each_reads_the_others_states(package, solve, tmp_path):
    path = models.write_fcidump(tmp_path / "é h", LABELLED)
    options = ["--frozen", 1, "--active", 5, "--roots", 2, "--multiplicity", 3, "--irrep", 2]
    theirs = solve(path, *options, "--output", tmp_path / "theirs.wf")
    hamiltonian = package.read(path, frozen=1, active=5)
    ours = package.solve(hamiltonian, roots=2, multiplicity=3, irrep=2)
    assert ours.energies == pytest.approx(energies(theirs), abs=1e-9)
    assert [(round(state.spin_squared), state.irrep) for state in ours.states] == [(2, 2)] * 2
    stored = package.WaveFunction.read(tmp_path / "theirs.wf", hamiltonian)
    assert stored.densities(1).one_body == pytest.approx(ours.wave_function.densities(1).one_body, abs=1e-4)
    ours.wave_function.write(tmp_path / "ours.h5", hamiltonian)
    assert package.solve(tmp_path / "ours.h5").energies[0] <= ours.energies[0] + 1e-9
    again = solve(path, "--dets", tmp_path / "ours.h5", "--multiplicity", 3)
    assert energies(again)[0] == pytest.approx(ours.energies[0], abs=1e-9)
    assert package.solve(path, "CISD").energies == pytest.approx(energies(solve(path, "--space", "cisd")))
    assert package.read(path).two_body() == pytest.approx(LABELLED.eri)
    assert package.read(path).one_body() == pytest.approx(LABELLED.h)


def spread(array):
    wide = np.zeros([2 * length for length in array.shape])
    view = wide[(slice(None, None, -2),) * array.ndim]
    view[...] = array
    return view


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), offset=1).reshape(array.shape)


LAYOUTS = {
    "lists": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": spread,
    "unaligned and read-only": unaligned,
    "big-endian": lambda array: array.astype(">f8"),
    "single": lambda array: array.astype(np.float32),
    "long": lambda array: array.astype(np.longdouble),
    "integer": lambda array: array.astype(np.int8),
    "complex": lambda array: array.astype(complex),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_or_type_of_the_same_numbers_gives_the_same_energy(package, layout):
    model = models.hubbard(5, (3, 2), u=4)
    found = package.solve(package.Hamiltonian(layout(model.h), layout(model.eri), np.int32(5)))
    assert found.energies == pytest.approx(exact.exact_energies(model), abs=1e-8)


def test_packed_integrals_are_the_same_integrals(package):
    lower = np.tril_indices(MODEL.orbitals)
    four_fold = MODEL.eri[lower][:, lower[0], lower[1]]
    for packed in (four_fold, four_fold.ravel(), four_fold[np.tril_indices(21)], MODEL.eri.reshape(36, 36)):
        assert hamiltonian_of(package, MODEL, two_body=packed).two_body() == pytest.approx(MODEL.eri)


def test_plane_waves_are_solved_on_request_and_otherwise_refused(package):
    k = np.arange(6)
    p, q, r, s = np.ix_(k, k, k, k)
    given = np.diag(-2 * np.cos(np.pi * k / 3)), 4 / 6 * ((p - q + r - s) % 6 == 0), (3, 2)
    found = package.solve(package.Hamiltonian(*given, four_fold=True), roots=3)
    assert found.energies == pytest.approx(
        exact.exact_energies(models.hubbard(6, (3, 2), 4), roots=3), abs=1e-8
    )
    with pytest.raises(package.InputError, match="four_fold"):
        package.Hamiltonian(*given)


def test_unrestricted_orbitals_give_the_same_full_ci(package):
    u = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    beta = MODEL.rotated(u)
    blocks = MODEL.eri, np.einsum("pqrs,rk,sl->pqkl", MODEL.eri, u, u), beta.eri
    hamiltonian = hamiltonian_of(package, MODEL, one_body=(MODEL.h, beta.h), two_body=blocks)
    assert hamiltonian.two_body() == pytest.approx(np.array(blocks))
    found = package.solve(hamiltonian, roots=2)
    assert found.energies == pytest.approx(exact.exact_energies(MODEL, roots=2), abs=1e-8)
    assert found.states[0].spin_squared is None


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"one_body": MODEL.h[:5]}, r"shape \(5, 6\)"),
        ({"one_body": 1.0}, r"shape \(\)"),
        ({"one_body": [[1, 2], [3]]}, "not an array"),
        ({"one_body": np.triu(MODEL.h)}, "non-Hermitian"),
        ({"one_body": MODEL.h + 1j}, "complex"),
        ({"one_body": MODEL.h.astype(str)}, "not numbers"),
        ({"one_body": MODEL.h * np.nan}, "NaN"),
        ({"one_body": np.ma.masked_less(MODEL.h, 0)}, "masked"),
        ({"two_body": MODEL.eri.transpose(0, 2, 1, 3)}, "chemists' order"),
        ({"two_body": MODEL.eri.reshape(6, 216)}, "shape"),
        ({"two_body": np.zeros(100)}, "has 100 numbers"),
        ({"electrons": (7, 0)}, "do not fit"),
        ({"electrons": (1, 2, 3)}, "alpha's and beta's"),
        ({"orbital_irreps": [1, 2, 1, 2, 1, 2]}, "irreps are wrong"),
        ({"orbital_irreps": [0] * 6}, "from 1 to 8"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(package, changes, cause):
    with pytest.raises(package.InputError, match=cause):
        hamiltonian_of(package, MODEL, **changes)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"roots": 0}, "roots is 0"),
        ({"multiplicity": 1}, "^multiplicity 1 is impossible"),
        ({"irrep": 0}, "irrep is 0"),
        ({"tol": float("nan")}, "positive"),
        ({"space": "cisq"}, "^space is 'cisq'"),
        ({"memory": "1M"}, "needs .* of memory"),
        ({"memory": "much"}, "not an amount"),
        ({"threads": -1}, "threads is -1"),
        ({"local_work": False}, "job_file"),
        ({"checkpoint": ""}, "names no file"),
    ],
)
def test_bad_options_are_refused_by_their_names(package, options, cause):
    with pytest.raises(package.InputError, match=cause):
        package.solve(hamiltonian_of(package, MODEL), **options)


def test_a_missing_file_or_an_option_of_the_wrong_type_is_an_exception(package, tmp_path):
    with pytest.raises(package.InputError, match="absent"):
        package.solve(os.fsdecode(os.fsencode(tmp_path) + b"/absent\xff"))
    with pytest.raises(TypeError, match="roots cannot be 2.5"):
        package.solve(hamiltonian_of(package, MODEL), roots=2.5)


def test_a_whole_number_may_be_a_float_but_must_be_in_range(package):
    assert len(package.solve(hamiltonian_of(package, MODEL), roots=2e0).energies) == 2
    with pytest.raises(package.InputError, match="seed cannot be -1"):
        package.select(hamiltonian_of(package, MODEL), 1e2, seed=-1)


@pytest.mark.parametrize(
    "alpha, beta, product, cause",
    [
        ([7, 3], [3, 3], False, "string 1 has 2 electrons"),
        ([7, 67], [3, 3], False, "beyond the 6 orbitals"),
        ([7, 1 << 70], [3, 3], False, "beyond the 6 orbitals"),
        ([7, 11], [3], False, "as many"),
        ([7, 7], [3], True, "strings 0 and 1"),
        ([7], [7], False, "6 electrons"),
        ([7.0], [3], False, "whole numbers"),
        (np.array([-7]), [3], False, "not negative"),
        ([], [], False, "no alpha strings"),
    ],
)
def test_bad_determinants_are_refused_with_their_cause(package, alpha, beta, product, cause):
    with pytest.raises(package.InputError, match=cause):
        package.solve(hamiltonian_of(package, MODEL), package.Determinants(alpha, beta, 6, product=product))


def test_a_list_and_a_product_in_any_order_give_their_exact_states(package):
    hamiltonian = hamiltonian_of(package, LABELLED)
    listed = models.random_list(1, LABELLED, 400)
    result = package.solve(hamiltonian, package.Determinants(*numbers(listed).T, 7), roots=2)
    assert result.energies == pytest.approx(exact.exact_energies(LABELLED, listed, 2), abs=1e-8)
    assert_eigenvectors(LABELLED, result)
    for count in (20, 35):
        alpha, beta = (
            np.random.default_rng(seed).permutation(models.all_strings(7, 3))[:count] for seed in (1, 2)
        )
        result = package.solve(
            hamiltonian, package.Determinants(numbers(alpha), numbers(beta), 7, product=True)
        )
        assert result.energies == pytest.approx(
            exact.exact_energies(LABELLED, models.product_space(alpha, beta))
        )
        assert list(result.wave_function.determinants.beta) == list(numbers(beta))
        assert_eigenvectors(LABELLED, result)


def test_strings_of_more_than_64_orbitals_are_numbers_too(package):
    h = np.random.default_rng(0).normal(size=(66, 66))
    hamiltonian = package.Hamiltonian(h + h.T, np.zeros(2211 * 2212 // 2), (1, 0))
    kept = [0, 63, 64, 65]
    found = package.solve(hamiltonian, package.Determinants([1 << p for p in kept], [0] * 4, 66))
    assert found.energies[0] == pytest.approx(np.linalg.eigvalsh((h + h.T)[np.ix_(kept, kept)])[0])
    assert found.wave_function.determinants.alpha.shape == (4, 2)


@pytest.mark.parametrize("product", [False, True], ids=["list", "product"])
def test_density_matrices_give_any_operators_elements_between_any_states(package, product):
    strings = numbers(models.all_strings(7, 3))
    space = package.Determinants(strings, strings, 7, product=True) if product else "full"
    result = package.solve(hamiltonian_of(package, LABELLED), space, roots=5)
    assert len({state.irrep for state in result.states}) > 1
    found = result.wave_function
    vectors = np.array([*found.coefficients[:4], found.coefficients.sum(axis=0)])
    mixed = package.WaveFunction(found.determinants, vectors, orbital_labels=found.orbital_labels)
    probe = models.random_model(9, 7, (3, 3))
    matrix = exact.operator(occupations(found.determinants), (probe.h, probe.h), *[probe.eri] * 3)
    for bra, ket in itertools.combinations_with_replacement(range(5), 2):
        densities = mixed.densities(bra, ket)
        value = np.vdot(probe.h, densities.one_body) + np.vdot(probe.eri, densities.two_body) / 2
        assert value == pytest.approx(vectors[bra].ravel() @ matrix @ vectors[ket].ravel(), abs=1e-10)
    assert found.densities(1).spin_squared == pytest.approx(result.states[1].spin_squared, abs=1e-9)


def test_a_wave_function_that_cannot_be_one_is_refused(package, tmp_path):
    twice = package.Determinants([7, 11, 7], [3, 3, 3], 6)
    with pytest.raises(package.InputError, match="determinants 0 and 2"):
        package.WaveFunction(twice, [1, 0, 1]).write(tmp_path / "states.wf", hamiltonian_of(package, MODEL))
    with pytest.raises(package.InputError, match="shape"):
        package.WaveFunction(twice, [1, 0])
    with pytest.raises(package.InputError, match="no state 1"):
        package.WaveFunction(twice, [1, 0, 1]).densities(0, 1)


def test_selection_reports_the_pt2_of_its_space_and_ends_at_full_ci(package):
    model = models.random_model(4, 8, (3, 3))
    result = package.select(hamiltonian_of(package, model), 400, pt2_error=0, keep_orbitals=True)
    assert 200 < len(result.wave_function.determinants) == result.steps[-1].determinants <= 400
    assert_eigenvectors(model, result)
    space, chosen = models.full_space(model), occupations(result.wave_function.determinants)
    places = {row.tobytes(): place for place, row in enumerate(space)}
    inside = [places[row.tobytes()] for row in chosen]
    matrix = exact.hamiltonian(model, space)
    couplings = matrix[:, inside] @ result.wave_function.coefficients[0]
    terms = np.delete(couplings**2 / (result.energies[0] - matrix.diagonal()), inside)
    assert result.states[0].pt2 == pytest.approx((terms.sum(), 0), abs=1e-10)
    whole = package.select(hamiltonian_of(package, MODEL), 1e6, roots=2)
    assert whole.energies == pytest.approx(exact.exact_energies(MODEL, roots=2), abs=1e-8)
    with pytest.raises(package.InputError, match="max_dets or pt2_below"):
        package.select(hamiltonian_of(package, MODEL))


def test_selection_in_natural_orbitals_says_which_they_are_and_can_be_stored(package, solve, tmp_path):
    model = models.random_model(4, 8, (3, 3))
    result = package.select(hamiltonian_of(package, model), 600, natural_orbitals=True, needs_pt2=False)
    assert result.states[0].pt2 is None
    assert_eigenvectors(model.rotated(result.natural_orbitals), result)
    natural = hamiltonian_of(package, model).rotated(result.natural_orbitals)
    result.wave_function.write(tmp_path / "natural.h5", natural)
    assert energies(solve(tmp_path / "natural.h5")) == pytest.approx(result.energies, abs=1e-8)


@pytest.mark.parametrize(
    "matrix, cause",
    [(np.eye(6), "49 numbers"), (2 * np.eye(7), "not orthogonal"), (np.eye(7) - 2 / 7, "irreps differ")],
)
def test_a_rotation_that_cannot_be_one_is_refused(package, matrix, cause):
    with pytest.raises(package.InputError, match=cause):
        hamiltonian_of(package, LABELLED).rotated(matrix)


def test_a_capped_solve_raises_with_its_states_and_they_serve_as_a_guess(package):
    hamiltonian = hamiltonian_of(package, models.hubbard(8, (4, 3), u=4, periodic=False))
    with pytest.raises(package.NotConvergedError, match="max_iterations") as caught:
        package.solve(hamiltonian, max_iterations=10)
    capped, lines = caught.value.result, []
    assert not capped.converged and capped.states[0].residual > 1e-5
    fresh = package.solve(hamiltonian, log=lines.append)
    resumed = package.solve(hamiltonian, guess=capped.wave_function)
    assert resumed.energies == pytest.approx(fresh.energies, abs=1e-8)
    followed = package.solve(hamiltonian, guess=fresh.wave_function, follows_guess=True)
    assert followed.energies == pytest.approx(fresh.energies, abs=1e-8) and followed.products == 1
    assert len(lines) == fresh.iterations


def test_what_the_log_raises_ends_the_solve(package):
    with pytest.raises(ZeroDivisionError):
        package.solve(hamiltonian_of(package, MODEL), log=lambda line: 1 / 0)


def test_threads_may_solve_at_once(package):
    cases = [models.random_model(seed, 6, (3, 3)) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda model: package.solve(hamiltonian_of(package, model), threads=2), cases))
    for model, result in zip(cases, found, strict=True):
        assert result.energies == pytest.approx(exact.exact_energies(model), abs=1e-8)


def test_a_forked_child_solves_after_its_parent_has(bin_dir):
    script = """
import multiprocessing, sys, sigmaq
def energy(): return sigmaq.solve(sigmaq.read(sys.argv[1], active=10), threads=2).energies[0]
parents = energy()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert abs(pool.apply_async(energy).get(timeout=30) - parents) < 1e-9
"""
    command = [sys.executable, "-c", script, programs.ROOT / "scripts" / "molecules" / "nh3_631g.fcidump.gz"]
    subprocess.run(command, env=programs.python_environment(sys.executable), check=True, timeout=60)


def test_slaves_solve_select_and_form_densities(package, cluster):
    cluster.server().address()
    cluster.slave()
    remote = {"job_file": cluster.job_file, "local_work": False}
    hamiltonian = hamiltonian_of(package, LABELLED)
    result = package.solve(hamiltonian, roots=2, **remote)
    assert result.energies == pytest.approx(exact.exact_energies(LABELLED, roots=2), abs=1e-8)
    here = result.wave_function.densities(0, 1).two_body
    assert result.wave_function.densities(0, 1, **remote).two_body == pytest.approx(here, abs=1e-12)
    selected = [package.select(hamiltonian, 100, pt2_error=0, **where).states[0] for where in (remote, {})]
    assert selected[0].pt2.value == pytest.approx(selected[1].pt2.value, abs=1e-6)


def test_notes_of_a_task_server_reach_the_log_on_the_callers_thread_and_not_stderr(package, cluster, capfd):
    lines, threads = [], set()

    def log(line):
        lines.append(line)
        threads.add(threading.current_thread())
        if line.startswith("waiting for the job file"):
            cluster.server()
        if line.startswith("waiting for a slave group"):
            cluster.slave()

    # The log starts what the call waits for. If it hears nothing, this keeps the test from hanging.
    rescue = threading.Timer(60, lambda: (cluster.server(), cluster.slave()))
    rescue.start()
    package.solve(hamiltonian_of(package, LABELLED), job_file=cluster.job_file, local_work=False, log=log)
    rescue.cancel()
    assert lines[0].startswith("waiting for the job file")
    assert any(line.startswith("waiting for a slave group") for line in lines)
    assert threads == {threading.current_thread()}
    assert capfd.readouterr().err == ""


# The thread speaks only once the call has run for a while, which it cannot while the call holds the GIL.
ENDLESS = """
import sys, threading, models, sigmaq
model = models.random_model(1, 14, (6, 6))
hamiltonian = sigmaq.Hamiltonian(model.h, model.eri, model.electrons)
threading.Timer(0.5, print, ["running"], {"flush": True}).start()
try:
    %s
except KeyboardInterrupt:
    print(sigmaq.solve(hamiltonian, "cis").converged)
"""


@pytest.mark.parametrize(
    "call",
    [
        "sigmaq.solve(hamiltonian, roots=8, tol=1e-12)",
        "sigmaq.select(hamiltonian, 8_000_000, roots=8)",
        "sigmaq.solve(hamiltonian, 'cisd', job_file=sys.argv[1], local_work=False)",
    ],
    ids=["solve", "select", "waiting for slaves"],
)
def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(bin_dir, tmp_path, call):
    with running_script(ENDLESS % call, tmp_path / "absent.job", cwd=os.path.dirname(__file__)) as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "True\n"
    assert process.returncode == 0
