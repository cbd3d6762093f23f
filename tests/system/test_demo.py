"""scripts/demo, on programs that are already built."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from programs import ROOT


def run_demo(programs, scratch):
    scratch.mkdir()
    environment = os.environ | {"SIGMAQ_BIN": str(programs), "TMPDIR": str(scratch)}
    command = [ROOT / "scripts" / "demo"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def processes_that_name(folder):
    def command_line(path):
        try:
            return path.read_bytes()
        except OSError:
            return b""

    return [line for line in map(command_line, Path("/proc").glob("[0-9]*/cmdline")) if bytes(folder) in line]


def test_the_demo_solves_ammonia_through_two_groups_and_two_tunnels_and_cleans_up(bin_dir, tmp_path):
    done = run_demo(bin_dir, tmp_path / "scratch")
    assert done.returncode == 0, done.stderr
    energy = float(re.search(r"^sigmaq +(\S+) hartree", done.stdout, re.M)[1])
    assert energy == pytest.approx(-56.2915173363, abs=1e-8)
    tasks = re.findall(r"^group .* 2 ranks, .* (\d+) tasks", done.stdout, re.M)
    assert len(tasks) == 2 and "0" not in tasks, done.stdout
    assert len(re.findall(r"^tunnel ", done.stdout, re.M)) == 2
    assert not list((tmp_path / "scratch").iterdir())
    assert not processes_that_name(tmp_path / "scratch")


def test_the_demo_fails_with_the_cause_and_cleans_up_when_a_program_cannot_start(bin_dir, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("sigmaq", "sigmaq-taskserver", "sigmaq-slave"):
        (tmp_path / "bin" / name).symlink_to(bin_dir / name)
    done = run_demo(tmp_path / "bin", tmp_path / "scratch")
    assert done.returncode == 1
    assert "sigmaq-tunnel" in done.stderr
    assert not list((tmp_path / "scratch").iterdir())
    assert not processes_that_name(tmp_path / "scratch")
