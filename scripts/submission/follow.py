"""Shows a run's progress until it ends, and brings back its results."""

import os
import posixpath
import sys
import time
from pathlib import Path

from .errors import Unreachable
from .record import load_record
from .run import Run, note

LONGEST_PAUSE = 60


def follow(run: Run) -> int:
    """Copies the master's log to standard error, and returns the master's exit status."""
    run.home.agent("activity")  # a login that has never worked is not tried for ever
    shown, last_note, pause = 0, "", 1
    while True:
        try:
            head, _, log = run.home.agent("progress", str(shown)).partition(b"\n")
        except Unreachable as failure:
            note(f"{failure}; the run goes on, and the next try is in {pause} s")
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
            continue
        pause = 1
        state, _, detail = head.decode(errors="replace").partition(" ")
        shown += len(log)
        sys.stderr.buffer.write(log)
        sys.stderr.flush()
        if state == "finished":
            return int(detail)
        if detail and detail != last_note:
            note(detail)
        last_note = detail or last_note


def is_sibling(file: str, remote: str) -> bool:
    """--rdm NAME writes NAME.state1.rdm1.npy, and --rdm NAME.h5 also NAME.state2.h5."""
    stems = (remote, posixpath.splitext(remote)[0])
    return remote.startswith("output/") and file.startswith(tuple(f"{stem}.state" for stem in stems))


def fetch_results(run: Run) -> None:
    wanted = [(name, run.folder / name) for name in ("master.log", "master.out", "result.json")]
    downloads = run.record.master.downloads
    wanted += [(remote, Path(local)) for remote, local in downloads.items() if local != "-"]
    files = os.fsdecode(run.home.agent("results")).split("\0")
    for remote, local in wanted:
        if remote not in files and local.parent == run.folder and remote not in downloads:
            local.unlink(missing_ok=True)  # of the attempt before a resume
        for file in files:
            if ".." in Path(file).parts:
                continue
            if Path(file).is_relative_to(remote):
                run.home.get(file, local / Path(file).relative_to(remote))
            elif is_sibling(file, remote) and not any(map(Path(file).is_relative_to, downloads)):
                run.home.get(file, local.parent / Path(file).relative_to("output"))
    shown = run.folder / ("result.json" if "-" in downloads.values() else "master.out")
    if shown.exists():
        sys.stdout.buffer.write(shown.read_bytes())
        sys.stdout.flush()


def attach(run: Run) -> int:
    status = follow(run)
    run.record = load_record(run.folder)  # sites may have been added meanwhile
    fetch_results(run)
    if not run.end(run.record.places):
        note("a site that was not reached ends by itself; `submit cancel` makes sure")
    advice = "; `submit resume` goes on from where it stopped" if status == 3 else ""
    note(f"the master ended with status {status}, and its files are in {run.folder}{advice}")
    return status
