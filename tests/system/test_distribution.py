"""The four programs when nothing goes wrong."""

import json
import os
import re
import time
from pathlib import Path

import pytest
from cluster import cpu_seconds, resident_bytes, succeeds, tasks
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]
MIB = 1 << 20


def test_programs_start_in_any_order_and_stop_together(toy):
    slave = toy.slave()
    master = toy.master()
    slave.says("waiting for the job file")
    master.says("waiting for the job file")
    server = toy.server()
    succeeds(master)
    near = toy.tunnel()
    far = toy.tunnel(near.address())
    group = toy.slave(far.address(), ranks=2)
    toy.await_groups(2)
    busy_master = toy.master(unit_seconds=100)
    eventually(lambda: tasks(slave)[-1][:2] != (0, 64) and len(tasks(group)) == 2, "the long tasks")
    ranks = group.ranks()

    assert toy.ask("stop").returncode == 0
    for program in (server, near, far, slave):
        succeeds(program, timeout=5)
    group.wait(timeout=10)
    assert len(ranks) == 2
    eventually(lambda: not any(os.path.exists(f"/proc/{rank}/fd/0") for rank in ranks), "the ranks to end", 5)
    assert busy_master.wait(timeout=5) == 3
    assert "sigmaq stop" in busy_master.output


def test_the_master_works_alone_without_a_job_file_a_server_or_a_slave(toy):
    succeeds(toy.master(local=True))
    server = toy.server()
    server.address()
    succeeds(toy.master(local=True))
    server.kill()
    master = toy.master(local=True, rounds=5)
    succeeds(master)
    assert [task[:2] for task in tasks(master)] == [(0, 64)] * 5


def test_without_local_work_the_master_says_why_it_waits(toy):
    toy.server().address()
    master = toy.master(environment={"TOY_FAULT": "unprepared"})
    master.says("waiting for a slave group")
    toy.slave()
    succeeds(master)


def test_ranks_split_a_task_evenly_and_an_idle_group_ends_cleanly(toy):
    toy.server()
    group = toy.slave(ranks=3)
    succeeds(toy.master(units=60, unit_bytes=40_000, input_bytes=MIB))
    assert sorted(task[:2] for task in tasks(group)) == [(0, 20)] * 3 + [(20, 40)] * 3 + [(40, 60)] * 3
    succeeds(toy.master(units=2, input_bytes=0, blob_bytes=0))
    assert toy.ask("stop").returncode == 0
    succeeds(group)


def test_ranks_share_their_node_and_by_default_one_computes_for_all(toy):
    def share(*launcher, options=()):
        program = toy.start("slave", *launcher, *toy.slave_program, *options, OMP_NUM_THREADS="4096")
        found = program.says(r"(\d+) of \d+ ranks compute; .* has (\d+) threads and (\S+) (\w+)")
        cores = [os.sched_getaffinity(rank) for rank in program.ranks()]
        program.kill()
        return int(found[1]), int(found[2]), float(found[3]) * 1024 ** "BKMGT".index(found[4][0]), cores

    _, threads, memory, _ = share()
    half = max(1, min(threads, len(os.sched_getaffinity(0)) // 2))
    separate = share("mpirun", "-n", 2, options=["--separate-ranks"])
    assert separate == (2, half, pytest.approx(memory / 2, rel=0.02), [os.sched_getaffinity(0)] * 2)
    assert share("mpirun", "-n", 2)[:3] == (1, 2 * half, pytest.approx(memory, rel=0.02))


def test_a_node_holds_one_copy_of_the_data(toy):
    toy.server()
    group = toy.start("slave", "mpirun", "-n", 3, *toy.slave_program)
    succeeds(toy.master(blob_bytes=100 * MIB, rounds=1))
    peaks = [re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{rank}/status").read_text()) for rank in group.ranks()]
    assert [int(peak[1]) > 100 * 1024 for peak in peaks] == [True, False, False]
    assert toy.ask("stop").returncode == 0
    succeeds(group)


def test_a_result_comes_back_in_pieces_when_its_way_back_is_long(toy):
    slave = toy.slave(toy.link(toy.server().address(), delay=0.15).address)
    succeeds(toy.master(rounds=3, unit_bytes=1 << 16, input_bytes=0, blob_bytes=0))
    ranges = [task[:2] for task in tasks(slave)]
    assert ranges[0] == (0, 64) and len(ranges) > 3
    assert [unit for piece in ranges for unit in range(*piece)] == 3 * list(range(64))


def test_a_group_whose_link_is_a_net_loss_is_left_out(toy):
    far = toy.slave(toy.link(toy.server().address(), delay=0.2).address)
    toy.await_groups(1)
    master = toy.master(local=True, rounds=30, unit_seconds=0.001, input_bytes=10_000)
    succeeds(master)
    assert "prepared a job" in far.output
    assert sum(task[:2] == (0, 64) for task in tasks(master)) >= 24


def test_shares_follow_speed_and_then_stay(toy):
    toy.server()
    slow = toy.slave(TOY_SLOWDOWN="3")
    toy.await_groups(1)
    master = toy.master(local=True, rounds=14, units=200, unit_seconds=0.002)
    succeeds(master)
    shares = [last - first for first, last, _ in tasks(slow)]
    assert sorted(shares[-5:])[2] == pytest.approx(50, abs=15)


def test_a_blob_crosses_a_tunnels_link_once_for_all_groups(toy):
    link = toy.link(toy.server().address())
    tunnel = toy.tunnel(link.address)
    groups = [toy.slave(tunnel.address()), toy.slave(tunnel.address(), ranks=2)]
    toy.await_groups(2)
    succeeds(toy.master(blob_bytes=8 * MIB, input_bytes=2 * MIB, rounds=3, unit_seconds=0.01))
    assert all(tasks(group) for group in groups)
    assert 14 * MIB < link.bytes_down < 15 * MIB
    counted = eventually(
        lambda: [t for t in toy.status()["tunnels"] if t["bytes_received"] >= 14 * MIB], "counts"
    )
    assert counted[0]["bytes_received"] == pytest.approx(link.bytes_down, rel=0.01)
    assert counted[0]["served_bytes"] >= 26 * MIB


def test_a_blob_larger_than_a_tunnels_cache_still_passes(toy):
    toy.server().address()
    toy.slave(toy.tunnel(None, "--memory", "1M").address())
    succeeds(toy.master(blob_bytes=3 * MIB))


@pytest.mark.skipif("SIGMAQ_HUGE_TESTS" not in os.environ, reason="needs 10 GiB: set SIGMAQ_HUGE_TESTS=1")
@pytest.mark.parametrize("part", ["blob_bytes", "unit_bytes"])
def test_data_of_more_than_two_to_the_31_bytes_passes_through_the_server_and_mpi(toy, part):
    toy.server()
    group = toy.slave(ranks=2)
    succeeds(toy.master(rounds=1, units=1, **{part: (1 << 31) + MIB}), timeout=600)
    assert len(tasks(group)) == 1


def test_status_shows_jobs_and_groups_and_a_second_job_waits_its_turn(toy):
    toy.server()
    slave = toy.slave()
    first = toy.master(rounds=1000, unit_seconds=0.002)
    first.says("round 2 took")
    second = toy.master()
    second.says("waiting for an earlier job")
    status = toy.status()
    assert [job["state"] for job in status["jobs"]] == ["running", "queued"]
    assert status["jobs"][0]["round"] >= 2
    (group,) = status["groups"]
    assert 0 < group["units_per_second"] <= 500
    assert group["tasks_done"] >= 2 and group["bytes_sent"] > 2 * 64 * 64 and group["last_contact"] < 5
    assert re.search(r"job 'toy': running.*\ngroup .* units/s", toy.ask("status").stdout, re.DOTALL)

    watcher = toy.start("watcher", toy.bin / "sigmaq", "status", "--watch", "--json")
    watcher.says(r"\{.*\n\{.*\n")
    assert json.loads(watcher.output.splitlines()[-2])["group_count"] == 1
    first.process.terminate()
    assert first.wait() == 3
    succeeds(second)
    assert slave.running()


def test_one_server_keeps_hundreds_of_groups_busy(toy):
    toy.server().address()
    load = toy.start(
        "load",
        toy.bin.parent / "tests" / "sigmaq-load",
        "--groups",
        300,
        "--rounds",
        5,
        "--task-seconds",
        0.3,
    )
    succeeds(load)
    assert int(load.says(r"300 groups, (\d+) tasks")[1]) >= 1200


def test_the_servers_memory_is_flat_over_200_jobs(toy):
    server = toy.server()
    toy.slave()
    shape = {"rounds": 2, "blob_bytes": MIB // 2, "input_bytes": MIB // 8, "unit_bytes": 2048}
    succeeds(toy.master(jobs=20, **shape))
    before = resident_bytes(server)
    for _ in range(20):
        succeeds(toy.master(jobs=10, **shape))
    print(f"resident: {before / MIB:.1f} MiB, then {resident_bytes(server) / MIB:.1f} MiB")
    assert resident_bytes(server) - before < 3 * MIB
    eventually(lambda: toy.status()["stored_bytes"] == 0, "the data to be freed")


def test_idle_programs_use_under_three_percent_of_a_core(toy):
    server = toy.server()
    server.address()
    tunnel = toy.tunnel()
    group = toy.slave(tunnel.address(), ranks=2)
    gone = toy.tunnel()
    gone.kill()
    cut_off = toy.slave(gone.address())
    pooled = toy.start("slave", "mpirun", "-n", 2, *toy.slave_program)
    toy.await_groups(2)
    succeeds(toy.master())
    pids = [server.process.pid, tunnel.process.pid, cut_off.process.pid, *group.ranks(), pooled.ranks()[1]]
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(3)
    used = [(cpu_seconds(pid) - start) / 3 for pid, start in zip(pids, before, strict=True)]
    print("server, tunnel, cut-off slave, rank 0, rank 1, sleeping rank:", [f"{share:.2%}" for share in used])
    assert all(before) and max(used) < 0.03
