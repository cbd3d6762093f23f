"""Real solves through the task server, slave groups and tunnels."""

import json
import re
import subprocess
import sys

import pytest
from cluster import succeeds
from exact import exact_energies
from models import full_space, random_list, random_model, write_determinants, write_fcidump
from programs import ROOT, energies
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]


def tasks_done(cluster):
    return [group["tasks_done"] for group in cluster.status()["groups"]]


def test_one_server_solves_a_full_space_and_then_a_list_behind_two_tunnels(cluster, solve, tmp_path):
    model = random_model(3, 7, (3, 3))
    determinants = random_list(3, model, 700)
    integrals = write_fcidump(tmp_path / "h", model)
    cluster.server().address()
    cluster.slave(cluster.tunnel(cluster.tunnel().address()).address(), ranks=2)
    remote = ["--roots", 3, "--tol", 1e-7, "--job-file", cluster.job_file, "--no-local-work"]
    assert energies(solve(integrals, *remote)) == pytest.approx(exact_energies(model, roots=3), abs=1e-9)
    listed = solve(integrals, "--dets", write_determinants(tmp_path / "dets", determinants), *remote)
    assert energies(listed) == pytest.approx(exact_energies(model, determinants, roots=3), abs=1e-9)


@pytest.mark.parametrize("tunnels", [0, 2])
def test_nitrogen_through_an_mpi_group(cluster, solve, shared, tunnels):
    address = cluster.server().address()
    for _ in range(tunnels):
        address = cluster.tunnel(address).address()
    cluster.start("slave", "mpirun", "-n", 2, *cluster.slave_program, "--connect", address)
    workloads = shared / "workloads"
    problem = [workloads / "n2_ccpvdz.fcidump.gz", "--dets", workloads / "n2_ccpvdz_100k.dets.gz"]
    result = solve(*problem, "--job-file", cluster.job_file, "--no-local-work")
    assert energies(result) == pytest.approx([-109.2736545131], abs=1e-8)


def test_a_slave_killed_in_the_middle_changes_nothing_but_the_time(cluster, tmp_path):
    model = random_model(4, 7, (3, 3))
    link = cluster.link(cluster.server().address(), delay=0.01)
    doomed = cluster.slave(link.address)
    report = tmp_path / "result.json"
    solve = [
        "solve",
        write_fcidump(tmp_path / "h", model),
        "--tol",
        1e-8,
        "--no-local-work",
        "--json",
        report,
    ]
    master = cluster.start("master", cluster.bin / "sigmaq", *solve)
    master.says("iteration")
    doomed.kill()
    master.says("waiting for a slave group")
    cluster.slave()
    succeeds(master)
    assert energies(json.loads(report.read_text())) == pytest.approx(exact_energies(model), abs=1e-10)
    eventually(lambda: sum(tasks_done(cluster)) > 0, "the newcomer's count")


def test_two_sites_survive_a_cut_and_send_each_half_of_a_vector_once(solve, tmp_path):
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"], check=False).returncode != 0:
        pytest.skip("network namespaces are not allowed here")
    model = random_model(5, 13, (4, 3))
    problem = [
        write_fcidump(tmp_path / "h", model),
        "--dets",
        write_determinants(tmp_path / "dets", full_space(model)),
    ]
    command = [sys.executable, ROOT / "scripts" / "two-sites", "--cut-seconds", "2", "--", *problem]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["energy"] == pytest.approx(energies(solve(*problem))[0], abs=1e-8)
    assert min(result["tasks_of_each_group"]) > 0
    # Half the rows are 0.53, and for a list this short the small messages count too.
    assert max(result["bytes_a_determinant_and_iteration"].values()) < 0.75


def test_a_few_seeded_runs_of_chaos_give_the_undisturbed_energy(bin_dir):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / "chaos", "--runs", "4"],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"4 of 4 runs right, .* after (\d+) faults", done.stdout)[1]) >= 8
