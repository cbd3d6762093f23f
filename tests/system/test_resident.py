"""A solve whose vectors stay on the slaves: its memory, its recovery, its checkpoint and its files."""

import json
import os
import signal
import time

import numpy as np
import pytest
from benchmark.stored_states import read_states
from cluster import succeeds
from models import random_model, write_fcidump
from programs import energies, sigmaq, solve
from test_memory import MEBIBYTE, needs_plain_build, peak_of
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]


@pytest.fixture(scope="module")
def problem(bin_dir, tmp_path_factory):
    """108,900 determinants in two irreps."""
    model = random_model(11, 11, (4, 4), np.arange(11) % 2)
    return [write_fcidump(tmp_path_factory.mktemp("resident") / "h", model), "--tol", 1e-6]


@pytest.fixture(scope="module")
def alone(problem):
    return solve(*problem)


def start_master(cluster, *words):
    report = cluster.folder / "result.json"
    master = cluster.start(
        "master", cluster.bin / "sigmaq", "solve", *words, "--threads", 1, "--json", report
    )

    def result():
        succeeds(master, timeout=120)
        return json.loads(report.read_text())

    return master, result


def slow_address(cluster):
    """Its delay makes a solve last for some seconds."""
    return cluster.link(cluster.server().address(), delay=0.01).address


def test_the_master_and_two_groups_give_the_states_files_and_analysis_of_one_process(cluster, tmp_path):
    cluster.server().address()
    cluster.slave(ranks=3)
    cluster.slave()
    cluster.await_groups(2)
    model = random_model(11, 12, (5, 5), np.arange(12) % 2)
    options = [write_fcidump(tmp_path / "h", model), "--tol", 1e-6, "--roots", 3, "--frozen", 1]
    here = solve(*options, "--output", tmp_path / "here.wf")
    shared = solve(*options, "--output", tmp_path / "shared.wf", "--job-file", cluster.job_file)
    assert min(group["tasks_done"] for group in cluster.status()["groups"]) > 20
    assert energies(shared) == pytest.approx(energies(here), abs=1e-10)
    for state, other in zip(shared["states"], here["states"], strict=True):
        assert state["s2"] == pytest.approx(other["s2"], abs=1e-7)
        assert state["natural_occupations"] == pytest.approx(other["natural_occupations"], abs=1e-5)
    (strings, states), (expected_strings, expected) = (
        read_states(tmp_path / f"{name}.wf") for name in ("shared", "here")
    )
    assert (strings == expected_strings).all()
    assert abs(states @ expected.T) == pytest.approx(np.eye(3), abs=1e-4)
    again = solve(
        *options, "--guess", tmp_path / "shared.wf", "--job-file", cluster.job_file, "--no-local-work"
    )
    assert energies(again) == pytest.approx(energies(here), abs=1e-10)
    assert again["iterations"] < here["iterations"]


@pytest.mark.parametrize("spin", [[], ["--multiplicity", 3]])
@pytest.mark.parametrize("name", ["states.h5", "states/"])
def test_density_matrices_and_trexio_files_from_slaves_are_those_of_one_process(
    cluster, problem, tmp_path, spin, name
):
    cluster.server().address()
    cluster.slave(ranks=2)
    cluster.await_groups(1)
    options = [problem[0], "--tol", 1e-8, "--roots", 2, *spin, "--rdm-spin", "--rdm-transitions"]
    here = solve(*options, "--rdm", f"{tmp_path}/here/")
    output = f"{tmp_path}/{name}"
    solve(*options, "--rdm", f"{tmp_path}/shared/", "--output", output, "--job-file", cluster.job_file)
    files = list((tmp_path / "here").iterdir())
    assert len(files) == 3 * 7
    for path in files:
        assert np.load(tmp_path / "shared" / path.name) == pytest.approx(np.load(path), abs=1e-6), path.name
    again = solve(problem[0], "--roots", 2, *spin, "--guess", output)
    assert energies(again) == pytest.approx(energies(here), abs=1e-10)
    assert again["iterations"] < here["iterations"]


def test_a_frozen_rank_other_than_the_first_is_noticed_within_15_seconds(cluster, problem, alone):
    address = slow_address(cluster)
    group = cluster.slave(address, ranks=2)
    cluster.slave(address)
    cluster.await_groups(2)
    master, result = start_master(cluster, *problem, "--no-local-work")
    master.says("iteration")
    frozen = group.ranks()[1]
    os.kill(frozen, signal.SIGSTOP)
    since = time.monotonic()
    master.says("is gone: the rows are divided anew")
    assert time.monotonic() - since < 15
    assert "rank 1 does not answer" in group.output
    assert energies(result()) == pytest.approx(energies(alone), abs=1e-10)
    os.kill(frozen, signal.SIGCONT)
    cluster.await_groups(2)


def test_a_master_that_computes_finishes_alone_when_its_only_group_dies(cluster, problem, alone):
    group = cluster.slave(slow_address(cluster), ranks=2)
    cluster.await_groups(1)
    master, result = start_master(cluster, *problem)
    master.says("iteration")
    group.kill()
    assert energies(result()) == pytest.approx(energies(alone), abs=1e-10)
    assert "the rows are divided anew" in master.output


def test_a_group_that_joins_in_the_middle_gets_rows(cluster, problem, alone):
    address = slow_address(cluster)
    first = cluster.slave(address)
    master, result = start_master(cluster, *problem, "--no-local-work")
    master.says("iteration")
    first.signal(signal.SIGSTOP)
    cluster.slave(address, ranks=3)
    cluster.await_groups(2)
    first.signal(signal.SIGCONT)
    assert energies(result()) == pytest.approx(energies(alone), abs=1e-10)
    assert min(group["tasks_done"] for group in cluster.status()["groups"]) > 3


def test_a_master_that_is_killed_goes_on_from_the_log_with_slaves_or_without(
    cluster, problem, alone, tmp_path
):
    cluster.slave(slow_address(cluster))
    saved = [*problem, "--checkpoint", tmp_path / "saved"]
    for iteration in (4, 9):
        master, _ = start_master(cluster, *saved, "--no-local-work")
        master.says(f"iteration +{iteration}:")
        master.kill()
    assert "resuming from iteration" in master.output
    sizes = [path.stat().st_size for path in (tmp_path / "saved").glob("sigmaq.vector.*")]
    assert max(sizes) < 1.1 * alone["determinants"] / 2
    resumed = solve(*saved)
    assert resumed["resumed_iterations"] >= 9
    assert energies(resumed) == pytest.approx(energies(alone), abs=1e-10)


def test_a_master_that_is_stopped_while_it_waits_reports_what_it_has(cluster, problem, alone):
    group = cluster.slave(slow_address(cluster))
    master, _ = start_master(cluster, *problem, "--no-local-work")
    master.says("iteration +3:")
    group.kill()
    master.says("waiting for a slave group")
    master.signal(signal.SIGTERM)
    assert master.wait() == 3
    report = json.loads((cluster.folder / "result.json").read_text())
    assert not report["converged"]
    assert 0 < energies(report)[0] - energies(alone)[0] < 1


@pytest.fixture(scope="module")
def large(bin_dir, tmp_path_factory):
    """9 million determinants, with cheap products."""
    model = random_model(12, 14, (6, 6), np.arange(14) % 8)
    return [write_fcidump(tmp_path_factory.mktemp("large") / "h", model), "--tol", 0.05]


@needs_plain_build
def test_a_solve_waits_for_as_many_nodes_as_info_says_and_keeps_to_their_memory(cluster, large):
    memory = 80 * MEBIBYTE
    words = [*large, "--irrep", 1, "--roots", 2]
    info = json.loads(sigmaq("info", *words, "--memory", memory, "--threads", 1, "--json", "-").stdout)
    nodes = info["least_nodes"]
    assert 2 <= nodes < info["preferred_nodes"]
    cluster.server().address()
    slave = [*cluster.slave_program, "--memory", memory, "--threads", 1]
    slaves = [cluster.start("slave", *slave) for _ in range(nodes - 1)]
    cluster.await_groups(nodes - 1)
    master, result = start_master(cluster, *words, "--no-local-work")
    master.says(r"waiting for more slaves: those here can hold \d+% of the rows. The rest needs \S+ MiB")
    assert "iteration" not in master.output
    slaves.append(cluster.start("slave", *slave))
    assert result()["converged"]
    assert not any("failed" in each.output for each in slaves)


@needs_plain_build
def test_the_masters_memory_does_not_grow_with_a_full_ci_or_its_files(cluster, large, problem, tmp_path):
    cluster.server().address()
    cluster.start("slave", *cluster.slave_program)
    eventually(cluster.job_file.exists, "the job file")
    small = tmp_path / "small.wf"
    solve(*large, "--space", "cisd", "--irrep", 1, "--output", small)
    output = tmp_path / "large.wf"
    remote = ["--job-file", cluster.job_file, "--no-local-work", "--scratch", tmp_path]

    def iterations(*words, for_libraries=0):
        done, peak = peak_of("solve", *large, "--irrep", 1, *words, *remote, "--json", "-", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert peak < (56 + for_libraries) * MEBIBYTE
        return json.loads(done.stdout)["iterations"]

    first = iterations("--guess", small, "--output", output, "--rdm", tmp_path / "large")
    assert output.stat().st_size > 25 * MEBIBYTE
    assert np.einsum("ppqq", np.load(tmp_path / "large.state1.rdm2.npy")) == pytest.approx(12 * 11, abs=1e-9)
    assert iterations("--guess", output, "--output", tmp_path / "large.h5", for_libraries=24) < first
    assert iterations("--guess", output, "--multiplicity", 3, "--output", output) > 0
