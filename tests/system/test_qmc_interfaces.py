"""The command, the C++ library and Python give the same QMC results and causes for one table of requests."""

import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hydrogen_chain import nuclear_repulsion, write_chain
from interruption import running_script
from models import random_model, write_fcidump
from molecules.gaussian_atom import Helium
from programs import BIN, python_environment, sigmaq
from testbed.loopback_cluster import eventually
from testbed.qmc_checks import stored_records

pytest_plugins = ["cluster"]

USUAL = {"file": "he.h5", "method": "vmc", "walkers": 8, "blocks": 6, "seed": 1, "threads": 1}
BARE = {"jastrow": "none", "no_cusp": True}
DMC = {"method": "dmc", "no_optimise": True}
CHAIN = {"file": "chain.h5", **BARE}
IN_MEMORY = {"in_memory_with": "chain.fcidump"}  # where the interface can

# Each adds to USUAL, unless it names run directories for qmc-result.
GOOD = [
    {},
    BARE,
    {**BARE, "threads": 2, "seed": 2**64 - 1, "walkers": 11},
    {"jastrow": "two-body", "run_dir": "new"},
    {"jastrow_from": "vmc"},
    {"run_dir": "vmc", "blocks": 40},
    {**DMC, "time_step": [0.05], "warm_up": 3.0, "weight_memory": 1.0},
    {**DMC, "time_step": [0.1, 0.05]},
    {**DMC, "time_step": [0.03], "extrapolate": True, "fit": "quadratic"},
    {**CHAIN, "max_determinants": 3},
    {**CHAIN, "file": "stretched.h5", "nonorthogonal": True},
    {**CHAIN, "wave_function": "states.wf", "state": 1},
    {**CHAIN, "wave_function": "states.wf", "state": 1, **IN_MEMORY},
    {**CHAIN, "wave_function": "natural.wf", **IN_MEMORY},
    {"run_dirs": ["vmc"]},
    {"run_dirs": ["vmc"], "skip": 3},
    {"run_dirs": ["long-step", "short-step"], "fit": "linear"},
]
UNFINISHED = [
    ({"error": 1e-9}, "the error is"),
    ({**DMC, "warm_up": 1e5, "time": "0.1s"}, "too few blocks"),
    ({"run_dirs": ["vmc"], "skip": 1000}, "too few blocks"),
    ({"run_dirs": ["unbegun"]}, "has not begun to sample"),
]
BAD = [
    ({"file": "absent.h5"}, "No such file"),
    ({"method": ""}, "say method vmc or method dmc"),
    ({"method": "gfmc"}, "method is 'gfmc', but must be vmc or dmc"),
    ({"error": -1.0}, "error is -1"),
    ({"time": "12:00"}, "time is '12:00'"),
    ({"blocks": 1}, "blocks is 1"),
    ({**DMC, "walkers": 7}, "walkers is 7, but must be from 8"),
    ({"time_step": [0.01]}, "time_step is for DMC only"),
    ({"extrapolate": True}, "extrapolate is for DMC only"),
    ({**DMC, "time_step": [0.01, 0.01]}, "each once"),
    ({**DMC, "time_step": [0.3], "extrapolate": True}, "time_step is 1.2"),
    ({**DMC, "warm_up": -1.0}, "warm_up is -1"),
    ({**DMC, "weight_memory": 101.0}, "weight_memory is 101"),
    ({**DMC, "fit": "linear"}, "a linear fit needs 2 time steps"),
    ({**DMC, "fit": "cubic"}, "fit is 'cubic'"),
    ({"jastrow": "four-body"}, "jastrow is 'four-body'"),
    ({"no_optimise": True, "jastrow_from": "vmc"}, "no_optimise and jastrow_from exclude"),
    ({"no_cusp": True, "jastrow_from": "vmc"}, "jastrow_from vmc is of another trial function"),
    ({"run_dir": "vmc", "walkers": 16}, "it has walkers 8, not 16"),
    ({"run_dir": "he.h5"}, "cannot keep a run in he.h5"),
    ({"state": 1}, "no state 2, counting from 1"),
    ({"state": -1}, "no state 0, counting from 1"),
    ({"max_determinants": 0}, "max_determinants is 0"),
    ({"file": "stretched.h5"}, "add nonorthogonal"),
    ({"wave_function": "states.wf"}, "states.wf"),
    ({"threads": -2}, "threads is -2"),
    ({"local_work": False}, "needs job_file"),
    ({"walkers": 10**6, "memory": 50 << 20}, "50 MiB are allowed: use fewer walkers"),
    ({"run_dirs": []}, "name the directory"),
    ({"run_dirs": ["."]}, "not the directory of a QMC run"),
    ({"run_dirs": ["vmc", "long-step"]}, "it has method dmc, not vmc"),
    ({"run_dirs": ["long-step", "short-step"], "fit": "quadratic"}, "needs 3 time steps"),
]


def completed(given):
    request = given if "run_dirs" in given else USUAL | given
    return {name: value for name, value in request.items() if value is not None}


def words_of(request):
    words = ["qmc-result", *request["run_dirs"]] if "run_dirs" in request else ["qmc", request["file"]]
    for name, value in request.items():
        option = "--" + name.replace("_", "-")
        if name == "state":
            words += [option, value + 1]
        elif name == "time_step":
            words += [option, ",".join(map(str, value))]
        elif name == "local_work":
            words.append("--no-local-work")
        elif name not in ("file", "run_dirs", *IN_MEMORY):
            words += [option] if value is True else [option, value]
    return words


@pytest.fixture(scope="module")
def inputs(bin_dir, tmp_path_factory):
    """The chain's integrals are made up, as they only serve to make wave functions."""
    folder = tmp_path_factory.mktemp("qmc-interfaces")
    Helium().write(folder / "he.h5")
    write_chain(folder / "chain.h5", 6, 2, determinants=10)
    write_chain(folder / "stretched.h5", 6, 2, stretch=1.1)
    model = dataclasses.replace(random_model(1, 6, (2, 2)), core=nuclear_repulsion(6))
    write_fcidump(folder / "chain.fcidump", model)
    for words in [
        ["solve", "chain.fcidump", "--roots", 2, "--output", "states.wf"],
        ["select", "chain.fcidump", "--max-dets", 100, "--natural-orbitals", "--output", "natural.wf"],
        words_of(completed({"run_dir": "vmc", "blocks": 30})),
        words_of(completed({**DMC, "run_dir": "short-step", "time_step": [0.05]})),
        words_of(completed({**DMC, "run_dir": "long-step", "time_step": [0.1]})),
    ]:
        sigmaq(*words, cwd=folder).check_returncode()
    (folder / "unbegun").mkdir()
    (folder / "unbegun" / "sigmaq.blocks").touch()
    return folder


@pytest.fixture(autouse=True)
def in_copy_of_inputs(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "inputs"))


def means_in_report(report, time_step):
    means = {name: report[name] for name in ("error_is_reliable", "blocks", "samples")}
    means |= {name: [report[name], report[f"{name}_error"]] for name in ("variance", "kinetic", "potential")}
    return means | {
        "time_step": time_step or 0,
        "energy": [report["energy"], report["error"]],
        "dipole": [list(pair) for pair in zip(report["dipole"], report["dipole_error"], strict=True)],
    }


def by_command(_, request):
    """It gives only what its JSON has in common with the result of the others."""
    done = sigmaq(*words_of(request), "--json", "-")
    cause = done.stderr.rpartition("sigmaq: ")[2].strip().partition("; the same command")[0]
    cause = re.sub(r"--([a-z-]+)", lambda option: option[1].replace("-", "_"), cause)
    if done.returncode == 2:
        return cause
    assert done.returncode in (0, 3), done.stderr
    answer = {"converged": done.returncode == 0, "why_not": cause if done.returncode else ""}
    if not done.stdout:
        return answer
    report = json.loads(done.stdout)
    series = [means_in_report(each, each["time_step"]) for each in report["series"]]
    fit = report["fit"] or {"coefficients": [], "errors": []}
    answer |= means_in_report(report, series[0]["time_step"] if len(series) == 1 else 0)
    answer |= {name: report[name] for name in ("workers", "stopped_by", "seed", "run_dir") if name in report}
    answer["fit"] = [list(pair) for pair in zip(fit["coefficients"], fit["errors"], strict=True)]
    return answer | {"series": series, "acceptance": report["acceptance"]}


def by_library(_, request):
    command = [BIN.parent / "tests" / "library-request", json.dumps(request)]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def by_python(package, request):
    options = dict(request)
    if integrals := options.pop("in_memory_with", None):
        options["wave_function"] = package.WaveFunction.read(
            options["wave_function"], package.read(integrals)
        )
    try:
        is_run = "file" in options
        result = package.qmc(**options) if is_run else package.qmc_result(*options.pop("run_dirs"), **options)
        why_not = ""
    except package.InputError as error:
        return str(error)
    except package.NotConvergedError as error:
        result, why_not = error.result, str(error)
    fields = dataclasses.asdict(result) | {"why_not": why_not}
    fields["run_dir"] = str(result.run_dir) if is_run else ""
    return json.loads(json.dumps(fields), parse_constant=lambda _: None)


def the_answer(package, inputs, given):
    """Each interface starts from the same files, and all must agree to the last bit."""
    answers, above = [], Path.cwd().parent
    for interface in (by_command, by_library, by_python):
        os.chdir(shutil.copytree(inputs, above / interface.__name__))
        answers.append(interface(package, completed(given)))
    command, library, python = answers
    assert library == python
    if isinstance(command, str):
        assert command == library
        return command
    library["acceptance"] = library["acceptance"][0]
    for series in library["series"]:
        del series["acceptance"], series["workers"]
    assert command == {name: library[name] for name in command}
    return command


@pytest.mark.parametrize("given", GOOD, ids=str)
def test_a_good_request_has_one_result(package, inputs, given):
    answer = the_answer(package, inputs, given)
    assert answer["converged"] and answer["energy"][1] > 0


@pytest.mark.parametrize(("given", "cause"), UNFINISHED, ids=str)
def test_an_unfinished_run_has_one_result_and_one_cause(package, inputs, given, cause):
    answer = the_answer(package, inputs, given)
    assert not answer["converged"] and cause in answer["why_not"]


@pytest.mark.parametrize(("given", "cause"), BAD, ids=str)
def test_a_bad_request_has_one_cause_and_leaves_nothing(package, inputs, given, cause):
    assert cause in the_answer(package, inputs, given)
    assert sorted(os.listdir()) == sorted(os.listdir(inputs))


def test_python_takes_numbers_as_people_type_them(package):
    result = package.qmc("he.h5", "dmc", no_optimise=True, time_step=0.1, blocks=1e1, time=600, threads=1)
    assert (result.time_step, result.blocks, result.stopped_by) == (0.1, 10, "blocks")
    assert package.qmc_result(result.run_dir).energy == result.energy
    assert isinstance(result.energy, package.Estimate)


def test_a_wave_function_over_other_orbitals_is_refused(package):
    whole = package.read("chain.fcidump")
    other = package.Hamiltonian(whole.one_body(), whole.two_body(), whole.electrons)
    for hamiltonian, cause in [(whole.active_space(1), "written to a file first"), (other, "other orbitals")]:
        with pytest.raises(package.InputError, match=cause):
            package.qmc("chain.h5", "vmc", wave_function=package.solve(hamiltonian).wave_function)


def test_all_lines_go_to_the_log_and_no_signal_handler_is_set(package, capfd):
    def caught_and_ignored():
        return re.findall(r"Sig(?:Cgt|Ign):.*", Path("/proc/self/status").read_text())

    with ThreadPoolExecutor(1) as pool:  # the C library sets a handler of its own with the first thread
        before = pool.submit(caught_and_ignored).result()
    lines = []
    package.qmc(**USUAL, log=lines.append)
    with Path("vmc/sigmaq.blocks").open("r+b") as log:
        log.seek(-1, os.SEEK_END)
        whole = Path(log.name).read_bytes()
        log.write(whole[-1:] + b"damage" + whole[16:])
    package.qmc_result("vmc", log=lines.append)
    for line in ("keeping the run in he-vmc-1.qmc", "Jastrow factor, 9 of 9", "too short", "6 damaged bytes"):
        assert line in "\n".join(lines)
    assert capfd.readouterr() == ("", "")
    assert caught_and_ignored() == before


def test_threads_may_sample_at_once(package):
    def energy(number):
        return package.qmc(**USUAL | BARE | {"seed": number % 2, "run_dir": f"run-{number}"}).energy

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(energy, range(2))) == [energy(2), energy(3)]


def test_slaves_sample_for_python_and_sigmaq_stop_raises_with_the_result(package, cluster):
    cluster.server().address()
    cluster.slave()
    remote = {"job_file": cluster.job_file, "local_work": False, "run_dir": "run", "time": "1h"}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(package.qmc, "he.h5", "vmc", **BARE, **remote)
        try:
            eventually(lambda: len(stored_records(Path("run"))) > 100, "the slave's blocks")
        finally:
            cluster.ask("stop")
        with pytest.raises(package.NotConvergedError, match="stopped on request") as caught:
            running.result()
    result = caught.value.result
    assert (result.stopped_by, result.workers) == ("request", 1)
    assert result.energy.value == pytest.approx(Helium().energy, abs=4.5 * result.energy.error)


# The timer speaks only if the call has released the GIL.
ENDLESS = """
import threading, sigmaq
def log(line):
    if line.startswith("%s") and not timer.ident: timer.start()
timer = threading.Timer(0.5, print, ["running"], {"flush": True})
try:
    sigmaq.qmc(%s, time="1h", run_dir="run", threads=2, log=log)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    ("first_line", "arguments", "records"),
    [
        ("keeping", "'long.h5', 'vmc'", 0),
        # The warm-up takes milliseconds, and a block far longer than the test.
        ("warming up", "'he.h5', 'dmc', no_optimise=True, time_step=1e-6, warm_up=0, walkers=256", 2),
    ],
    ids=["optimising", "sampling"],
)
def test_ctrl_c_ends_a_run_and_keeps_the_blocks_in_hand(first_line, arguments, records):
    write_chain(Path("long.h5"), 40, 4, determinants=20_000)
    with running_script(ENDLESS % (first_line, arguments)) as process:
        assert stored_records(Path("run")) == []
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "interrupted\n"
    assert len(stored_records(Path("run"))) == records
    assert Path("run/sigmaq.trial").exists() == (records > 0)


INTERRUPTED_IN_THE_LOG = """
import sigmaq
lines = []
def log(line):
    lines.append(line.startswith("warming up"))
    if sum(lines) == 2: raise KeyboardInterrupt
try:
    sigmaq.qmc("he.h5", "dmc", no_optimise=True, time_step=1e-6, warm_up=0, walkers=256, time="1h",
               run_dir="run", threads=2, log=log)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_that_arrives_in_the_log_function_keeps_the_blocks_in_hand():
    command, environment = [sys.executable, "-c", INTERRUPTED_IN_THE_LOG], python_environment(sys.executable)
    assert subprocess.check_output(command, env=environment, text=True, timeout=60) == "interrupted\n"
    assert len(stored_records(Path("run"))) == 2


def test_a_closed_pipe_for_the_notes_loses_no_file_of_a_result():
    assert sigmaq(
        "qmc", "he.h5", "--method", "vmc", "--no-optimise", "--blocks", 6, "--run-dir", "run"
    ).stdout
    assert "note" in sigmaq("qmc-result", "run").stderr
    reading, writing = os.pipe()
    os.close(reading)
    command = [BIN / "sigmaq", "qmc-result", "run", "--json", "result.json"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=writing, timeout=60, check=True)
    os.close(writing)
    assert json.loads(Path("result.json").read_text())["blocks"] >= 6
