"""What PySCF asks of FCISolver, and its lowest states in an abelian irrep, by full or selected CI."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyscf import ao2mo
from scipy import linalg

from sigmaq._native import Floats, Log, real_array
from sigmaq.ci_vectors import Electrons, full_space
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.linear_molecules import without_reflection
from sigmaq.solvers import NotConvergedError, Result, State, select, solve
from sigmaq.wave_function import Determinants, WaveFunction

MACHINES = ("threads", "memory", "job_file", "local_work")  # attributes of FCISolver, and keywords of solve
# In hartree. A space that followed every small turn of the orbitals would keep CASSCF from converging.
CHANGE_THAT_NEEDS_A_NEW_SPACE = 0.01


@dataclass(frozen=True)
class Request:
    """Which states are wanted. It stays the same while the orbitals turn."""

    orbitals: int
    electrons: Electrons
    roots: int
    multiplicity: int | None
    orbsym: tuple[int, ...]  # PySCF's numbers, like wfnsym; empty without symmetry
    wfnsym: int | None
    is_linear: bool  # wfnsym also names an L_z
    max_dets: int | None
    pt2_below: float | None

    @property
    def selects(self) -> bool:
        return self.max_dets is not None or self.pt2_below is not None

    def is_truncated(self) -> bool:
        """Whether a selection may end short of the whole abelian irrep."""
        if self.max_dets is None or self.pt2_below is not None:
            return self.selects
        # The character of the strings of n electrons is the nth elementary polynomial in the orbitals'.
        size = 0.0
        for characters in linalg.hadamard(8):
            strings = np.poly(-characters[np.array(self.orbsym) % 10].astype(float))
            size += characters[(self.wfnsym or 0) % 10] * strings[list(self.electrons)].prod() / 8
        return self.max_dets < size

    def options(self, method: "Method") -> dict[str, Any]:
        """Keywords of solve and select."""
        irrep = None if self.wfnsym is None else self.wfnsym % 10
        if irrep is not None and method.in_complex_orbitals:
            irrep = without_reflection(irrep)
        return {
            "roots": self.roots + (method.extra_roots or 0),
            "multiplicity": self.multiplicity,
            "irrep": "all" if irrep is None else irrep + 1,
        }


def hamiltonian_of(h1e: Any, eri: Any, core_energy: float, electrons: Electrons, orbsym: Any) -> Hamiltonian:
    # The last digit of PySCF's number for an irrep is its number in D2h or a subgroup.
    irreps = [irrep % 10 + 1 for irrep in orbsym] or None
    return Hamiltonian(h1e, eri, electrons, core_energy=core_energy, orbital_irreps=irreps)


@dataclass(frozen=True, eq=False)
class Integrals:
    """Unlike a Hamiltonian, these can be pickled with a vector."""

    one_body: Floats
    two_body: Floats  # packed 4-fold; three blocks for unrestricted orbitals
    core_energy: float

    @classmethod
    def copied(cls, h1e: Any, eri: Any, core_energy: float) -> "Integrals":
        one_body = real_array(h1e, "h1e").copy()
        blocks = [real_array(block, "eri") for block in (eri if one_body.ndim == 3 else [eri])]
        two_body = np.array([ao2mo.restore(4, block, one_body.shape[-1]) for block in blocks])
        return cls(one_body, two_body if one_body.ndim == 3 else two_body[0], core_energy)

    def hamiltonian(self, request: Request) -> Hamiltonian:
        return hamiltonian_of(
            self.one_body, self.two_body, self.core_energy, request.electrons, request.orbsym
        )

    def rotated(self, orbitals: Floats) -> "Integrals":
        one_body = orbitals.T @ self.one_body @ orbitals
        return Integrals(one_body, ao2mo.incore.full(self.two_body, orbitals), self.core_energy)

    def are_near(self, other: "Integrals") -> bool:
        return all(
            mine.shape == theirs.shape and abs(mine - theirs).max() < CHANGE_THAT_NEEDS_A_NEW_SPACE
            for mine, theirs in [(self.one_body, other.one_body), (self.two_body, other.two_body)]
        )


@dataclass(frozen=True)
class Method:
    """How the states of one L_z are set apart from the rest of their abelian irrep."""

    penalty: float = 0  # on L_z², in real orbitals
    in_complex_orbitals: bool = False
    extra_roots: int | None = None  # of other L_z, where the orbitals leave no way but to solve for them too


@dataclass(frozen=True, eq=False)
class Roots:
    """The lowest states of the Hamiltonian that `method` makes, in its orbitals."""

    method: Method
    states: list[State]
    wave_function: WaveFunction
    tolerance: float
    why_not: str  # if they have not converged
    selected_for: Integrals | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """The states that were asked for, in PySCF's orbitals: numbers `kept` of `roots`."""

    request: Request
    integrals: Integrals
    settings: dict[str, Any]
    roots: Roots
    kept: list[int]
    states: list[State]
    wave_function: WaveFunction
    origin: "Solution | None" = None  # if this one only repeats that in natural orbitals


def _even_if_capped(method: Method, solver: Callable[..., Result], *arguments: Any, **options: Any) -> Roots:
    """PySCF expects a capped solve to return what it has."""
    try:
        result, why_not = solver(*arguments, **options), ""
    except NotConvergedError as error:
        if error.result is None or not len(error.result.wave_function.coefficients):
            raise
        result, why_not = error.result, str(error)
    return Roots(method, result.states, result.wave_function, options["tol"], why_not)


def as_guess(states: WaveFunction) -> WaveFunction:
    """The arrays alone, free of the integrals that they were solved for."""
    space = states.determinants
    space = Determinants(space.alpha, space.beta, space.orbitals, product=space.product)
    return WaveFunction(space, states.coefficients)


@dataclass(frozen=True, eq=False)
class Problem:
    """One call of the solver."""

    request: Request
    integrals: Integrals
    settings: dict[str, Any]  # keywords of solve: the tolerance, the cap and the machines
    guess: WaveFunction | None = None  # for full CI, from ci0
    previous: Roots | None = None  # of the same request
    is_response: bool = False  # a step of CASSCF: no new selection, and no search for lower states
    log: Log | None = None

    def solution_of_all(self, roots: Roots) -> Solution:
        return self.solution(roots, list(range(len(roots.states))), roots.states, roots.wave_function)

    def solution(self, roots: Roots, kept: list[int], states: list[State], found: WaveFunction) -> Solution:
        return Solution(self.request, self.integrals, self.settings, roots, kept, states, found)

    def lowest(self, hamiltonian: Hamiltonian, method: Method, space: Determinants | None = None) -> Roots:
        """`space` narrows full CI."""
        guess, previous = self.guess, self.previous
        if previous and previous.method.in_complex_orbitals != method.in_complex_orbitals:
            previous = None
        if self.request.selects:
            return self._selected(hamiltonian, method, previous)
        if (
            method.in_complex_orbitals or method.extra_roots
        ):  # ci0 has other orbitals, or lacks the extra roots
            guess = as_guess(previous.wave_function) if previous else None
        space = space or full_space(hamiltonian.orbitals, hamiltonian.electrons)
        reuse = {"guess": guess, "follows_guess": self.is_response and guess is not None}
        return _even_if_capped(method, solve, hamiltonian, space, **self._options(method) | reuse)

    def _options(self, method: Method) -> dict[str, Any]:
        return self.request.options(method) | self.settings | {"log": self.log}

    def _selected(self, hamiltonian: Hamiltonian, method: Method, previous: Roots | None) -> Roots:
        """Keeps the previous space, unless the integrals have moved far and a new one is lower in energy."""
        options, results = self._options(method), []
        if (
            previous
            and previous.selected_for
            and (previous.method.extra_roots or 0) == (method.extra_roots or 0)
        ):
            guess = as_guess(previous.wave_function)
            reuse = {"guess": guess, "follows_guess": self.is_response}
            results.append(_even_if_capped(method, solve, hamiltonian, guess.determinants, **options | reuse))
            if self.is_response or previous.selected_for.are_near(self.integrals):
                return replace(results[0], selected_for=previous.selected_for)
        goal = {"max_dets": self.request.max_dets, "pt2_below": self.request.pt2_below, "needs_pt2": False}
        results.append(_even_if_capped(method, select, hamiltonian, keep_orbitals=True, **options | goal))
        best = min(
            results, key=lambda roots: (-len(roots.states), sum(state.energy for state in roots.states))
        )
        return replace(best, selected_for=self.integrals)
