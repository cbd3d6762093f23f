"""The command, the C++ library and Python give the same results and causes for one table of requests."""

import json
import re
import subprocess

import pytest
from models import all_strings, random_list, random_model, write_determinants, write_fcidump, write_strings
from programs import BIN, energies, sigmaq

MODEL = random_model(4, 8, (3, 3), irreps=[0, 1, 0, 2, 1, 3, 0, 2])

GOOD = [
    {},
    {"roots": 4},
    {"roots": 2, "multiplicity": 3, "irrep": 2},
    {"space": "cisd", "tol": 1e-8},
    {"frozen": 1, "active": 6, "multiplicity": 5},
    {"dets": "list", "roots": 3},
    {"dets": "list", "multiplicity": 1},
    {"guess": "states.wf", "irrep": 3},
    {"file": "states.h5"},
    {"max_dets": 200, "roots": 2},
    {"pt2_below": -1e-3, "pt2_error": 0},
    {"max_dets": 150, "natural_orbitals": True},
    {"max_dets": 500, "space": "cis", "multiplicity": 3},
    {"max_dets": 400, "file": "states.h5"},
]
BAD = [
    ({"file": "absent"}, "No such file"),
    ({"roots": 0}, "roots is 0"),
    ({"multiplicity": 2}, "multiplicity 2 is impossible"),
    ({"irrep": 9}, "irrep is 9"),
    ({"irrep": 8}, "no determinant of irrep 8"),
    ({"tol": -1.0}, "tol is -1"),
    ({"max_iterations": 0}, "max_iterations is 0"),
    ({"space": "cisdtq5"}, "space is 'cisdtq5'"),
    ({"frozen": 4}, "cannot freeze 4"),
    ({"active": 9}, "frozen and active ask for 9"),
    ({"threads": -2}, "threads is -2"),
    ({"memory": 1 << 20}, "of memory and 1 MiB are allowed"),
    ({"dets": "strings"}, "strings:1"),
    ({"dets": "list", "frozen": 2}, "empties a frozen orbital"),
    ({"max_dets": 1, "roots": 2}, "max_dets 1 is too small"),
    ({"max_dets": 20, "space": "cisd"}, "more than max_dets"),
    ({"pt2_below": 0.0}, "pt2_below is 0"),
    ({"max_dets": 100, "pt2_error": -1.0}, "pt2_error is -1"),
]


@pytest.fixture(scope="module")
def folder(solve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interfaces")
    write_fcidump(folder / "h", MODEL)
    write_determinants(folder / "list", random_list(1, MODEL, 300))
    write_strings(folder / "strings", all_strings(7, 3))
    for name in ("states.wf", "states.h5"):
        solve("h", "--dets", "list", "--output", name, cwd=folder)
    return folder


def selects(request):
    return "max_dets" in request or "pt2_below" in request


def by_command(_, file, request):
    words = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in request.items()
    ]
    done = sigmaq("select" if selects(request) else "solve", file, *words, "--json", "-")
    if done.returncode == 0:
        return energies(json.loads(done.stdout))
    assert done.returncode == 2
    cause = done.stderr.removeprefix("sigmaq: ").strip()
    return re.sub(r"--([a-z0-9-]+)", lambda option: option[1].replace("-", "_"), cause)


def by_library(_, file, request):
    command = [BIN.parent / "tests" / "library-request", json.dumps({"file": file, **request})]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def by_python(package, file, request):
    options = dict(request)
    try:
        hamiltonian = package.read(file).active_space(options.pop("frozen", 0), options.pop("active", None))
        if "dets" in options:
            options["space"] = package.WaveFunction.read(options.pop("dets"), hamiltonian).determinants
        if "guess" in options:
            options["guess"] = package.WaveFunction.read(options["guess"], hamiltonian)
        return list((package.select if selects(request) else package.solve)(hamiltonian, **options).energies)
    except package.InputError as error:
        return str(error)


def answers(package, folder, request):
    request = {
        name: str(folder / value) if name in ("file", "dets", "guess") else value
        for name, value in request.items()
    }
    file = request.pop("file", str(folder / "h"))
    return [interface(package, file, request) for interface in (by_command, by_library, by_python)]


@pytest.mark.parametrize("given", GOOD, ids=str)
def test_a_good_request_has_one_result(package, folder, given):
    first, *others = answers(package, folder, given)
    assert len(first) == given.get("roots", 1)
    assert others == [pytest.approx(first, abs=1e-8)] * 2


@pytest.mark.parametrize(("given", "cause"), BAD, ids=str)
def test_a_bad_request_has_one_cause(package, folder, given, cause):
    first, *others = answers(package, folder, given)
    assert cause in first
    assert others == [first] * 2
