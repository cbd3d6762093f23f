"""scripts/submit without a network: site files, command lines, the dry run and the quoting."""

import contextlib
import random
import shlex
import subprocess

import pytest
from campus import submit_command
from programs import ROOT
from submission.command import main
from submission.errors import Failure
from submission.hosts import Host
from submission.record import Place

EXAMPLE = ROOT / "scripts" / "submission" / "sites.example.toml"
TWO_SITES = '[sites.a]\nlogin = "a"\n[sites.b]\nlogin = "b"\n'


@pytest.fixture
def dry_run(tmp_path, monkeypatch, capsys):
    """With no PATH there is no ssh, so nothing here can connect anywhere."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "h.fcidump").touch()

    def run(text, *words):
        (tmp_path / "sites.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        status = main(["start", "sites.toml", "--dry-run", "--", *(words or ["solve", "h.fcidump"])])
        return status, "".join(capsys.readouterr())

    return run


def step(output, start):
    (line,) = (line for line in output.splitlines() if line.startswith(start))
    return shlex.split(line)


def test_the_dry_run_of_the_example_prints_every_step_and_does_nothing(tmp_path):
    (tmp_path / "h.fcidump").touch()
    command = submit_command("start", EXAMPLE, "--dry-run", "--", "solve", "h.fcidump", "--roots", 2)
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    master = {"--time=24:00:00", "--partition=compute", "--nodes=1", "--signal=B:TERM@120", "--roots"}
    assert master <= set(step(done.stdout, "north: submit_master"))
    groups = {"--time=12:00:00", "--nodes=4", "--exclusive", "--mem=0", "--signal=TERM@120"}
    assert groups <= set(step(done.stdout, "north: submit_groups 2"))
    assert "--account=chem042" in step(done.stdout, "south: submit_groups 4")
    assert {"-R", "me@login1.south.example"} <= set(step(done.stdout, "north: start link-south"))
    assert "south: write run.job" in done.stdout
    assert "cloud" not in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["h.fcidump"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("select h.fcidump --max-dets 9", "--max-dets 9 --checkpoint checkpoint"),
        ("qmc h.fcidump --method dmc --plot e.svg", "--method dmc --plot output/e.svg --run-dir qmc"),
        (
            "qmc h.fcidump --wave-function h.fcidump",
            "--wave-function input/wave-function/h.fcidump --run-dir qmc",
        ),
    ],
)
def test_select_and_qmc_keep_what_a_resumed_run_goes_on_from(dry_run, words, expected):
    status, output = dry_run(TWO_SITES, *words.split())
    assert status == 0
    assert " ".join(step(output, "a: submit_master")).endswith(
        f"{words.split()[0]} input/file/h.fcidump {expected} --json result.json --job-file run.job"
    )


def test_a_site_file_saved_on_windows_is_read(dry_run):
    status, output = dry_run("\ufeff" + (TWO_SITES + 'threads = 8\nmemory = "4G"\n').replace("\n", "\r\n"))
    assert status == 0
    options = set(step(output, "b: submit_groups 1"))
    assert {"--cpus-per-task=8", "--mem=4G"} <= options
    assert "--exclusive" not in options


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "sites: there must be at least one table"),
        (b"\xff\xfe[", "not UTF-8"),
        ("[sites.a]\nlogin = me\n", "not TOML: Invalid value (at line 2"),
        ("version = 2\n" + TWO_SITES, "version: this release reads version 1"),
        ('login = "a"\n', "login: unknown; keys belong under"),
        ('[sites]\nlogin = "a"\n', "sites.login: must be a table"),
        ('[sites."a:b"]\n', "sites.'a:b': a name has"),
        (TWO_SITES + "node = 2", "sites.b.node: unknown key; did you mean nodes?"),
        (TWO_SITES + 'nodes = "2"', "sites.b.nodes: is '2', but must be a whole number from 1"),
        (TWO_SITES + "groups = true", "sites.b.groups: is True, but must be a whole number"),
        (
            TWO_SITES + "groups = 1000000",
            "sites.b.groups: is 1000000, but must be a whole number from 0 to 1000",
        ),
        (TWO_SITES + 'time = "12:00"', "sites.b.time: is '12:00', but must be [DAYS-]HOURS:MM:SS"),
        (
            TWO_SITES + "time = 12:00:00",
            "sites.b.time: is 12:00:00, but must be [DAYS-]HOURS:MM:SS in quotes",
        ),
        (TWO_SITES + 'memory = "64"', "sites.b.memory: is '64', but must be an amount"),
        (TWO_SITES + 'modules = "gcc"', "sites.b.modules: is 'gcc', but must be a list"),
        (TWO_SITES + 'folder = "$SCRATCH/x"', "sites.b.folder: is '$SCRATCH/x', but must be a path; $NAME"),
        (
            TWO_SITES + 'sbatch = ["job.sh"]',
            "sites.b.sbatch: is ['job.sh'], but must be a list of long options",
        ),
        (TWO_SITES + 'link_login = "-v"', "sites.b.link_login: is '-v', but must be what ssh takes"),
        (
            TWO_SITES + 'scheduler = "none"\nnodes = 2',
            'sites.b.nodes: has no meaning with scheduler = "none"',
        ),
        (TWO_SITES + 'link = "direct"', 'sites.b.link: "direct" needs open = "HOST:PORT" in [sites.a]'),
        (TWO_SITES + 'connect = "a:5555"', 'sites.b.connect: has no meaning without link = "direct"'),
        (TWO_SITES + '[master]\nsite = "c"', "master.site: names no site; the sites are a, b"),
        ('[sites.a]\nopen = "a:65536"', "sites.a.open: is 'a:65536', but must be HOST:PORT"),
        ('[sites.a]\nlink = "ssh"', "sites.a.link: has no meaning at the master's site"),
        ('[sites.a]\n[sites.b]\nlink = "dial-out"', "sites.b.link_login: is needed: b opens ssh to a"),
    ],
)
def test_a_bad_site_file_is_refused_with_its_file_key_and_cause(dry_run, text, message):
    status, output = dry_run(text)
    assert status == 2
    assert f"sites.toml: {message}" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("h.fcidump", "end the command with: -- solve FILE"),
        ("solve absent", "cannot read absent here; write a:PATH"),
        ("solve b:h.fcidump", "the master's files are at a, not at b"),
        ("solve h.fcidump --dets", "--dets needs a path"),
        ("solve h.fcidump --output absent/x.h5", "cannot write absent/x.h5"),
        ("solve h.fcidump --checkpoint saved", "--checkpoint stays at the master's site"),
        ("qmc h.fcidump --run-dir saved", "--run-dir stays at the master's site"),
        ("qmc h.fcidump --csv x --plot ./x", "two results are named x"),
        ("solve h.fcidump --job-file=x", "leave out --job-file"),
    ],
)
def test_a_command_that_could_not_work_is_refused_before_anything_starts(dry_run, words, message):
    status, output = dry_run(TWO_SITES, *words.split())
    assert status == 2
    assert message in output


def test_any_name_argument_and_content_reaches_a_site_unchanged(tmp_path):
    generator = random.Random(1)
    pieces = [*" '\"\\$`*?;&|<>()#%!~-=\n\té", "\\n", "\\c", "\\0101", "$(echo x)", "a"]
    for number in range(25):
        folder, name, *words = ("".join(generator.choices(pieces, k=8)) for _ in range(6))
        content = generator.randbytes(generator.choice([0, 1, 100_000]))
        remote = tmp_path / str(number) / folder
        host = Host("here", Place("", [], str(remote)), contextlib.ExitStack())
        host.put(name, content)
        assert (remote / name).read_bytes() == content
        assert (remote / name).stat().st_mode & 0o777 == 0o600
        host.get(name, tmp_path / "back")
        assert (tmp_path / "back").read_bytes() == content
        host.put("agent.sh", b"printf '%s\\0' \"$@\"")
        assert host.agent(*words).decode().split("\0")[:-1] == words


def test_a_copy_that_is_cut_short_leaves_the_old_file(tmp_path, monkeypatch):
    host = Host("here", Place("", [], str(tmp_path)), contextlib.ExitStack())
    host.put("run.job", b"old")
    monkeypatch.setattr("shutil.copyfileobj", lambda source, target: target.write(source.read(2)))
    with pytest.raises(Failure, match="cannot write ./run.job"):
        host.put("run.job", b"newer")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("run.job", b"old")]


def test_gpus_go_to_slurm_and_the_device_to_the_programs_that_solve(dry_run):
    site = '[sites.a]\nlogin = "a"\ngpus = 4\ndevice = "gpu"\n[master]\ndevice = "cpu"\n'
    status, output = dry_run(site)
    assert status == 0, output
    (groups,) = (line for line in output.splitlines() if "submit_groups" in line)
    (master,) = (line for line in output.splitlines() if "submit_master" in line)
    assert {"--gpus-per-node=4", "--device=gpu"} <= set(shlex.split(groups))
    assert "--device=cpu" in master
    assert "--gpus-per-node" not in master
    assert "--device=cpu" not in dry_run(site, "qmc", "h.fcidump", "--method", "vmc")[1]
    assert "device" in dry_run('[sites.a]\ndevice = "cuda"\n')[1]
