"""--memory bounds the peak of a QMC run, or the run is refused at the start."""

import os
import re
import signal
import subprocess

import pytest
from hydrogen_chain import write_chain
from molecules.gaussian_atom import PLAIN, Helium
from programs import BIN, sigmaq
from test_memory import BEYOND_THE_LIMIT, MEBIBYTE, needs_plain_build
from testbed.qmc_checks import result_of, start_master

pytest_plugins = ["cluster"]
pytestmark = needs_plain_build

# Each takes far more than BEYOND_THE_LIMIT, by another cause.
CASES = {
    "walkers": ("he.h5", "--method", "vmc", *PLAIN, "--walkers", 1_000_000, "--threads", 2),
    "minors": ("chain.h5", "--method", "dmc", "--extrapolate", *PLAIN, "--walkers", 8, "--threads", 4),
    "optimisation": ("chain.h5", "--method", "vmc", "--threads", 12, "--no-local-work", "--job-file", "none"),
}
CPU_SECONDS = 6  # several times what it takes to allocate all


@pytest.fixture(scope="module")
def inputs(bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("qmc-memory")
    Helium().write(folder / "he.h5")
    write_chain(folder / "chain.h5", 60, 4, determinants=20_000)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_a_run_keeps_to_its_memory_or_is_refused_at_the_start(inputs, tmp_path, case):
    measured = ["time", "--quiet", "-f", "%M", "prlimit", f"--cpu={CPU_SECONDS}", BIN / "sigmaq"]
    command = [*measured, "qmc", *CASES[case], "--time", "1h", "--run-dir", tmp_path / "run"]
    # The limit rises to what the refusal asks for, so that the run which counts has next to nothing to spare.
    memory = 10 * MEBIBYTE
    while True:
        words = [str(word) for word in (*command, "--memory", memory)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False, cwd=inputs)
        peak = 1024 * int(done.stderr.split()[-1])
        print(done.returncode, f"{memory / MEBIBYTE:.0f} MiB allowed, {peak / MEBIBYTE:.0f} taken")
        assert peak <= memory + BEYOND_THE_LIMIT, done.stderr
        if done.returncode != 2:
            break
        assert "raise --memory" in done.stderr and os.listdir(tmp_path) == [], done.stderr
        needed = re.search(r"the run needs ([\d.]+) MiB", done.stderr)
        memory = int((float(needed[1]) + 1) * MEBIBYTE) if needed else 2 * memory
    assert done.returncode == 128 + signal.SIGKILL, done.stderr
    assert peak > memory / 2, "it was refused with memory to spare"


def test_a_resumed_run_needs_no_memory_to_optimise(inputs, tmp_path):
    command = ["qmc", inputs / "he.h5", "--method", "vmc", "--threads", 1, "--walkers", 8]
    command += ["--run-dir", tmp_path / "run"]
    assert "raise --memory" in sigmaq(*command, "--blocks", 4, "--memory", "16M").stderr
    assert sigmaq(*command, "--blocks", 4).returncode == 0
    assert sigmaq(*command, "--blocks", 8, "--memory", "16M").returncode == 0


def test_the_blocks_of_many_workers_keep_to_the_memory(inputs, cluster):
    """Held as they come, 400,000 blocks and their CSV file take over 200 MiB."""
    memory, blocks = 40 * MEBIBYTE, 400_000
    cluster.server().address()
    shape = ["--groups", 4, "--workers", 500, "--task-seconds", 0.02]
    cluster.start("crowd", cluster.bin.parent / "tests" / "sigmaq-load", *shape)
    cluster.master_program = ["time", "-f", "peak %M", *cluster.master_program]
    options = ["--method", "vmc", *PLAIN, "--no-local-work", "--blocks", blocks, "--memory", memory]
    master = start_master(cluster, inputs / "he.h5", *options, "--blocks-csv", cluster.folder / "blocks.csv")
    assert master.wait(120) == 0, master.output
    assert 1024 * int(master.says(r"peak (\d+)")[1]) <= memory + BEYOND_THE_LIMIT
    result = result_of(cluster)
    assert result["blocks"] >= blocks
    assert result["error"] == pytest.approx((3 * result["blocks"]) ** -0.5, rel=0.1)
