"""Two Slurm clusters, a plain machine and a laptop, inside namespaces made here.

    laptop ──┬── north ── north1
    cloud  ──┴── south ── south1, south2

Each machine has its own network and host name. A compute node has a route to its cluster alone. The keys,
accounts, known hosts and configuration are made here too, and hide the real ones. Only the daemons and the
administrator's commands run as root.
"""

import json
import os
import re
import shlex
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from programs import BIN, ROOT

DAEMONS = ROOT / "build-daemons" / "usr"
PATH = f"{DAEMONS}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
UNSHARE = ["unshare", "--net", "--uts", "--mount", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
OUTER = {"north": "192.0.2.1", "south": "192.0.2.2", "cloud": "192.0.2.3", "laptop": "192.0.2.4"}
INNER = {
    "north": {"north": "10.1.0.1", "north1": "10.1.0.11"},
    "south": {"south": "10.2.0.1", "south1": "10.2.0.11", "south2": "10.2.0.12"},
}
NODES = {
    node: address for cluster in INNER.values() for node, address in cluster.items() if node not in OUTER
}
CORES = 4
USER, USER_ID = "chemist", 4242

SLURM_CONF = """\
ClusterName={name}
SlurmctldHost={name}({address})
SlurmUser=root
AuthInfo=socket=/run/munge/socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
TmpFS={folder}/tmp-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
MinJobAge=3600
{nodes}
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=work Nodes=ALL Default=YES
PartitionName=spare Nodes=ALL PreemptMode=CANCEL GraceTime=60
PartitionName=lent Nodes=ALL GraceTime=3
PartitionName=urgent Nodes=ALL PriorityTier=2
"""
SSHD_CONF = """\
HostKey {folder}/host-key
AuthorizedKeysFile {folder}/home/.ssh/id_ed25519.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KexAlgorithms curve25519-sha256
SetEnv {environment}
"""
# Stands in for a site's module system, which the login files define.
PROFILE = """module() { [ "$2" != missing ] && printf '%s\\n' "$2" >>"$HOME/modules-loaded"; }\n"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def toml(tables):
    """{"sites.north": {...}} as text. JSON's strings and lists are TOML's too."""
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def submit_command(*arguments):
    return [sys.executable, str(ROOT / "scripts" / "submit"), *map(str, arguments)]


class Campus:
    def __init__(self, folder):
        allowed = subprocess.run(
            [*UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True, env={"PATH": PATH}
        )
        if allowed.returncode != 0:
            pytest.skip(f"namespaces are not allowed here: {allowed.stderr.decode().strip()}")
        if not DAEMONS.is_dir():
            pytest.skip(f"{DAEMONS} is absent: run scripts/install test")
        self.folder = folder
        self.home = folder / "home"
        self.daemons = []
        # The first process of the namespace reaps orphans, and ends all the rest when its input closes.
        self.holder = subprocess.Popen(
            [*UNSHARE, "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.holder.stdout.readline()

    def close(self):
        self.holder.communicate()
        for daemon in self.daemons:
            daemon.wait()

    def environment(self, host):
        cluster = self.folder / host.rstrip("12")
        return {
            "PATH": PATH,
            "HOME": str(self.home),
            "SLURM_CONF": f"{cluster}/slurm.conf",
            "OMP_NUM_THREADS": "1",
        }

    def command(self, host, words, cwd="/", root=False):
        """With no host, it runs on the switch that joins them."""
        inside = f"/proc/{self.holder.pid}"
        net, uts = (
            f"{inside}/root/run/{kind}ns/{host}" if host else f"{inside}/ns/{kind}" for kind in ("net", "uts")
        )
        spaces = [f"--mount={inside}/ns/mnt", f"--ipc={inside}/ns/ipc", f"--pid={inside}/ns/pid_for_children"]
        spaces += [f"--net={net}", f"--uts={uts}"]
        account = [] if root or not host else [f"--setuid={USER_ID}", f"--setgid={USER_ID}"]
        return ["nsenter", *spaces, *account, "env", "-C", str(cwd), *map(str, words)]

    def run(self, host, *words, cwd="/", status=0, root=False, **options):
        command = self.command(host, words, cwd, root)
        done = subprocess.run(
            command, env=self.environment(host), capture_output=True, text=True, timeout=150, **options
        )
        assert status in (None, done.returncode), (
            f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        )
        return done

    def spawn(self, host, *words, cwd="/", root=False, **options):
        return subprocess.Popen(self.command(host, words, cwd, root), env=self.environment(host), **options)

    def daemon(self, host, program, *words):
        with (self.folder / f"{host}-{program}.out").open("w") as log:
            path = DAEMONS / "sbin" / program
            self.daemons.append(self.spawn(host, path, *words, root=True, stdout=log, stderr=log))

    def build(self, sh):
        """`sh` is the program that plays /bin/sh: clusters have dash or bash."""
        self.run("", "mount", "--bind", sh, os.path.realpath("/bin/sh"))
        self.open_ways_to(self.folder.parent.resolve(), ROOT, BIN, Path(sys.prefix))
        self.make_accounts()
        self.make_network()
        self.run("", DAEMONS / "sbin/mungekey", "--create", f"--keyfile={self.folder}/munge.key")
        files = [f"--{kind}-file=/run/munge/{kind}" for kind in ("pid", "seed", "log")]
        self.daemon(
            "", "munged", "-Ff", f"--key-file={self.folder}/munge.key", "--socket=/run/munge/socket", *files
        )
        wait_for(Path(f"/proc/{self.holder.pid}/root/run/munge/socket").exists)
        for host in ("north", "south", "cloud"):
            self.start_sshd(host)
        for name in INNER:
            self.start_slurm(name)
        for name in INNER:
            wait_for(
                lambda name=name: self.run(name, "sinfo", "-hpwork", "-o%t", status=None).stdout == "idle\n"
            )

    def open_ways_to(self, *folders):
        """On this campus, a folder above these that is closed to the user gives way to an open one."""
        script = """mount -t tmpfs none /run; mkdir /run/old; mount --rbind "$0" /run/old
            mount -t tmpfs -o mode=755 none "$0"
            for name; do mkdir "$0/$name"; mount --rbind "/run/old/$name" "$0/$name"; done"""
        for above in sorted({above for folder in folders for above in folder.parents}):
            if not above.stat().st_mode & stat.S_IXOTH:
                names = {path.relative_to(above).parts[0] for path in folders if above in path.parents}
                self.run("", "sh", "-ec", script, above, *names)

    def hand_to_user(self, folder):
        subprocess.run(["chown", "-R", f"{USER_ID}:{USER_ID}", folder], check=True)

    def make_accounts(self):
        keys = self.home / ".ssh"
        keys.mkdir(parents=True)
        for key in (keys / "id_ed25519", self.folder / "host-key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        (keys / "known_hosts").write_text("* " + (self.folder / "host-key.pub").read_text())
        (self.home / ".bashrc").write_text("printf 'Welcome to the cluster'\n")
        self.hand_to_user(self.home)
        for folder in (self.folder.parent, self.folder):
            folder.chmod(0o755)
        hidden = {
            "passwd": "root:*:0:0::/:/bin/false\nsshd:*:100:65534::/run/sshd:/bin/false\n"
            f"{USER}:*:{USER_ID}:{USER_ID}::{self.home}:/bin/bash\n",
            "group": f"root:*:0:\n{USER}:*:{USER_ID}:\n",
            "shadow": "",
            "hosts": "127.0.0.1 localhost\n"
            + "".join(f"{ip} {host}\n" for host, ip in (OUTER | NODES).items()),
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
            "profile": PROFILE,
        }
        script = [f"mount -t tmpfs none {path}" for path in ("/run", "/dev/shm", "/etc/ssh")]
        script.append("mkdir /run/sshd /run/munge /run/utsns")
        for name, text in hidden.items():
            (self.folder / name).write_text(text)
            script.append(f"mount --bind {shlex.quote(str(self.folder / name))} /etc/{name}")
        self.run("", "sh", "-ec", "\n".join(script))

    def make_network(self):
        script = []
        for host in OUTER | NODES:
            script += [f"ip netns add {host}", f"ip -n {host} link set lo up", f"touch /run/utsns/{host}"]
            script.append(f"unshare --uts=/run/utsns/{host} hostname {host}")
        for switch, addresses in {"wan": OUTER, **INNER}.items():
            script.append(f"ip link add {switch} up type bridge")
            for host, address in addresses.items():
                script += [
                    f"ip link add {switch}-{host} type veth peer name {switch} netns {host}",
                    f"ip link set {switch}-{host} up master {switch}",
                    f"ip -n {host} address add {address}/24 dev {switch}",
                    f"ip -n {host} link set {switch} up",
                ]
        self.run("", "sh", "-ec", "\n".join(script))

    def start_sshd(self, host):
        environment = " ".join(f'"{name}={value}"' for name, value in self.environment(host).items())
        configuration = self.folder / f"{host}-sshd.conf"
        configuration.write_text(SSHD_CONF.format(folder=self.folder, environment=environment))
        self.daemon(host, "sshd", "-De", "-f", configuration)
        wait_for(lambda: self.listening(host, "sshd"))

    def start_slurm(self, name):
        folder = self.folder / name
        (folder / "state").mkdir(parents=True)
        nodes = [node for node in INNER[name] if node != name]
        lines = "\n".join(f"NodeName={node} CPUs={CORES} RealMemory=4000" for node in nodes)
        text = SLURM_CONF.format(name=name, address=INNER[name][name], folder=folder, nodes=lines)
        (folder / "slurm.conf").write_text(text)
        self.daemon(name, "slurmctld-wlm", "-D")
        wait_for(lambda: self.listening(name, "slurmctld"))
        for node in nodes:
            (folder / f"tmp-{node}").mkdir()
            self.daemon(node, "slurmd-wlm", "-D", "-d", DAEMONS / "sbin/slurmstepd-wlm")

    def firewall(self, host, *rules):
        """From outside, admits only what the rules accept, and answers to the host's own calls."""
        chain = ['iifname != "wan" accept', *rules, "ct state established accept"]
        table = "table inet wall {\nchain input {\ntype filter hook input priority 0; policy drop\n%s\n}\n}"
        self.run(host, "nft", "-f", "-", root=True, input="flush ruleset\n" + table % "\n".join(chain))

    def reaches(self, host, address, port):
        probe = f"exec 3<>/dev/tcp/{address}/{port}"
        return self.run(host, "timeout", "0.3", "bash", "-c", probe, status=None).returncode == 0

    def listening(self, host, program):
        lines = self.run(host, "ss", "-Hltnp", root=True).stdout.splitlines()
        return sorted(line.split()[3] for line in lines if f'(("{program}' in line)

    def kill_owners(self, host, state, sockets):
        """Kills the processes that hold these sockets, which are named as for ss."""
        listed = self.run(host, "ss", "-Htp", "state", state, sockets, root=True).stdout
        owners = set(re.findall(r"pid=(\d+)", listed))
        self.run(host, "sh", "-c", f"kill -9 {' '.join(owners)}", root=True)

    def jobs(self, cluster):
        return self.run(cluster, "squeue", "-ho%i").stdout.split()

    def command_lines(self):
        lines = []
        for path in Path(f"/proc/{self.holder.pid}/root/proc").glob("[0-9]*/cmdline"):
            try:
                lines.append(os.fsdecode(path.read_bytes()).replace("\0", " "))
            except OSError:
                continue  # it has just ended
        return lines

    def leftovers(self):
        """Every Slurm job, and every process that is a run's or an ssh session's."""
        signs = ("agent.sh", f"{BIN}/", "--job-file", "ssh -T", "ssh: ", f"sshd: {USER}", "srun", "read -r")
        processes = [line for line in self.command_lines() if any(sign in line for sign in signs)]
        return processes + [job for cluster in INNER for job in self.jobs(cluster)]
