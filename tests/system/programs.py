"""Runs the built programs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SIGMAQ_BIN", ROOT / "build" / "bin")).resolve()


def sigmaq(*arguments, timeout=300, **options):
    """Arguments may be paths or numbers; options go to subprocess.run."""
    command = [str(word) for word in (BIN / "sigmaq", *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)


def solve(*arguments, status=0, **options):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "result.json"
        done = sigmaq("solve", *arguments, "--json", report, **options)
        assert status in (None, done.returncode), (
            f"{' '.join(done.args)} exited {done.returncode}:\n{done.stderr}"
        )
        return json.loads(report.read_text())


def energies(result):
    return [state["energy"] for state in result["states"]]
