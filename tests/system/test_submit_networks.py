"""scripts/submit on a real Slurm and through a real sshd, over networks that block what they forbid."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest
from campus import INNER, OUTER, submit_command, wait_for
from exact import exact_energies
from models import random_list, write_determinants, write_fcidump
from molecules.gaussian_atom import PLAIN, Helium
from programs import BIN, energies
from submitting import (
    CHAIN_ENERGY,
    MODEL,
    SSH,
    User,
    admit_ssh_alone,
    built_campus,
    check_nothing_is_left,
    set_queue,
)

pytest_plugins = ["submitting"]
AWKWARD = """a b'c"d $HOME `id` $(touch hit);* %j #e"""


def hosts_of(addresses):
    return [address.rpartition(":")[0] for address in addresses]


def test_one_cluster_takes_awkward_names_as_text_and_returns_every_result(campus, user):
    assert campus.reaches("north1", INNER["north"]["north"], 22)
    assert not campus.reaches("north1", OUTER["south"], 22)
    programs = user.folder / f"bin {AWKWARD}"
    programs.symlink_to(BIN)
    modules = ["gcc/12", f"mpi {AWKWARD}\\n"]
    site = user.site("north", bin=str(programs), folder=f"~/runs {AWKWARD}", modules=modules)
    user.describe(**{f"site {AWKWARD}": site | {"sbatch": [f"--comment={AWKWARD}"]}})
    determinants = random_list(2, MODEL, 150)
    listed = write_determinants(user.folder / f"list {AWKWARD}\\n.dets", determinants)
    write_fcidump(campus.home / AWKWARD, MODEL)
    outputs = ["--json", f"{AWKWARD}.json", f"--output={AWKWARD}.h5", "--rdm", "rdm"]
    solve = ["solve", f"site {AWKWARD}:{AWKWARD}", "--dets", listed, "--no-local-work", "--roots", 2]

    done = user.submit("start", "sites.toml", "--", *solve, *outputs)

    expected = list(exact_energies(MODEL, determinants, 2))
    user.check_energy(expected)
    assert energies(json.loads((user.folder / f"{AWKWARD}.json").read_text())) == pytest.approx(
        expected, abs=1e-8
    )
    (remote,) = (campus.home / f"runs {AWKWARD}").iterdir()
    assert (user.folder / f"{AWKWARD}.h5").read_bytes() == (remote / "output" / f"{AWKWARD}.h5").read_bytes()
    assert np.trace(np.load(user.folder / "rdm.state2.rdm1.npy")) == pytest.approx(6)
    assert f"{expected[0]:.6f}"[:-1] in done.stdout
    assert (remote / "master.log").read_text() in done.stderr
    assert set((campus.home / "modules-loaded").read_text().splitlines()) == set(modules)
    assert campus.run("north", "scontrol", "show", "jobs").stdout.count(f"Comment={AWKWARD}") == 2
    assert not [*user.folder.rglob("hit"), *campus.home.rglob("hit")]
    check_nothing_is_left(campus)


def test_a_qmc_run_samples_at_another_site_and_resumes_from_its_blocks(campus, user):
    user.describe(north=user.site("north", groups=0), south=user.site("south"))
    helium = Helium().write(user.folder / "he.h5")
    qmc = ["qmc", helium, "--method", "vmc", *PLAIN, "--no-local-work", "--plot", "energy.svg"]
    # Whatever time the slaves take to come, their first batch ends the run short of its error.
    user.submit("start", "sites.toml", "--", *qmc, "--blocks", 20, "--error", 1e-6, status=3)
    first = json.loads((user.folder / "sigmaq-run" / "result.json").read_text())
    assert first["energy"] == pytest.approx(Helium().energy, abs=5 * first["error"])
    assert "<svg" in (user.folder / "energy.svg").read_text()
    assert "continuing the run in qmc" in user.submit("resume", status=3).stderr
    assert json.loads((user.folder / "sigmaq-run" / "result.json").read_text())["energy"] == first["energy"]
    check_nothing_is_left(campus)


def test_a_run_through_ssh_only_firewalls_outlives_the_laptop_and_a_cut(campus, user):
    campus.firewall("north", f"ip saddr {OUTER['laptop']} {SSH}")
    assert campus.reaches("north", OUTER["south"], 22)
    assert not campus.reaches("north", OUTER["south"], 6817)  # where slurmctld does listen
    assert not campus.reaches("south", OUTER["north"], 22)
    user.describe(north=user.site("north", groups=0), south=user.site("south", nodes=2, patience=3))
    set_queue(campus, "south", "DOWN")
    command = submit_command("start", "sites.toml", "--", "solve", "h.fcidump", "--no-local-work")
    laptop = campus.spawn("laptop", *command, cwd=user.folder, stderr=subprocess.PIPE, start_new_session=True)
    with laptop:
        assert any(b"no longer needs this machine" in line for line in laptop.stderr)
        os.killpg(laptop.pid, signal.SIGHUP)

    assert hosts_of(campus.listening("north", "sigmaq")) == [INNER["north"]["north"]]
    assert hosts_of(campus.listening("south", "sigmaq")) == [INNER["south"]["south"]]
    job_file = user.remote("south") / "run.job"
    assert job_file.stat().st_mode & 0o777 == 0o600
    keys = [json.loads(job_file.read_text())[name] for name in ("server_key", "client_key")]

    def forwards():
        return [address for address in campus.listening("south", "sshd") if not address.endswith(":22")]

    assert hosts_of(forwards()) == ["127.0.0.1"]
    campus.firewall("north", f"ip saddr {OUTER['south']} drop")
    campus.firewall("south", f"ip saddr {OUTER['north']} drop")
    wait_for(lambda: not forwards())
    wait_for(lambda: "ended with status" in next(user.remote("north").glob("link-*.log")).read_text())
    seen = campus.command_lines()
    campus.firewall("south", f"ip saddr {OUTER['north']} {SSH}")
    campus.firewall("north")
    set_queue(campus, "south", "UP")

    wait_for((user.remote("north") / "exit-status").exists)
    check_nothing_is_left(campus, seconds=30)
    admit_ssh_alone(campus)
    seen.append(user.submit("attach").stderr)
    user.check_energy()
    assert "2 of 2 ranks compute; the one on south1 has 1 threads" in user.group_logs("south")
    seen += [path.read_text(errors="replace") for path in user.folder.rglob("*") if path.is_file()]
    assert not any(key in text for key in keys for text in seen)


def test_a_site_that_can_only_dial_out_joins_with_its_whole_node(campus, user):
    campus.firewall("south")
    assert not campus.reaches("cloud", OUTER["south"], 22)
    assert not campus.reaches("laptop", OUTER["south"], 22)
    user.host = "south"
    here = user.site("south", link="dial-out", threads=None)
    del here["login"]
    user.describe(cloud=user.site("cloud"), south=here)
    user.start()
    user.check_energy()
    threads = int(re.search(r"the one on south\d has (\d+) threads", user.group_logs("south"))[1])
    assert threads >= min(2, len(os.sched_getaffinity(0)))  # though the login files ask for one
    assert "listening on 127.0.0.1:" in (user.remote("cloud") / "server.log").read_text()
    check_nothing_is_left(campus)


def test_a_cloud_machine_is_added_through_one_open_port_after_the_server_and_laptop_drop_out(campus, user):
    rules = [f"ip saddr {OUTER['laptop']} {SSH}", "tcp dport 5555 accept"]
    campus.firewall("north", *rules)
    campus.firewall("cloud", f"ip saddr {OUTER['laptop']} {SSH}")
    north = user.site("north", groups=0, open=f"{OUTER['north']}:5555")
    user.describe(north=north, cloud=user.site("cloud", link="direct", groups=0))
    user.start("--detach")
    assert hosts_of(campus.listening("north", "sigmaq")) == [INNER["north"]["north"]]
    assert "slave groups: 0 here" in user.submit("status").stdout
    campus.kill_owners("north", "listening", f"src {INNER['north']['north']}")
    command = submit_command("attach")
    with campus.spawn(
        "laptop", *command, cwd=user.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as attached:
        attached.stderr.readline()
        campus.firewall("north", "tcp dport 22 ct state new reject with tcp reset")
        campus.kill_owners("north", "established", f"dst {OUTER['laptop']}")
        assert any(b"the run goes on" in line for line in attached.stderr)
        campus.firewall("north", *rules)
        user.submit("add", "cloud")
        attached.communicate(timeout=60)
    assert attached.returncode == 0
    user.check_energy()
    assert "the run has ended" in user.submit("add", "cloud", status=1).stderr
    check_nothing_is_left(campus)


def test_groups_wait_for_the_master_and_cancel_ends_all_even_from_another_login_node(campus, user):
    user.describe(
        north=user.site("north", groups=0), south=user.site("south", threads=None, groups=3, patience=3)
    )
    set_queue(campus, "north", "DOWN")
    user.start_endless_run()
    assert user.submit("status").stdout.count("(JobHeld") == 3
    set_queue(campus, "north", "UP")
    wait_for(lambda: campus.run("south", "squeue", "-ho%t").stdout.split().count("R") == 2)
    wait_for(lambda: "prepared a job" in user.group_logs("south"))
    set_queue(campus, "north", "DOWN")
    user.submit("add", "north", "--groups", 2)
    assert [len(campus.jobs(cluster)) for cluster in INNER] == [3, 3]
    assert "holds a run already" in user.start(status=2).stderr
    assert "still going" in user.submit("resume", status=2).stderr
    (user.folder / "sites.toml").unlink()
    record = user.folder / "sigmaq-run" / "run.json"
    record.write_text(record.read_text().replace('"login": "south"', '"login": "cloud"'))
    user.submit("cancel")
    assert not campus.jobs("north") and not campus.jobs("south")
    check_nothing_is_left(campus, seconds=10)  # the sshd beyond the dead link ends when its patience does
    assert not list(user.folder.glob("*/*/run.job"))
    user.submit("attach", status=3)


def test_a_link_that_cannot_come_up_is_explained_and_leaves_nothing(campus, user):
    campus.firewall("south", f"ip saddr {OUTER['laptop']} {SSH}")
    user.describe(north=user.site("north"), south=user.site("south", patience=2))
    message = user.start(status=1).stderr
    assert "`ssh south` must work from north" in message
    assert "timed out" in message
    assert not (user.folder / "sigmaq-run" / "run.json").exists()
    check_nothing_is_left(campus)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"modules": ["missing"]}, "south: cannot load the module missing"),
        ({"bin": "/nowhere"}, "south: cannot run /nowhere/sigmaq"),
        ({"partition": "typo"}, "south: found no route to a compute node of the partition typo"),
        ({"sbatch": ["--typo"]}, "unrecognized option '--typo'"),
    ],
)
def test_a_site_that_refuses_is_named_and_nothing_is_left(campus, user, keys, cause):
    user.describe(north=user.site("north"), south=user.site("south", **keys))
    assert cause in user.start(status=1).stderr
    check_nothing_is_left(campus)


def test_the_masters_refusals_and_loss_come_back_with_their_status(campus, user):
    user.describe(cloud=user.site("cloud", patience=2))
    assert (
        "'--rots=2'"
        in user.submit("start", "sites.toml", "--", "solve", "h.fcidump", "--rots=2", status=2).stderr
    )
    assert f"cloud: cannot read {campus.home}/absent" in user.start(file="cloud:absent", status=2).stderr
    (user.folder / "bad.fcidump").write_text("not integrals\n")
    assert "bad.fcidump:" in user.start("--run", "bad", file="bad.fcidump", status=2).stderr

    user.describe(north=user.site("north", groups=0, patience=2))
    set_queue(campus, "north", "DOWN")
    user.start("--detach")
    campus.run("north", "scancel", *campus.jobs("north"))
    assert "has gone without a word" in user.submit("attach", status=1).stderr
    check_nothing_is_left(campus)


@pytest.fixture(scope="module", autouse=True)
def timed_run(bin_dir, tmp_path_factory):
    """Slurm looks at time limits every 30 s, so this run waits on its own campus while other tests run."""
    with built_campus(tmp_path_factory, sh="/bin/bash") as campus:
        user = User(campus, tmp_path_factory.mktemp("timed"))
        limit = {"time": "00:01:00", "modules": ["gcc"]}
        user.describe(north=user.site("north", groups=0, **limit), south=user.site("south", nodes=2, **limit))
        user.start_endless_run()
        yield user


def test_the_time_limit_lets_the_master_and_slaves_stop_cleanly_and_the_run_resumes(timed_run):
    user, campus = timed_run, timed_run.campus
    wait_for(lambda: not campus.jobs("north") and not campus.jobs("south"), seconds=90)
    for cluster, code in (("north", 3), ("south", 0)):
        job = campus.run(cluster, "scontrol", "show", "jobs").stdout
        assert f" ExitCode={code}:0" in job
        assert "TIMEOUT" not in job
    assert "submit resume" in user.submit("attach", status=3).stderr

    admit_ssh_alone(campus)
    user.describe(north=user.site("north"))
    assert "resuming from iteration" in user.submit("resume").stderr
    user.check_energy([CHAIN_ENERGY])
    check_nothing_is_left(campus)
