"""What users install, used outside the checkout; and the examples in the docs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import exact
import installation
import models
import programs
import pytest
from installation import README_INPUT, run
from programs import PACKAGES, ROOT, energies

EXAMPLES = ROOT / "docs" / "examples"
AMMONIA = -56.2915173363  # PySCF's full CI


def printed(output, label="energy"):
    return [float(number) for number in re.findall(rf"^{label} (\S+)", output, re.MULTILINE)]


@pytest.fixture(scope="module")
def deb(bin_dir, tmp_path_factory):
    programs.python_environment(sys.executable)
    if not shutil.which("dpkg-shlibdeps") or sys.prefix != "/usr":
        pytest.skip("the programs were not built from Debian's packages")
    return installation.make_deb(bin_dir.parent, tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def nine_orbitals(solve):
    return energies(solve(README_INPUT, "--active", 9, "--roots", 3))


def test_the_deb_solves_the_readmes_example_from_the_shell_and_from_python(deb, tmp_path):
    prefix = installation.unpack_deb(deb, tmp_path)
    assert installation.energies_by_command(prefix, tmp_path, 1) == pytest.approx([AMMONIA], abs=1e-8)
    packages = prefix / "lib" / "python3" / "dist-packages"
    found = installation.energies_by_python(sys.executable, tmp_path, 1, PYTHONPATH=packages)
    assert found == pytest.approx([AMMONIA], abs=1e-8)
    version = run("dpkg-deb", "--field", deb, "Version", folder=tmp_path)
    for program in ("sigmaq", "sigmaq-taskserver", "sigmaq-slave", "sigmaq-tunnel"):
        assert run(prefix / "bin" / program, "--version", folder=tmp_path) == f"sigmaq {version}"
    assert not [path for path in prefix.rglob("*") if path.is_symlink() and ROOT in path.resolve().parents]


def test_the_deb_depends_on_what_is_linked_and_on_what_is_loaded_later(deb, tmp_path):
    depends = run("dpkg-deb", "--field", deb, "Depends", folder=tmp_path)
    names = {entry.split()[0] for entry in depends.split(",")}
    assert names >= {"libzmq5", "libgomp1", "libopenmpi3", "libtrexio0", "python3", "python3-numpy"}
    assert not [name for name in names if name.endswith("-dev")]


def test_a_cmake_project_finds_the_installed_library_and_gets_the_commands_energies(
    bin_dir, nine_orbitals, tmp_path
):
    run("cmake", "--install", bin_dir.parent, "--prefix", tmp_path / "first", folder=tmp_path)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    run(
        "cmake",
        "-S",
        EXAMPLES / "cpp",
        "-B",
        "example",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-GNinja",
        folder=tmp_path,
    )
    run("cmake", "--build", "example", folder=tmp_path)
    (tmp_path / "sites.toml").write_text("[sites.here]\n")
    submit = [
        prefix / "bin" / "sigmaq-submit",
        "start",
        "sites.toml",
        "--dry-run",
        "--",
        "solve",
        README_INPUT,
    ]
    assert "submit_master" in run(*submit, folder=tmp_path)
    program = tmp_path / "example" / "lowest-states"
    assert printed(run(program, README_INPUT, folder=tmp_path)) == pytest.approx(nine_orbitals, abs=2e-8)
    with pytest.raises(RuntimeError, match="exited 1: .*absent"):
        run(program, "absent", folder=tmp_path)


def test_pip_installs_a_typed_package_from_a_git_url(bin_dir, pyscf_python, sigmaq, tmp_path):
    candidates = [ROOT / "build-pyscf" / "bin" / "python", pyscf_python]
    probe = ["-c", "import pip, scikit_build_core"]
    able = [
        p
        for p in candidates
        if p.exists() and not subprocess.run([p, *probe], capture_output=True).returncode
    ]
    if not able or not (ROOT / ".git").exists():
        pytest.skip("this needs a git checkout, and scikit-build-core: run `scripts/install pyscf`")
    python = installation.pip_install_from_git(able[0], bin_dir.parent, tmp_path)
    assert installation.energies_by_python(python, tmp_path, 1) == pytest.approx([AMMONIA], abs=1e-8)
    script = "import sigmaq, importlib.metadata as m; print(m.version('sigmaq'), sigmaq.__file__)"
    version, file = run(python, "-c", script + "; sigmaq.FCISolver()", folder=tmp_path).split(maxsplit=1)
    assert sigmaq("--version").stdout == f"sigmaq {version}\n"
    command = python.with_name("sigmaq")
    assert "-56.291517" in run(command, "solve", README_INPUT, folder=tmp_path)
    assert tmp_path in Path(file).parents and Path(file).with_name("py.typed").exists()


def test_the_python_examples_print_the_right_energies(package, nine_orbitals, tmp_path):
    output = run(sys.executable, EXAMPLES / "solve.py", README_INPUT, folder=tmp_path, PYTHONPATH=PACKAGES)
    assert printed(output) == pytest.approx(nine_orbitals, abs=2e-8)
    assert 0 < printed(output, "selected CI")[0] - nine_orbitals[0] < 2e-3
    output = run(sys.executable, EXAMPLES / "hubbard.py", folder=tmp_path, PYTHONPATH=PACKAGES)
    assert printed(output) == pytest.approx(exact.exact_energies(models.hubbard(6, (3, 3), 4)), abs=2e-8)


def test_the_casscf_example_prints_pyscfs_energy_and_then_a_lower_one(bin_dir, pyscf_python, tmp_path):
    programs.python_environment(pyscf_python)
    output = run(
        pyscf_python, EXAMPLES / "casscf.py", folder=tmp_path, PYTHONPATH=PACKAGES, OMP_NUM_THREADS="1"
    )
    assert printed(output) == pytest.approx([-109.0900537531], abs=1e-7)
    assert printed(output, "selected CI")[0] < -109.13
