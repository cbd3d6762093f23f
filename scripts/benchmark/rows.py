"""Measures a case with each of its solvers, and checks every energy."""

from dataclasses import dataclass, field

from benchmark.cases import Case
from benchmark.inputs import Inputs
from benchmark.processes import Failed
from benchmark.settings import Settings
from benchmark.solvers import SOLVERS, Measurement

# A row is not repeated once it has taken this long: long runs vary little.
REPEAT_SECONDS = 2.0


@dataclass
class Row:
    case: Case
    solver: str
    measured: Measurement | None = None  # the run of median time
    all_seconds: list[float] = field(default_factory=list)
    reference: float | None = None
    check: str = "unchecked"  # or "ok", "reference", "WRONG", "FAILED: why", "skipped: why"
    couplings: float | None = None

    @property
    def is_bad(self) -> bool:
        return self.check.startswith(("WRONG", "FAILED"))


def _reference(case: Case, inputs: Inputs) -> float | None:
    if case.space.energy is not None:
        return case.space.energy
    note = inputs.note(case.space, "energy")
    return float(note.read_text()) if note.exists() else None


def _measure(case: Case, solver: str, inputs: Inputs, settings: Settings, repeats: int) -> Row:
    """A peer's energy becomes the reference of a space that has none. sigmaq's never does."""
    row = Row(case, solver, reference=_reference(case, inputs))
    runs: list[Measurement] = []
    try:
        while len(runs) < repeats and sum(run.seconds for run in runs) < REPEAT_SECONDS:
            runs.append(SOLVERS[solver](case, inputs, settings))
    except Failed as failure:
        row.check = f"FAILED: {failure}"
        return row
    row.all_seconds = [run.seconds for run in runs]
    row.measured = sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]
    if row.reference is not None:
        agree = all(abs(run.energy - row.reference) <= case.space.tolerance for run in runs)
        row.check = "ok" if agree else "WRONG"
    elif solver not in ("sigmaq", "earlier"):
        inputs.note(case.space, "energy").write_text(repr(row.measured.energy))
        row.reference, row.check = row.measured.energy, "reference"
    return row


def _couplings(case: Case, inputs: Inputs) -> float | None:
    return inputs.couplings(case.space) if case.group == "lists" else None


def measure(case: Case, inputs: Inputs, settings: Settings, repeats: int, slow: bool) -> list[Row]:
    wanted = [
        *case.peers,
        *(case.slow_peers if slow else ()),
        *(["earlier"] if case.mode != "slaves" else []),
    ]
    peers = [peer for peer in wanted if peer in settings.peers]
    rows = [_measure(case, solver, inputs, settings, repeats) for solver in [*peers, "sigmaq"]]
    rows[-1].couplings = _couplings(case, inputs)
    return rows


def prepare(case: Case, inputs: Inputs, settings: Settings) -> list[Row]:
    """Makes the case's files, and has a peer solve it if its energy is not known yet."""
    inputs.solve_arguments(case.space)
    _couplings(case, inputs)
    peers = [peer for peer in case.peers + case.slow_peers if peer in settings.peers]
    if peers and _reference(case, inputs) is None:
        return [_measure(case, peers[0], inputs, settings, 1)]
    return []
