"""QMC through a task server, slave groups and tunnels."""

import signal

import pytest
from cluster import cpu_seconds
from molecules.gaussian_atom import PLAIN, Helium
from testbed.loopback_cluster import eventually
from testbed.qmc_checks import flaws_of, result_of, run_crowd, run_under_faults, start_master, stored_records

pytest_plugins = ["cluster"]
# The warm-up takes milliseconds, and a block far longer than a test.
SLOW = ("--method", "dmc", "--no-optimise", "--time-step", 1e-6, "--warm-up", 0, "--walkers", 256)


@pytest.fixture
def helium(tmp_path):
    return Helium().write(tmp_path / "he.h5")


def await_work(*programs):
    """An idle program would take over a minute to use so much CPU time."""
    goals = {each.process.pid: cpu_seconds(each.process.pid) + 0.4 for each in programs}
    eventually(lambda: all(cpu_seconds(pid) > goals[pid] for pid in goals), "sampling", timeout=50)


def test_kills_newcomers_a_cut_link_and_restarts_lose_no_block_and_leave_the_mean_unbiased(cluster, helium):
    ordeal = run_under_faults(cluster, helium, "--method", "vmc", *PLAIN)
    assert (ordeal.lost, ordeal.flaws, ordeal.uncounted) == (0, 0, 0)
    assert result_of(cluster)["stopped_by"] == "request"
    assert result_of(cluster)["energy"] == ordeal.result["energy"]
    assert ordeal.result["workers"] >= 4
    assert ordeal.result["energy"] == pytest.approx(Helium().energy, abs=4.5 * ordeal.result["error"])


def test_the_master_and_a_slave_sample_together_and_the_slave_alone_goes_on_to_an_error(cluster, helium):
    server = cluster.server()
    server.address()
    slave = cluster.slave()
    cluster.await_groups(1)
    vmc = [helium, "--method", "vmc", *PLAIN, "--threads", 1]
    master = start_master(cluster, *vmc, "--time", "1h")
    eventually(lambda: cluster.status()["groups"][0]["state"] == "streaming", "the slave's worker")
    server.signal(signal.SIGSTOP)
    await_work(master, slave)  # workers wait for nobody
    server.signal(signal.SIGCONT)
    eventually(lambda: len({each.stream for each in stored_records(cluster.folder / "run")}) == 2, "both")
    master.signal(signal.SIGINT)
    assert master.wait() == 3, master.output
    first = result_of(cluster)
    target = 0.7 * first["error"]
    master = start_master(cluster, *vmc, "--no-local-work", "--error", target)
    assert master.wait() == 0, master.output
    second = result_of(cluster)
    assert second["error"] <= target
    assert second["workers"] > first["workers"] == 2
    assert second["energy"] == pytest.approx(Helium().energy, abs=4.5 * second["error"])
    assert flaws_of(stored_records(cluster.folder / "run")) == 0
    assert slave.running()


def test_a_slave_that_is_ended_and_sigmaq_stop_both_deliver_the_partial_blocks(cluster, helium):
    cluster.server().address()
    slaves = [cluster.slave(), cluster.slave()]
    master = start_master(cluster, helium, *SLOW, "--no-local-work", "--time", "1h")
    eventually(lambda: [job["workers"] for job in cluster.status()["jobs"]] == [2], "two workers")
    await_work(*slaves)
    shown = cluster.ask("status").stdout
    assert "2 workers; warming up" in shown
    assert shown.count("streaming") == 2
    assert stored_records(cluster.folder / "run") == []
    slaves[0].signal(signal.SIGTERM)
    assert slaves[0].wait() == 0
    assert len(stored_records(cluster.folder / "run")) == 1
    assert cluster.ask("stop").returncode == 0
    assert (master.wait(), slaves[1].wait()) == (3, 0)
    assert len(stored_records(cluster.folder / "run")) == result_of(cluster)["workers"] == 2


def test_a_job_that_no_slave_can_sample_fails_with_the_cause(toy, helium):
    toy.server().address()
    toy.slave()
    master = start_master(toy, helium, "--method", "vmc", *PLAIN, "--no-local-work")
    assert master.wait() == 1
    assert "no slave group can run the job" in master.output
    assert "this kind of job has no stream" in master.output


def test_one_server_and_master_take_every_block_of_a_hundred_thousand_workers(cluster, helium):
    crowd = run_crowd(cluster, helium, groups=200, workers=500, blocks=2, pace=1)
    assert (crowd.result["workers"], crowd.result["blocks"]) == (100_000, crowd.made)
    assert crowd.result["error"] == pytest.approx((3 * crowd.made) ** -0.5, rel=0.02)
    assert crowd.result["energy"] == pytest.approx(-1, abs=4.5 * crowd.result["error"])


def test_a_master_that_lags_behind_its_workers_stops_without_their_backlog(cluster, helium):
    """Each group's first batch has at least 100,000 blocks."""
    crowd = run_crowd(cluster, helium, groups=12, workers=100, blocks=2, pace=1e-3)
    assert crowd.result["stopped_by"] == "blocks"
    assert crowd.result["blocks"] < 0.7 * crowd.made
