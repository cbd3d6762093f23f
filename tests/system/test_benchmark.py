"""The benchmark harness: its lists, its energy checks and its ratios. Nothing here depends on speed."""

import gzip
import json
import os
import subprocess
from dataclasses import replace

import exact
import models
import numpy as np
import programs
import pytest
from benchmark import cases, determinants, solvers, targets
from benchmark.inputs import Inputs
from benchmark.rows import Row
from benchmark.settings import Settings
from programs import ROOT

CASES = {case.name: case for case in cases.all_cases()}


@pytest.fixture
def harness(bin_dir, tmp_path):
    def run(*arguments):
        folders = [
            "--cache",
            tmp_path / "cache",
            "--output",
            tmp_path / "out",
            "--workloads",
            tmp_path / "none",
        ]
        command = [ROOT / "scripts" / "benchmark" / "run", "--repeats", "1", *folders, *arguments]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SIGMAQ_")}
        environment["SIGMAQ_BIN"] = str(bin_dir)
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    return run


def checks(tmp_path):
    rows = json.loads((tmp_path / "out" / "results.json").read_text())["rows"]
    return {(row["case"]["name"], row["solver"]): row["check"] for row in rows}


def write_packed(path, model):
    path.write_bytes(gzip.compress(models.write_fcidump(path, model).read_bytes()))
    return path


def test_a_run_writes_json_tables_and_plots_and_says_what_it_skipped_or_could_not_check(harness, tmp_path):
    done = harness("nh3_631g_singlet", "nh3_5k", "n2_100k")
    assert done.returncode == 0, done.stderr
    found = checks(tmp_path)
    assert found["nh3_631g_singlet", "sigmaq"] == "ok"
    assert found["nh3_5k", "sigmaq"] == "unchecked"
    assert found["n2_100k", "sigmaq"].startswith("skipped")
    assert "5,000" in (tmp_path / "out" / "results.md").read_text()
    for plot in ("cases.png", "targets.png"):
        assert (tmp_path / "out" / plot).read_bytes().startswith(b"\x89PNG")


def test_an_energy_that_differs_from_a_peers_fails_the_run(harness, tmp_path):
    answer = {"energy": -56.0, "residual": 0, "products": 1, "seconds_per_product": 1, "seconds": 1}
    peer = models.write_lines(tmp_path / "a peer", ["#!/bin/sh", f"echo '{json.dumps(answer)}'"])
    peer.chmod(0o755)
    assert harness("nh3_5k", "--yardstick", peer).returncode == 1
    assert checks(tmp_path) == {("nh3_5k", "yardstick"): "reference", ("nh3_5k", "sigmaq"): "WRONG"}


def test_an_interrupted_run_reports_the_cases_that_it_finished(harness, tmp_path):
    # The peer's parent is GNU time, whose parent is the harness.
    script = ["#!/bin/sh", "kill $(cut -d' ' -f4 /proc/$PPID/stat)", "exec sleep 300"]
    peer = models.write_lines(tmp_path / "peer", script)
    peer.chmod(0o755)
    assert harness("nh3_5k", "nh3_631g", "--pyscf", peer).returncode == 1
    assert checks(tmp_path) == {
        ("nh3_5k", "sigmaq"): "unchecked",
        ("nh3_631g", "sigmaq"): "FAILED: interrupted",
    }


def test_an_unknown_case_is_refused_by_name(harness):
    done = harness("n2_2m")
    assert done.returncode == 2 and "n2_2m" in done.stderr


@pytest.mark.parametrize("mode", ["one-thread", "no-index", "slaves"])
def test_each_way_of_running_a_case_gives_the_same_energy(bin_dir, tmp_path, mode):
    settings = Settings(bin_dir, tmp_path, tmp_path, 2, {})
    space = CASES["nh3_5k"].space
    local, other = (
        solvers.sigmaq(cases.Case("", "", space, mode=way), Inputs(settings), settings)
        for way in ("local", mode)
    )
    assert other.energy == pytest.approx(local.energy, abs=1e-8)
    assert other.peak_bytes > 1e6


@pytest.mark.parametrize(("mode", "size"), [("local", 501_761), ("all-irreps", 1001**2)])
def test_a_full_space_is_solved_in_the_one_irrep_that_its_peer_solves(bin_dir, tmp_path, mode, size):
    settings = Settings(bin_dir, tmp_path, tmp_path, 1, {})
    case = replace(CASES["nh3_631g"], mode=mode)
    assert solvers.sigmaq(case, Inputs(settings), settings).determinants == size


def test_without_dice_its_ratio_is_skipped_visibly(harness, tmp_path):
    done = harness("selection_dice")
    assert done.returncode == 0 and "skipped: it needs --dice" in done.stdout
    assert json.loads((tmp_path / "out" / "results.json").read_text())["targets"] == []


def test_a_selection_is_timed_to_the_energy_at_which_dice_settles(harness, tmp_path):
    (tmp_path / "none").mkdir()
    model = models.random_model(3, 8, (5, 5))
    integrals = write_packed(tmp_path / "none" / "n2_ccpvdz.fcidump.gz", model)
    settled = programs.select(integrals, "--max-dets", 400)["states"][0]["energy"] + 1e-6

    def figures(*energies):
        lines = [f"echo '{step} 0 1e-3 300 {energy} 9 0.1'" for step, energy in enumerate(energies)]
        script = ["#!/bin/sh", "echo VARIATIONAL STEP", *lines[:-1], "sleep 3", lines[-1]]
        peer = models.write_lines(tmp_path / "dice", script)
        peer.chmod(0o755)
        status = harness("selection_dice_small", "--dice", peer, "--threads", "1").returncode
        found = json.loads((tmp_path / "out" / "results.json").read_text())["targets"]
        return status, {target["what"].removeprefix("selection: "): target["value"] for target in found}

    status, found = figures(settled + 1, settled, settled - 1e-7)
    assert status == 0
    assert found["energy"] <= found["Dice's energy"] == settled
    assert found["determinants"] > found["Dice's determinants"] == 300
    assert found["Dice's seconds"] < 3
    assert found["speed over Dice's"] == found["Dice's seconds"] / found["seconds"]
    assert figures(settled - 100) == (1, {})


def test_a_grown_list_is_about_as_good_as_the_best_list_of_its_size(bin_dir, tmp_path):
    model = models.random_model(5, 8, (3, 2)).reordered([6, 2, 7, 0, 4, 1, 5, 3])
    write_packed(tmp_path / "n2_631g.fcidump.gz", model)
    inputs = Inputs(Settings(bin_dir, tmp_path, tmp_path / "cache", 1, {}))
    lines = inputs.determinants(cases.Space("n2_631g", "list", 700)).read_text().split()
    assert len(set(lines)) == len(lines) == 700

    space = models.full_space(model)
    energies, vectors = np.linalg.eigh(exact.hamiltonian(model, space).toarray())
    best = exact.exact_energies(model, space[np.argsort(-abs(vectors[:, 0]))[:700]])[0]
    grown = exact.exact_energies(model, models.parse_determinants(lines))[0]
    assert grown - energies[0] < 1.5 * (best - energies[0])


def test_a_truncated_space_and_its_couplings_are_those_of_a_direct_count(tmp_path):
    model = models.random_model(1, 7, (3, 3), irreps=[0, 1, 0, 1, 0, 2, 3])
    space = models.full_space(model, irrep=1)
    space = space[space[:, :, 3:].sum(axis=(1, 2)) <= 3]
    path = models.write_determinants(tmp_path / "dets", space)
    listed = determinants.truncated_space(write_packed(tmp_path / "h.gz", model), 3)
    assert sorted(listed) == sorted(path.read_text().split())
    assert determinants.couplings(path) == ((space[:, None] & ~space).sum(axis=(2, 3)) <= 2).sum()


def test_targets_compare_each_case_with_its_peer_or_base_and_leave_wrong_rows_out():
    def row(name, solver, seconds, check="ok"):
        return Row(
            CASES[name], solver, solvers.Measurement(0, seconds, seconds, 1, 10, seconds / 20), check=check
        )

    rows = [row("n2_100k", "yardstick", 3), row("n2_100k", "sigmaq", 2)]
    rows += [row("n2_1m", "yardstick", 48), row("n2_1m", "sigmaq", 2), row("n2_1m_slaves", "sigmaq", 3)]
    rows += [row("cr2_1m", "yardstick", 50), row("cr2_1m", "sigmaq", 1, "WRONG")]
    found = {(t.what, t.case): (round(t.value, 9), t.met) for t in targets.targets(rows, 2)}
    speed = "lists: speed over yardstick's whole process"
    assert found[speed, "n2_100k"] == (1.5, False)
    assert found[speed, "n2_1m"] == (24, True)
    assert found[speed, "geometric mean of 2"] == (6, True)
    assert found["slaves: time over the local time", "n2_1m_slaves"] == (1.5, False)
    assert not any(case == "cr2_1m" for _, case in found)
