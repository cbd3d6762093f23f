"""Runs clang-tidy on a unity build's compile database: tidy.py BUILD [PATTERN ...].

Standard input names the project's C++ files, NUL-separated. Without a pattern, one that no translation unit
includes is a failure, so none escapes the checks.
"""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDED = re.compile(r"^\.+ (.*)$", re.MULTILINE)  # as -H prints them


def check(build: Path, unit: Path) -> tuple[bool, set[Path]]:
    """Whether the unit is clean, and the files that it is made of."""
    start = time.monotonic()
    # A unity unit is nothing but includes of .cpp files.
    options = ["--quiet", "--checks=-bugprone-suspicious-include", "--extra-arg=-H"]
    done = subprocess.run(
        ["clang-tidy", "-p", str(build), *options, str(unit)], capture_output=True, text=True
    )
    details = done.stdout + INCLUDED.sub("", done.stderr).strip() + "\n" if done.returncode else ""
    print(f"{details}{time.monotonic() - start:5.1f} s  {os.path.relpath(unit)}", flush=True)
    return done.returncode == 0, {Path(name).resolve() for name in [unit, *INCLUDED.findall(done.stderr)]}


def main(build: Path, patterns: list[str]) -> int:
    project = {Path(name).resolve() for name in sys.stdin.read().split("\0") if name}
    units = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    chosen = sorted(unit for unit in units if any(word in os.path.relpath(unit) for word in patterns or [""]))
    if not chosen:
        print(f"no target matches {' '.join(patterns)}")
        return 2
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda unit: check(build, unit), chosen))
    unseen = set() if patterns else project.difference(*(seen for _, seen in results))
    for path in sorted(unseen):
        print(f"{os.path.relpath(path)}: no target compiles or includes this file")
    return 0 if all(clean for clean, _ in results) and not unseen else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
