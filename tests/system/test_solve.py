"""`sigmaq solve` and `sigmaq info` on one machine, against dense diagonalisation."""

import json
import os
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from exact import exact_energies, hamiltonian, spin_spectra, spin_squared
from models import (
    all_strings,
    full_space,
    hubbard,
    product_space,
    random_list,
    random_model,
    with_spin_partners,
    write_determinants,
    write_fcidump,
    write_lines,
    write_strings,
)
from programs import BIN, energies

IRREPS = [0, 1, 0, 2, 3, 1, 0]


def close(result, expected, tolerance=1e-8):
    assert energies(result) == pytest.approx(list(expected), abs=tolerance)


@pytest.fixture
def model():
    return random_model(1, 7, (3, 3))


@pytest.fixture
def fcidump(tmp_path, model):
    return write_fcidump(tmp_path / "h.fcidump", model)


def test_the_shared_list_gives_its_reference_energy(solve, shared):
    folder = shared / "workloads"
    result = solve(folder / "n2_ccpvdz.fcidump.gz", "--dets", folder / "n2_ccpvdz_100k.dets.gz")
    close(result, [-109.2736545131])
    assert result["determinants"] == 100000


@pytest.mark.parametrize(
    ("name", "energy", "tolerance"),
    [("n2_631g", -109.1029854710, 1e-8), ("hubbard4x4_8e_u4", -17.53490, 5e-6)],
)
def test_full_ci_gives_the_reference_energy(solve, shared, name, energy, tolerance):
    close(solve(shared / "workloads" / f"{name}.fcidump.gz"), [energy], tolerance)


@pytest.mark.parametrize(
    "electrons", [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (2, 1), (1, 3), (4, 3), (7, 6), (7, 7)]
)
def test_every_electron_count_works_as_a_full_space_and_as_a_list(solve, tmp_path, electrons):
    model = random_model(2, 7, electrons)
    file = write_fcidump(tmp_path / "h", model)
    close(solve(file, "--roots", 3), exact_energies(model, roots=3))
    chosen = random_list(3, model, 300)[: max(1, len(full_space(model)) * 2 // 3)]
    result = solve(file, "--roots", 3, "--dets", write_determinants(tmp_path / "list", chosen))
    close(result, exact_energies(model, chosen, 3))


def test_the_json_has_the_spin_and_residual_of_each_state(solve, tmp_path, model, fcidump):
    chosen = random_list(4, model, 700)
    result = solve(
        fcidump, "--dets", write_determinants(tmp_path / "list", chosen), "--roots", 4, "--tol", 1e-10
    )
    values, vectors = np.linalg.eigh(hamiltonian(model, chosen).toarray())
    close(result, values[:4], 1e-11)
    for state, vector in zip(result["states"], vectors.T, strict=False):
        assert state["s2"] == pytest.approx(vector @ spin_squared(chosen) @ vector, abs=1e-8)
        assert state["residual"] <= 1e-10
        assert state["excitation_ev"] == pytest.approx((state["energy"] - values[0]) * 27.211386, abs=1e-6)
        assert state["leading"][0]["coefficient"] == pytest.approx(abs(vector).max(), abs=1e-8)
    assert result["converged"]
    assert result["sigma_products"] >= result["iterations"] > 0
    assert result["seconds"]["total"] >= result["seconds"]["setup"] + result["seconds"]["sigma"]


@pytest.mark.parametrize("level", [1, 2, 3, 4])
@pytest.mark.parametrize("electrons", [(3, 3), (4, 2)])
def test_excitations_count_from_the_occupied_orbitals_wherever_they_stand(solve, tmp_path, level, electrons):
    model = random_model(5, 7, electrons)
    space = full_space(model)
    moved = sum(space[:, spin, count:].sum(axis=1) for spin, count in enumerate(electrons))
    file = write_fcidump(tmp_path / "h", model.reordered([4, 0, 6, 2, 5, 1, 3]))
    result = solve(file, "--space", "ci" + "sdtq"[:level], "--roots", 2)
    close(result, exact_energies(model, space[moved <= level], 2))
    assert result["determinants"] == (moved <= level).sum()


def test_frozen_and_active_orbitals_are_the_lowest_wherever_they_stand(solve, tmp_path):
    model = random_model(6, 8, (4, 3))
    space = full_space(model)
    space = space[space[:, :, 0].all(axis=1) & ~space[:, :, 7].any(axis=1)]
    order = [4, 7, 6, 0, 2, 5, 1, 3]
    file = write_fcidump(tmp_path / "h", model.reordered(order))
    expected = exact_energies(model, space, 2)
    options = ("--frozen", 1, "--active", 6, "--roots", 2)
    close(solve(file, *options, "--output", tmp_path / "state"), expected)
    for orbitals in (order, [p for p in order if p not in (0, 7)]):
        close(
            solve(file, *options, "--dets", write_determinants(tmp_path / "list", space[:, :, orbitals])),
            expected,
        )
    # The wave function is over all orbitals, with their phases: it is converged without --frozen too.
    again = solve(
        file, "--dets", tmp_path / "state", "--roots", 2, "--tol", 1e-4, "--max-iterations", 1, status=None
    )
    close(again, expected)


@pytest.mark.parametrize("electrons", [(3, 3), (3, 2)])
def test_a_product_of_strings(solve, tmp_path, electrons):
    model = random_model(7, 9, electrons)
    alpha, beta = (all_strings(9, count)[::2][:30] for count in electrons)
    options = ["--alpha-strings", write_strings(tmp_path / "a", alpha)]
    if electrons[0] != electrons[1]:
        options += ["--beta-strings", write_strings(tmp_path / "b", beta)]
    result = solve(write_fcidump(tmp_path / "h", model), *options, "--roots", 3)
    close(result, exact_energies(model, product_space(alpha, beta), 3))


def test_two_electrons_on_a_ring_of_512_sites(solve, tmp_path):
    sites, u = 512, 4.0
    lines = [f"&FCI NORB={sites},NELEC=2,MS2=0 /"]
    lines += [f"{u} {p} {p} {p} {p}" for p in range(1, sites + 1)]
    # An impurity binds both electrons, so that a short chain has the same energy.
    lines += [f"-1 {p} {p % sites + 1} 0 0" for p in range(1, sites + 1)] + ["-12 300 300 0 0", "0 0 0 0 0"]
    short = hubbard(21, (1, 1), u)
    short.h[10, 10] = -12
    result = solve(write_lines(tmp_path / "h", lines))
    close(result, exact_energies(short))
    assert result["determinants"] == sites**2


@pytest.mark.parametrize(("sites", "electrons"), [(130, 2), (20, 10)])
def test_electrons_of_one_spin_on_a_chain_fill_its_lowest_levels(solve, tmp_path, sites, electrons):
    lines = [f"&FCI NORB={sites},NELEC={electrons},MS2={electrons} /"]
    lines += [f"4 {p} {p} {p} {p}" for p in range(1, sites + 1)]
    lines += [f"-1 {p} {p + 1} 0 0" for p in range(1, sites)] + [
        f"{p / 2} {p} {p} 0 0" for p in range(1, sites + 1)
    ]
    levels = np.linalg.eigvalsh(np.diag(np.arange(1, sites + 1) / 2) - np.eye(sites, k=-1))
    close(solve(write_lines(tmp_path / "h", [*lines, "0 0 0 0 0"])), [levels[:electrons].sum()])


@pytest.mark.parametrize(("sites", "electrons"), [(4, (3, 3)), (6, (3, 3))])
def test_the_electrons_find_the_fragment_that_no_low_determinant_fills(solve, tmp_path, sites, electrons):
    """The second chain has the higher sites but the wider band, and no electron can hop across."""
    model = hubbard(2 * sites, electrons, 0.0, periodic=False)
    model.h[sites - 1, sites] = model.h[sites, sites - 1] = 0
    model.h[sites:, sites:] = 3 * model.h[sites:, sites:] + 1.5 * np.eye(sites)
    close(solve(write_fcidump(tmp_path / "h", model)), [2 * np.linalg.eigvalsh(model.h)[:3].sum()])


@pytest.mark.parametrize("irrep", [1, 2, 3, 4])
def test_isym_and_the_irrep_option_choose_the_symmetry(solve, tmp_path, irrep):
    model = random_model(8, 7, (3, 3), IRREPS)
    expected = exact_energies(model, full_space(model, irrep), 3)
    results = [solve(write_fcidump(tmp_path / "h", replace(model, isym=2)), "--roots", 3, "--irrep", irrep)]
    if irrep > 1:
        results.append(solve(write_fcidump(tmp_path / "h", replace(model, isym=irrep)), "--roots", 3))
    for result in results:
        close(result, expected)
        assert {state["irrep"] for state in result["states"]} == {irrep}
        assert result["determinants"] == len(full_space(model, irrep))


@pytest.mark.parametrize("isym", [0, 1])
@pytest.mark.parametrize("electrons", [(3, 3), (4, 3)])
def test_isym_0_and_1_mean_all_irreps(solve, tmp_path, isym, electrons):
    model = replace(random_model(9, 7, electrons, IRREPS), isym=isym)
    result = solve(write_fcidump(tmp_path / "h", model), "--roots", 9)
    close(result, exact_energies(model, roots=9))
    assert len({state["irrep"] for state in result["states"]}) > 1
    assert result["determinants"] == len(full_space(model))


@pytest.mark.parametrize("multiplicity", [1, 3, 5])
def test_a_list_is_completed_for_a_multiplicity_and_the_output_keeps_its_spin(
    sigmaq, solve, tmp_path, model, fcidump, multiplicity
):
    given = random_list(10, model, 150)
    complete = with_spin_partners(model, given)
    options = (
        "--dets",
        write_determinants(tmp_path / "list", given),
        "--multiplicity",
        multiplicity,
        "--roots",
        2,
    )
    result = solve(fcidump, *options, "--output", tmp_path / "state")
    expected = spin_spectra(model, complete, 2)[multiplicity]
    close(result, expected)
    assert result["determinants"] == len(complete)
    assert [state["s2"] for state in result["states"]] == pytest.approx(
        [(multiplicity**2 - 1) / 4] * 2, abs=1e-8
    )
    assert f"with {len(complete) - len(given)} determinants" in sigmaq("solve", fcidump, *options).stdout
    first_step = solve(fcidump, *options, "--guess", tmp_path / "state", "--max-iterations", 1, status=None)
    close(first_step, expected)
    assert solve(fcidump, "--dets", tmp_path / "state")["determinants"] == len(complete)


def test_more_roots_than_the_space_holds(sigmaq, solve, tmp_path):
    model = random_model(11, 4, (2, 2))
    file = write_fcidump(tmp_path / "h", model)
    close(solve(file, "--roots", 50), exact_energies(model, roots=36))
    close(solve(file, "--roots", 50, "--multiplicity", 1), spin_spectra(model, full_space(model), 50)[1])
    assert "holds only 15" in sigmaq("solve", file, "--roots", 50, "--multiplicity", 3).stdout


def test_a_guess_from_a_smaller_list_or_the_same_space_saves_products(solve, tmp_path):
    model = random_model(12, 10, (5, 4))
    file = write_fcidump(tmp_path / "h", model)
    cold = solve(file, "--output", tmp_path / "full")
    solve(file, "--space", "cisdtq", "--output", tmp_path / "smaller")
    warm, hot = (solve(file, "--guess", tmp_path / name) for name in ("smaller", "full"))
    for result in (warm, hot):
        close(result, energies(cold))
    assert hot["sigma_products"] < warm["sigma_products"] < cold["sigma_products"]


def test_the_memory_that_a_refusal_names_is_enough_and_is_obeyed(sigmaq, shared, tmp_path):
    folder = shared / "workloads"
    arguments = ["solve", folder / "n2_ccpvdz.fcidump.gz", "--dets", folder / "n2_ccpvdz_100k.dets.gz"]
    needed = re.search(r"needs ([\d.]+) MiB", sigmaq(*arguments, "--memory", "10M").stderr)[1]
    report = tmp_path / "report"
    command = [
        "time",
        "-f",
        "%M",
        BIN / "sigmaq",
        *arguments,
        "--memory",
        needed + "M",
        "--json",
        report,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(report.read_text())
    close(result, [-109.2736545131])
    assert result["index_kept"] < 0.1
    if b"__asan_init" not in (BIN / "sigmaq").read_bytes():
        assert int(done.stderr.split()[-1]) <= float(needed) * 1024


def test_a_basis_that_exceeds_the_memory_goes_to_disk_and_leaves_nothing(sigmaq, solve, tmp_path):
    file = write_fcidump(tmp_path / "h", random_model(13, 10, (5, 4)))
    sizes = json.loads(sigmaq("info", file, "--roots", 3, "--json", "-").stdout)
    assert sizes["least_memory"] < sizes["least_memory_without_disk"] <= sizes["preferred_memory"]
    options = ("--roots", 3, "--memory", sizes["least_memory"] + 1, "--scratch", tmp_path / "scratch")
    refusal = sigmaq("solve", file, *options)
    assert refusal.returncode == 2
    assert "another --scratch" in refusal.stderr
    (tmp_path / "scratch").mkdir()
    done = sigmaq("solve", file, *options, "--json", "-")
    assert f"is kept in {tmp_path / 'scratch'}" in done.stderr
    close(json.loads(done.stdout), energies(solve(file, "--roots", 3)))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_solve_without_a_job_file_opens_no_socket(tmp_path, model):
    fifo = tmp_path / "report"
    os.mkfifo(fifo)
    command = [BIN / "sigmaq", "solve", write_fcidump(tmp_path / "h", model), "--json", fifo]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as solver:
        solver.stdout.readline()  # it has solved, and now waits for a reader of its JSON
        opened = [os.readlink(entry) for entry in os.scandir(f"/proc/{solver.pid}/fd")]
        assert json.loads(fifo.read_text())["converged"]
    assert opened
    assert not [name for name in opened if name.startswith("socket:")]


@pytest.mark.parametrize("options", [("--max-iterations", 2), ("--tol", 1e-25)])
def test_a_run_that_does_not_converge_says_so_and_exits_3(sigmaq, tmp_path, fcidump, options):
    done = sigmaq("solve", fcidump, *options, "--json", tmp_path / "report", "--output", tmp_path / "state")
    assert done.returncode == 3
    assert "not converged" in done.stderr.splitlines()[-1]
    assert "NOT CONVERGED" in done.stdout
    assert not json.loads((tmp_path / "report").read_text())["converged"]
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--roots", 0), "--roots is 0"),
        (("--roots", "many"), "'many'"),
        (("--tol", -1), "positive"),
        (("--space", "casscf"), "'casscf'"),
        (("--multiplicity", 2), "must be odd"),
        (("--multiplicity", 9), "reach 7"),
        (("--irrep", 2), "no determinant of irrep 2"),
        (("--frozen", 4), "only 3 are doubly occupied"),
        (("--active", 2), "do not fit"),
        (("--frozen", 2, "--active", 6), "ask for 8 orbitals"),
        (("--memory", "1M"), "needs"),
        (("--memory", "lots"), "'lots'"),
        (("--dets", "absent"), "absent"),
        (("--dets", "short"), "short:1"),
        (("--dets", "short", "--space", "cis"), "give one"),
        (("--no-local-work",), "needs --job-file"),
        (("--json", "absent/report"), "absent/report"),
        (("--json", "h.fcidump"), "would replace the input"),
        (("--output", "h.fcidump"), "would replace the input"),
    ],
)
def test_bad_usage_gets_one_line_and_exit_status_2(sigmaq, tmp_path, fcidump, options, cause):
    write_lines(tmp_path / "short", ["222000"])
    done = sigmaq("solve", fcidump, *options, cwd=tmp_path)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr


def test_info_sizes_a_space_that_solve_refuses(sigmaq, tmp_path):
    file = write_fcidump(tmp_path / "h", hubbard(24, (12, 12), 4.0))
    assert json.loads(sigmaq("info", file, "--json", "-").stdout)["determinants"] == 2704156**2
    assert "too little" in sigmaq("info", file).stdout
    refusal = sigmaq("solve", file)
    assert refusal.returncode == 2
    assert re.search(r"needs [\d.]+ TiB", refusal.stderr)
