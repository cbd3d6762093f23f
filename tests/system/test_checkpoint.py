"""A master that is killed or stopped resumes from --checkpoint."""

import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from exact import exact_energies
from models import hubbard, write_fcidump
from programs import BIN, energies, environment_with_library


@pytest.fixture(scope="module")
def fcidump(tmp_path_factory):
    return write_fcidump(tmp_path_factory.mktemp("checkpoint") / "ring", hubbard(10, (5, 4), 4.0))


@pytest.fixture(scope="module")
def undisturbed(solve, fcidump):
    return solve(fcidump)


def interrupt(fcidump, folder, sent, after_iterations, *options):
    """Returns the exit status, and how many iterations the run had shown when it ended."""
    command = [BIN / "sigmaq", "solve", fcidump, "--checkpoint", folder, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as master:
        shown = 0
        for line in master.stderr:
            if line.startswith("iteration"):
                shown = int(line.split()[1].rstrip(":"))
                if shown == after_iterations:
                    master.send_signal(sent)
    return master.returncode, shown


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != "sigmaq.lock"}


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 3), (signal.SIGINT, 3)]
)
def test_an_interrupted_solve_resumes_and_repeats_at_most_two_iterations(
    solve, fcidump, undisturbed, tmp_path, sent, status
):
    ended, shown = interrupt(fcidump, tmp_path / "saved", sent, 5, "--json", tmp_path / "report")
    assert ended == status
    if status == 3:
        assert not json.loads((tmp_path / "report").read_text())["converged"]
    resumed = solve(fcidump, "--checkpoint", tmp_path / "saved", "--threads", 1)
    assert energies(resumed) == pytest.approx(energies(undisturbed), abs=1e-9)
    assert resumed["resumed_iterations"] >= shown
    assert resumed["iterations"] <= undisturbed["iterations"] + 2


def test_kills_at_many_moments_never_damage_the_checkpoint(solve, fcidump, undisturbed, tmp_path):
    reached = 0
    for _ in range(8):
        status, reached = interrupt(fcidump, tmp_path, signal.SIGKILL, reached + 2)
        assert status in (0, -signal.SIGKILL)
    assert energies(solve(fcidump, "--checkpoint", tmp_path)) == pytest.approx(
        energies(undisturbed), abs=1e-9
    )
    assert not list(tmp_path.glob("*.partial"))


def test_a_disk_that_refuses_writes_leaves_the_last_checkpoint_and_the_solve_finishes(
    sigmaq, solve, fcidump, undisturbed, tmp_path
):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    solve(fcidump, "--checkpoint", tmp_path, "--max-iterations", 4, status=3)
    before = contents(tmp_path)
    done = sigmaq("solve", fcidump, "--checkpoint", tmp_path, "--json", "-", preexec_fn=limit_file_size)
    assert done.returncode == 0
    assert "the checkpoint stays at an earlier iteration" in done.stderr
    assert energies(json.loads(done.stdout)) == pytest.approx(energies(undisturbed), abs=1e-9)
    assert contents(tmp_path) == before


def test_a_foreign_or_damaged_checkpoint_is_refused_by_name_and_left_alone(sigmaq, solve, fcidump, tmp_path):
    folder = tmp_path / "saved"
    solve(fcidump, "--checkpoint", folder, "--max-iterations", 3, status=3)

    def expect_refusal(cause, *arguments):
        before = contents(folder)
        done = sigmaq("solve", *arguments, "--checkpoint", folder)
        assert done.returncode == 2
        assert f"the checkpoint {folder} {cause}" in done.stderr
        assert contents(folder) == before

    expect_refusal("belongs to another problem", write_fcidump(tmp_path / "other", hubbard(10, (5, 4), 4.5)))
    expect_refusal("belongs to another problem", fcidump, "--multiplicity", 2)
    vector = next(folder.glob("sigmaq.vector.*"))
    vector.write_bytes(vector.read_bytes()[:-8])
    expect_refusal("is damaged", fcidump)
    vector.unlink()
    expect_refusal("is damaged", fcidump)


# Between two nodes of NFS, only the lock of a regular file that is open for writing holds.
NFS_FLOCK = """
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
int flock(int file, int how) {
  struct stat about;
  fstat(file, &about);
  int is_shared = S_ISREG(about.st_mode) && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  return is_shared ? syscall(SYS_flock, file, how) : 0;
}
"""


@pytest.mark.parametrize(
    "command", [["solve"], ["select", "--max-dets", "20000"]], ids=lambda words: words[0]
)
def test_a_second_run_is_kept_out_under_the_rules_of_nfs(sigmaq, fcidump, tmp_path, command):
    on_nfs = environment_with_library(NFS_FLOCK, tmp_path)
    arguments = [*command, fcidump, "--checkpoint", tmp_path / "saved"]
    with subprocess.Popen(
        [BIN / "sigmaq", *arguments], stderr=subprocess.PIPE, text=True, env=on_nfs
    ) as first:
        try:
            next(line for line in first.stderr if "energy" in line)
            first.send_signal(signal.SIGSTOP)
            second = sigmaq(*arguments, env=on_nfs)
        finally:
            first.kill()
    assert second.returncode == 2 and "is in use by another solve" in second.stderr


def test_with_no_locks_the_run_that_came_last_has_the_folder(solve, fcidump, tmp_path):
    unlocked = environment_with_library("int flock(int file, int how) { return 0; }", tmp_path)
    arguments = [fcidump, "--checkpoint", tmp_path / "saved"]
    command = [BIN / "sigmaq", "solve", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=unlocked) as first:
        next(line for line in first.stderr if "energy" in line)
        first.send_signal(signal.SIGSTOP)
        try:
            second = solve(*arguments, "--max-iterations", 8, env=unlocked, status=3)
        finally:
            first.send_signal(signal.SIGCONT)
        assert "another run has taken over" in first.communicate()[1]
    third = solve(*arguments)
    assert third["resumed_iterations"] == second["iterations"]
    assert energies(third) == pytest.approx(energies(solve(fcidump)), abs=1e-8)


def test_a_checkpoint_of_format_1_still_resumes(solve, tmp_path):
    """It was written by this command with --max-iterations 3, and must never be written again."""
    model = hubbard(5, (2, 2), 4.0)
    folder = shutil.copytree(Path(__file__).parent / "stored" / "checkpoint-1", tmp_path / "saved")
    result = solve(write_fcidump(tmp_path / "ring", model), "--checkpoint", folder)
    assert result["resumed_iterations"] >= 3
    assert energies(result) == pytest.approx(exact_energies(model), abs=1e-9)


def test_a_solve_that_is_killed_while_it_looks_for_lower_states_goes_on_from_there(solve, tmp_path):
    arguments = [
        write_fcidump(tmp_path / "ring", hubbard(10, (5, 5), 4.0)),
        "--checkpoint",
        tmp_path / "saved",
    ]
    whole = solve(*arguments[:1])
    with subprocess.Popen([BIN / "sigmaq", "solve", *arguments], stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if "looking for lower states" in line)
        first.kill()
    resumed = solve(*arguments)
    assert 0 < resumed["resumed_iterations"] < resumed["iterations"]
    assert resumed["sigma_products"] == pytest.approx(whole["sigma_products"], abs=3)
    assert energies(resumed) == pytest.approx(energies(whole), abs=1e-9)
