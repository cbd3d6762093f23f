"""Solves on a device, which here is the emulated one, through the command, slaves and Python."""

import json
import os
import shutil
import subprocess
import sys

import hard_cases
import hard_models
import large_cases
import pytest
from cluster import succeeds
from exact import exact_energies
from models import random_list, random_model, write_determinants, write_fcidump
from programs import BIN, ROOT, energies, select

pytest_plugins = ["cluster"]

MODULES = BIN.parent / "lib" / "sigmaq"
EMULATED = ["--device", "emulated"]
AMMONIA = ROOT / "scripts" / "molecules" / "nh3_631g.fcidump.gz"


@pytest.fixture(autouse=True)
def _emulated_module(monkeypatch):
    if not (MODULES / "emulated.so").exists():
        pytest.skip("the emulated device was not built: run scripts/build --tests")
    monkeypatch.delenv("SIGMAQ_DEVICE", raising=False)


@pytest.fixture(name="problem", params=["full", "list"])
def small_problem(request, tmp_path):
    """The arguments of a solve for two roots, and their energies."""
    model = random_model(3, 7, (3, 3))
    arguments = [write_fcidump(tmp_path / "h", model), "--roots", 2, "--tol", 1e-7]
    if request.param == "full":
        return arguments, pytest.approx(exact_energies(model, roots=2), abs=1e-9)
    determinants = random_list(3, model, 700)
    arguments += ["--dets", write_determinants(tmp_path / "dets", determinants)]
    return arguments, pytest.approx(exact_energies(model, determinants, roots=2), abs=1e-9)


def test_every_product_of_a_solve_is_the_devices(solve, problem):
    arguments, expected = problem
    result = solve(*arguments, *EMULATED)
    assert energies(result) == expected
    assert result["device"]["products"] == result["sigma_products"]
    assert solve(*arguments)["device"] is None


@pytest.mark.parametrize("seed", range(1000, 1000 + len(hard_models.MODELS)))
def test_a_hard_case_matches_dense_diagonalisation(bin_dir, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("SIGMAQ_DEVICE", "emulated")
    family = hard_models.MODELS[seed % len(hard_models.MODELS)]
    hard_cases.check(hard_cases.make(seed, family, tmp_path, sizes=(1000, 2000)), tmp_path)


@pytest.mark.parametrize("seed", [2003, 2016])
def test_a_root_that_plain_davidson_misses_is_found(bin_dir, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("SIGMAQ_DEVICE", "emulated")
    family = large_cases.MODELS[seed % len(large_cases.MODELS)]
    hard_cases.check(large_cases.make(seed, family, tmp_path, most=60_000), tmp_path)


def test_a_selection_repeats_its_space_and_agrees_with_the_cores():
    first, second, on_cores = (
        select(AMMONIA, "--max-dets", 3000, "--device", device) for device in ("emulated", "emulated", "cpu")
    )
    assert first["device"]["products"] > 0
    assert first["steps"][:-1] == second["steps"][:-1]
    assert energies(first) == pytest.approx(energies(on_cores), abs=2e-5)


@pytest.mark.parametrize("fault", ["FAILS_AT", "ERRS_AT", "FULL_AT"])
def test_a_device_that_fails_in_a_solve_costs_only_time(sigmaq, problem, fault):
    arguments, expected = problem
    environment = os.environ | {f"SIGMAQ_EMULATED_{fault}": "400"}
    done = sigmaq("solve", *arguments, *EMULATED, "--json", "-", env=environment)
    assert done.returncode == 0, done.stderr
    assert "the cores take over" in done.stderr
    assert energies(json.loads(done.stdout)) == expected


def test_a_list_whose_index_does_not_fit_is_rebuilt_for_each_product(solve):
    arguments = [AMMONIA, "--space", "cisdtq", "--irrep", 1]
    roomy = solve(*arguments, *EMULATED)
    short = solve(*arguments, *EMULATED, env=os.environ | {"SIGMAQ_EMULATED_BYTES": "3e7"})
    assert short["device"] is not None
    assert short["index_kept"] < roomy["index_kept"] == 1
    assert energies(short) == pytest.approx(energies(solve(*arguments)), abs=1e-8)


def test_tables_that_pass_the_memory_of_the_host_leave_the_solve_to_the_cores(sigmaq, solve, tmp_path):
    sites = range(1, 91)
    hopping = [f"-1 {p} {p - 1} 0 0" for p in sites[1:]]
    header = "&FCI NORB=90,NELEC=6,MS2=0 /"
    (tmp_path / "h").write_text(
        "\n".join([header, *(f"4 {p} {p} {p} {p}" for p in sites), *hopping, "0 0 0 0 0"])
    )
    arguments = [tmp_path / "h", "--space", "cis", "--memory", "100M"]
    done = sigmaq("solve", *arguments, *EMULATED, "--json", "-")
    assert done.returncode == 0, done.stderr
    assert "memory of the host" in done.stderr
    assert energies(json.loads(done.stdout)) == pytest.approx(energies(solve(*arguments)), abs=1e-8)


def test_a_checkpoint_passes_between_a_device_and_the_cores(solve, problem, tmp_path):
    arguments, expected = problem
    arguments += ["--checkpoint", tmp_path / "saved"]
    solve(*arguments, *EMULATED, "--max-iterations", 3, status=3)
    assert solve(*arguments, "--max-iterations", 6, status=3)["resumed_iterations"] > 0
    result = solve(*arguments, *EMULATED)
    assert result["resumed_iterations"] > 0
    assert energies(result) == expected


class Installation:
    """A copy of the command, beside any module for GPUs that a test gives it."""

    def __init__(self, folder):
        self.module = folder / "lib" / "sigmaq" / "cuda.so"
        self.module.parent.mkdir(parents=True)
        (folder / "bin").mkdir()
        self.command = shutil.copy(BIN / "sigmaq", folder / "bin")

    def solve(self, *arguments, **environment):
        command = [str(word) for word in (self.command, "solve", AMMONIA, *arguments, "--json", "-")]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_by_default_only_a_solve_that_repays_it_takes_a_gpu(tmp_path):
    installation = Installation(tmp_path)
    shutil.copy(MODULES / "emulated.so", installation.module)
    assert json.loads(installation.solve("--space", "cisd").stdout)["device"] is None
    large = ["--threads", 1, "--roots", 2, "--max-iterations", 1]
    assert "computing on" in installation.solve(*large, SIGMAQ_EMULATED_FAILS_AT="100").stderr
    assert "computing on" not in installation.solve(*large, "--device", "cpu").stderr


def test_a_gpu_that_is_asked_for_and_cannot_be_had_is_an_error_that_says_why(tmp_path):
    installation = Installation(tmp_path)

    def refusal(**environment):
        done = installation.solve("--space", "cisd", "--device", "gpu", **environment)
        assert done.returncode == 2
        return done.stderr

    assert "built without lib/sigmaq/cuda.so" in refusal()
    installation.module.write_text("not a library")
    assert str(installation.module) in refusal()
    shutil.copy(MODULES / "emulated.so", installation.module)
    assert "no GPU" in refusal(SIGMAQ_EMULATED_COUNT="0")
    if os.geteuid() == 0:
        os.chown(installation.module, 12345, -1)
        assert "built without" in refusal()


def test_the_cuda_module_loads_and_a_node_with_no_gpu_solves_on_its_cores(tmp_path):
    if not (MODULES / "cuda.so").exists():
        pytest.skip("the module for GPUs was not built: run scripts/build --gpu")
    installation = Installation(tmp_path)
    shutil.copy(MODULES / "cuda.so", installation.module)
    refused = installation.solve("--device", "gpu", CUDA_VISIBLE_DEVICES="")
    assert refused.returncode == 2
    assert "CUDA" in refused.stderr  # the run-time's own words, so it was loaded
    done = installation.solve("--threads", 1, "--roots", 2, CUDA_VISIBLE_DEVICES="")
    assert energies(json.loads(done.stdout))[0] == pytest.approx(-56.2915173363, abs=1e-8)
    # A node with no GPU must not pay for that library's memory.
    assert "cublas" not in subprocess.check_output(["ldd", installation.module], text=True)


def test_an_unknown_device_is_refused_by_the_name_of_its_setting(sigmaq):
    assert "--device is 'cuda'" in sigmaq("solve", AMMONIA, "--device", "cuda").stderr
    assert "SIGMAQ_DEVICE is 'x'" in sigmaq("solve", AMMONIA, env=os.environ | {"SIGMAQ_DEVICE": "x"}).stderr


def test_one_rank_for_each_device_of_a_node_computes_beside_a_group_with_none(cluster, solve, problem):
    arguments, expected = problem
    cluster.server().address()
    command = ["mpirun", "-n", 4, *cluster.slave_program, "--threads", 1, *EMULATED]
    with_devices = cluster.start("slave", *command, SIGMAQ_EMULATED_COUNT="2")
    cluster.slave()
    cluster.await_groups(2)
    assert energies(solve(*arguments, "--job-file", cluster.job_file, "--no-local-work")) == expected
    with_devices.says("2 of 4 ranks compute")
    for device in range(2):
        with_devices.says(f"computing on emulated device {device}")


@pytest.mark.parametrize("fault", ["FAILS_AT", "ERRS_AT"])
def test_a_group_whose_devices_fail_goes_on_with_its_cores(cluster, solve, problem, fault):
    arguments, expected = problem
    cluster.server().address()
    slave = cluster.slave(ranks=2, SIGMAQ_DEVICE="emulated", **{f"SIGMAQ_EMULATED_{fault}": "400"})
    assert energies(solve(*arguments, "--job-file", cluster.job_file, "--no-local-work")) == expected
    assert "the cores take over" in slave.output


def test_a_master_whose_device_fails_goes_on_beside_its_slave(cluster, tmp_path):
    cluster.server().address()
    cluster.slave()
    cluster.await_groups(1)
    report = tmp_path / "result.json"
    command = [cluster.bin / "sigmaq", "solve", AMMONIA, "--active", 11, *EMULATED, "--json", report]
    master = cluster.start("master", *command, SIGMAQ_EMULATED_FAILS_AT="600")
    succeeds(master)
    assert "the cores take over" in master.output
    on_cores = subprocess.check_output([cluster.bin / "sigmaq", "solve", AMMONIA, "--active=11", "--json=-"])
    assert energies(json.loads(report.read_text())) == pytest.approx(energies(json.loads(on_cores)), abs=1e-8)


def test_python_takes_a_device_too(package, tmp_path):
    model = random_model(3, 7, (3, 3))
    path, lines = write_fcidump(tmp_path / "h", model), []
    result = package.solve(path, tol=1e-7, device="emulated", log=lines.append)
    assert [state.energy for state in result.states] == pytest.approx(exact_energies(model), abs=1e-9)
    assert any(line.startswith("computing on emulated") for line in lines)
    with pytest.raises(package.InputError, match="device is 'cuda'"):
        package.select(path, 100, device="cuda")


def test_the_check_for_gpus_runs_from_its_pack_and_fails_without_the_device(tmp_path):
    pack = ["pack", tmp_path, "--build", BIN.parent, "--shared", tmp_path / "none"]
    subprocess.run([sys.executable, ROOT / "scripts" / "gpu-check", *pack], check=True)
    command = [sys.executable, tmp_path / "gpu-check", "run", "nh3_list", "--device", "emulated"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "GFLOP a product" in done.stdout
    failing = os.environ | {"SIGMAQ_EMULATED_FAILS_AT": "100"}
    assert subprocess.run(command, capture_output=True, env=failing).returncode == 1
