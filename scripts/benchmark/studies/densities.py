"""Density matrices: their cost in products, the energy that they give, and their distance from PySCF's."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark import processes
from benchmark.cases import N2_100K, Space
from benchmark.inputs import Inputs
from benchmark.processes import Command, Failed
from benchmark.settings import SCRIPTS, Settings
from benchmark.studies import Study
from benchmark.targets import Target


@dataclass(frozen=True)
class _Cost:
    case: str
    space: Space
    has_transition: bool = (
        False  # two states of any irrep; the cost is the mean of their three sets of matrices
    )
    selected: int = 0  # the size of a selection, in place of a solve in the space

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        command: Command = [settings.programs / "sigmaq", "solve", *inputs.solve_arguments(self.space)]
        if self.selected:
            command = [command[0], "select", inputs.integrals(self.space), "--max-dets", self.selected]
            command = [*command, "--pt2-error", 0.01]
        options: Command = (
            ["--roots", 2, "--irrep", "all", "--rdm-transitions"] if self.has_transition else []
        )
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "result.json")
            options = [*options, "--threads", settings.threads, "--json", report, "--rdm", scratch]
            with processes.started(
                [*command, *options], settings.threads, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as process:
                notes = process.communicate()[1]
            found = re.search(
                r"density matrices: found in (\S+) s, and give each energy within (\S+); written in (\S+) s",
                notes,
            )
            if process.returncode != 0 or not found:
                raise Failed(notes.strip().rpartition("\n")[2])
            result = json.loads(report.read_text())
        narrowest = result["blocks"][0]
        product = narrowest["fastest"] / narrowest["vectors"]
        cost = float(found[1]) / (3 if self.has_transition else 1) / product
        yield Target("densities: cost in products", self.case, cost, most=5)
        yield Target("densities: error of the energy", self.case, float(found[2]), most=1e-8, is_check=True)
        if self.selected:
            return
        if self.case == "c2_300k":
            yield Target("densities: cost of writing them in products", self.case, float(found[3]) / product)
        if self.space.kind == "list" and not self.has_transition:
            building = result["seconds"]["index"] / product
            yield Target("densities: cost of the reused index in products", self.case, building)
        share = result["seconds"]["analysis"] / result["seconds"]["total"]
        yield Target("densities: share of the solve for occupations and <S^2>", self.case, share)


def _against_pyscf(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """The four lowest states of water are singlets and triplets of two irreps or more."""
    integrals, roots, orbitals = inputs.plain_integrals(Space("h2o_631g")), 4, 9
    with tempfile.TemporaryDirectory() as scratch:
        states: Command = ["--active", orbitals, "--roots", roots, "--irrep", "all", "--tol", 1e-10]
        files: Command = ["--rdm", scratch, "--rdm-spin", "--rdm-transitions"]
        processes.run([settings.programs / "sigmaq", "solve", integrals, *states, *files], settings.threads)
        peer: Command = [settings.peers["pyscf"], SCRIPTS / "benchmark" / "pyscf_densities.py"]
        done = processes.run([*peer, integrals, scratch, roots, "--active", orbitals], settings.threads)
    yield Target(
        "densities: largest difference from PySCF's", "h2o", float(done.output), most=1e-8, is_check=True
    )


_COSTS = [
    _Cost("n2_100k", N2_100K),
    _Cost("n2_1m", Space("n2_ccpvdz", "list", 10**6)),
    _Cost("cr2_1m", Space("cr2_24e30o", "list", 10**6)),
    _Cost("cr2_select", Space("cr2_24e30o"), selected=200_000),
    _Cost("c2_300k", Space("c2_72orb", "list", 300_000)),
    _Cost("n2_cisdtq", Space("n2_ccpvdz", "cisdtq")),
    _Cost("h2o_631g", Space("h2o_631g")),
    _Cost("n2_631g", Space("n2_631g")),
    _Cost("h12_sto3g", Space("h12_sto3g")),
    _Cost("n2_strings_1m", Space("n2_ccpvdz", "strings", 1000)),
    _Cost("n2_100k_transition", N2_100K, True),
    _Cost("n2_cisdtq_transition", Space("n2_ccpvdz", "cisdtq"), True),
    _Cost("h2o_631g_transition", Space("h2o_631g"), True),
]

STUDIES = [
    Study("densities_pyscf", "densities", _against_pyscf, peers=("pyscf",)),
    *(Study(f"densities_{cost.case}", "densities", cost) for cost in _COSTS),
]
