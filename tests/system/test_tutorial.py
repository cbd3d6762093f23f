"""Runs the commands of the README and of docs/tutorial.md, and compares what they print with the pages."""

import contextlib
import math
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import programs
import pytest
from programs import ROOT
from testbed.loopback_cluster import MPI_ENVIRONMENT, eventually

# A fenced block, with the name under which the sentence before it may tell the reader to save it.
BLOCK = re.compile(r"(?:Save it as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LEFT_OUT = "..."
# Of the numbers, only energies are compared: counts and residuals may vary with the machine.
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?|\bexact\b")
ENERGY = re.compile(r"-\d+\.\d{6,}")

EXACT_TOLERANCE = 2e-6  # hartree: CASSCF is shown to six decimals
SELECTION_TOLERANCE = 3e-5  # rounding may break a tie between determinants, or move the PT2's sample
STANDARD_ERRORS = 5


@dataclass
class Step:
    commands: str
    shown: str = ""


def steps_of(page):
    """The page's shell blocks and saved scripts, each with the output block that follows it."""
    steps = []
    for name, language, text in BLOCK.findall((ROOT / page).read_text()):
        if name:
            steps.append(Step(f"printf %s {shlex.quote(text)} > {name}\n"))
        elif language == "sh":
            steps.append(Step(text))
        elif not language:
            steps[-1].shown = text
    # The programs are built already.
    return [step for step in steps if not step.commands.startswith("scripts/")]


def shell_script(steps, outputs):
    lines = ["set -e"]
    for number, step in enumerate(steps):
        output = shlex.quote(str(outputs / str(number)))
        block = f"{{\n{step.commands}}} > {output}"
        if groups := re.search(r"slave groups: \d+ here", step.shown):  # the reader repeats this one too
            block = f"until {block} && grep -q '{groups[0]}' {output}; do sleep 0.1; done"
        lines.append(block)
    return "\n".join(lines)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(folder):
                found.append(int(link.parent.name))
    return found


def follow(steps, checkout):
    """Types the steps into one shell, and returns what each one printed."""
    outputs = checkout / "outputs"
    outputs.mkdir()
    environment = os.environ | MPI_ENVIRONMENT | {"OMP_NUM_THREADS": "2", "TMPDIR": str(checkout)}
    environment.pop("PYTHONPATH", None)
    command = ["bash", "-c", shell_script(steps, outputs)]
    with (outputs / "errors").open("w") as errors:
        shell = subprocess.Popen(
            command,
            cwd=checkout,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        assert shell.wait(timeout=300) == 0, (outputs / "errors").read_text()[-2000:]
        eventually(lambda: not processes_in(checkout), "the page's programs to end", timeout=10)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    return [(outputs / str(number)).read_text() for number in range(len(steps))]


def words_of(line):
    return NUMBER.sub("#", line).split()


def agrees(shown, printed, tolerance):
    """The words must be the same, and the energies close."""
    if words_of(shown) != words_of(printed):
        return False
    if "+/-" in shown:
        errors = [float(line.split()[-1]) for line in (shown, printed)]
        if not 1 / 4 < errors[0] / errors[1] < 4:
            return False
        tolerance = STANDARD_ERRORS * math.hypot(errors[0], max(errors))
    expected, found = ([float(number) for number in ENERGY.findall(line)] for line in (shown, printed))
    return found == pytest.approx(expected, abs=tolerance)


def assert_prints_what_is_shown(step, output):
    tolerance = SELECTION_TOLERANCE if "sigmaq select" in step.commands else EXACT_TOLERANCE
    remaining = iter(output.splitlines())
    for shown in step.shown.splitlines():
        if shown != LEFT_OUT:
            found = any(agrees(shown, printed, tolerance) for printed in remaining)
            assert found, f"{step.commands}should print\n{shown}\nbut printed\n{output}"


def assert_page_holds(page, checkout):
    steps = steps_of(page)
    for step, output in zip(steps, follow(steps, checkout), strict=True):
        assert_prints_what_is_shown(step, output)
    plots = re.findall(r"--plot (\S+)", "".join(step.commands for step in steps))
    images = re.findall(r"^!\[.*\]\((\S+)\)", (ROOT / page).read_text(), re.MULTILINE)
    assert plots
    for plot, image in zip(plots, images, strict=True):
        (drawn,) = checkout.rglob(plot)
        assert captions(drawn) == captions((ROOT / page).parent / image)


def captions(plot):
    return {text for text in re.findall(r">([^<]+)</text>", plot.read_text()) if not NUMBER.fullmatch(text)}


@pytest.fixture
def checkout(bin_dir, tmp_path):
    """What the pages use of a checkout that has been built."""
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "bin").symlink_to(bin_dir)
    (tmp_path / "build" / "python").symlink_to(programs.PACKAGES)
    return tmp_path


def test_the_readmes_commands_print_what_it_shows(checkout):
    assert_page_holds("README.md", checkout)


def test_the_tutorial_runs_from_casscf_to_dmc_and_prints_what_it_shows(checkout, pyscf_python):
    programs.python_environment(pyscf_python)
    python = checkout / "build-pyscf" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(str(pyscf_python))} "$@"\n')
    python.chmod(0o755)
    assert_page_holds("docs/tutorial.md", checkout)


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        ("CASSCF -8.020053", "CASSCF -8.020063"),
        ("CASSCF -8.020053", "CASCI -8.020053"),
        ("energy -8.069639 +/- 0.000614", "energy -8.063000 +/- 0.000614"),
        ("energy -8.069639 +/- 0.000614", "energy -8.069639 +/- 0.010000"),
    ],
)
def test_a_line_that_differs_from_the_page_is_noticed(shown, printed):
    assert agrees(shown, shown, EXACT_TOLERANCE)
    assert not agrees(shown, printed, EXACT_TOLERANCE)
