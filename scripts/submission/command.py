"""The command line of scripts/submit."""

import argparse
import contextlib
import os
import secrets
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .errors import BadInput, Failure
from .follow import attach
from .launch import Launch
from .master_command import master_command
from .record import FILE_NAME, Record, load_record
from .run import Run, note
from .site_file import GROUPS, NODES, read_site_file

COMMANDS = {
    "start": "start a run, show its progress and bring back its results",
    "attach": "show the progress again, and bring back the results",
    "status": "show the Slurm jobs, links and slave groups",
    "add": "add slave groups at any site of the site file",
    "cancel": "end every process and Slurm job of the run",
    "resume": "start a run that has ended again, from its checkpoint or its QMC blocks",
}
INTERRUPTED = 130


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="submit",
        description="Runs sigmaq on clusters and other machines: see docs/clusters.md.",
        epilog="example: submit start sites.toml -- solve n2.fcidump --roots 2",
    )
    commands = top.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.set_defaults(dry_run=False)
        option = command.add_argument
        option("--run", type=Path, default="sigmaq-run", metavar="DIR", help="the run's folder (%(default)s)")
        if name == "start":
            command.usage = "submit start SITE_FILE [options] -- solve|select|qmc FILE [its options]"
            option("site_file", type=Path, metavar="SITE_FILE", help="see docs/clusters.md")
        if name == "add":
            option("site", metavar="SITE")
            option("--groups", type=int, default=1, metavar="N", help="how many (1)")
            option("--nodes", type=int, metavar="N", help="in each (as in the site file)")
        if name in ("start", "resume"):
            option("--detach", action="store_true", help="return once everything is submitted")
        if name in ("start", "add", "cancel", "resume"):
            option("--dry-run", action="store_true", help="print the steps, and connect to nothing")
    return top


@contextlib.contextmanager
def launching(run: Run, is_new: bool = False) -> Iterator[Launch]:
    """A launch that fails or is interrupted ends what it began."""
    launch = Launch(run, read_site_file(Path(run.record.site_file)))
    try:
        yield launch
    except BaseException:
        if not run.end(launch.prepared):
            note("some of the run may be left: try `submit cancel`")
        elif is_new and launch.prepared and not run.dry:
            (run.folder / FILE_NAME).unlink(missing_ok=True)
        raise


def new_record(given: argparse.Namespace, words: list[str]) -> Record:
    sites = read_site_file(given.site_file)
    master = master_command(words, sites)
    if (given.run / FILE_NAME).exists() and not given.dry_run:
        raise BadInput(f"{given.run} holds a run already: attach to it, or give this one a folder with --run")
    name = f"{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"
    return Record(name, os.path.abspath(given.site_file), sites.home.name, master)


def start(run: Run, given: argparse.Namespace) -> int:
    is_new = given.command == "start"
    with launching(run, is_new) as launch:
        if not is_new and not run.dry and launch.is_active(run.record.home):
            raise BadInput("the run is still going: attach to it, or cancel it first")
        for name in [name for name in run.record.places if name != run.record.home]:
            if not run.end([name]):
                note(f"{name} ends by itself, since the old task server is gone")
            del run.record.places[name]
        launch.start(copy_inputs=is_new)
    if run.dry:
        return 0
    note(f"the run no longer needs this machine; `submit attach --run {run.folder}` returns to it")
    return 0 if given.detach else attach(run)


def add(run: Run, given: argparse.Namespace) -> int:
    for option, value, rule in (
        ("groups", given.groups, replace(GROUPS, least=1)),
        ("nodes", given.nodes, NODES),
    ):
        if value is not None and not rule.admits(value):
            raise BadInput(f"--{option} must be {rule.meaning}")
    with launching(run) as launch:
        site = launch.sites.sites.get(given.site)
        if site is None:
            known = ", ".join(launch.sites.sites)
            raise BadInput(f"{run.record.site_file} has no site {given.site}; its sites are {known}")
        if given.nodes and not site.has_slurm:
            raise BadInput(f"--nodes has no meaning at {site.name}, which has no scheduler")
        launch.add(site, replace(site.group, nodes=given.nodes or site.group.nodes), given.groups)
    return 0


def status(run: Run) -> int:
    result = 0
    for name, place in run.record.places.items():
        print(f"== {name}: {place.node}:{place.folder}", flush=True)
        try:
            print(run.host(name).agent("report").decode(errors="replace"), end="", flush=True)
        except Failure as failure:
            note(str(failure))
            result = 1
    return result


def dispatch(run: Run, given: argparse.Namespace) -> int:
    match given.command:
        case "attach":
            return attach(run)
        case "status":
            return status(run)
        case "add":
            return add(run, given)
        case "cancel":
            if not run.end(run.record.places):
                raise Failure("not every site was cancelled: run this again when they answer")
            return 0
    return start(run, given)


def main(arguments: list[str]) -> int:
    cut = arguments.index("--") if "--" in arguments and arguments[0] == "start" else len(arguments)
    given = parser().parse_args(arguments[:cut])
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        record = (
            new_record(given, arguments[cut + 1 :]) if given.command == "start" else load_record(given.run)
        )
        if given.dry_run:
            print(
                "# The steps are functions of scripts/submission/agent.sh. Each site fills in the CAPITALS."
            )
        with contextlib.ExitStack() as cleanup:
            result = dispatch(Run(given.run, record, cleanup, given.dry_run), given)
        return result
    except Failure as failure:
        note(str(failure))
        return failure.status
    except OSError as error:
        note(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return Failure.status
    except KeyboardInterrupt:
        print(file=sys.stderr)
        note("interrupted; a run that was fully submitted goes on: see `submit attach` and `submit cancel`")
        return INTERRUPTED
