"""The PT2 and the extrapolation to full CI of states that FCISolver has selected."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize

from sigmaq.active_problem import Solution, as_guess
from sigmaq.ci_vectors import on_one_list
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.momentum_solver import solved_hamiltonian
from sigmaq.solvers import Estimate, Result, State, select, solve
from sigmaq.wave_function import WaveFunction


def _counterparts(states: WaveFunction, result: Result) -> dict[int, State]:
    """For those that the result holds. They are matched by overlap, as close states may change places."""
    sides = states, result.wave_function
    both = on_one_list([(side.determinants, state) for side in sides for state in side.coefficients])[1]
    given, found = np.split(both, [len(states.coefficients)])
    weights = (given @ found.T) ** 2
    matches = zip(*optimize.linear_sum_assignment(-weights), strict=True)
    return {int(k): result.states[j] for k, j in matches if weights[k].sum() > 0.5}


def _with_those_below(
    hamiltonian: Hamiltonian, states: WaveFunction, options: dict[str, Any]
) -> WaveFunction:
    """Without the penalty, other L_z may lie lower in the same space."""
    options = options | {"roots": len(states.coefficients), "guess": states}
    while True:
        result = solve(hamiltonian, states.determinants, **options)
        if len(_counterparts(states, result)) == len(states.coefficients):
            return as_guess(result.wave_function)
        options["roots"] += 1 + options["roots"] // 2


def perturbed_states(
    solution: Solution, max_dets: int | None, settings: dict[str, Any], sampling: dict[str, Any]
) -> list[State]:
    """Its states with `pt2` and `full_ci`. `settings` are keywords of solve, and `sampling` of select."""
    roots, hamiltonian = solution.roots, solved_hamiltonian(solution)
    states, size = as_guess(roots.wave_function), len(roots.wave_function.determinants)
    options = solution.request.options(roots.method) | solution.settings | settings

    def selected(
        hamiltonian: Hamiltonian, guess: WaveFunction, limit: int, follows: bool
    ) -> dict[int, State]:
        own: dict[str, Any] = {"roots": len(guess.coefficients), "guess": guess, "follows_guess": follows}
        return _counterparts(
            states, select(hamiltonian, limit, keep_orbitals=True, **options | sampling | own)
        )

    # A guess that fills max_dets and is followed keeps its space. A penalty would widen the gaps of its PT2.
    if roots.method.penalty:
        plain = solution.integrals.hamiltonian(solution.request)
        same = selected(plain, _with_those_below(plain, states, options), size, follows=True)
    else:
        same = selected(hamiltonian, states, size, follows=True)
    grown = selected(hamiltonian, states, max(size, max_dets or 0), follows=False)

    perturbed = []
    for k, state in zip(solution.kept, solution.states, strict=True):
        # What complex orbitals left out stays at full CI, whereas the energy of a penalty vanishes there.
        shift = state.energy - roots.states[k].energy if roots.method.in_complex_orbitals else 0
        pt2 = _shifted(same[k].pt2, same[k].energy + shift - state.energy)
        full_ci = _shifted(grown[k].full_ci if k in grown else None, shift)
        perturbed.append(replace(state, pt2=pt2, full_ci=full_ci))
    return perturbed


def _shifted(estimate: Estimate | None, shift: float) -> Estimate | None:
    return estimate and Estimate(float(estimate.value + shift), estimate.error)
