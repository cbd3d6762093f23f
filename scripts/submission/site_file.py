"""Reads a site file into values that cannot be invalid."""

import difflib
import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .errors import BadInput

HOST = r"(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9][A-Za-z0-9._-]*)"
PORT = r"([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"


@dataclass(frozen=True)
class Text:
    pattern: str = r".+"
    meaning: str = "text in quotes"

    def admits(self, value: object) -> bool:
        return isinstance(value, str) and "\0" not in value and bool(re.fullmatch(self.pattern, value))


@dataclass(frozen=True)
class Texts:
    pattern: str = r".+"
    meaning: str = 'a list of texts, like ["a", "b"]'

    def admits(self, value: object) -> bool:
        return isinstance(value, list) and all(Text(self.pattern).admits(item) for item in value)


@dataclass(frozen=True)
class Count:
    least: int
    most: int

    @property
    def meaning(self) -> str:
        return f"a whole number from {self.least} to {self.most}"

    def admits(self, value: object) -> bool:
        return type(value) is int and self.least <= value <= self.most


Rules = dict[str, Text | Texts | Count]

GROUPS = Count(0, 1000)
NODES = Count(1, 10_000)
LOGIN = Text(r"[^-\s]\S*", 'what ssh takes, like "me@login.example"')
PATH = Text(
    r"(?!\$|~[^/]).+", 'a path; $NAME and ~NAME are not expanded, so write it out (or start with "./")'
)
ADDRESS = Text(f"{HOST}:{PORT}", 'HOST:PORT, like "192.0.2.7:5555"')
SLURM_JOB: Rules = {
    "partition": Text(),
    "account": Text(),
    # Slurm reads "12:00" as twelve minutes, and few people mean that.
    "time": Text(r"(?=.*[1-9])(\d+-)?\d+:[0-5]\d:[0-5]\d", '[DAYS-]HOURS:MM:SS in quotes, like "12:00:00"'),
    "sbatch": Texts(r"--[a-z].*", 'a list of long options, like ["--qos=long"]'),
}
JOB: Rules = SLURM_JOB | {
    "threads": Count(1, 4096),
    "memory": Text(r"[1-9]\d*[MGT]", 'an amount like "64G" or "500M"'),
    "device": Text("auto|cpu|gpu|emulated", '"auto", "cpu" or "gpu"'),
    "gpus": Count(1, 64),
}
SLURM_GROUP: Rules = {"nodes": NODES, "ranks_per_node": Count(1, 1024), "mpi": Text(r"\w+", 'like "pmix"')}
LINK: Rules = {
    "link": Text("ssh|dial-out|direct", '"ssh", "dial-out" or "direct"'),
    "link_login": LOGIN,
    "link_options": Texts(),
    "connect": ADDRESS,
}
SITE: Rules = {
    "login": LOGIN,
    "ssh_options": Texts(),
    "folder": PATH,
    "bin": PATH,
    "modules": Texts(),
    "setup": Texts(r"(?s).+"),
    "scheduler": Text("slurm|none", '"slurm" or "none"'),
    "address": Text(HOST, "a host name or an IP address, with no port"),
    "open": ADDRESS,
    "patience": Count(2, 3600),
    "groups": GROUPS,
    **JOB,
    **SLURM_GROUP,
    **LINK,
}


@dataclass(frozen=True)
class Job:
    """What the master or one slave group asks for."""

    partition: str = ""
    account: str = ""
    time: str = ""
    sbatch: tuple[str, ...] = ()
    threads: int = 0
    memory: str = ""
    device: str = ""
    gpus: int = 0
    nodes: int = 1
    ranks_per_node: int = 1
    mpi: str = "pmix"


@dataclass(frozen=True)
class Site:
    name: str
    group: Job
    login: str = ""
    ssh_options: tuple[str, ...] = ()
    folder: str = "sigmaq-runs"
    bin: str = ""
    modules: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    scheduler: str = "slurm"
    address: str = ""
    open: str = ""
    patience: int = 20
    groups: int = 1
    link: str = "ssh"
    link_login: str = ""
    link_options: tuple[str, ...] = ()
    connect: str = ""

    @property
    def has_slurm(self) -> bool:
        return self.scheduler == "slurm"


@dataclass(frozen=True)
class SiteFile:
    home: Site
    master: Job
    sites: dict[str, Site]


class Table:
    """One table of the file, checked against the rules for its keys."""

    def __init__(self, path: Path, name: str, content: object, rules: Rules) -> None:
        self.place = f"{path}: {name}"
        if not isinstance(content, dict):
            raise BadInput(f"{self.place}: must be a table, headed [{name}]")
        for key, value in content.items():
            if key not in rules:
                near = difflib.get_close_matches(key, rules, 1)
                advice = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(rules)}"
                raise self.error(key, f"unknown key; {advice}")
            if not rules[key].admits(value):
                shown = repr(value) if isinstance(value, str) else value
                raise self.error(key, f"is {shown}, but must be {rules[key].meaning}")
        self.values: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in content.items()
        }

    def error(self, key: str, cause: str) -> BadInput:
        return BadInput(f"{self.place}.{key}: {cause}")

    def only(self, keys: Rules) -> dict[str, Any]:
        return {key: value for key, value in self.values.items() if key in keys}

    def refuse(self, keys: list[str], reason: str) -> None:
        for key in keys:
            if key in self.values:
                raise self.error(key, f"has no meaning {reason}")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: not TOML: {error}") from None


def site_from(name: str, table: Table) -> Site:
    group = table.only(JOB | SLURM_GROUP)
    site = Site(name, Job(**group), **{key: value for key, value in table.values.items() if key not in group})
    if not site.has_slurm:
        table.refuse([*SLURM_JOB, *SLURM_GROUP, "address", "gpus"], 'with scheduler = "none"')
    return site


def linked(site: Site, home: Site, table: Table) -> Site:
    """Fills in how the link names its other end."""
    table.refuse(["open"], "away from the master's site")
    if site.link == "direct":
        table.refuse(["link_login", "link_options"], 'with link = "direct"')
        if not home.open:
            raise table.error("link", f'"direct" needs open = "HOST:PORT" in [sites.{home.name}]')
        if not site.connect and home.open.startswith(("0.0.0.0:", "[::]:")):
            raise table.error("connect", f"is needed, since {home.open} names no machine")
        return replace(site, connect=site.connect or home.open)
    table.refuse(["connect"], 'without link = "direct"')
    caller, called = (home, site) if site.link == "ssh" else (site, home)
    if not (site.link_login or called.login):
        raise table.error(
            "link_login", f"is needed: {caller.name} opens ssh to {called.name}, which has no login"
        )
    return replace(site, link_login=site.link_login or called.login)


def read_site_file(path: Path) -> SiteFile:
    document = read_toml(path)
    if document.pop("version", 1) != 1:
        raise BadInput(f"{path}: version: this release reads version 1")
    for key in document:
        if key not in ("master", "sites"):
            raise BadInput(f"{path}: {key}: unknown; keys belong under [master] or [sites.NAME]")
    if not isinstance(document.get("sites"), dict) or not document["sites"]:
        raise BadInput(f"{path}: sites: there must be at least one table [sites.NAME]")
    tables = {name: Table(path, f"sites.{name}", body, SITE) for name, body in document["sites"].items()}
    for name in tables:
        if not name.isprintable() or not 0 < len(name) <= 60 or ":" in name:
            raise BadInput(f"{path}: sites.{name!r}: a name has 1 to 60 printable characters, and no colon")
    sites = {name: site_from(name, table) for name, table in tables.items()}

    master = Table(path, "master", document.get("master", {}), JOB | {"site": Text()})
    home = sites.get(master.values.get("site", next(iter(sites))))
    if home is None:
        raise master.error("site", f"names no site; the sites are {', '.join(sites)}")
    tables[home.name].refuse(list(LINK), "at the master's site")
    if not home.has_slurm:
        master.refuse([*SLURM_JOB, "gpus"], 'at a site with scheduler = "none"')
        home = replace(home, groups=tables[home.name].values.get("groups", 0))  # the master has the cores
    return SiteFile(
        home,
        Job(**tables[home.name].only(SLURM_JOB) | master.only(JOB)),
        {
            name: home if name == home.name else linked(site, home, tables[name])
            for name, site in sites.items()
        },
    )
