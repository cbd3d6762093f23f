"""The lowest states of one L_z.

Σ and Π are the lowest L_z of their abelian irreps, so a penalty on L_z² lifts the rest. Δ and beyond are
solved in complex orbitals. Both need orbitals with the symmetry of the molecule, which CASSCF may break, as
for a single Π state. L_z is then no longer exact, and the states are those of the whole abelian irrep that
have most of it.
"""

from dataclasses import replace

import numpy as np

from sigmaq._native import Floats, InputError
from sigmaq.active_problem import MACHINES, Method, Problem, Roots, Solution
from sigmaq.ci_vectors import energy_of, over_full_space
from sigmaq.complex_orbitals import ComplexOrbitals
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.linear_molecules import Axis, momentum_of
from sigmaq.wave_function import Densities, WaveFunction

FIRST_PENALTY = 0.05  # lifts Δ by 0.2 hartree, past the other states of its configuration
LARGEST_PENALTY = 100.0  # if another L_z still gets through, the space has no more states of the wanted one
SMALL_GAP = 0.01  # hartree; a residual r leaves a weight of up to (r / gap)² of another L_z in a state
LEAST_IMPURITY = 1e-9  # of the weights that are allowed: rounding may leave as much
MOST_IMPURITY = 0.01  # a truncated space of real determinants has no state of exactly one L_z
# A smaller breach of the symmetry, in hartree, is taken for noise, and costs about its square. To follow
# noise would let CASSCF run off into a mixture of Σ and Δ where they lie close.
NOISE_OF_FULL_CI, NOISE_OF_SELECTED_CI = 1e-4, 1e-2


def solved_hamiltonian(solution: Solution) -> Hamiltonian:
    """That of which `solution.roots` are the lowest states."""
    request, method = solution.request, solution.roots.method
    hamiltonian = solution.integrals.hamiltonian(request)
    if request.wfnsym is None or not (method.penalty or method.in_complex_orbitals):
        return hamiltonian
    axis = Axis(hamiltonian, solution.integrals.two_body, request.orbsym)
    if method.in_complex_orbitals:
        return ComplexOrbitals(axis, request.wfnsym).hamiltonian()
    return axis.with_penalty(method.penalty, abs(momentum_of(request.wfnsym)))


def lowest_states(problem: Problem, hamiltonian: Hamiltonian) -> Solution:
    request = problem.request
    if request.wfnsym is None or not request.is_linear:
        return problem.solution_of_all(problem.lowest(hamiltonian, Method()))
    axis = Axis(hamiltonian, problem.integrals.two_body, request.orbsym)
    return _MomentumSolver(problem, axis, request.wfnsym).solve()


class _MomentumSolver:
    def __init__(self, problem: Problem, axis: Axis, wfnsym: int) -> None:
        self.problem, self.axis, self.wfnsym = problem, axis, wfnsym
        self.momentum = abs(momentum_of(wfnsym))
        self.before = problem.previous.method if problem.previous else Method()
        self.is_truncated = problem.request.is_truncated()

    def solve(self) -> Solution:
        orbitals = ComplexOrbitals(self.axis, self.wfnsym) if self.momentum >= 2 else None
        breach = self.axis.breach((orbitals or self.axis).partners)
        if not self._is_symmetric(breach):
            return self._among_others()
        return self._in_complex(orbitals, breach) if orbitals else self._by_penalty(breach)

    def _is_symmetric(self, breach: float) -> bool:
        """A step of CASSCF keeps the method, and so does a selected space once the symmetry has broken."""
        previous, was_symmetric = self.problem.previous, self.before.extra_roots is None
        if self.problem.is_response and previous:
            return was_symmetric
        if self.is_truncated:
            return self.momentum == 0 or (was_symmetric and breach < NOISE_OF_SELECTED_CI)
        # The early steps of CASSCF are solved loosely, and leave more noise, which the later ones take out.
        looseness = previous.tolerance if previous and was_symmetric else 0
        return breach < max(NOISE_OF_FULL_CI, looseness)

    def _by_penalty(self, breach: float) -> Solution:
        """In a truncated space a penalty costs a little energy, so that first tries without one."""
        penalty = self.before.penalty or (0 if self.is_truncated else FIRST_PENALTY)
        while True:
            hamiltonian = self.axis.with_penalty(penalty, self.momentum)
            roots = self.problem.lowest(hamiltonian, Method(penalty=penalty))
            if self.problem.is_response and self.problem.previous:  # the next kernel checks the penalty
                return self.problem.solution_of_all(roots)
            squares = self._squared_momenta(roots)
            noise = max(breach, roots.tolerance, *(state.residual for state in roots.states))
            least = MOST_IMPURITY if self.is_truncated else LEAST_IMPURITY
            allowed = np.clip((noise / SMALL_GAP) ** 2, least, MOST_IMPURITY)
            kept = np.flatnonzero(self._weights(squares) >= 1 - allowed).tolist()
            if len(kept) == len(squares) or penalty > LARGEST_PENALTY:
                added = penalty * (np.array(squares) - self.momentum**2)
                return self._solution(roots, kept, [roots.states[k].energy - added[k] for k in kept])
            penalty = max(FIRST_PENALTY, 4 * penalty)

    def _in_complex(self, orbitals: ComplexOrbitals, breach: float) -> Solution:
        space = None if self.problem.request.selects else orbitals.space()
        self._require(space is None or len(space) > 0)
        roots = self.problem.lowest(orbitals.hamiltonian(), Method(in_complex_orbitals=True), space)
        if space is None:
            own = orbitals.own_part(roots.wave_function)
            roots = replace(roots, states=roots.states[: len(own.coefficients)], wave_function=own)
        self._require(bool(roots.states))
        found = orbitals.in_real_orbitals(roots.wave_function)
        if space is not None:
            found = over_full_space(found, self.problem.request.electrons)
        states = [replace(state, irrep=self.wfnsym % 10 + 1) for state in roots.states]
        # The integrals that were left out count at first order. Nothing reads the energy of a response.
        if breach > roots.tolerance**2 and not self.problem.is_response:
            for k, state in enumerate(states):
                states[k] = replace(state, energy=energy_of(self._densities(found, k), self.axis.hamiltonian))
        return self.problem.solution(roots, list(range(len(states))), states, found)

    def _among_others(self) -> Solution:
        """States that have mixed share their weight, so each whole unit of it counts as one state."""
        wanted, extra = self.problem.request.roots, self.before.extra_roots or 0
        while True:
            roots = self.problem.lowest(self.axis.hamiltonian, Method(extra_roots=extra))
            counts = np.cumsum(self._weights(self._squared_momenta(roots))).round()
            kept = np.flatnonzero(np.diff(counts, prepend=0))[:wanted].tolist()
            if len(kept) == wanted or len(roots.states) < wanted + extra:
                return self._solution(roots, kept, [roots.states[k].energy for k in kept])
            extra += max(wanted - len(kept), extra // 2)

    def _solution(self, roots: Roots, kept: list[int], energies: list[float]) -> Solution:
        self._require(bool(kept))
        found = roots.wave_function
        if len(kept) < len(roots.states):
            found = WaveFunction(found.determinants, found.coefficients[kept], (), found.orbital_labels)
        states = [replace(roots.states[k], energy=float(e)) for k, e in zip(kept, energies, strict=True)]
        return self.problem.solution(roots, kept, states, found)

    def _require(self, has_states: bool) -> None:
        if not has_states:
            raise InputError(f"the space holds no state with |L_z| = {self.momentum} of that parity and spin")

    def _densities(self, states: WaveFunction, root: int) -> Densities:
        return states.densities(root, **{name: self.problem.settings[name] for name in MACHINES})

    def _squared_momenta(self, roots: Roots) -> list[float]:
        states = range(len(roots.states))
        return [self.axis.squared_momentum(self._densities(roots.wave_function, k)) for k in states]

    def _weights(self, squares: list[float]) -> Floats:
        """Of the wanted L_z in states with these <L_z²>, if the rest is the nearest other in the irrep."""
        momenta = np.arange(self.momentum % 2, self.momentum + 3, 2)
        return np.interp(squares, momenta**2, momenta == self.momentum)
