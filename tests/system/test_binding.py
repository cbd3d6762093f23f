"""Sites often set OpenMP's binding for all users. Each program must then still use the cores that it has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from models import hubbard, write_fcidump
from programs import BIN

pytest_plugins = ["cluster"]

CORES = sorted(os.sched_getaffinity(0))[:2]
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
BINDINGS = [
    ({"OMP_PROC_BIND": "true"}, 2),
    ({"OMP_PLACES": "threads", "OMP_PROC_BIND": "spread"}, 2),
    ({"OMP_PLACES": f"{{{CORES[-1]}}}"}, 1),
    ({"OMP_PLACES": "threads", "OMP_PROC_BIND": "master"}, 1),
]


def bound_threads(command, variables, line_of_work):
    """The cores of each thread, once the program has printed that it computes."""
    environment = os.environ | {"OMP_NUM_THREADS": "4096"} | variables
    on_two_cores = ["taskset", "-c", ",".join(map(str, CORES)), *command]
    with subprocess.Popen(on_two_cores, stderr=subprocess.PIPE, text=True, env=environment) as program:
        try:
            next(line for line in program.stderr if line_of_work in line)
            return [
                os.sched_getaffinity(int(task.name)) for task in Path(f"/proc/{program.pid}/task").iterdir()
            ]
        finally:
            program.kill()


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return write_fcidump(tmp_path_factory.mktemp("binding") / "ring", hubbard(12, (6, 6), 4.0))


@pytest.mark.parametrize(("variables", "cores"), BINDINGS)
def test_the_command_has_a_thread_on_each_core_of_the_places(bin_dir, ring, variables, cores):
    threads = bound_threads([BIN / "sigmaq", "solve", ring], variables, "iteration")
    assert len(set().union(*threads)) == cores
    assert len(threads) == cores + 1  # one waits for signals


def test_python_does_too(package, ring):
    script = "import sys, sigmaq; sigmaq.solve(sys.argv[1], log=lambda line: print(line, file=sys.stderr))"
    variables = {"OMP_PROC_BIND": "true", "PYTHONPATH": str(Path(package.__file__).parents[1])}
    threads = bound_threads(
        [sys.executable, "-c", script, ring], variables | {"OPENBLAS_NUM_THREADS": "1"}, "iteration"
    )
    assert set().union(*threads) == set(CORES)


@pytest.mark.parametrize(("variables", "cores"), BINDINGS)
def test_a_slave_does_too(toy, variables, cores):
    on_two_cores = ["taskset", "-c", ",".join(map(str, CORES)), *toy.slave_program]
    slave = toy.start("slave", *on_two_cores, OMP_NUM_THREADS="4096", **variables)
    assert int(slave.says(r"has (\d+) threads")[1]) == cores


def slave_under_mpirun(toy, *options, **variables):
    on_two_cores = ["taskset", "-c", ",".join(map(str, CORES)), "mpirun", *options, *toy.slave_program]
    # Open MPI 5 binds nothing where it may oversubscribe.
    usual = {"OMP_NUM_THREADS": "4096", "PRTE_MCA_rmaps_default_mapping_policy": "core"}
    slave = toy.start("slave", *on_two_cores, **usual, **variables)
    threads = int(slave.says(r"1 of \d ranks compute; .* has (\d+) threads")[1])
    return threads, slave


@pytest.mark.parametrize("variables", [{}, {"OMP_PROC_BIND": "true"}], ids=["free", "bound"])
@pytest.mark.parametrize("options", [["-n", 1], ["-n", 2], ["-n", 1, "--map-by", "node"]], ids=str)
def test_mpiruns_default_binding_leaves_no_core_idle(toy, options, variables):
    assert slave_under_mpirun(toy, *options, **variables)[0] == 2


def test_separate_ranks_do_not_crowd_onto_one_core(toy):
    on_two_cores = ["taskset", "-c", ",".join(map(str, CORES)), "mpirun", "-n", 2, *toy.slave_program]
    variables = {"OMP_PROC_BIND": "true", "PRTE_MCA_rmaps_default_mapping_policy": "core"}
    slave = toy.start("slave", *on_two_cores, "--separate-ranks", **variables)
    slave.says("2 of 2 ranks compute")
    assert set().union(*map(os.sched_getaffinity, slave.ranks())) == set(CORES)


def test_a_binding_that_the_user_asks_for_is_kept(toy):
    threads, slave = slave_under_mpirun(toy, "-n", 1, "--bind-to", "hwthread")
    assert threads == len(os.sched_getaffinity(slave.ranks()[0])) == 1
