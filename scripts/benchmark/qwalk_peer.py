"""Times QWalk's VMC on a TREXIO file from the converter, and prints the result as JSON.

usage: PYTHON_WITH_PYSCF qwalk_peer.py QWALK FILE DETERMINANTS

The basis must be spherical and end at d, with no pseudopotentials. QWalk gets its cheapest step: one proposal
for each electron and one local energy, with no Jastrow factor.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

# For QWalk's functions in its order: their place in TREXIO's, and the polynomial's share of the harmonic.
FUNCTIONS = [
    [(0, 1.0)],
    [(1, 1.0), (2, 1.0), (0, 1.0)],
    [(0, 0.5), (1, 3**0.5), (2, 3**0.5), (3, 3**0.5 / 2), (4, 3**0.5)],
]


def fields(file: Any, group: str) -> dict[str, Any]:
    return {name.removeprefix(f"{group}_"): value[()] for name, value in file[group].items()}


def determinants(file: Any, count: int) -> tuple[list[float], list[list[int]]]:
    """The largest coefficients, and for each the alpha and then the beta orbitals."""
    listed = fields(file, "determinant")
    if not listed:
        return [1.0], [list(range(file["electron"].attrs["electron_up_num"]))] * 2
    order = np.argsort(-np.abs(listed["coefficient"]), kind="stable")[:count]
    words = listed["list"].reshape(len(listed["coefficient"]), -1)[order].reshape(2 * len(order), -1)
    strings = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
    return listed["coefficient"][order].tolist(), [np.flatnonzero(string).tolist() for string in strings]


def basis_text(basis: dict[str, Any], atom: int) -> str:
    text = ""
    for shell in np.flatnonzero(basis["nucleus_index"] == atom):
        primitives = np.flatnonzero(basis["shell_index"] == shell)
        text += f"{['S', 'P', '5D'][basis['shell_ang_mom'][shell]]} {len(primitives)}\n"
        text += "".join(f"{k} {basis['exponent'][k]} {basis['coefficient'][k]}\n" for k in primitives)
    return text


def orbital_text(file: Any, orbitals: list[int]) -> str:
    basis, functions = fields(file, "basis"), fields(file, "ao")
    columns: list[tuple[int, int, float]] = []
    for atom, degree in zip(basis["nucleus_index"], basis["shell_ang_mom"], strict=True):
        columns += [(atom, len(columns) + place, share) for place, share in FUNCTIONS[degree]]
    atoms = [atom for atom, _, _ in columns]
    places = [place for _, place, _ in columns]
    shares = [share for _, _, share in columns]
    values = (file["mo/mo_coefficient"][()] * functions["normalization"])[orbitals][:, places] * shares
    lines = [
        f"{p + 1} {f - atoms.index(atom) + 1} {atom + 1} {p * len(atoms) + f + 1}"
        for p in range(len(orbitals))
        for f, atom in enumerate(atoms)
    ]
    return "\n".join([*lines, "COEFFICIENTS", *map(str, values.ravel())]) + "\n"


def write_input(folder: Path, file: Any, count: int) -> str:
    """Returns all of the input but its method."""
    coefficients, strings = determinants(file, count)
    orbitals = sorted({p for string in strings for p in string})
    (folder / "orbitals").write_text(orbital_text(file, orbitals))
    nuclei, basis = fields(file, "nucleus"), fields(file, "basis")
    labels = [label.decode() for label in nuclei["label"]]
    atoms = "".join(
        f"ATOM {{ {label} {charge} COOR {x} {y} {z} }}\n"
        for label, charge, (x, y, z) in zip(labels, nuclei["charge"], nuclei["coord"], strict=True)
    )
    sets = "".join(
        f"BASIS {{ {label} AOSPLINE GAMESS {{\n{basis_text(basis, labels.index(label))}}} }}\n"
        for label in sorted(set(labels))
    )
    states = "\n".join(" ".join(str(orbitals.index(p) + 1) for p in string) for string in strings)
    weights = "\n".join(map(str, coefficients))
    return (
        f"SYSTEM {{ MOLECULE NSPIN {{ {len(strings[0])} {len(strings[1])} }}\n{atoms}}}\n"
        f"TRIALFUNC {{ SLATER ORBITALS {{ CUTOFF_MO MAGNIFY 1 NMO {len(orbitals)} ORBFILE orbitals\n"
        f"{sets}CENTERS {{ USEATOMS }} }}\nDETWT {{\n{weights}\n}}\nSTATES {{\n{states}\n}} }}\n"
    )


def seconds_for(qwalk: str, folder: Path, text: str, steps: int) -> float:
    method = f"VMC NBLOCK 1 NSTEP {steps} NDECORR 1 TIMESTEP 0.05 LOW_IO DYNAMICS {{ SPLIT DEPTH 1 }}"
    (folder / "run").write_text(f"METHOD {{ {method} }}\n{text}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([qwalk, "run"], cwd=folder, check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def main() -> None:
    qwalk, source, count = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name, h5py.File(source) as file:
        folder = Path(name)
        text = write_input(folder, file, int(count))
        start_up = seconds_for(qwalk, folder, text, 10)
        steps, seconds = 4, 0.0
        while seconds < max(0.5, start_up):
            steps *= 4
            seconds = seconds_for(qwalk, folder, text, steps + 10) - start_up
    print(json.dumps({"steps_per_second": steps / seconds}))


if __name__ == "__main__":
    main()
