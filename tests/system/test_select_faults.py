"""A selection runs on slaves, survives their loss, and resumes from --checkpoint."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import succeeds
from exact import exact_energies
from models import hubbard, random_model, write_fcidump
from programs import BIN, energies, select, sigmaq
from test_checkpoint import contents

pytest_plugins = ["cluster"]


@pytest.fixture(scope="module")
def problem(bin_dir, tmp_path_factory):
    dump = write_fcidump(tmp_path_factory.mktemp("select") / "h", random_model(7, 14, (4, 4)))
    return [dump, "--max-dets", 20000, "--roots", 2, "--keep-orbitals"]


@pytest.fixture(scope="module")
def undisturbed(problem):
    return select(*problem)


def assert_same_selection(result, expected):
    assert result["converged"]
    assert [step["determinants"] for step in result["steps"]] == [
        s["determinants"] for s in expected["steps"]
    ]
    for state, other in zip(result["states"], expected["states"], strict=True):
        assert state["energy"] == pytest.approx(other["energy"], abs=1e-8)
        assert state["pt2_error"] > 0
        assert state["pt2"] == pytest.approx(other["pt2"], abs=state["pt2_error"] / 10)


def test_slaves_select_the_same_though_they_are_killed(cluster, problem, undisturbed, tmp_path):
    address = cluster.server().address()
    remote = ["--no-local-work", "--json", tmp_path / "result.json"]
    groups = [cluster.slave(address), cluster.slave(address, ranks=2)]
    cluster.await_groups(2)
    master = cluster.start("master", cluster.bin / "sigmaq", "select", *problem, *remote)
    for step in undisturbed["steps"][-3:-1]:
        master.says(f"{step['determinants']} determinants, perturbation")
        groups.pop(0).kill()
        groups.append(cluster.slave(address))
    succeeds(master, timeout=180)
    assert_same_selection(json.loads((tmp_path / "result.json").read_text()), undisturbed)


def interrupt(problem, folder, sent, at_size):
    """Returns the exit status."""
    command = [str(word) for word in (BIN / "sigmaq", "select", *problem, "--checkpoint", folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as master:
        for line in master.stderr:
            if line.startswith(f"{at_size} determinants"):
                master.send_signal(sent)
                break
        master.stderr.read()
    return master.returncode


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 3)])
def test_an_interrupted_selection_repeats_no_finished_step(problem, undisturbed, tmp_path, sent, status):
    assert interrupt(problem, tmp_path, sent, undisturbed["steps"][-2]["determinants"]) == status
    resumed = select(*problem, "--checkpoint", tmp_path, "--threads", 1)
    assert resumed["resumed_steps"] >= len(undisturbed["steps"]) - 2
    assert_same_selection(resumed, undisturbed)


@pytest.mark.parametrize("orbitals", [[], ["--natural-orbitals"]])
def test_a_finished_selection_goes_on_to_a_larger_limit(problem, tmp_path, orbitals):
    same = [problem[0], "--checkpoint", tmp_path, *orbitals, "--max-dets"]
    first, further = select(*same, 2000), select(*same, 6000)
    assert further["resumed_steps"] == len(first["steps"]) - 1
    assert further["steps"][further["resumed_steps"]]["determinants"] == first["determinants"]
    assert 5900 < further["determinants"] <= 6000
    assert energies(further) < energies(first)


def test_a_checkpoint_that_does_not_suit_is_refused_and_left_alone(problem, tmp_path):
    same = ["select", problem[0], "--checkpoint", tmp_path]
    select(*same[1:], "--max-dets", 2000)

    def expect_refusal(cause, *options):
        before = contents(tmp_path)
        done = sigmaq(*same, *options)
        assert done.returncode == 2
        assert f"the checkpoint {tmp_path} {cause}" in done.stderr
        assert contents(tmp_path) == before

    expect_refusal("belongs to another problem", "--max-dets", 3000, "--multiplicity", 3)
    expect_refusal("has", "--max-dets", 1000)
    saved = tmp_path / "sigmaq.selection"
    saved.write_bytes(saved.read_bytes()[:-8])
    expect_refusal("is damaged", "--max-dets", 3000)


@pytest.mark.parametrize(
    ("name", "orbitals"), [("selection-1", []), ("selection-1-natural", ["--natural-orbitals"])]
)
def test_a_checkpoint_of_format_1_still_resumes(bin_dir, tmp_path, name, orbitals):
    """It was written by this command with --max-dets 60, and must never be written again."""
    model = hubbard(6, (3, 2), 4.0, periodic=False)
    folder = shutil.copytree(Path(__file__).parent / "stored" / name, tmp_path / "saved")
    result = select(
        write_fcidump(tmp_path / "h", model), "--checkpoint", folder, *orbitals, "--pt2-below", 1e-11
    )
    assert result["resumed_steps"] >= 1
    assert energies(result) == pytest.approx(exact_energies(model), abs=1e-9)
