"""Writes the results as JSON, Markdown tables and plots."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmark.rows import Row
from benchmark.settings import TOLERANCE, Settings
from benchmark.solvers import SOLVERS
from benchmark.studies import Outcome
from benchmark.targets import Target

ROW_HEADINGS = ["case", "solver", "determinants", "seconds", "solver seconds", "products", "ms a product"]
ROW_HEADINGS += ["peak MB", "energy", "check"]


def _number(value: float | None, form: str, scale: float = 1) -> str:
    return "" if value is None else format(value * scale, form)


def cells(row: Row) -> list[str]:
    name = row.case.name + (" (held out)" if row.case.held_out else "")
    if (run := row.measured) is None:
        return [name, row.solver, *[""] * (len(ROW_HEADINGS) - 3), row.check]
    return [
        name,
        row.solver,
        _number(run.determinants, ","),
        f"{run.seconds:.3f}",
        f"{run.solver_seconds:.3f}",
        str(run.products),
        _number(run.seconds_per_product, ".1f", 1000),
        f"{run.peak_bytes / 1e6:.0f}",
        f"{run.energy:.9f}",
        row.check + (f": expected {row.reference:.9f}" if row.check == "WRONG" else ""),
    ]


def target_cells(target: Target) -> list[str]:
    limits = {"≥": target.least, "≤": target.most}
    bound = ", ".join(f"{sign} {limit:.10g}" for sign, limit in limits.items() if limit is not None)
    return [
        target.what,
        target.case,
        f"{target.value:.3g}" if -10 < target.value < 1000 else f"{target.value:.10g}",
        bound,
        {True: "met", False: "MISSED", None: ""}[target.met],
    ]


def _table(headings: list[str], lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *lines, strict=True)]
    all_lines = [headings, ["-" * width for width in widths], *lines]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in all_lines)


def _plot_cases(rows: list[Row], path: Path) -> None:
    measured = [(row, row.measured) for row in rows if row.measured and not row.is_bad]
    if not measured:
        return path.unlink(missing_ok=True)
    names = list(dict.fromkeys(row.case.name for row, _ in measured))
    figure = Figure(figsize=(11, 1.5 + 0.25 * len(names)), layout="constrained")
    time, memory = figure.subplots(1, 2, sharey=True)
    for solver, marker in zip(SOLVERS, "os^Dvx", strict=True):
        runs = [(names.index(row.case.name), run) for row, run in measured if row.solver == solver]
        places = [place for place, _ in runs]
        # Dice's whole process is mostly its reading of the list.
        time.plot(
            [run.solver_seconds if solver == "dice" else run.seconds for _, run in runs],
            places,
            marker,
            label=solver,
        )
        memory.plot([run.peak_bytes / 1e6 for _, run in runs], places, marker)
    for axes, label in ((time, "seconds (whole process; Dice: its solver)"), (memory, "peak MB")):
        axes.set(xscale="log", xlabel=label)
        axes.grid(alpha=0.3)
    time.set_yticks(range(len(names)), names)
    time.invert_yaxis()
    figure.legend(loc="upper center", ncols=len(SOLVERS), bbox_to_anchor=(0.5, 0))
    figure.savefig(path, bbox_inches="tight")


def _plot_targets(targets: list[Target], path: Path) -> None:
    bounded = [target for target in targets if min(target.value, target.least or target.most or 0) > 0]
    if not bounded:
        return path.unlink(missing_ok=True)
    margins = [
        target.value / target.least if target.least else (target.most or 1) / target.value
        for target in bounded
    ]
    figure = Figure(figsize=(11, 1.5 + 0.2 * len(bounded)), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if target.met else "tab:red" for target in bounded]
    axes.barh(
        [f"{t.what}, {t.case}" for t in bounded], [margin - 1 for margin in margins], left=1, color=colours
    )
    axes.set(xscale="log", xlabel="times better than the target")
    axes.invert_yaxis()
    figure.savefig(path)


def _conditions(settings: Settings) -> dict[str, object]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": processor[1] if processor else "unknown",
        "threads": settings.threads,
        "tolerance": TOLERANCE,
        "peers": sorted(settings.peers),
    }


def write(
    folder: Path, rows: list[Row], studies: list[Outcome], targets: list[Target], settings: Settings
) -> str:
    """Returns the tables."""
    folder.mkdir(parents=True, exist_ok=True)
    conditions = _conditions(settings)
    document = {
        "version": 1,
        **conditions,
        "rows": [asdict(row) for row in rows],
        "studies": [{"name": study.name, "check": study.check} for study in studies],
        "targets": [asdict(target) | {"met": target.met} for target in targets],
    }
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    tables = [
        "; ".join(f"{name}: {value}" for name, value in conditions.items()) + "\n",
        *([_table(ROW_HEADINGS, [cells(row) for row in rows])] if rows else []),
        *([_table(["study", "check"], [[study.name, study.check] for study in studies])] if studies else []),
        _table(["figure", "case", "measured", "target", ""], [target_cells(target) for target in targets]),
    ]
    (folder / "results.md").write_text("\n".join(tables))
    _plot_cases(rows, folder / "cases.png")
    _plot_targets(targets, folder / "targets.png")
    return "\n".join(tables)
