"""Run directories of version 1. They stand for those of users, so they are never made again.

The input is LiH in a made-up s, p, d basis, with a made-up pseudopotential on Li and four determinants. Both
runs have a cusp correction and an optimised Jastrow factor. The DMC run has two sessions and partial blocks.
"""

import gzip
import math
import shutil
from pathlib import Path

import pytest
from programs import BIN
from testbed.qmc_checks import answer_of, flaws_of, stored_records

STORED = Path(__file__).parent / "stored" / "qmc-run-1"
OPTIONS = {"vmc": ("--walkers", 32), "dmc": ("--walkers", 16, "--time-step", "0.02,0.05")}
SAMPLES_AND_ENERGIES = {
    "vmc": [(204800, -0.776848364654203)],
    "dmc": [(86528, -0.7845788329551818), (43968, -0.781615831249362)],
}


@pytest.mark.parametrize("method", OPTIONS)
def test_a_stored_run_is_read_and_merged_whole(sigmaq, tmp_path, method):
    assert sigmaq("qmc-merge", tmp_path, STORED / method).returncode == 0
    for folder in (STORED / method, tmp_path):
        series = answer_of(BIN, "qmc-result", folder, "--skip", 0)["series"]
        for found, expected in zip(series, SAMPLES_AND_ENERGIES[method], strict=True):
            assert (found["samples"], found["energy"]) == pytest.approx(expected, rel=1e-12)
    assert (tmp_path / "sigmaq.walkers").read_bytes() == (STORED / method / "sigmaq.walkers").read_bytes()


@pytest.mark.parametrize("method", OPTIONS)
def test_a_stored_run_goes_on_with_the_same_trial_function(bin_dir, tmp_path, method):
    lih = tmp_path / "lih.h5"
    lih.write_bytes(gzip.decompress((STORED / "lih.h5.gz").read_bytes()))
    run = shutil.copytree(STORED / method, tmp_path / "run")
    stored = answer_of(BIN, "qmc-result", run)
    options = ["--method", method, *OPTIONS[method], "--threads", 2, "--seed", 1, "--blocks", 500]
    continued = answer_of(BIN, "qmc", lih, *options, "--run-dir", run)
    assert continued["workers"] == stored["workers"] + 2
    assert flaws_of(stored_records(run)) == 0
    assert (run / "sigmaq.blocks").read_bytes().startswith((STORED / method / "sigmaq.blocks").read_bytes())
    assert (run / "sigmaq.trial").read_bytes() == (STORED / method / "sigmaq.trial").read_bytes()
    for key, error in (("energy", "error"), ("kinetic", "kinetic_error")):
        assert continued[key] == pytest.approx(
            stored[key], abs=4 * math.hypot(stored[error], continued[error])
        )
