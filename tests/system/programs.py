"""Runs the built programs."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SIGMAQ_BIN", ROOT / "build" / "bin")).resolve()
PACKAGES = BIN.parent / "python"


def python_environment(python):
    """An environment in which that interpreter can import sigmaq. Skips the test if it was not built."""
    import pytest  # PySCF's interpreter has none, and imports this module too

    ask = [python, "-c", "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'), end='')"]
    if not (PACKAGES / "sigmaq" / f"_core{subprocess.check_output(ask, text=True)}").exists():
        pytest.skip(f"the Python package was not built for {python}: run scripts/build --python")
    return os.environ | {"PYTHONPATH": str(PACKAGES)}


def sigmaq(*arguments, timeout=300, **options):
    """Arguments may be paths or numbers; options go to subprocess.run."""
    command = [str(word) for word in (BIN / "sigmaq", *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)


def environment_with_library(source, folder):
    """Under it, the functions of this C source take the place of the system's."""
    library = folder / "preloaded.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source.encode(), check=True)
    return os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def _result_of(command, *arguments, status=0, **options):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "result.json"
        done = sigmaq(command, *arguments, "--json", report, **options)
        assert status in (None, done.returncode), (
            f"{' '.join(done.args)} exited {done.returncode}:\n{done.stderr}"
        )
        return json.loads(report.read_text())


solve = partial(_result_of, "solve")
select = partial(_result_of, "select")


def energies(result):
    return [state["energy"] for state in result["states"]]
