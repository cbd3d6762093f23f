"""Times sigmaq and its peers on a matrix of cases, and checks every energy.

Exit status: 0, or 1 if a solver failed or gave a wrong energy. A missed target does not change it.
An interrupted run still reports the cases that it finished.
"""

import argparse
import os
import shutil
import signal
import sys
from pathlib import Path

from benchmark import cases, report, rows, studies, targets
from benchmark.inputs import Inputs, Unavailable
from benchmark.processes import Failed
from benchmark.settings import SCRIPTS, Settings

INTERRUPTED = "FAILED: interrupted"
PEERS = {
    "yardstick": "the compiled yardstick",
    "pyscf": "a Python that has PySCF",
    "dice": "Dice's SHCI program",
    "qwalk": "QWalk's program",
    "sbd": "sbd's sample program for a selected basis",
    "earlier": "the `sigmaq` of an earlier release",
}


def _program(name: str) -> Path:
    if found := shutil.which(name):
        return Path(found).absolute()
    raise argparse.ArgumentTypeError(f"{name} is not a program")


def _positive(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")


def _parser() -> argparse.ArgumentParser:
    root = SCRIPTS.parent
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sigmaq", "benchmark")
    parser = argparse.ArgumentParser("scripts/benchmark/run", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help="names, groups, `tuning` or `held-out`; default: all but the slow ones")
    add("--list", action="store_true", help="show the cases")
    add("--prepare", action="store_true", help="only fill the cache: integrals, lists and reference energies")
    add("--slow", action="store_true", help="add the cases and peers that take minutes each")
    add("--threads", type=_positive, default=2, help="default: %(default)s")
    add("--repeats", type=_positive, default=5, help="most runs of a row that is quick; default: %(default)s")
    for peer, what in PEERS.items():
        variable = f"SIGMAQ_{peer.upper()}"
        purpose = f"{what}; default: ${variable}"
        add(f"--{peer}", type=_program, default=os.environ.get(variable), metavar="PROGRAM", help=purpose)
    add("--workloads", type=Path, default=root.parent / "shared" / "workloads", help="default: %(default)s")
    add("--cache", type=Path, default=cache, help="default: %(default)s")
    add("--output", type=Path, default=root / "build" / "benchmark", help="default: %(default)s")
    return parser


def _run(case: cases.Case, settings: Settings, given: argparse.Namespace) -> list[rows.Row]:
    inputs = Inputs(settings)
    try:
        if given.prepare:
            return rows.prepare(case, inputs, settings)
        return rows.measure(case, inputs, settings, given.repeats, given.slow)
    except Unavailable as reason:
        return [rows.Row(case, "sigmaq", check=f"skipped: {reason}")]
    except Failed as failure:
        return [rows.Row(case, "sigmaq", check=f"FAILED: making its input: {failure}")]


def _run_study(study: studies.Study, settings: Settings) -> studies.Outcome:
    outcome = studies.Outcome(study.name)
    try:
        if missing := [peer for peer in study.peers if peer not in settings.peers]:
            raise Unavailable(f"it needs --{missing[0]}")
        for target in study.run(Inputs(settings), settings):
            print("   ", *report.target_cells(target), file=sys.stderr)
            outcome.targets.append(target)
    except Unavailable as reason:
        outcome.check = f"skipped: {reason}"
    except Failed as failure:
        outcome.check = f"FAILED: {failure}"
    except KeyboardInterrupt:
        outcome.check = INTERRUPTED
    else:
        wrong = any(target.is_check and not target.met for target in outcome.targets)
        outcome.check = "WRONG" if wrong else "ok"
    return outcome


def _run_studies(chosen: list[studies.Study], settings: Settings, stopped: bool) -> list[studies.Outcome]:
    outcomes = []
    for study in chosen:
        print(study.name, file=sys.stderr)
        outcomes.append(studies.Outcome(study.name, INTERRUPTED) if stopped else _run_study(study, settings))
        stopped = outcomes[-1].check == INTERRUPTED
    return outcomes


def _choose(words: list[str], slow: bool) -> tuple[list[cases.Case], list[studies.Study]]:
    known = {word for study in studies.all_studies() for word in (study.name, study.group)}
    case_words = [word for word in words if word not in known]
    return cases.select(case_words, slow) if case_words or not words else [], studies.select(words, slow)


def main() -> int:
    parser = _parser()
    given = parser.parse_intermixed_args()
    try:
        chosen, chosen_studies = _choose(given.cases, given.slow or given.list)
    except ValueError as error:
        parser.error(str(error))
    if given.list:
        for case in chosen:
            marks = [*case.peers, *(f"{peer} (slow)" for peer in case.slow_peers)]
            kind = f"{case.group:11}{'slow' * case.slow:6}{'held-out' * case.held_out:10}"
            print(f"{case.name:32}{kind}{', '.join(marks)}")
        for study in chosen_studies:
            print(f"{study.name:32}{study.group:11}{'slow' * study.slow:16}{', '.join(study.peers)}")
        return 0

    settings = Settings(
        programs=Path(os.environ.get("SIGMAQ_BIN") or SCRIPTS.parent / "build" / "bin").absolute(),
        workloads=given.workloads.absolute(),
        cache=given.cache.absolute(),
        threads=given.threads,
        peers={peer: getattr(given, peer) for peer in PEERS if getattr(given, peer)},
    )
    results = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for number, case in enumerate(chosen, 1):
        print(f"[{number}/{len(chosen)}] {case.name}", file=sys.stderr)
        try:
            new_rows = _run(case, settings, given)
        except KeyboardInterrupt:
            results += [rows.Row(rest, "sigmaq", check=INTERRUPTED) for rest in chosen[number - 1 :]]
            break
        for row in new_rows:
            print("   ", *report.cells(row)[1:], file=sys.stderr)
        results += new_rows
    outcomes = []
    if not given.prepare:
        outcomes = _run_studies(chosen_studies, settings, any(row.check == INTERRUPTED for row in results))
        figures = targets.targets(results, settings.threads) + [t for done in outcomes for t in done.targets]
        print(report.write(given.output, results, outcomes, figures, settings))
        print(f"JSON, tables and plots are in {given.output}", file=sys.stderr)
    return int(any(row.is_bad for row in results) or any(done.is_bad for done in outcomes))


if __name__ == "__main__":
    sys.exit(main())
