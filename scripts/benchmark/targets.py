"""Turns measurements into the ratios that sigmaq is held to."""

import itertools
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.rows import Row
from benchmark.solvers import Measurement


@dataclass(frozen=True)
class Target:
    what: str
    case: str
    value: float
    least: float | None = None
    most: float | None = None
    is_check: bool = False  # a miss is a wrong result, and fails the run

    @property
    def met(self) -> bool | None:
        if self.least is None and self.most is None:
            return None
        above = self.least is None or self.value >= self.least
        return above and (self.most is None or self.value <= self.most)


class Results:
    """The rows that gave a result which is not known to be wrong."""

    def __init__(self, rows: list[Row]) -> None:
        self._good = {
            (row.case.name, row.solver): row.measured for row in rows if row.measured and not row.is_bad
        }
        self._rows = rows

    def ours(self, group: str) -> Iterator[tuple[Row, Measurement]]:
        for row in self._rows:
            if row.solver == "sigmaq" and row.case.group == group and row.measured and not row.is_bad:
                yield row, row.measured

    def pairs(self, group: str, solver: str) -> Iterator[tuple[str, Measurement, Measurement]]:
        """Each of our results in a group, with the solver's on that case or, for a variant, on its base."""
        for row, ours in self.ours(group):
            name = row.case.name if solver == "earlier" else row.case.base or row.case.name
            if theirs := self._good.get((name, solver)):
                yield row.case.name, ours, theirs


def _speed(
    results: Results,
    group: str,
    peer: str,
    whole_process: bool,
    each: float | None = None,
    mean: float | None = None,
) -> Iterator[Target]:
    """Our side is always the whole process."""
    what = f"{group}: speed over {peer}'s {'whole process' if whole_process else 'solver alone'}"
    ratios = {
        name: (theirs.seconds if whole_process else theirs.solver_seconds) / ours.seconds
        for name, ours, theirs in results.pairs(group, peer)
    }
    yield from (Target(what, name, ratio, least=each) for name, ratio in ratios.items())
    if len(ratios) > 1:
        yield Target(
            what, f"geometric mean of {len(ratios)}", statistics.geometric_mean(ratios.values()), least=mean
        )


def _product_costs(results: Results, group: str, solver: str) -> Iterator[tuple[str, float]]:
    for name, ours, theirs in results.pairs(group, solver):
        if ours.seconds_per_product and theirs.seconds_per_product:
            yield name, ours.seconds_per_product / theirs.seconds_per_product


def _lists(results: Results) -> Iterator[Target]:
    yield from _speed(results, "lists", "yardstick", True, each=2, mean=3)
    yield from _speed(results, "lists", "yardstick", False)
    yield from _speed(results, "lists", "dice", False, mean=10)
    yield from _speed(results, "truncated", "yardstick", True, each=2)
    for name, cost in _product_costs(results, "lists", "yardstick"):
        yield Target("lists: speed of a product over the yardstick's", name, 1 / cost, least=2.5)
    for name, ours, theirs in results.pairs("lists", "dice"):
        yield Target("lists: peak memory over Dice's", name, ours.peak_bytes / theirs.peak_bytes, most=0.5)


def _without_index(results: Results) -> Iterator[Target]:
    for name, cost in _product_costs(results, "no-index", "yardstick"):
        yield Target("no index: cost of a product in the yardstick's", name, cost, most=4)
    for row, ours in results.ours("no-index"):
        if ours.determinants and ours.index_kept is not None:
            name = row.case.name
            yield Target(
                "no index: peak bytes a determinant", name, ours.peak_bytes / ours.determinants, most=250
            )
            yield Target("no index: share of the index kept all the same", name, ours.index_kept, most=0.02)


def _dense(results: Results) -> Iterator[Target]:
    yield from _speed(results, "full", "pyscf", False, each=2, mean=3)
    for name, ours, theirs in results.pairs("full", "pyscf"):
        yield Target("full: peak memory over PySCF's", name, ours.peak_bytes / theirs.peak_bytes, most=1)
    yield from _speed(results, "strings", "pyscf", False, each=5)
    yield from _speed(results, "strings", "sbd", False)


def _against_earlier(results: Results) -> Iterator[Target]:
    for group in ("lists", "truncated", "strings", "roots"):
        yield from _speed(results, group, "earlier", True, each=1)
    yield from _speed(results, "full", "earlier", True, each=1, mean=2)


def _variants(results: Results, threads: int) -> Iterator[Target]:
    for name, many, one in results.pairs("roots", "sigmaq"):
        # Where eight vectors never shared a product, they cost as many of the widest as it takes.
        widest = max(many.fastest_block)
        cost = many.fastest_block[widest] * math.ceil(8 / widest) / one.fastest_block[1]
        yield Target("8 roots: cost of a product of eight vectors over one", name, cost, most=3.5)
    for name, cost in _product_costs(results, "roots", "sigmaq"):
        yield Target("8 roots: the same, as a mean over blocks of all widths", name, 8 * cost)
    for name, every, one in results.pairs("irreps", "sigmaq"):
        yield Target("all irreps, the default: time over one irrep's", name, every.seconds / one.seconds)
    for name, ours, local in results.pairs("slaves", "sigmaq"):
        yield Target("slaves: time over the local time", name, ours.seconds / local.seconds, most=1.4)
    for name, one, many in results.pairs("threads", "sigmaq") if threads > 1 else ():
        yield Target(
            f"threads: speed of {threads} over one", name, one.seconds / many.seconds, least=0.9 * threads
        )
        # Amdahl's law gives each phase's serial seconds. The products, which are all parallel, are left out.
        serial = {
            phase: min(seconds, (threads * seconds - one.phases[phase]) / (threads - 1))
            for phase, seconds in many.phases.items()
            if phase != "products"
        }
        worst = max(serial, key=serial.__getitem__)
        yield Target(
            "threads: largest serial share of a phase",
            f"{name} ({worst})",
            serial[worst] / many.seconds,
            most=0.05,
        )


def _sizes(results: Results) -> Iterator[Target]:
    for row, ours in results.ours("small"):
        yield Target("small: milliseconds", row.case.name, 1000 * ours.seconds, most=50)
    for (small, before), (large, after) in itertools.combinations(results.ours("lists"), 2):
        tenfold = before.determinants and after.determinants == 10 * before.determinants
        if (
            tenfold
            and small.case.space.integrals == large.case.space.integrals
            and small.couplings
            and large.couplings
        ):
            growth = after.seconds / before.seconds / (large.couplings / small.couplings)
            yield Target(
                "growth of time over growth of couplings",
                f"{small.case.name} to {large.case.name}",
                growth,
                most=1,
            )


def targets(rows: list[Row], threads: int) -> list[Target]:
    results = Results(rows)
    return [
        *_lists(results),
        *_without_index(results),
        *_dense(results),
        *_variants(results, threads),
        *_sizes(results),
        *_against_earlier(results),
    ]
