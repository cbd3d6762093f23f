"""Solves an FCIDUMP with PySCF, and prints JSON. It runs under PySCF's interpreter."""

import argparse
import json
import time
from typing import Any

import numpy as np
from pyscf import fci
from pyscf.tools import fcidump


def choose_solver(dump: dict[str, Any], singlet: bool, strings: bool) -> Any:
    if strings:
        return fci.selected_ci.SCI()
    if max(dump["ORBSYM"]) == 1:
        return (fci.direct_spin0 if singlet else fci.direct_spin1).FCI()
    solver = (fci.direct_spin0_symm if singlet else fci.direct_spin1_symm).FCI()
    # Molpro's labels less one multiply by XOR, as PySCF's own do.
    solver.orbsym = np.array(dump["ORBSYM"]) - 1
    solver.wfnsym = dump["ISYM"] - 1
    return solver


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fcidump", help="not compressed")
    parser.add_argument("--strings", help="solve in the product of these strings with themselves")
    parser.add_argument("--singlet", action="store_true")
    parser.add_argument("--tol", type=float, default=1e-5, help="residual 2-norm")
    given = parser.parse_args()

    dump = fcidump.read(given.fcidump, molpro_orbsym=False, verbose=False)
    electrons = ((dump["NELEC"] + dump["MS2"]) // 2, (dump["NELEC"] - dump["MS2"]) // 2)
    problem = (dump["H1"], dump["H2"], dump["NORB"], electrons)
    solver = choose_solver(dump, given.singlet, given.strings is not None)
    solver.verbose, solver.max_cycle, solver.max_memory = 0, 1000, 16000
    # Only the residual decides, as in sigmaq: a bound on the energy's change would cost PySCF more products.
    solver.conv_tol, solver.conv_tol_residual = 1.0, given.tol

    product_seconds = []
    contract = solver.contract_2e

    def timed_contract(*arguments: Any, **options: Any) -> Any:
        before = time.perf_counter()
        result = contract(*arguments, **options)
        product_seconds.append(time.perf_counter() - before)
        return result

    solver.contract_2e = timed_contract
    start = time.perf_counter()
    if given.strings:
        with open(given.strings) as lines:
            strings = np.array(sorted(int(line, 2) for line in lines))
        energy, _ = fci.selected_ci.kernel_fixed_space(
            solver, *problem, (strings, strings), tol_residual=given.tol
        )
    else:
        energy, _ = solver.kernel(*problem)
    seconds = time.perf_counter() - start
    if not solver.converged:
        raise SystemExit("PySCF did not converge")
    result = {
        "energy": float(energy) + dump["ECORE"],
        "seconds": seconds,
        "products": len(product_seconds),
        "product_seconds": sum(product_seconds),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
