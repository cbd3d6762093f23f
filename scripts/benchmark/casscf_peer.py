"""Runs one CASSCF with PySCF's solver or sigmaq's, and prints JSON. It runs under PySCF's interpreter."""

import argparse
import json
import statistics
import sys
import time
from typing import Any

import numpy as np
from pyscf import gto, mcscf, mp, scf

NITROGEN = "N 0 0 0; N 0 0 1.098"
METHYLENE = "C 0 0 0.1; H 0 0.99 -0.33; H 0 -0.99 -0.33"
ETHANE = """C 0 0 0.765; H 1.02 0 1.16; H -0.51 0.883346 1.16; H -0.51 -0.883346 1.16
C 0 0 -0.765; H -1.02 0 -1.16; H 0.51 0.883346 -1.16; H 0.51 -0.883346 -1.16"""

# The molecule, the active orbitals and electrons, and the states that are averaged.
CASES: dict[str, tuple[dict[str, Any], int, int, int]] = {
    "n2_6_6": ({"atom": NITROGEN}, 6, 6, 1),
    "ch2_triplet_6_6": ({"atom": METHYLENE, "spin": 2}, 6, 6, 1),
    "ch2_average_6_6": ({"atom": METHYLENE}, 6, 6, 3),
    "n2_10_10": ({"atom": NITROGEN}, 10, 10, 1),
    "c2h6_14_14": ({"atom": ETHANE, "symmetry": "C2h"}, 14, 14, 1),
    "n2_10_26": ({"atom": NITROGEN, "basis": "cc-pvtz", "symmetry": "D2h"}, 26, 10, 1),
}


def natural_orbitals(field: Any) -> Any:
    """Of MP2, by falling occupation, and each of one irrep."""
    overlap = field.get_ovlp()
    values, orbitals = field.eig(-overlap @ mp.MP2(field).run().make_rdm1(ao_repr=True) @ overlap, overlap)
    return np.asarray(orbitals)[:, values.argsort()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--package", help="the folder that holds sigmaq's package; default: PySCF's solver")
    parser.add_argument("--max-dets", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()

    molecule, orbitals, electrons, states = CASES[given.case]
    field = scf.RHF(gto.M(**{"basis": "cc-pvdz", "verbose": 0} | molecule)).run(conv_tol=1e-11)
    # Canonical virtual orbitals are a poor start for a large active space.
    start = natural_orbitals(field) if orbitals > 6 else field.mo_coeff
    seconds = []
    for _ in range(given.repeats):
        mc = mcscf.CASSCF(field, orbitals, electrons).set(verbose=0, chkfile=None)
        if given.package:
            sys.path.insert(0, given.package)
            import sigmaq

            mc.fcisolver = sigmaq.FCISolver(field.mol, max_dets=given.max_dets)
        if states > 1:
            mc.state_average_([1 / states] * states)
        before = time.perf_counter()
        mc.kernel(start)
        seconds.append(time.perf_counter() - before)
    if not mc.converged:
        raise SystemExit("CASSCF did not converge")
    gradient = float(abs(mc.get_grad()).max()) if given.max_dets else None
    print(
        json.dumps({"energy": float(mc.e_tot), "gradient": gradient, "seconds": statistics.median(seconds)})
    )


if __name__ == "__main__":
    main()
