"""Turns the user's sigmaq command into the master's, with the files that travel each way."""

import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from .errors import BadInput
from .site_file import SiteFile

INPUTS = ("--dets", "--alpha-strings", "--beta-strings", "--guess", "--wave-function", "--jastrow-from")
OUTPUTS = ("--output", "--rdm", "--csv", "--blocks-csv", "--plot", "--fit-plot")
# Where each command keeps what `submit resume` goes on from, and its default.
STATE = {
    "solve": ("--checkpoint", "checkpoint"),
    "select": ("--checkpoint", "checkpoint"),
    "qmc": ("--run-dir", "qmc"),
}
# Stands for the home folder at the master's site, until that is known. No argument can hold a NUL.
HOME = "\0"


@dataclass
class MasterCommand:
    words: list[str] = field(default_factory=list)
    uploads: dict[str, str] = field(default_factory=dict)  # remote path: local path
    downloads: dict[str, str] = field(default_factory=dict)
    remote_inputs: list[str] = field(default_factory=list)


def with_home(words: list[str], home: str) -> list[str]:
    return [word.replace(HOME, home) for word in words]


def path_at_home(value: str, sites: SiteFile) -> str | None:
    """SITE:PATH names a file that is, or stays, at the master's site."""
    name, colon, path = value.partition(":")
    if not colon or name not in sites.sites:
        return None
    if name != sites.home.name:
        raise BadInput(f"{value}: the master's files are at {sites.home.name}, not at {name}")
    return posixpath.join(HOME, path.removeprefix("~/"))


def placed_input(command: MasterCommand, role: str, value: str, sites: SiteFile) -> str:
    if remote := path_at_home(value, sites):
        command.remote_inputs.append(remote)
        return remote
    local = Path(os.path.abspath(value))
    if not (local.is_file() or local.is_dir()) or not os.access(local, os.R_OK):
        raise BadInput(
            f"cannot read {value} here; write {sites.home.name}:PATH for a file at the master's site"
        )
    remote = f"input/{role}/{local.name}"
    for file in sorted(local.rglob("*")) if local.is_dir() else [local]:
        if file.is_file():
            command.uploads[posixpath.normpath(f"{remote}/{file.relative_to(local)}")] = str(file)
    return remote


def placed_output(command: MasterCommand, remote: str, value: str) -> str:
    local = Path(os.path.abspath(value))
    if remote in command.downloads:
        raise BadInput(f"two results are named {local.name}: give each a name of its own")
    if not os.access(local.parent, os.W_OK):
        raise BadInput(f"cannot write {value}: its folder is missing or read-only")
    command.downloads[remote] = value if value == "-" else str(local)
    return remote


def placed_value(command: MasterCommand, option: str, value: str, sites: SiteFile) -> str:
    if option in INPUTS:
        return placed_input(command, option.removeprefix("--"), value, sites)
    if remote := path_at_home(value, sites):
        return remote
    if option == "--json":
        return placed_output(command, "result.json", value)
    if option in OUTPUTS:
        if value == "-":
            return value  # the master's standard output comes back in any case
        return placed_output(command, f"output/{Path(value).name}", value)
    raise BadInput(f"{option} stays at the master's site: write {sites.home.name}:PATH, or leave it out")


def master_command(words: list[str], sites: SiteFile) -> MasterCommand:
    if len(words) < 2 or words[0] not in STATE or words[1].startswith("-"):
        raise BadInput("end the command with: -- solve FILE [its options], or the same with select or qmc")
    command = MasterCommand([words[0]])
    state_option, _ = STATE[words[0]]
    command.words.append(placed_input(command, "file", words[1], sites))
    rest = iter(words[2:])
    for word in rest:
        option, equals, value = word.partition("=")
        if option == "--job-file":
            raise BadInput("leave out --job-file: submit makes the job file")
        if option not in (*INPUTS, *OUTPUTS, state_option, "--json"):
            command.words.append(word)
        elif value := value if equals else next(rest, ""):
            command.words += [option, placed_value(command, option, value, sites)]
        else:
            raise BadInput(f"{option} needs a path")
    for option, default in (STATE[words[0]], ("--json", "result.json")):
        if option not in command.words:
            command.words += [option, default]
    command.words += ["--job-file", "run.job"]
    return command
