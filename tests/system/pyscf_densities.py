"""Prints the largest difference between sigmaq's density matrices and those of PySCF's own full CI.

It runs under PySCF's interpreter, on the files of `sigmaq solve --rdm FOLDER/ --rdm-spin --rdm-transitions`.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import ao2mo
from pyscf.fci import direct_spin1
from pyscf.tools import fcidump


def matrices(bra: Any, ket: Any, orbitals: int, electrons: tuple[int, int]) -> dict[str, Any]:
    one, two = direct_spin1.trans_rdm12(bra, ket, orbitals, electrons)
    (a, b), (aa, ab, _, bb) = direct_spin1.trans_rdm12s(bra, ket, orbitals, electrons)
    return {"rdm1": one, "rdm2": two, "rdm1a": a, "rdm1b": b, "rdm2aa": aa, "rdm2ab": ab, "rdm2bb": bb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fcidump", help="not compressed")
    parser.add_argument("folder", type=Path)
    parser.add_argument("roots", type=int, help="two or more, none of them degenerate")
    parser.add_argument("--active", type=int, help="keep only the first so many orbitals")
    given = parser.parse_args()

    dump = fcidump.read(given.fcidump, molpro_orbsym=False, verbose=False)
    orbitals = given.active or dump["NORB"]
    kept = slice(orbitals)
    h, eri = dump["H1"][kept, kept], ao2mo.restore(1, dump["H2"], dump["NORB"])[kept, kept, kept, kept]
    electrons = ((dump["NELEC"] + dump["MS2"]) // 2, (dump["NELEC"] - dump["MS2"]) // 2)
    solver = direct_spin1.FCI()
    solver.verbose, solver.max_cycle, solver.max_space, solver.pspace_size = 0, 1000, 30, 1500
    solver.conv_tol, solver.conv_tol_residual, solver.lindep = 1e-12, 1e-10, 1e-24
    _, vectors = solver.kernel(h.copy(), eri.copy(), orbitals, electrons, nroots=given.roots)

    errors = []
    for bra, ket in itertools.combinations_with_replacement(range(given.roots), 2):
        states = f"state{bra + 1}" + (f"-{ket + 1}" if ket != bra else "")
        theirs = matrices(vectors[bra], vectors[ket], orbitals, electrons)
        ours = {name: np.load(given.folder / f"{states}.{name}.npy") for name in theirs}
        # Each program chooses the signs of its states.
        signs = (1,) if bra == ket else (1, -1)
        errors.append(
            min(max(abs(ours[name] - sign * theirs[name]).max() for name in ours) for sign in signs)
        )
    print(max(errors))


if __name__ == "__main__":
    main()
