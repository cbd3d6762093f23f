"""scripts/submit when Slurm cancels, pre-empts or requeues its jobs, and under a site's own settings."""

import re
import time

import pytest
from campus import DAEMONS, wait_for
from molecules.gaussian_atom import Helium
from submitting import CHAIN_ENERGY, admit_ssh_alone, check_nothing_is_left
from testbed.qmc_checks import flaws_of, stored_records

pytest_plugins = ["submitting"]
# A block takes far longer than a test, so only a worker that is told to stop delivers anything.
SLOW_BLOCKS = ("--method", "dmc", "--no-optimise", "--time-step", 1e-6, "--warm-up", 0, "--walkers", 256)

# A second cluster needs Slurm's database. This stands in for one, and answers as the manuals say: the real
# cluster is reached only by its name, and the usual one has nothing.
OTHER_CLUSTER = """#!/bin/bash
program=${0##*/} words=()
for word; do [[ $word == --clusters=far ]] || words+=("$word"); done
((${#words[@]} < $#)) || exit 0
[[ $program != @(squeue|sinfo) ]] || echo "CLUSTER: far"
[[ $program != sbatch ]] || { job=$("$REAL/sbatch" "${words[@]}") && echo "$job;far"; exit; }
exec "$REAL/$program" "${words[@]}"
"""


def pre_empt(campus, cluster, _job=None):
    urgent = ["--partition=urgent", "--exclusive", "--nodes=1-2", "--output=/dev/null", "--wrap=true"]
    campus.run(cluster, "sbatch", *urgent)


def cancel(campus, cluster, job):
    campus.run(cluster, "scancel", job)


def signal_all_processes(campus, cluster, job):
    campus.run(cluster, "scancel", "--full", "--signal=TERM", job)


def requeue(campus, cluster, job):
    campus.run(cluster, "scontrol", "requeue", job)


@pytest.mark.parametrize(
    ("ranks", "endings"), [(1, [cancel, signal_all_processes, pre_empt]), (2, [cancel, pre_empt])]
)
def test_a_group_that_is_cancelled_or_pre_empted_delivers_its_partial_blocks(campus, user, ranks, endings):
    north = user.site("north", groups=0, partition="spare", ranks_per_node=ranks)
    user.describe(south=user.site("south", groups=0), north=north)
    qmc = ["qmc", Helium().write(user.folder / "he.h5"), *SLOW_BLOCKS, "--no-local-work", "--time", "1h"]
    user.submit("start", "sites.toml", "--detach", "--", *qmc)
    run = user.remote("south") / "qmc"
    for number, end in enumerate(endings):
        user.submit("add", "north")
        wait_for(lambda: "streaming" in user.submit("status").stdout)
        time.sleep(1)  # for some steps
        assert len(stored_records(run)) == number * ranks
        end(campus, "north", *campus.jobs("north"))
        wait_for(lambda number=number: len(stored_records(run)) == (number + 1) * ranks, seconds=20)
        wait_for(lambda: not campus.jobs("north"), seconds=20)
    assert flaws_of(stored_records(run)) == 0


def start_run_that_stalls(user, **master):
    sites = {"north": user.site("north", groups=0), "south": user.site("south", patience=2)}
    user.describe({"threads": 1, **master}, **sites)
    user.start_endless_run()
    log = user.remote("north") / "master.log"
    wait_for(lambda: re.search(r"iteration +3", log.read_text()))
    return log


def test_a_master_that_gets_notice_of_pre_emption_stops_within_its_grace_time(campus, user):
    start_run_that_stalls(user, partition="spare")
    pre_empt(campus, "north")
    wait_for((user.remote("north") / "exit-status").exists, seconds=30)
    assert "submit resume" in user.submit("attach", status=3).stderr
    check_nothing_is_left(campus, seconds=15)


@pytest.mark.parametrize(("interrupt", "partition"), [(requeue, "work"), (pre_empt, "lent")])
def test_a_requeued_master_resumes_by_itself(campus, user, interrupt, partition):
    log = start_run_that_stalls(user, partition=partition)
    interrupt(campus, "north", *campus.jobs("north"))
    wait_for(lambda: "resuming from iteration" in log.read_text())
    admit_ssh_alone(campus)
    user.submit("attach")
    user.check_energy([CHAIN_ENERGY])
    check_nothing_is_left(campus, seconds=10)


def test_jobs_on_another_cluster_and_behind_a_users_filters_are_released_seen_and_cancelled(campus, user):
    stand_ins = user.folder / "slurm"
    stand_ins.mkdir()
    for program in ("sbatch", "scancel", "scontrol", "sinfo", "squeue"):
        (stand_ins / program).write_text(OTHER_CLUSTER)
        (stand_ins / program).chmod(0o755)
    setup = [
        f"export REAL={DAEMONS}/bin PATH={stand_ins}:$PATH",
        "export SQUEUE_STATES=FAILED SQUEUE_PARTITION=urgent SCANCEL_STATE=SUSPENDED SINFO_PARTITION=none",
    ]
    # The second group never starts, so only a cancel ends it.
    user.describe(north=user.site("north", setup=setup, sbatch=["--clusters=far"], threads=3, groups=2))
    qmc = ["qmc", Helium().write(user.folder / "he.h5"), *SLOW_BLOCKS, "--no-local-work", "--time", "1h"]
    user.submit("start", "sites.toml", "--detach", "--", *qmc)
    wait_for(lambda: "streaming" in user.submit("status").stdout)
    states = re.findall(r"Slurm job \d+: (\w+)", user.submit("status").stdout)
    assert sorted(states) == ["PENDING", "RUNNING", "RUNNING"]
    user.submit("cancel")
    check_nothing_is_left(campus)


def test_ranks_without_mpi_share_the_memory_of_their_node(campus, user):
    user.describe(
        north=user.site("north", groups=0),
        south=user.site("south", ranks_per_node=2, mpi="none", memory="1000M"),
    )
    user.start()
    user.check_energy()
    assert re.findall(r"has 1 threads and (.*)", user.group_logs("south")) == ["500 MiB"] * 2
