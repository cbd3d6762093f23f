"""Whatever dies, joins or is unplugged costs only time. Run with -s to see the recovery times."""

import os
import signal
import time

import pytest
from cluster import succeeds, tasks
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]
HOST = os.uname().nodename
LONG_TASK_SECONDS = float(os.environ.get("SIGMAQ_LONG_TASK_SECONDS", "12"))


def stuck_and_spare(toy, share_seconds=2.5, **stuck_options):
    """A group that hangs, and one that has done its half. The first is not overdue for as long again."""
    stuck = toy.slave(TOY_SLOWDOWN="1000", **stuck_options)
    spare = toy.slave()
    toy.await_groups(2)
    stuck_threads = max(1, stuck_options.get("ranks", 1))
    master = toy.master(rounds=1, units=60, unit_seconds=share_seconds * (1 + stuck_threads) / 60)
    eventually(lambda: any(group["tasks_done"] for group in toy.status()["groups"]), "the spare's task")
    return stuck, spare, master


def recovery_seconds(spare, fault):
    start = time.monotonic()
    fault()
    seconds = eventually(lambda: tasks(spare)[1:], "the task to move")[0][2] - start
    print(f"running elsewhere after {seconds:.2f} s")
    assert seconds > 0
    return seconds


@pytest.mark.parametrize("route", ["direct", "two tunnels"])
def test_a_killed_groups_task_runs_elsewhere_within_two_seconds(toy, route):
    address = toy.server().address()
    if route != "direct":
        address = toy.tunnel(toy.tunnel().address()).address()
    stuck, spare, _ = stuck_and_spare(toy, connect=address)
    assert recovery_seconds(spare, stuck.kill) < 2
    assert toy.status()["groups_lost"] == 1


def test_one_killed_rank_takes_its_group_out(toy):
    toy.server()
    stuck, spare, _ = stuck_and_spare(toy, ranks=2)
    assert recovery_seconds(spare, lambda: os.kill(stuck.ranks()[1], signal.SIGKILL)) < 2
    assert stuck.wait() != 0


def test_sigterm_hands_the_task_back_at_once(toy):
    server = toy.server()
    stuck, spare, _ = stuck_and_spare(toy)
    assert recovery_seconds(spare, stuck.process.terminate) < 1
    succeeds(stuck, timeout=5)
    assert f"a group on {HOST} left" in server.output


def test_sigterm_to_every_rank_is_a_goodbye_too(toy):
    server = toy.server()
    group = toy.slave(ranks=2)
    toy.await_groups(1)
    for rank in reversed(group.ranks()):
        os.kill(rank, signal.SIGTERM)
    succeeds(group)
    server.says(f"a group on {HOST} left")


def test_a_straggler_is_duplicated(toy):
    toy.server()
    stuck, spare, master = stuck_and_spare(toy, share_seconds=0.2)
    succeeds(master)
    assert tasks(spare)[1][:2] == tasks(stuck)[0][:2]
    assert toy.status()["groups_lost"] == 0


def test_silence_ends_a_lease_and_a_job_but_a_long_task_does_not(toy, tmp_path):
    """Three clusters side by side, since each spends its time waiting for the same lease."""

    def another(name):
        (tmp_path / name).mkdir()
        other = type(toy)(tmp_path / name)
        other.programs, other.links = toy.programs, toy.links
        return other

    patient = another("long")
    patient.server()
    steady = patient.slave()
    long_job = patient.master(rounds=1, units=1, unit_seconds=LONG_TASK_SECONDS)

    orphaned = another("orphaned")
    orphaned_server = orphaned.server()
    orphaned.slave()
    frozen_master = orphaned.master(unit_seconds=100)
    eventually(lambda: orphaned.status()["stored_bytes"] > 1000, "the job's data")

    # These shares are far from overdue, so only silence can free them.
    link = toy.link(toy.server().address())
    frozen, unplugged = toy.slave(), toy.slave(link.address)
    toy.await_groups(2)
    toy.master(rounds=1, unit_seconds=100)
    eventually(lambda: tasks(frozen) and tasks(unplugged), "both to be running")
    start = time.monotonic()
    frozen.signal(signal.SIGSTOP)
    link.cut()
    frozen_master.signal(signal.SIGSTOP)
    eventually(lambda: toy.status()["jobs"][0]["units_queued"] == 64, "the leases to end")
    print(f"back in the queue after {time.monotonic() - start:.2f} s")
    assert time.monotonic() - start < 15
    orphaned_server.says("lost its master")
    assert [orphaned.status()[key] for key in ("jobs", "stored_bytes")] == [[], 0]

    # Both come back, and go on with the tasks that they had.
    frozen.signal(signal.SIGCONT)
    link.restore()
    eventually(lambda: [group["units"] for group in toy.status()["groups"]] == [32, 32], "their return")
    assert len(tasks(frozen)) == len(tasks(unplugged)) == 1

    succeeds(long_job, timeout=LONG_TASK_SECONDS + 60)
    assert len(tasks(steady)) == 1 and patient.status()["groups_lost"] == 0


def test_a_restarted_server_keeps_its_job_file_and_the_running_task(toy):
    server = toy.server()
    server.address()
    slave = toy.slave(toy.tunnel().address())
    master = toy.master(rounds=2, units=1, unit_seconds=1.5)
    before = toy.job_file.read_text()
    eventually(lambda: len(tasks(slave)) == 2, "the second round")
    server.kill()
    server.start()
    succeeds(master)
    assert toy.job_file.read_text() == before
    assert len(tasks(slave)) == 2 and slave.output.count("prepared a job") == 1


def test_a_server_that_restarts_with_new_keys_and_port_is_found_through_the_job_file(toy):
    server = toy.server()
    server.address()
    toy.slave(toy.tunnel().address())
    master = toy.master(rounds=10, unit_seconds=0.002)
    master.says("round 2 took")
    server.kill()
    toy.job_file.unlink()
    server.start()
    succeeds(master)


def test_a_transfer_resumes_after_its_connection_breaks(toy):
    link = toy.link(toy.server().address(), delay=0.1)
    toy.slave(link.address)
    size = 48 << 20
    master = toy.master(rounds=1, blob_bytes=size)
    eventually(lambda: link.bytes_down > size / 2, "half of the blob")
    link.reset()
    succeeds(master)
    assert link.bytes_down < 1.3 * size


def test_a_master_with_local_work_outlives_a_frozen_server(toy):
    server = toy.server()
    slave = toy.slave()
    toy.await_groups(1)
    master = toy.master(local=True, rounds=10, unit_seconds=0.002)
    eventually(lambda: tasks(slave), "a shared round")
    server.signal(signal.SIGSTOP)
    succeeds(master)
    assert tasks(master)[-1][:2] == (0, 64)


@pytest.mark.parametrize("fault", ["wrong", "short", "throw", "unprepared"])
def test_a_faulty_group_is_named_and_left_out(toy, fault):
    toy.server()
    toy.slave(TOY_FAULT=fault)
    toy.await_groups(1)
    master = toy.master()
    master.says(f"a slave group on {HOST}")
    toy.slave()
    succeeds(master)


@pytest.mark.parametrize(
    ("fault", "ranks", "cause"), [("wrong", 0, "wrong result"), ("throw", 2, "the toy broke")]
)
def test_a_job_that_nobody_can_run_fails_with_the_error_and_the_host(toy, fault, ranks, cause):
    toy.server()
    slave = toy.slave(ranks=ranks, TOY_FAULT=fault)
    master = toy.master()
    assert master.wait() == 1
    assert cause in master.output.splitlines()[-1] and HOST in master.output.splitlines()[-1]
    assert slave.running()


def test_a_task_that_fails_once_is_tried_again(toy):
    toy.server()
    toy.slave(ranks=2, TOY_FAULT="throw-once")
    succeeds(toy.master())


def test_a_task_that_kills_its_groups_ends_the_job(toy):
    toy.server()
    master = toy.master()
    for _ in range(5):
        assert toy.slave(TOY_FAULT="crash").wait() == -signal.SIGKILL
    assert master.wait() == 1
    assert f"died while running one task, the last of them on {HOST}" in master.output
