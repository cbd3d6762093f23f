"""A loopback cluster that runs the toy job kind of tests/distributed/toy_program.cpp.

PYTEST_DONT_REWRITE: the tests import this module as well as load it for its fixtures.
"""

import os
import re
from pathlib import Path

import pytest
from programs import BIN
from testbed.loopback_cluster import Cluster

TOY = BIN.parent / "tests" / "sigmaq-toy"


class ToyCluster(Cluster):
    def __init__(self, folder):
        super().__init__(BIN, folder)
        self.slave_program = [TOY, "slave"]

    def master(self, local=False, environment=None, **shape):
        """It exits 0 only if every byte of every round was right."""
        words = [word for name, value in shape.items() for word in ("--" + name.replace("_", "-"), value)]
        words += [] if local else ["--no-local-work"]
        return self.start("master", TOY, "master", *words, **(environment or {}))


def tasks(program):
    """(first unit, last unit, start on time.monotonic's clock) of each task that the program has begun."""
    found = re.findall(r"running (\d+) (\d+) at (\S+)\n", program.output)
    return [(int(first), int(last), float(start)) for first, last, start in found]


def round_times(master):
    return [float(seconds) for seconds in re.findall(r"round \d+ took (\S+)\n", master.output)]


def succeeds(program, timeout=60):
    assert program.wait(timeout) == 0, program.output


def resident_bytes(program):
    return int(Path(f"/proc/{program.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def cpu_seconds(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


@pytest.fixture(name="toy")
def toy_cluster(bin_dir, tmp_path):
    with ToyCluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture(name="cluster")
def real_cluster(bin_dir, tmp_path):
    with Cluster(bin_dir, tmp_path) as cluster:
        yield cluster
