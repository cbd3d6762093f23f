"""Starts a run, and brings sites and slave groups into it."""

import hashlib
import posixpath
import random
import shlex
from pathlib import Path

from .errors import BadInput, Failure
from .hosts import Host, shell_path
from .jobs import clusters_of, group_jobs, master_job
from .links import forward_service
from .master_command import with_home
from .record import Place
from .run import Run, note
from .site_file import Job, Site, SiteFile

LOOPBACK = "127.0.0.1"
PORTS = range(20_000, 32_768)  # below those that Linux gives to outgoing connections


def label_of(site: Site) -> str:
    """Names the site's folder, job and link. Slurm reads commas and % in names, so the user's is not used."""
    readable = "".join(letter for letter in site.name if letter.isascii() and letter.isalnum())
    return f"{readable[:12]}-{hashlib.sha256(site.name.encode()).hexdigest()[:6]}"


def settings_of(site: Site, name: str) -> bytes:
    lines = [
        *(f"load_module {shlex.quote(module)}" for module in site.modules),
        "unset OMP_NUM_THREADS",  # login files often ask for one thread, for the login node's sake
        *(f"eval {line} || fail setup failed: {line}" for line in map(shlex.quote, site.setup)),
        f"name={name}",
        f"scheduler={site.scheduler}",
        f"patience={site.patience}",
        f"bin={shell_path(site.bin) + '/' if site.bin else ''}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def free_ports(facts: dict[str, str], count: int) -> list[int]:
    taken = {int(port, 16) for port in facts.get("ports", "").split()}
    return random.sample([port for port in PORTS if port not in taken], count)


class Launch:
    def __init__(self, run: Run, sites: SiteFile) -> None:
        if sites.home.name != run.record.home:
            raise BadInput(f"{run.record.site_file}: master.site: this run's master is at {run.record.home}")
        self.run = run
        self.sites = sites
        self.prepared: list[str] = []  # to be ended if the launch fails
        self.entrances: dict[str, str] = {}

    def start(self, copy_inputs: bool) -> None:
        home, command = self.sites.home, self.run.record.master
        others = [site for site in self.sites.sites.values() if site is not home and site.groups > 0]
        home_folder = self.prepare(home, [home.group, self.sites.master])["home"]
        for site in others:
            self.prepare(site, [site.group])
        host, words = self.run.home, with_home(command.words, home_folder)
        if command.remote_inputs:
            host.agent("check_inputs", *with_home(command.remote_inputs, home_folder))
        host.agent("check_command", *words)
        if copy_inputs:
            for remote, local in command.uploads.items():
                self.tell(f"{home.name}: copying {local}")
                host.put(remote, Path(local))
        host.agent("listen", "server", "serve", "--job-file=run.job", f"--listen={host.place.address}")
        self.watch(home, "watch_master")
        for site in others:
            self.link(site)
        host.agent(*master_job(home, self.sites.master, words))
        self.tell(f"{home.name}: the master is submitted")
        for site in (home, *others):
            if site.groups > 0:
                self.submit_groups(site, site.group, site.groups)

    def add(self, site: Site, job: Job, count: int) -> None:
        if not self.is_active(self.run.record.home):
            raise Failure("the run has ended")
        if not self.is_active(site.name):
            self.prepare(site, [job])
            self.link(site)
        self.submit_groups(site, job, count)

    def is_active(self, name: str) -> bool:
        if name not in self.run.record.places:
            return False
        return self.run.dry or self.run.host(name).facts("activity")["active"] == "yes"

    def prepare(self, site: Site, jobs: list[Job]) -> dict[str, str]:
        """Makes the run's folder at the site, checks its programs and chooses its addresses."""
        record = self.run.record
        name = f"sigmaq-{record.id}-{label_of(site)}"
        earlier = record.places.get(site.name)
        folder = earlier.folder if earlier else posixpath.join(site.folder, name)
        record.places[site.name] = place = Place(site.login, list(site.ssh_options), folder)
        host = self.run.host(site.name)
        try:
            host.put("settings.sh", settings_of(site, name))
            host.put("agent.sh", Path(__file__).with_name("agent.sh").read_bytes())
            partitions = ",".join(sorted({job.partition for job in jobs} - {""}))
            clusters = ",".join(sorted(set().union(*map(clusters_of, jobs))))
            facts = host.facts("prepare", site.address if site.has_slurm else LOOPBACK, partitions, clusters)
        except BaseException:
            del record.places[site.name]
            if earlier:
                record.places[site.name] = earlier
            raise
        inner, entrance = free_ports(facts, 2)
        place.node, place.address = facts["node"], f"{facts['address']}:{inner}"
        self.entrances[site.name] = f"{LOOPBACK}:{entrance}"
        self.prepared.append(site.name)
        self.run.save()
        return facts

    def link(self, site: Site) -> None:
        """Puts a tunnel at the site, and checks that the server answers through it."""
        home, far = self.run.home, self.run.host(site.name)
        far.put("run.job", home.agent("job_file"))
        upstream = site.connect or self.entrances[site.name]
        service = f"link-{label_of(site)}"
        if site.link == "direct":
            caller, service = home, "gateway"
            home.agent("open_gateway", "--job-file=run.job", f"--listen={self.sites.home.open}")
        else:
            caller, called = (home, far) if site.link == "ssh" else (far, home)
            caller.agent(
                "start", service, *forward_service(site, upstream, home.place.address, called.place.node)
            )
        tunnel = ["--job-file=run.job", f"--listen={far.place.address}", f"--connect={upstream}"]
        far.agent("listen", "tunnel", "tunnel", *tunnel)
        self.watch(site, "watch_tunnel")
        self.check_link(site, caller, service)

    def watch(self, site: Site, watcher: str) -> None:
        """From here on the site releases its groups and ends its part by itself."""
        host = self.run.host(site.name)
        host.agent("start", "watch", watcher, host.place.address)
        if site.has_slurm:
            host.agent("start", "release", "keep", "await_work", host.place.address)

    def check_link(self, site: Site, caller: Host, service: str) -> None:
        far = self.run.host(site.name)
        try:
            far.agent("await_server", far.place.address)
        except Failure as failure:
            log = caller.agent("abandon", service).decode(errors="replace").rstrip()
            need = (
                f"{site.name} must be able to connect to {site.connect}"
                if site.link == "direct"
                else f"`ssh {site.link_login}` must work from {caller.name} with no question asked"
            )
            raise Failure(f'{failure}\nWith link = "{site.link}", {need}.\n{log}') from None
        self.tell(f"{site.name}: linked to the task server")

    def submit_groups(self, site: Site, job: Job, count: int) -> None:
        host = self.run.host(site.name)
        host.agent(*group_jobs(site, job, count, host.place.address))
        self.tell(f"{site.name}: {count} slave group{'s' * (count > 1)} submitted")

    def tell(self, text: str) -> None:
        if not self.run.dry:
            note(text)
