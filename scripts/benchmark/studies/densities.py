"""Density matrices: their cost in products, and the energy that they give."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.cases import N2_100K, Space
from benchmark.inputs import Inputs
from benchmark.processes import Command, Failed
from benchmark.settings import Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target


@dataclass(frozen=True)
class _Cost:
    case: str
    space: Space
    has_transition: bool = False  # two states of any irrep; the cost is the mean of their three sets
    selected: int = 0  # the size of a selection, in place of a solve in the space

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        problem: Command = ["solve", *inputs.solve_arguments(self.space)]
        options: Command = inputs.one_irrep(self.space)
        if self.has_transition:
            options = ["--roots", 2, "--irrep", "all", "--rdm-transitions"]
        if self.selected:
            problem = ["select", inputs.integrals(self.space)]
            options = ["--max-dets", self.selected, "--pt2-error", 0.01]
        with tempfile.TemporaryDirectory() as scratch:
            result, done = run_sigmaq(settings, *problem, *options, "--rdm", scratch)
        found = re.search(
            r"found in (\S+) s, and give each energy within (\S+); written in (\S+) s", done.errors
        )
        if not found:
            raise Failed("sigmaq did not say what its density matrices cost")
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

STUDIES = [Study(f"densities_{cost.case}", "densities", cost) for cost in _COSTS]
