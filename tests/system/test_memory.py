"""--memory bounds the peak, and a run that ends for lack of memory or disk keeps what it has finished."""

import json
import os
import resource
import subprocess

import numpy as np
import pytest
from models import all_strings, product_space, random_model, write_determinants, write_fcidump, write_strings
from programs import BIN, energies, select, sigmaq, solve

pytest_plugins = ["cluster"]

MEBIBYTE = 1 << 20
BEYOND_THE_LIMIT = 64 * MEBIBYTE  # as docs/reference/options.md states it
SEEDS = range(int(os.environ.get("SIGMAQ_MEMORY_CASES", 10)))

needs_plain_build = pytest.mark.skipif(
    not (BIN / "sigmaq").exists() or b"__asan_init" in (BIN / "sigmaq").read_bytes(),
    reason="a sanitizer's memory is not sigmaq's",
)


@pytest.fixture(scope="module")
def inputs(bin_dir, tmp_path_factory):
    """4 million determinants in four irreps, some spaces within them, and a molecule of many orbitals."""
    folder = tmp_path_factory.mktemp("memory")
    rng = np.random.default_rng(0)
    write_fcidump(folder / "h", random_model(1, 14, (5, 5), np.arange(14) % 4))
    write_fcidump(folder / "wide", random_model(2, 44, (3, 3), np.arange(44) % 2))
    strings = all_strings(14, 5)
    strings = strings[np.argsort(strings @ np.arange(14) + rng.random(len(strings)))]
    write_strings(folder / "strings", strings[:1200])
    write_determinants(
        folder / "dets", product_space(strings[:1000], strings[:1000])[rng.random(10**6) < 0.6]
    )
    solve("h", "--alpha-strings", "strings", "--roots", 2, "--tol", 0.1, "--output", "guess.wf", cwd=folder)
    return folder


def random_command(rng, out):
    def maybe(chance, *words):
        return list(words) if rng.random() < chance else []

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    if rng.random() < 0.35:
        words = ["select", *one_of(["h", "--max-dets", 200_000], ["wide", "--max-dets", 30_000])]
        words += (
            maybe(0.5, "--natural-orbitals")
            + maybe(0.3, "--pt2-below", 1e-9)
            + maybe(0.3, "--multiplicity", 3)
        )
    else:
        space = one_of(
            [], ["--frozen", 1], ["--dets", "dets"], ["--dets", "guess.wf"], ["--alpha-strings", "strings"]
        )
        words = ["solve", "h", *space, *maybe(0.3, "--guess", "guess.wf"), "--tol", 0.03]
        words += maybe(0.4, "--multiplicity", one_of(1, 3, 5))
    words += maybe(0.3, "--roots", 2) + maybe(0.6, "--output", out / one_of("states.wf", "states.h5"))
    words += maybe(0.4, "--rdm", out / "matrices") + maybe(0.15, "--checkpoint", out / "saved")
    return [*words, "--threads", one_of(1, 2, 4), "--scratch", out]


def peak_of(*arguments, cwd):
    """The finished process, and its largest resident size."""
    command = [str(word) for word in ("time", "--quiet", "-f", "%M", BIN / "sigmaq", *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, cwd=cwd)
    return done, 1024 * int(done.stderr.split()[-1])


@needs_plain_build
@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_keeps_to_its_memory_or_is_refused_at_the_start(inputs, tmp_path, seed):
    rng = np.random.default_rng(seed)
    command = random_command(rng, tmp_path)
    # The limit rises until it is accepted, so that the run which counts has next to nothing to spare.
    memory = rng.uniform(20, 25) * MEBIBYTE
    while True:
        done, peak = peak_of(*command, "--memory", int(memory), cwd=inputs)
        trace = f"{' '.join(done.args)}\n{done.stderr[-400:]}"
        print(done.returncode, f"{memory / MEBIBYTE:.0f} MiB allowed, {peak / MEBIBYTE:.0f} taken")
        assert peak <= memory + BEYOND_THE_LIMIT, trace
        if done.returncode != 2:
            break
        assert "memory" in done.stderr and "iteration" not in done.stderr and not done.stdout, trace
        memory *= 1.25
    assert done.returncode == 0 or "--pt2-below" in command and "memory" in done.stderr, trace
    for option in {"--output", "--rdm"}.intersection(command):
        assert list(tmp_path.glob(command[command.index(option) + 1].name + "*")), done.stderr


@needs_plain_build
@pytest.mark.parametrize(
    "command",
    [
        ["solve", "h", "--dets", "guess.wf", "--roots", 2, "--tol", 0.03],
        ["select", "wide", "--max-dets", 30_000],
    ],
    ids=["solve", "select"],
)
def test_slaves_keep_to_their_memory(inputs, cluster, tmp_path, command):
    memory = 70 * MEBIBYTE
    cluster.server().address()
    # One alone could not hold the vectors of the solve.
    slaves = [
        cluster.start("slave", *cluster.slave_program, "--memory", memory, "--threads", 1) for _ in range(2)
    ]
    done = sigmaq(
        *command, "--job-file", cluster.job_file, "--no-local-work", "--rdm", tmp_path / "m", cwd=inputs
    )
    assert done.returncode == 0, done.stderr
    for slave in slaves:
        with open(f"/proc/{slave.process.pid}/status") as status:
            peak = next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        assert peak <= memory + BEYOND_THE_LIMIT


@needs_plain_build
@pytest.mark.parametrize(
    ("threads", "mebibytes", "options"),
    [(1, 110, ["--max-dets", "1e7", "--memory", "8G"]), (8, 200, ["--pt2-below", 1e-12])],
)
def test_a_selection_under_ulimit_writes_its_last_space(inputs, tmp_path, threads, mebibytes, options):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MEBIBYTE,) * 2)

    output = tmp_path / "states.wf"
    result = select(
        "wide", *options, "--threads", threads, "--output", output, status=3, cwd=inputs, preexec_fn=limit
    )
    assert result["determinants"] > 5000
    assert result["states"][0]["pt2"] < 0
    assert energies(solve("wide", "--dets", output, cwd=inputs)) == pytest.approx(energies(result), abs=1e-8)


@pytest.mark.parametrize("lost", ["--json", "--plot", "--output", "standard output"])
def test_a_result_that_cannot_be_written_loses_no_other(bin_dir, tmp_path, lost):
    integrals = write_fcidump(tmp_path / "h", random_model(3, 7, (3, 3)))
    files = {"--json": "r.json", "--plot": "r.svg", "--output": "r.wf"}
    if lost in files:
        (tmp_path / files[lost]).symlink_to("/dev/full")
    options = [word for pair in files.items() for word in pair]
    with open("/dev/full" if lost == "standard output" else tmp_path / "report", "w") as report:
        command = [BIN / "sigmaq", "select", integrals, "--max-dets", "300", *options, "--rdm", "r"]
        done = subprocess.run(
            command, stdout=report, stderr=subprocess.PIPE, text=True, cwd=tmp_path, check=False
        )
    assert done.returncode == 1
    assert f"cannot write {files.get(lost, 'to standard output')}" in done.stderr
    assert np.load(tmp_path / "r.state1.rdm1.npy").trace() == pytest.approx(6)
    assert lost == "--plot" or "<svg" in (tmp_path / "r.svg").read_text()
    if lost not in ("--json", "--output"):
        stored = energies(json.loads((tmp_path / "r.json").read_text()))
        assert energies(solve(integrals, "--dets", tmp_path / "r.wf")) == pytest.approx(stored, abs=1e-8)
    assert all((tmp_path / name).stat().st_size > 0 for option, name in files.items() if option != lost)
