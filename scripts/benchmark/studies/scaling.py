"""What more ranks gain, by the critical path; and a full CI that outlasts the loss of half its rows."""

import gzip
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark import critical_path
from benchmark.cases import Space
from benchmark.inputs import Inputs
from benchmark.processes import Command
from benchmark.settings import Settings
from benchmark.studies import Study
from benchmark.targets import Target

SINGLET: Command = ["--multiplicity", 1]


@dataclass(frozen=True)
class _EightRanks:
    case: str
    space: Space
    least_gain: float
    options: Command = ()
    compares_groups: bool = False

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        is_selection = "--max-dets" in self.options
        words: Command = [
            "select" if is_selection else "solve",
            *inputs.solve_arguments(self.space),
            *self.options,
        ]
        alone, eight = critical_path.measure(settings, [], words), critical_path.measure(settings, [8], words)
        error = abs(eight.result["states"][0]["energy"] - alone.result["states"][0]["energy"])
        yield Target(
            "8 ranks: energy's distance from one thread's", self.case, error, most=1e-8, is_check=True
        )
        yield Target("one thread: seconds", self.case, alone.times.path)
        yield Target("8 ranks: seconds of the slowest rank", self.case, max(eight.times.ranks))
        yield Target("8 ranks: seconds of the master", self.case, eight.times.master)
        yield Target("8 ranks: seconds of the server", self.case, eight.times.server)
        yield Target("8 ranks: gain", self.case, alone.times.path / eight.times.path, least=self.least_gain)
        peak = max(eight.master_peak, eight.other_peak) / alone.master_peak
        yield Target("8 ranks: largest process over one thread's", self.case, peak, most=0.3)
        if self.compares_groups:
            path = critical_path.measure(settings, [2] * 4, words).times.path
            yield Target(
                "four groups of two over one of eight", self.case, path / eight.times.path, most=1.15
            )


def _thirty_two_ranks(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    words: Command = ["solve", inputs.integrals(Space("h16_bent")), *SINGLET]
    alone, _ = critical_path.measure_iterations(settings, [], words, 1, 2)
    many, peak = critical_path.measure_iterations(settings, [32], words, 1, 2, memory="4G")
    yield Target("one thread: seconds an iteration", "h16_bent", alone.path)
    yield Target("32 ranks: seconds of the slowest rank", "h16_bent", max(many.ranks))
    yield Target("32 ranks: seconds of the master and the server", "h16_bent", many.master + many.server)
    yield Target("32 ranks: gain in an iteration", "h16_bent", alone.path / many.path, least=24)
    yield Target("32 ranks: the master's MiB", "h16_bent", peak / 2**20)


def _second_site(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    """The link's time is calculated: half a trial vector goes each way, and each step is a round trip."""
    bytes_a_second, round_trip, steps = 74e6, 0.017, 4
    trial_bytes = 0.53 * math.comb(16, 8) ** 2
    link = trial_bytes / 2 / bytes_a_second + steps * round_trip
    words: Command = ["solve", inputs.integrals(Space("h16_bent")), *SINGLET]
    one, two = (
        critical_path.measure_iterations(settings, [16] * sites, words, 1, 2, memory="4G")[0].path
        for sites in (1, 2)
    )
    yield Target("a site of 16 ranks: seconds an iteration", "h16_bent", one)
    yield Target("two such sites: seconds without the link", "h16_bent", two)
    yield Target("two such sites: seconds of the link", "h16_bent", link)
    yield Target("two such sites: gain over one", "h16_bent", one / (two + link), least=1.5)


def _with_c2v_labels(unlabelled: Path, path: Path) -> None:
    """Orbitals that the core Hamiltonian joins share an irrep. Any order of the last three makes up C2v."""
    header, body = gzip.decompress(unlabelled.read_bytes()).decode().split("&END")
    first_of_irrep: dict[int, int] = {}
    for value, p, q, r, _ in map(str.split, body.strip().splitlines()):
        if r == "0" and q != "0" and abs(float(value)) > 1e-8:
            lower, higher = sorted((int(p), int(q)))
            first_of_irrep[higher] = min(lower, first_of_irrep.get(higher, higher))
    firsts = sorted(set(first_of_irrep.values()))
    labels = ",".join(str(1 + firsts.index(first_of_irrep[p])) for p in sorted(first_of_irrep))
    path.write_text(re.sub(r"ORBSYM=[\d,]+", f"ORBSYM={labels},", header) + "&END" + body)


def _water(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    case, energy = "h2o_ccpvdz", -76.24377680
    integrals = inputs.cached(
        f"{case}_c2v.fcidump", lambda path: _with_c2v_labels(inputs.integrals(Space(case)), path)
    )
    # The plan leaves room for a guard state, which this solve never needs, so 24 GiB serve both groups.
    with critical_path.machines(settings, [1, 1], memory="18G") as started:
        before = started.times()
        master = started.start(["solve", integrals, *SINGLET, "--irrep", 1])
        started.await_iteration(master, 6)
        started.groups[0].kill()
        started.groups[0] = started.start_group(1)
        measured = started.finish(master, before)
    result = measured.result
    error = abs(result["states"][0]["energy"] - energy)
    yield Target("a group replaced: energy's distance from full CI", case, error, most=1e-8, is_check=True)
    yield Target("a group replaced: determinants", case, result["determinants"])
    yield Target("a group replaced: seconds", case, result["seconds"]["total"])
    yield Target("a group replaced: products", case, result["sigma_products"])
    yield Target("a group replaced: the master's MiB", case, measured.master_peak / 2**20)
    yield Target("a group replaced: the largest rank's GiB", case, measured.other_peak / 2**30)


STUDIES = [
    *(
        Study(f"ranks_{study.case}", "scaling", study, slow=True)
        for study in [
            _EightRanks("n2_10m", Space("n2_ccpvdz", "list", 10_000_000), 3.5),
            _EightRanks("cr2_2m", Space("cr2_24e30o", "list", 2_000_000), 5),
            _EightRanks("h14_bent", Space("h14_bent"), 6, SINGLET, compares_groups=True),
            _EightRanks("n2_select", Space("n2_ccpvdz"), 5, ["--max-dets", 3_000_000]),
        ]
    ),
    Study("ranks_h16_bent", "scaling", _thirty_two_ranks, slow=True),
    Study("second_site", "scaling", _second_site, slow=True),
    Study("water_with_a_loss", "scaling", _water, slow=True),
]
