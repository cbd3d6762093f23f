"""A solution as PySCF's CI vectors, in its own orbitals or in natural ones."""

from dataclasses import replace
from typing import Any

import numpy as np
from pyscf.fci import direct_spin1

from sigmaq import ci_vectors
from sigmaq._native import Floats
from sigmaq.active_problem import Problem, Solution
from sigmaq.momentum_solver import lowest_states
from sigmaq.selected_vector import SelectedVector


def overlap(vector: Any, guess: Any) -> float:
    """Without BLAS, whose threads would go on spinning."""
    return float(np.einsum("i,i", np.ravel(vector), np.ravel(guess)).real)


def vectors_of(solution: Solution, guesses: list[Any]) -> list[Any]:
    if solution.request.selects:
        found = ci_vectors.in_pyscf_order(solution.wave_function, solution.request.electrons)
        return [
            SelectedVector(state, found.determinants, solution, k)
            for k, state in enumerate(found.coefficients)
        ]
    vectors = [state.view(direct_spin1.FCIvector) for state in solution.wave_function.coefficients]
    for vector, before in zip(vectors, guesses, strict=False):
        if overlap(vector, before) < 0:  # couplings along a path need steady signs
            np.negative(vector, out=vector)
    return vectors


def selected_again(ci: Any, norb: int, nelec: Any, orbitals: Floats) -> Any:
    """For natorb: a selected space cannot be rotated. None leaves it to PySCF, which calls `kernel`.

    PySCF keeps the energy of the first solution, so that stays the one whose PT2 is given.
    """
    given = [ci] if isinstance(ci, np.ndarray) else ci
    if not all(isinstance(vector, SelectedVector) for vector in given):
        return None
    vectors = {}
    for first in {vector.solution for vector in given}:
        request = first.request
        if request.orbsym and orbitals[np.not_equal.outer(request.orbsym, request.orbsym)].any():
            return None  # PySCF must reorder orbsym
        problem = Problem(request, first.integrals.rotated(orbitals), first.settings)
        again = lowest_states(problem, problem.integrals.hamiltonian(request))
        if again.roots.why_not:
            return None  # `kernel` says so
        vectors[first] = vectors_of(replace(again, origin=first.origin or first), [])
    found = [vectors[vector.solution][vector.root] for vector in given]
    return found[0] if isinstance(ci, np.ndarray) else found
