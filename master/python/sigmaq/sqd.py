"""A solver for qiskit-addon-sqd's sample-based quantum diagonalisation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigmaq._native import InputError, Path
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.solvers import solve
from sigmaq.wave_function import Determinants

SPIN_PENALTY = 0.1  # that of the add-on's own solver


def sci_solver(
    ci_strings: Sequence[tuple[ArrayLike, ArrayLike]],
    one_body_tensor: ArrayLike,
    two_body_tensor: ArrayLike,
    norb: int,
    nelec: tuple[int, int],
    *,
    spin_sq: float | None = None,
    tol: float = 1e-5,
    threads: int | None = None,
    memory: int | str | None = None,
    job_file: Path | None = None,
    local_work: bool = True,
    device: str | None = None,
) -> list[Any]:
    """One SCIResult for each pair of alpha and beta strings: the lowest state in their product.

    Give it to `diagonalize_fermionic_hamiltonian` as `sci_solver`, through functools.partial for options.
    `spin_sq` must be that of S = |M_s|. It raises the higher spins, and keeps the space as it is.
    """
    from qiskit_addon_sqd.fermion import SCIResult, SCIState

    plain = Hamiltonian(one_body_tensor, two_body_tensor, nelec)
    spin = abs(nelec[0] - nelec[1]) / 2
    if spin_sq is not None and abs(spin_sq - spin * (spin + 1)) > 1e-6:
        raise InputError(
            f"spin_sq is {spin_sq}, but with {nelec} electrons it can only be {spin * (spin + 1)}"
        )
    solved = plain if spin_sq is None else plain.with_spin_penalty(SPIN_PENALTY)
    where: dict[str, Any] = {
        "threads": threads,
        "memory": memory,
        "job_file": job_file,
        "local_work": local_work,
    }
    results = []
    for alpha, beta in ci_strings:
        found = solve(solved, Determinants(alpha, beta, norb, product=True), tol=tol, device=device, **where)
        densities = found.wave_function.densities(**where)
        counts = tuple(round(matrix.trace()) for matrix in densities.one_body_by_spin)
        if counts != plain.electrons:  # a solve takes its M_s from the strings
            raise InputError(f"the strings hold {counts} electrons, but nelec is {nelec}")
        energy = found.states[0].energy
        if spin_sq is not None:
            energy -= SPIN_PENALTY * (densities.spin_squared - spin_sq)
        state = SCIState(
            found.wave_function.coefficients[0], np.asarray(alpha), np.asarray(beta), norb, nelec
        )
        occupancies = tuple(matrix.diagonal() for matrix in densities.one_body_by_spin)
        results.append(SCIResult(energy, state, occupancies, densities.one_body, densities.two_body))
    return results
