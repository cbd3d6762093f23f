"""Prints, as JSON, the PT2 of a stored state summed over the whole space, and PySCF's full-CI energy.

It runs under PySCF's interpreter, on a state that `sigmaq select` found.
"""

import argparse
import json

import numpy as np
from pyscf.fci import cistring, direct_spin1
from pyscf.tools import fcidump


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fcidump", help="not compressed")
    parser.add_argument("states", help="a .npz file of the two arrays of read_states")
    given = parser.parse_args()

    dump = fcidump.read(given.fcidump, molpro_orbsym=False, verbose=False)
    strings, coefficients = np.load(given.states).values()
    orbitals, electrons = dump["NORB"], tuple(int(string).bit_count() for string in strings[:, 0])
    inside = tuple(cistring.strs2addr(orbitals, n, own) for n, own in zip(electrons, strings, strict=True))
    problem = (dump["H1"], dump["H2"], orbitals, electrons)
    vector = np.zeros([cistring.num_strings(orbitals, n) for n in electrons])
    vector[inside] = coefficients[0]
    product = direct_spin1.contract_2e(direct_spin1.absorb_h1e(*problem, 0.5), vector, orbitals, electrons)
    gaps = np.vdot(vector, product) - direct_spin1.make_hdiag(*problem).reshape(vector.shape)
    product[inside], gaps[inside] = 0, 1
    full_ci = direct_spin1.kernel(*problem, ci0=vector, tol=1e-13, ecore=dump["ECORE"])[0]
    print(json.dumps({"pt2": np.sum(product**2 / gaps), "full_ci": full_ci}))


if __name__ == "__main__":
    main()
