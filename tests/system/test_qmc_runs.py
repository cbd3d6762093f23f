"""sigmaq qmc, qmc-result and qmc-merge on one machine: stopping, the run directory and the error bars."""

import contextlib
import csv
import json
import math
import os
import resource
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from molecules.gaussian_atom import EXACT_ENERGY, PLAIN, Helium
from programs import BIN, sigmaq
from testbed.loopback_cluster import eventually
from testbed.qmc_checks import (
    deviation,
    flaws_of,
    results_of_seeds,
    run_under_kills,
    share_within,
    stored_records,
)

VMC = ("he.h5", "--method", "vmc", *PLAIN, "--walkers", 16, "--threads", 2)
DMC = ("he.h5", "--method", "dmc", "--walkers", 32, "--threads", 2)


@pytest.fixture(autouse=True)
def in_folder_with_helium(bin_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Helium().write(tmp_path / "he.h5")


def answer(*arguments, status=0):
    done = sigmaq(*arguments, "--json", "-")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments):
    done = sigmaq(*arguments)
    assert done.returncode == 2, done.stderr
    return done.stderr.splitlines()[-1]


@contextlib.contextmanager
def endless_run(*arguments):
    """It has stored something when it is handed over."""
    words = [BIN / "sigmaq", "qmc", *arguments, "--time", "1h", "--run-dir", "run", "--json", "result.json"]
    before = len(stored_records(Path("run")))
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            eventually(lambda: len(stored_records(Path("run"))) > before + 10, "blocks")
            yield run
        finally:
            run.kill()


def means(result):
    return [result[key] for key in ("energy", "error", "variance", "kinetic", "dipole", "blocks", "samples")]


def test_by_default_a_run_reaches_a_millihartree_and_keeps_its_blocks_in_a_new_folder():
    helium = Helium()
    result = answer("qmc", "he.h5", "--method", "vmc", *PLAIN, "--threads", 2, "--seed", 1)
    assert (result["converged"], result["stopped_by"]) == (True, "error")
    assert 3e-4 < result["error"] <= 1e-3
    assert result["energy"] == pytest.approx(helium.energy, abs=4 * result["error"])
    assert result["kinetic"] == pytest.approx(helium.kinetic, abs=4 * result["kinetic_error"])
    assert result["potential"] == pytest.approx(helium.potential, abs=4 * result["potential_error"])
    assert result["dipole"] == pytest.approx([0, 0, 0], abs=4.5 * max(result["dipole_error"]))
    assert means(answer("qmc-result", "he-vmc-1.qmc")) == means(result)
    assert answer("qmc", *VMC, "--blocks", 2)["run_dir"] == "he-vmc-2.qmc"


@pytest.mark.parametrize(
    ("method", "exact"),
    [
        (("he.h5", "--method", "vmc", *PLAIN, "--blocks", 60), Helium().energy),
        (("he.h5", "--method", "dmc", "--no-optimise", "--time-step", 0.02, "--blocks", 40), EXACT_ENERGY),
    ],
)
def test_over_a_hundred_seeds_the_error_bars_of_short_runs_cover_the_exact_energy(method, exact):
    """Another processor draws other paths, and misses each limit about once in a thousand."""
    results = results_of_seeds(BIN, [*method, "--walkers", 16, "--threads", 2], range(100))
    found = [deviation(result, exact) for result in results]
    assert 0.53 <= share_within(1, found) <= 0.85
    assert share_within(2, found) >= 0.88
    assert abs(sum(found)) < 3.5 * math.sqrt(len(found))


@pytest.mark.parametrize("method", [VMC, (*DMC, "--time-step", "0.05,0.1")])
def test_a_seed_and_a_number_of_blocks_fix_a_run_and_its_continuation(method):
    def twice(folder, seed):
        run = ["qmc", *method, "--seed", seed, "--run-dir", folder, "--blocks"]
        return [means(answer(*run, blocks)) for blocks in (9, 30, 30)]

    first = twice("a", 1)
    assert first == twice("b", 1)
    assert first[1] == first[2] != twice("c", 2)[1]
    records = stored_records(Path("a"))
    series = 1 + max(record.series for record in records)
    assert (len(records), flaws_of(records)) == (30 * series, 0)
    assert len({record.stream for record in records}) == 2 * 2 * series
    assert len({record.energy for record in records}) == len(records)


def test_dmc_extrapolates_helium_to_its_exact_energy_and_writes_tables_and_plots():
    files = ["--csv", "means.csv", "--blocks-csv", "blocks.csv", "--plot", "a.svg", "--fit-plot", "b.svg"]
    result = answer("qmc", *DMC, "--time-step", 0.02, "--extrapolate", "--error", 1e-3, "--seed", 1, *files)
    assert result["error"] <= 1e-3
    assert result["energy"] == pytest.approx(EXACT_ENERGY, abs=4 * result["error"])
    assert [series["time_step"] for series in result["series"]] == [0.02, 0.04, 0.08]
    rows = list(csv.DictReader(Path("means.csv").read_text().splitlines()))
    blocks = list(csv.DictReader(Path("blocks.csv").read_text().splitlines()))
    assert (rows[-1]["time_step"], float(rows[-1]["energy"])) == ("0", result["energy"])
    for series in result["series"]:
        step = str(series["time_step"])
        assert float([row for row in rows if row["time_step"] == step][-1]["energy_error"]) == series["error"]
        own = [b for b in blocks if b["time_step"] == step]
        own = [b for b in own if float(b["first_block"]) >= series["dropped_blocks"]]
        total = sum(float(block["weight"]) * float(block["energy"]) for block in own)
        assert total / sum(float(block["weight"]) for block in own) == pytest.approx(
            series["energy"], abs=1e-12
        )
    assert "time step 0.08" in "".join(ElementTree.parse("a.svg").getroot().itertext())
    assert "limit" in "".join(ElementTree.parse("b.svg").getroot().itertext())


def test_separate_runs_of_one_trial_function_are_extrapolated_together():
    small = answer("qmc", *DMC, "--time-step", 0.05, "--blocks", 20, "--run-dir", "a")
    large = answer("qmc", *DMC, "--time-step", 0.1, "--blocks", 20, "--run-dir", "b", "--jastrow-from", "a")
    both = answer("qmc-result", "b", "a")
    assert both["energy"] == pytest.approx(2 * small["energy"] - large["energy"], abs=1e-10)
    assert both["error"] == pytest.approx(math.hypot(2 * small["error"], large["error"]), rel=1e-8)
    assert "--time-step 0.1, not 0.05" in refusal("qmc-merge", "a", "b")
    assert "a quadratic fit needs 3 time steps" in refusal("qmc-result", "a", "b", "--fit", "quadratic")
    answer("qmc", *DMC, "--time-step", 0.05, "--blocks", 2, "--run-dir", "c", "--no-optimise")
    assert "another Jastrow factor; start such runs with --jastrow-from" in refusal("qmc-merge", "a", "c")
    assert "another Jastrow factor" in refusal("qmc-result", "b", "c")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_with_its_partial_blocks_and_status_three(stop):
    with endless_run(
        "he.h5", "--method", "dmc", "--time-step", 1e-3, "--warm-up", 1, "--walkers", 8, "--threads", 3
    ) as run:
        run.send_signal(stop)
        assert run.wait(30) == 3
    result, records = json.loads(Path("result.json").read_text()), stored_records(Path("run"))
    assert (result["converged"], result["stopped_by"]) == (False, "request")
    assert min(record.strides for record in records) < records[0].strides
    whole = answer("qmc-result", "run", "--skip", 0)
    assert whole["samples"] == sum(record.samples for record in records)
    mean = sum(record.energy for record in records) / sum(record.weight for record in records)
    assert whole["energy"] == pytest.approx(mean, abs=1e-12)


def test_with_no_locks_a_run_ends_when_another_writes_to_its_folder():
    with endless_run(*VMC, "--seed", 1) as run:
        log = max(Path("run").iterdir(), key=lambda file: file.stat().st_mtime_ns)  # that of the blocks
        with log.open("ab") as other_writer:
            other_writer.write(b"frames of another run")
        assert run.wait(timeout=60) == 2
    assert flaws_of(stored_records(Path("run"))) == 0


def test_a_run_opens_no_socket_admits_readers_but_no_second_writer_and_goes_on_after_a_kill():
    with endless_run(*VMC, "--seed", 1) as run:
        assert not [fd for fd in Path(f"/proc/{run.pid}/fd").iterdir() if "/socket:[" in os.path.realpath(fd)]
        assert answer("qmc-result", "run")["blocks"] > 10
        assert "run is in use by another run" in refusal("qmc", *VMC, "--run-dir", "run")
    before = stored_records(Path("run"))
    blocks = answer("qmc-result", "run", "--skip", 0)["blocks"]
    result = answer("qmc", *VMC, "--seed", 1, "--run-dir", "run", "--blocks", blocks + 20)
    after = stored_records(Path("run"))
    assert after[: len(before)] == before
    assert (result["workers"], flaws_of(after)) == (4, 0)
    assert result["energy"] == pytest.approx(Helium().energy, abs=5 * result["error"])


def test_runs_and_merges_that_are_killed_at_random_moments_lose_and_repeat_nothing(tmp_path):
    ordeal = run_under_kills(BIN, tmp_path, VMC, runs=6)
    assert (ordeal.lost, ordeal.flaws, ordeal.uncounted) == (0, 0, 0)
    assert ordeal.result["energy"] == pytest.approx(Helium().energy, abs=5 * ordeal.result["error"])


def test_a_full_disk_ends_a_run_with_a_message_and_loses_nothing():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001))

    done = sigmaq("qmc", *VMC, "--time", "1m", "--run-dir", "run", preexec_fn=limit_files)
    assert done.returncode == 1
    assert "cannot write run/sigmaq.blocks" in done.stderr
    before = stored_records(Path("run"))
    answer("qmc", *VMC, "--time", "0.1s", "--run-dir", "run")
    after = stored_records(Path("run"))
    assert before and after[: len(before)] == before
    assert len(after) > len(before) and flaws_of(after) == 0


def test_time_that_runs_out_before_the_error_is_reached_is_status_three():
    result = answer("qmc", *VMC, "--time", "0:00:00.2", "--error", 1e-7, status=3)
    assert (result["converged"], result["stopped_by"]) == (False, "time")
    early = answer("qmc", *DMC, "--no-optimise", "--warm-up", 1e5, "--time", "0.1 s", status=3)
    assert (early["energy"], early["blocks"]) == (None, 0)
    assert answer("qmc-result", early["run_dir"], status=3)["energy"] is None


@pytest.mark.parametrize("typed", ["0.2", "0.2secs", "0.004 Mins", "0m0.2s", "0-0:00:00.2", "5.6e-5hrs"])
def test_a_time_is_read_as_people_type_it(typed):
    words = ["he.h5", "--method", "VMC", "--no-optimize", "--threads", 1, "--error", 1e-9, "--time", typed]
    result = answer("qmc", *words, status=3)
    assert result["stopped_by"] == "time"
    assert result["seconds"]["total"] >= 0.2


def test_whole_numbers_may_have_exponents_and_all_sixty_four_bits():
    words = ["he.h5", "--method", "vmc", *PLAIN, "--walkers", "1e1", "--blocks", "1e2", "--seed", 2**64 - 1]
    result = answer("qmc", *words, "--threads", 1)
    assert (result["walkers"], result["blocks"], result["seed"]) == (10, 100, 2**64 - 1)
    assert answer("qmc-result", result["run_dir"], "--skip", "2e1")["blocks"] == 80


@pytest.mark.parametrize("command", ["qmc", "qmc-result"])
def test_a_json_file_that_cannot_be_written_loses_no_other_output(command):
    run = [*DMC, "--no-optimise", "--time-step", "0.05,0.1", "--blocks", 20, "--run-dir", "run"]
    if command == "qmc-result":
        answer("qmc", *run)
    Path("full.json").symlink_to("/dev/full")
    files = ["--csv", "means.csv", "--blocks-csv", "blocks.csv", "--plot", "a.svg", "--fit-plot", "b.svg"]
    done = sigmaq(command, *(run if command == "qmc" else ["run"]), "--json", "full.json", *files)
    assert done.returncode == 1
    assert "cannot write full.json" in done.stderr
    energy = answer("qmc-result", "run")["energy"]
    assert f"{energy:.6f}" in done.stdout
    assert float(list(csv.DictReader(Path("means.csv").read_text().splitlines()))[-1]["energy"]) == energy
    assert len(Path("blocks.csv").read_text().splitlines()) == 1 + 2 * 20
    assert all(ElementTree.parse(plot).getroot().tag.endswith("svg") for plot in ("a.svg", "b.svg"))


def test_the_optimisation_gives_way_to_the_time_and_the_run_says_so():
    done = sigmaq("qmc", *DMC, "--time", 1e-6, "--run-dir", "run")
    assert done.returncode == 3
    assert "half of --time was enough for 0 of 9 steps" in done.stderr
    done = sigmaq("qmc", *DMC, "--blocks", 4, "--run-dir", "run")
    assert done.returncode == 0
    assert "Jastrow factor (0 of 9 steps)" in done.stdout


def test_a_merge_counts_the_blocks_of_one_seed_once():
    runs = {"a": (1, 10), "again": (1, 30), "other": (2, 12)}
    results = {
        name: answer("qmc", *VMC, "--seed", seed, "--blocks", blocks, "--run-dir", name)
        for name, (seed, blocks) in runs.items()
    }
    done = sigmaq("qmc-merge", "all", *runs, "other")
    assert "again: 20 records added, and 10 that were there already" in done.stdout
    merged = answer("qmc-result", "all")
    assert merged["blocks"] == 42
    assert merged["energy"] == pytest.approx(
        (30 * results["again"]["energy"] + 12 * results["other"]["energy"]) / 42
    )
    assert means(answer("qmc-result", *runs)) == means(merged)
    assert answer("qmc", *VMC, "--seed", 1, "--blocks", 50, "--run-dir", "all")["workers"] == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("he.h5 --method vmc --no-optimise", "--method dmc, not vmc"),
        ("he.h5 --method dmc --no-optimise --walkers 8", "--walkers 128, not 8"),
        ("he.h5 --method dmc --no-optimise --extrapolate", "--time-step 0.01, not 0.01,0.02,0.04"),
        ("he.h5 --method dmc --no-optimise --no-cusp", "it has a cusp correction"),
        ("he.h5 --method dmc --jastrow none", "--jastrow three-body, not none"),
        ("he.h5 --method dmc", "it has --no-optimise"),
        ("other.h5 --method dmc --no-optimise", "it has other basis functions"),
    ],
)
def test_a_run_directory_refuses_another_run_and_says_what_differs(change, message):
    Helium(zeta=1.7).write(Path("other.h5"))
    sigmaq("qmc", "he.h5", "--method", "dmc", "--no-optimise", "--time", 0.01, "--run-dir", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert message in refusal("qmc", *change.split(), "--run-dir", "run")
    assert before == {path: path.read_bytes() for path in Path("run").iterdir()}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("qmc he.h5", "say --method vmc or --method dmc"),
        ("qmc absent.h5 --method vmc", "absent.h5"),
        ("qmc he.h5 --method gfmc", "must be vmc or dmc"),
        ("qmc he.h5 --method vmc --time 12:00", "must be like 30s"),
        ("qmc he.h5 --method vmc --time 5ms", "must be like 30s"),
        ("qmc he.h5 --method vmc --time 1h30", "must be like 30s"),
        ("qmc he.h5 --method vmc --time=-1:00:00", "must be like 30s"),
        ("qmc he.h5 --method vmc --error nan", "--error is nan, but must be a positive number"),
        ("qmc he.h5 --method vmc --error 0", "--error is 0, but must be a positive number"),
        ("qmc he.h5 --method vmc --error small", "--error is 'small', but must be a number"),
        ("qmc he.h5 --method vmc --blocks 2.5", "must be a whole number"),
        ("qmc he.h5 --method dmc --warm-up nan", "--warm-up is nan, but must be from 0"),
        ("qmc he.h5 --method dmc --time-step 0.01,", "has '' where a number belongs"),
        ("qmc he.h5 --method vmc --seed=-1", "must be a whole number"),
        ("qmc he.h5 --method vmc --time-step 0.01", "is for DMC only"),
        ("qmc he.h5 --method dmc --time-step 0,01", "--time-step is 0, but must be from 1e-06 to 1"),
        ("qmc he.h5 --method dmc --time-step 0.01,0.010", "each once"),
        ("qmc he.h5 --method dmc --fit-plot fit.svg", "a linear fit needs 2 time steps"),
        ("qmc he.h5 --method vmc --plot a.png", "plots are SVG"),
        ("qmc he.h5 --method vmc --json he.h5", "would replace the input he.h5"),
        ("qmc he.h5 --method vmc --json a --csv ./a", "name the same file"),
        ("qmc he.h5 --method vmc --json absent/a --run-dir run", "cannot write absent/a"),
        ("qmc he.h5 --method vmc --run-dir he.h5", "cannot keep a run in he.h5"),
        ("qmc he.h5 --method vmc --no-local-work", "needs --job-file"),
        ("qmc he.h5 --method vmc --walkers 1000000 --memory 100M", "use fewer --walkers"),
        ("qmc-result .", "is not the directory of a QMC run"),
        ("qmc-result run --csv run/sigmaq.blocks", "would replace the input"),
        ("qmc-merge run", "name the directory to merge into"),
    ],
)
def test_a_command_that_cannot_work_is_refused_and_leaves_nothing(words, message):
    done = sigmaq(*words.split())
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert message in line
    assert os.listdir() == ["he.h5"]
