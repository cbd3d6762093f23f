"""PySCF's `fcisolver`, for CASCI and CASSCF with full or selected CI."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf.fci import direct_spin1, direct_spin1_symm
from pyscf.lib import logger

from sigmaq import ci_vectors, linear_molecules
from sigmaq._native import Floats, InputError, Path
from sigmaq.ci_vectors import Electrons
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.selected_vector import SelectedVector, Selection
from sigmaq.solvers import NotConvergedError, Result, State, select, solve
from sigmaq.wave_function import Densities

MOST_EXTRA_ROOTS = 30


@dataclass
class _Roots:
    states: list[State]
    vectors: list[Any]
    converged: bool


def _even_if_capped(solver: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """PySCF expects a capped solve to return what it has."""
    try:
        return solver(*arguments, **options)
    except NotConvergedError as error:
        if error.result is None or not len(error.result.wave_function.coefficients):
            raise
        return error.result


def _overlap(vector: Any, guess: Any) -> float:
    """Without BLAS, whose threads would go on spinning."""
    return float(np.einsum("i,i", np.ravel(vector), np.ravel(guess)).real)


class FCISolver(direct_spin1.FCISolver):  # type: ignore[misc]
    """`mc.fcisolver = FCISolver(mol)` is full CI; with `max_dets` or `pt2_below`, it is selected CI.

    Like PySCF's own, it finds the lowest states of any spin at the M_s of `nelec`, in the irrep `wfnsym`.
    `multiplicity`, or `fix_spin_`, keeps one spin. Each argument is also an attribute.
    """

    _keys = {"max_dets", "pt2_below", "multiplicity", "memory", "job_file", "local_work", "conv_tol_residual"}
    _keys |= {"states", "states_transform_ci_for_orbital_rotation"}
    max_cycle = 1000  # the search for lower roots takes iterations too

    def __init__(
        self,
        mol: Any = None,
        *,
        max_dets: int | None = None,
        pt2_below: float | None = None,
        multiplicity: int | None = None,
        memory: int | str | None = None,
        job_file: Path | None = None,
        local_work: bool = True,
    ) -> None:
        super().__init__(mol)
        self.max_dets, self.pt2_below, self.multiplicity = max_dets, pt2_below, multiplicity
        self.memory, self.job_file, self.local_work = memory, job_file, local_work
        self.states: list[State] = []  # of the last kernel
        # state_average_mix copies this, and then solves again for natorb: a selected space cannot be rotated.
        self.states_transform_ci_for_orbital_rotation = None
        self._labels: list[int] = []
        self._extra_roots = 0
        self._has_warned_of_spin = False

    def dump_flags(self, verbose: Any = None) -> "FCISolver":
        log = logger.new_logger(self, verbose)
        log.info("******** %s ********", self.__class__)
        theirs = ["nroots", "spin", "wfnsym", "conv_tol", "max_cycle"]
        for name in [*theirs, "multiplicity", "max_dets", "pt2_below", "job_file"]:
            log.info("%s = %s", name, getattr(self, name))
        return self

    def kernel(
        self, h1e: Any, eri: Any, norb: int, nelec: Any, ci0: Any = None, **options: Any
    ) -> tuple[Any, Any]:
        """Takes PySCF's options, and ignores those that tune its Davidson. It does not raise if capped."""
        if self.verbose >= logger.WARN:
            self.check_sanity()
        self.norb, self.nelec = norb, self._electrons(nelec)
        roots = self._find(h1e, eri, norb, self.nelec, ci0, options, is_response=False)
        self.states, self.converged = roots.states, roots.converged
        self.eci, self.ci = self._as_pyscf(roots, options)
        self._warn_of_spin(roots, options)
        return self.eci, self.ci

    def approx_kernel(
        self, h1e: Any, eri: Any, norb: int, nelec: Any, ci0: Any = None, **options: Any
    ) -> tuple[Any, Any]:
        """The states' response within a step of CASSCF: no new selection, and no search for lower states."""
        roots = self._find(h1e, eri, norb, self._electrons(nelec), ci0, options, is_response=True)
        return self._as_pyscf(roots, options)

    def guess_wfnsym(
        self, norb: int, nelec: Any, fcivec: Any = None, orbsym: Any = None, wfnsym: Any = None, **_: Any
    ) -> Any:
        """By PySCF's rule: `wfnsym`, or else that of the vector, or else that of the open shells."""
        full = ci_vectors.usable_guesses(fcivec, norb, self._electrons(nelec), is_selected=False)
        vector = full[0] if full and wfnsym is None else None
        return direct_spin1_symm.guess_wfnsym(self, norb, nelec, vector, orbsym, wfnsym)

    def make_rdm1s(self, fcivec: Any, norb: int, nelec: Any, link_index: Any = None) -> tuple[Floats, ...]:
        return self._densities([fcivec], norb, nelec, 1).one_body_by_spin

    def make_rdm1(self, fcivec: Any, norb: int, nelec: Any, link_index: Any = None) -> Floats:
        return self._densities([fcivec], norb, nelec, 1).one_body

    def make_rdm12s(
        self, fcivec: Any, norb: int, nelec: Any, link_index: Any = None, reorder: bool = True
    ) -> Any:
        found = self._densities([fcivec], norb, nelec, 2, reorder)
        return found.one_body_by_spin, found.two_body_by_spin

    def make_rdm12(
        self, fcivec: Any, norb: int, nelec: Any, link_index: Any = None, reorder: bool = True
    ) -> Any:
        found = self._densities([fcivec], norb, nelec, 2, reorder)
        return found.one_body, found.two_body

    def trans_rdm1s(
        self, cibra: Any, ciket: Any, norb: int, nelec: Any, link_index: Any = None
    ) -> tuple[Floats, ...]:
        return self._densities([cibra, ciket], norb, nelec, 1).one_body_by_spin

    def trans_rdm1(self, cibra: Any, ciket: Any, norb: int, nelec: Any, link_index: Any = None) -> Floats:
        return self._densities([cibra, ciket], norb, nelec, 1).one_body

    def trans_rdm12s(
        self, cibra: Any, ciket: Any, norb: int, nelec: Any, link_index: Any = None, reorder: bool = True
    ) -> Any:
        found = self._densities([cibra, ciket], norb, nelec, 2, reorder)
        alpha, mixed, beta = found.two_body_by_spin
        return found.one_body_by_spin, (alpha, mixed, mixed.transpose(2, 3, 0, 1).copy(), beta)

    def trans_rdm12(
        self, cibra: Any, ciket: Any, norb: int, nelec: Any, link_index: Any = None, reorder: bool = True
    ) -> Any:
        found = self._densities([cibra, ciket], norb, nelec, 2, reorder)
        return found.one_body, found.two_body

    def spin_square(self, fcivec: Any, norb: int, nelec: Any) -> tuple[float, float]:
        square = self._densities([fcivec], norb, nelec, 2).spin_squared
        return square, 2 * math.sqrt(max(square, 0) + 0.25)

    def energy(self, h1e: Any, eri: Any, fcivec: Any, norb: int, nelec: Any, link_index: Any = None) -> float:
        hamiltonian = Hamiltonian(h1e, eri, self._electrons(nelec))
        found = self._densities([fcivec], norb, nelec, 2)
        return float(
            np.vdot(hamiltonian.one_body(), found.one_body)
            + np.vdot(hamiltonian.two_body(), found.two_body) / 2
        )

    def large_ci(self, fcivec: Any, norb: int, nelec: Any, tol: float = 0.1, return_strs: bool = True) -> Any:
        if not isinstance(fcivec, SelectedVector):
            return super().large_ci(fcivec, norb, nelec, tol, return_strs)
        values, space = np.asarray(fcivec), fcivec.determinants
        large = np.flatnonzero((abs(values) > tol) | (abs(values) == abs(values).max()))

        def shown(strings: Any) -> list[Any]:
            numbers = ci_vectors.numbers_of(strings[large])
            return [
                bin(n) if return_strs else np.flatnonzero([n >> p & 1 for p in range(norb)]) for n in numbers
            ]

        return list(zip(values[large], shown(space.alpha), shown(space.beta), strict=True))

    @property
    def transform_ci_for_orbital_rotation(self) -> Any:
        """A selected space does not survive a rotation. Without this method, PySCF solves again."""
        return None if self._selects else super().transform_ci_for_orbital_rotation

    @property
    def nevpt_intermediate(self) -> None:
        """NEVPT2 asks for this before it reads the vector."""
        self._require_full_ci("NEVPT2")

    def gen_linkstr(self, *arguments: Any, **options: Any) -> Any:
        self._require_full_ci("second-order CASSCF, like the gradient of a state average,")
        return super().gen_linkstr(*arguments, **options)

    def _require_full_ci(self, what: str) -> None:
        if self._selects:
            raise InputError(f"{what} needs full CI: solve without max_dets and pt2_below")

    @property
    def _selects(self) -> bool:
        return self.max_dets is not None or self.pt2_below is not None

    def _electrons(self, nelec: Any) -> Electrons:
        alpha, beta = direct_spin1._unpack_nelec(nelec, self.spin)
        return int(alpha), int(beta)

    def _option(self, options: dict[str, Any], name: str, attribute: str | None = None) -> Any:
        return getattr(self, attribute or name) if options.get(name) is None else options[name]

    def _machines(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("threads", "memory", "job_file", "local_work")}

    def _multiplicity(self, nelec: Electrons) -> int | None:
        """`fix_spin_` leaves `ss_value`, where None means the lowest spin."""
        if not hasattr(self, "ss_value"):
            return self.multiplicity
        wanted = (
            abs(nelec[0] - nelec[1]) + 1 if self.ss_value is None else math.sqrt(abs(4 * self.ss_value + 1))
        )
        if abs(wanted - round(wanted)) > 0.01:
            raise InputError(f"fix_spin_ was given ss = {self.ss_value}, which is not S(S + 1) for any spin")
        return round(wanted)

    def _densities(
        self, vectors: list[Any], norb: int, nelec: Any, order: int, reorder: bool = True
    ) -> Densities:
        states = ci_vectors.wave_function_of(vectors, norb, self._electrons(nelec), self._labels)
        found = states.densities(0, -1 % len(vectors), order=order, **self._machines())
        if not reorder:  # <p† q r† s>
            for one, two in zip(found.one_body_by_spin, found.two_body_by_spin[::2], strict=True):
                two += np.einsum("sp,qr->pqrs", one, np.eye(norb))
        return found

    def _as_pyscf(self, roots: _Roots, options: dict[str, Any]) -> tuple[Any, Any]:
        energies = np.array([state.energy for state in roots.states])
        return (
            (energies, roots.vectors)
            if self._option(options, "nroots") > 1
            else (energies[0], roots.vectors[0])
        )

    def _warn_of_spin(self, roots: _Roots, options: dict[str, Any]) -> None:
        spin, square = abs(self.nelec[0] - self.nelec[1]) / 2, roots.states[0].spin_squared or 0
        is_free = len(roots.states) == 1 and self._multiplicity(self.nelec) is None
        if is_free and square > spin * (spin + 1) + 0.5 and not self._has_warned_of_spin:
            self._has_warned_of_spin = True
            logger.new_logger(self, options.get("verbose")).warn(
                "The lowest state has S^2 = %.3f. For the lowest with S = %g, call fix_spin_().", square, spin
            )

    def _find(
        self,
        h1e: Any,
        eri: Any,
        norb: int,
        nelec: Electrons,
        ci0: Any,
        options: dict[str, Any],
        is_response: bool,
    ) -> _Roots:
        orbsym, wfnsym = self._option(options, "orbsym"), self._option(options, "wfnsym")
        has_irreps = orbsym is not None and len(orbsym) > 0
        if wfnsym is not None and not has_irreps:
            raise InputError(f"wfnsym is {wfnsym}, but there is no orbsym: build the molecule with symmetry")
        # The last digit of PySCF's number for an irrep is its number in D2h or a subgroup.
        irreps = np.asarray(orbsym) % 10 + 1 if has_irreps else None
        hamiltonian = Hamiltonian(h1e, eri, nelec, core_energy=options.get("ecore", 0), orbital_irreps=irreps)
        if hamiltonian.orbitals != norb:
            raise InputError(f"norb is {norb}, but the integrals have {hamiltonian.orbitals} orbitals")
        wfnsym = int(self.guess_wfnsym(norb, nelec, ci0, orbsym, wfnsym)) if has_irreps else None
        log = logger.new_logger(self, options.get("verbose"))
        settings = self._machines() | {
            "multiplicity": self._multiplicity(nelec),
            "irrep": "all" if wfnsym is None else wfnsym % 10 + 1,
            "tol": self.conv_tol_residual or math.sqrt(self._option(options, "tol", "conv_tol")),
            "max_iterations": max(1, self._option(options, "max_cycle")),
            "log": (lambda line: log.debug("sigmaq: %s", line)) if log.verbose >= logger.DEBUG else None,
        }
        guesses = ci_vectors.usable_guesses(ci0, norb, nelec, self._selects)
        settings["follows_guess"] = is_response and bool(guesses)

        def lowest(count: int) -> _Roots:
            if self._selects:
                return self._selected(hamiltonian, guesses, settings | {"roots": count}, is_response)
            return self._full(hamiltonian, guesses, settings | {"roots": count})

        wanted = self._option(options, "nroots")
        is_linear = wfnsym is not None and getattr(self.mol, "groupname", None) in ("Dooh", "Coov")
        if wfnsym is None or not is_linear or (settings["follows_guess"] and not self._extra_roots):
            return lowest(wanted)
        return self._with_momentum(lowest, wanted, hamiltonian, orbsym, wfnsym)

    def _full(self, hamiltonian: Hamiltonian, guesses: list[Any], settings: dict[str, Any]) -> _Roots:
        shape = hamiltonian.orbitals, hamiltonian.electrons
        guess = ci_vectors.wave_function_of(guesses, *shape) if guesses else None
        result = _even_if_capped(solve, hamiltonian, ci_vectors.full_space(*shape), guess=guess, **settings)
        self._labels = result.wave_function.orbital_labels
        vectors = [state.view(direct_spin1.FCIvector) for state in result.wave_function.coefficients]
        for vector, before in zip(vectors, guesses, strict=False):
            if _overlap(vector, before) < 0:  # couplings along a path need steady signs
                np.negative(vector, out=vector)
        return _Roots(result.states, vectors, result.converged)

    def _selected(
        self, hamiltonian: Hamiltonian, guesses: list[Any], settings: dict[str, Any], is_response: bool
    ) -> _Roots:
        """Keeps the guesses' space, unless the orbitals have turned far and a new one is lower in energy."""
        states = [settings[name] for name in ("roots", "multiplicity", "irrep")]
        request = (self.max_dets, self.pt2_below, *states, *hamiltonian.orbital_irreps)
        selection = Selection(request, hamiltonian.one_body())
        results = []
        if guesses and guesses[0].selection.request == request:
            guess = ci_vectors.wave_function_of(guesses, hamiltonian.orbitals, hamiltonian.electrons)
            results.append(_even_if_capped(solve, hamiltonian, guess.determinants, guess=guess, **settings))
        if results and (is_response or guesses[0].selection.still_serves(selection)):
            selection = guesses[0].selection
        else:
            goal = {"pt2_below": self.pt2_below, "needs_pt2": False, "follows_guess": False}
            results.append(_even_if_capped(select, hamiltonian, self.max_dets, **settings | goal))
        result = min(results, key=lambda one: float(one.energies.mean()))
        found = ci_vectors.in_pyscf_order(result.wave_function, hamiltonian.electrons)
        self._labels = found.orbital_labels
        vectors = [SelectedVector(state, found.determinants, selection) for state in found.coefficients]
        return _Roots(result.states, vectors, result.converged)

    def _with_momentum(
        self, lowest: Callable[[int], _Roots], wanted: int, hamiltonian: Hamiltonian, orbsym: Any, wfnsym: int
    ) -> _Roots:
        """Solves for more roots until enough have the angular momentum of `wfnsym`."""
        rotation = linear_molecules.axial_rotation(hamiltonian, orbsym)

        def fits(vector: Any) -> bool:
            densities = self._densities([vector], hamiltonian.orbitals, hamiltonian.electrons, 2)
            return linear_molecules.has_momentum(densities, rotation, wfnsym)

        while True:
            roots = lowest(wanted + self._extra_roots)
            kept = [k for k, vector in enumerate(roots.vectors) if fits(vector)][:wanted]
            is_exhausted = len(roots.states) < wanted + self._extra_roots
            if len(kept) == wanted or (kept and is_exhausted):
                return _Roots(
                    [roots.states[k] for k in kept], [roots.vectors[k] for k in kept], roots.converged
                )
            if is_exhausted or self._extra_roots >= MOST_EXTRA_ROOTS + 2 * wanted:
                self._extra_roots = 0
                raise InputError(
                    f"only {len(kept)} of the lowest {len(roots.states)} states have the symmetry {wfnsym}"
                )
            self._extra_roots = 2 * self._extra_roots + 1
