"""Installs sigmaq outside the checkout, as users do."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README_INPUT = ROOT / "scripts" / "molecules" / "nh3_631g.fcidump.gz"


def run(*command: str | Path, folder: Path, **variables: str | Path) -> str:
    """In `folder`, and with no path that leads back to the checkout. Raises RuntimeError if it fails."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(
            f"{Path(command[0]).name} exited {done.returncode}: {done.stdout[-3000:]}{done.stderr}"
        )
    return done.stdout


def make_deb(build: Path, folder: Path) -> Path:
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder, folder=folder)
    return next(folder.glob("sigmaq_*.deb"))


def unpack_deb(deb: Path, folder: Path) -> Path:
    """Returns the prefix. apt checks that it could install the package, and the system stays as it is."""
    run("apt-get", "install", "--simulate", deb, folder=folder)
    run("dpkg-deb", "--extract", deb, folder / "root", folder=folder)
    return folder / "root" / "usr"


def _commit_copy_of_checkout(repository: Path) -> None:
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    author = ["-c", "user.name=sigmaq", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "--all"], [*author, "commit", "--message=Copy the checkout"]):
        run("git", *words, folder=repository)


def _settings_of(build: Path) -> list[str]:
    """pip's options for the compiler and the relative paths of `build`, whose objects ccache then has."""
    names = ("CMAKE_CXX_COMPILER:", "CMAKE_CXX_COMPILER_LAUNCHER:", "CMAKE_COMPILE_WARNING_AS_ERROR:")
    cached = [line for line in (build / "CMakeCache.txt").read_text().splitlines() if line.startswith(names)]
    return ["-Cbuild-dir=build", *(f"-Ccmake.args=-D{line}" for line in cached)]


def pip_install_from_git(python: Path, build: Path, folder: Path) -> Path:
    """Commits the checkout's files to a new repository, and installs that by its URL in a new environment.

    Returns the environment's interpreter. It sees the packages of `python`, scikit-build-core among them.
    """
    repository, installed = folder / "repository", folder / "environment" / "bin" / "python"
    _commit_copy_of_checkout(repository)
    run(python, "-m", "venv", "--system-site-packages", "--without-pip", "environment", folder=folder)
    options = ["--no-build-isolation", "--no-index", "--no-cache-dir", *_settings_of(build)]
    url = f"git+{repository.as_uri()}"
    run(installed, "-m", "pip", "install", *options, url, folder=folder, TMPDIR=folder, CCACHE_BASEDIR=folder)
    shutil.rmtree(repository)
    return installed


def energies_by_command(prefix: Path, folder: Path, roots: int) -> list[float]:
    """The README's example, from the package's own copy of its input."""
    example = prefix / "share" / "sigmaq" / README_INPUT.name
    report = run(prefix / "bin" / "sigmaq", "solve", example, f"--roots={roots}", "--json=-", folder=folder)
    return [state["energy"] for state in json.loads(report)["states"]]


def energies_by_python(python: Path, folder: Path, roots: int, **variables: str | Path) -> list[float]:
    script = f"import sigmaq, sys; print(*sigmaq.solve(sys.argv[1], roots={roots}).energies)"
    return list(map(float, run(python, "-c", script, README_INPUT, folder=folder, **variables).split()))
