"""A user of scripts/submit on a campus, as the fixtures `campus` and `user`."""

import contextlib
import json

import numpy as np
import pytest
from campus import INNER, OUTER, Campus, submit_command, toml, wait_for
from exact import exact_energies
from models import hubbard, random_model, write_fcidump
from programs import BIN, energies

SSH = "tcp dport 22 accept"
MODEL = random_model(1, 6, (3, 3))
CHAIN = hubbard(10, (5, 5), 0.0, periodic=False)  # free electrons: the orbital energies give the answer
CHAIN_ENERGY = 2 * np.linalg.eigvalsh(CHAIN.h)[:5].sum() + CHAIN.core


@contextlib.contextmanager
def built_campus(tmp_path_factory, sh="/bin/sh"):
    with contextlib.closing(Campus(tmp_path_factory.mktemp("campus"))) as campus:
        campus.build(sh)
        admit_ssh_alone(campus)
        yield campus


@pytest.fixture(scope="session")
def campus(bin_dir, tmp_path_factory):
    with built_campus(tmp_path_factory) as campus:
        yield campus


def admit_ssh_alone(campus):
    for host in OUTER:
        campus.firewall(host, *([] if host == "laptop" else [SSH]))


class User:
    def __init__(self, campus, folder):
        self.campus = campus
        self.folder = folder
        self.host = "laptop"
        write_fcidump(folder / "h.fcidump", MODEL)
        campus.hand_to_user(folder)

    def site(self, login, **keys):
        common = {"login": login, "bin": str(BIN), "folder": str(self.folder / login), "threads": 1}
        plain = {"scheduler": "none"} if login == "cloud" else {}
        return {key: value for key, value in (common | plain | keys).items() if value is not None}

    def describe(self, master=None, **sites):
        tables = {f"sites.{json.dumps(name)}": site for name, site in sites.items()}
        (self.folder / "sites.toml").write_text(toml({"master": master or {"threads": 1}} | tables))

    def submit(self, *arguments, status=0):
        return self.campus.run(self.host, *submit_command(*arguments), cwd=self.folder, status=status)

    def start(self, *options, status=0, file="h.fcidump"):
        """Only slaves compute, so an answer proves that their path works."""
        return self.submit(
            "start", "sites.toml", *options, "--", "solve", file, "--no-local-work", status=status
        )

    def start_endless_run(self):
        """South's link goes dead after a few iterations' worth of results."""
        write_fcidump(self.folder / "chain.fcidump", CHAIN)
        self.campus.firewall("north", f"ip saddr {OUTER['south']} quota over 3 mbytes drop", SSH)
        self.start("--detach", file="chain.fcidump")

    def remote(self, login):
        (folder,) = (self.folder / login).iterdir()
        return folder

    def group_logs(self, login):
        return "".join(log.read_text() for log in self.remote(login).glob("group-*.log"))

    def check_energy(self, expected=None):
        result = json.loads((self.folder / "sigmaq-run" / "result.json").read_text())
        assert energies(result) == pytest.approx(expected or list(exact_energies(MODEL)), abs=1e-8)


@pytest.fixture
def user(campus, tmp_path):
    user = User(campus, tmp_path)
    yield user
    admit_ssh_alone(campus)
    if campus.leftovers():
        user.submit("cancel", status=None)
    for cluster in INNER:
        set_queue(campus, cluster, "UP")


def set_queue(campus, cluster, state):
    campus.run(cluster, "scontrol", "update", "PartitionName=work", f"State={state}", root=True)


def check_nothing_is_left(campus, seconds=3):
    try:
        wait_for(lambda: not campus.leftovers(), seconds)
    finally:
        assert campus.leftovers() == []
