"""PySCF's `fcisolver`, for CASCI and CASSCF with full or selected CI."""

import math
from typing import Any

import numpy as np
from pyscf import ao2mo
from pyscf.fci import addons, direct_spin1, direct_spin1_symm
from pyscf.lib import logger

from sigmaq import ci_vectors
from sigmaq._native import Floats, InputError, Log, Path
from sigmaq.active_problem import MACHINES, Integrals, Problem, Request, Solution, hamiltonian_of
from sigmaq.ci_vectors import Electrons
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.linear_molecules import Axis
from sigmaq.momentum_solver import lowest_states
from sigmaq.perturbation import perturbed_states
from sigmaq.selected_vector import SelectedVector
from sigmaq.solution_vectors import overlap, selected_again, vectors_of
from sigmaq.solvers import State
from sigmaq.wave_function import Densities


class FCISolver(direct_spin1.FCISolver):  # type: ignore[misc]
    """`mc.fcisolver = FCISolver(mol)` is full CI; with `max_dets` or `pt2_below`, it is selected CI.

    Like PySCF's own, it finds the lowest states of any spin at the M_s of `nelec`, in the irrep `wfnsym`.
    `multiplicity`, or `fix_spin_`, keeps one spin. Each argument is also an attribute.
    """

    _keys = {"max_dets", "pt2_below", "multiplicity", "memory", "job_file", "local_work", "conv_tol_residual"}
    _keys |= {"device", "states", "states_transform_ci_for_orbital_rotation"}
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
        device: str | None = None,
    ) -> None:
        super().__init__(mol)
        self.max_dets, self.pt2_below, self.multiplicity = max_dets, pt2_below, multiplicity
        self.memory, self.job_file, self.local_work, self.device = memory, job_file, local_work, device
        self.states: list[State] = []  # of the last kernel
        # As an attribute, state_average_mix copies it, and it hides the method of that name.
        self.states_transform_ci_for_orbital_rotation = selected_again
        self._last: Solution | None = None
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
        found, (self.eci, self.ci) = self._find(h1e, eri, norb, self.nelec, ci0, options, is_response=False)
        self.states, self.converged = found.states, not found.roots.why_not
        self._warn(found, logger.new_logger(self, options.get("verbose")))
        return self.eci, self.ci

    def approx_kernel(
        self, h1e: Any, eri: Any, norb: int, nelec: Any, ci0: Any = None, **options: Any
    ) -> tuple[Any, Any]:
        """The states' response within a step of CASSCF: no new selection, and no search for lower states."""
        return self._find(h1e, eri, norb, self._electrons(nelec), ci0, options, is_response=True)[1]

    def perturbation(
        self, ci: Any, *, max_dets: int | None = None, pt2_error: float | None = None, seed: int = 1
    ) -> list[State]:
        """For each selected vector in `ci`, such as `mc.ci`: its energy, with `pt2` and `full_ci`.

        The PT2 is that of the vector itself. A larger `max_dets` takes the extrapolation further.
        """
        vectors = ci if isinstance(ci, list | tuple) else [ci]
        if not all(isinstance(vector, SelectedVector) for vector in vectors):
            raise InputError("only the vectors of selected CI have a PT2: solve with max_dets or pt2_below")
        settings = self._machines() | {"device": self.device, "log": self._progress(None)}
        sampling = {"pt2_error": pt2_error, "seed": seed}
        solutions = [vector.solution.origin or vector.solution for vector in vectors]
        if any(one.roots.why_not for one in solutions):
            raise InputError("the PT2 needs converged states: raise max_cycle or memory")
        states = {one: perturbed_states(one, max_dets, settings, sampling) for one in set(solutions)}
        return [states[one][vector.root] for one, vector in zip(solutions, vectors, strict=True)]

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
        return ci_vectors.energy_of(self._densities([fcivec], norb, nelec, 2), hamiltonian)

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
        """A selected space does not survive a rotation. Without this method, PySCF calls `selected_again`."""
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
        return {name: getattr(self, name) for name in MACHINES}

    def _multiplicity(self, nelec: Electrons) -> int | None:
        """`fix_spin_` leaves `ss_value`, where None means the lowest spin."""
        lowest, wanted = abs(nelec[0] - nelec[1]) + 1, self.multiplicity
        if hasattr(self, "ss_value"):
            fixed = lowest if self.ss_value is None else math.sqrt(abs(4 * self.ss_value + 1))
            if abs(fixed - round(fixed)) > 0.01:
                raise InputError(
                    f"fix_spin_ was given ss = {self.ss_value}, which is not S(S + 1) for any spin"
                )
            if wanted not in (None, round(fixed)):
                raise InputError(
                    f"multiplicity is {wanted}, but fix_spin_ asks for {round(fixed)}: give only one"
                )
            wanted = round(fixed)
        if wanted is not None and wanted < lowest:  # a selection would change M_s to suit
            raise InputError(
                f"multiplicity {wanted} is impossible with {nelec} electrons: change nelecas or spin"
            )
        return wanted

    def _densities(
        self, vectors: list[Any], norb: int, nelec: Any, order: int, reorder: bool = True
    ) -> Densities:
        labels = self._last.wave_function.orbital_labels if self._last else []
        states = ci_vectors.wave_function_of(vectors, norb, self._electrons(nelec), labels)
        found = states.densities(0, -1 % len(vectors), order=order, **self._machines())
        if not reorder:  # <p† q r† s>
            for one, two in zip(found.one_body_by_spin, found.two_body_by_spin[::2], strict=True):
                two += np.einsum("sp,qr->pqrs", one, np.eye(norb))
        return found

    def _progress(self, verbose: Any) -> Log | None:
        log = logger.new_logger(self, verbose)
        return (lambda line: log.debug("sigmaq: %s", line)) if log.verbose >= logger.DEBUG else None

    def _warn(self, found: Solution, log: Any) -> None:
        if found.roots.why_not:  # CASSCF does not look at `converged`
            log.warn("The CI has not converged: %s", found.roots.why_not)
        spin, square = abs(self.nelec[0] - self.nelec[1]) / 2, found.states[0].spin_squared or 0
        is_free = len(found.states) == 1 and found.request.multiplicity is None
        if is_free and square > spin * (spin + 1) + 0.5 and not self._has_warned_of_spin:
            self._has_warned_of_spin = True
            log.warn(
                "The lowest state has S^2 = %.3f. For the lowest with S = %g, call fix_spin_().", square, spin
            )

    def _is_linear(self, orbsym: Any, wfnsym: Any) -> bool:
        """Without a molecule, it shows in the numbers that PySCF gives the solver."""
        if self.mol is not None:
            return self.mol.groupname in ("Dooh", "Coov")
        return wfnsym is not None and (hasattr(orbsym, "degen_mapping") or wfnsym in range(10, 100))

    def _wfnsym_of(self, guess: Any, hamiltonian: Hamiltonian, orbsym: Any, is_linear: bool) -> int:
        """A vector of our own keeps its symmetry, even if the orbitals have changed their signs since."""
        known = guess.solution if isinstance(guess, SelectedVector) else None
        if self._last and np.may_share_memory(guess, self._last.wave_function.coefficients):
            known = self._last
        if known and known.request.wfnsym is not None:
            return known.request.wfnsym
        shape = hamiltonian.orbitals, hamiltonian.electrons
        if isinstance(guess, SelectedVector):
            return int(self.guess_wfnsym(*shape, None, orbsym))
        irrep = int(addons.guess_wfnsym(guess, *shape, orbsym))
        if not is_linear:
            return irrep
        densities = self._densities([guess / math.sqrt(overlap(guess, guess))], *shape, 2)
        axis = Axis(hamiltonian, ao2mo.restore(4, hamiltonian.two_body(), hamiltonian.orbitals), orbsym)
        return axis.nearest_irrep(densities, irrep)

    def _find(
        self,
        h1e: Any,
        eri: Any,
        norb: int,
        nelec: Electrons,
        ci0: Any,
        options: dict[str, Any],
        is_response: bool,
    ) -> tuple[Solution, tuple[Any, Any]]:
        """With the energies and vectors, as PySCF takes them."""
        orbsym, wfnsym = self._option(options, "orbsym"), self._option(options, "wfnsym")
        irreps = () if orbsym is None else tuple(map(int, orbsym))
        if wfnsym is not None and not irreps:
            raise InputError(f"wfnsym is {wfnsym}, but there is no orbsym: build the molecule with symmetry")
        core_energy = options.get("ecore", 0)
        hamiltonian = hamiltonian_of(h1e, eri, core_energy, nelec, irreps)
        if hamiltonian.orbitals != norb:
            raise InputError(f"norb is {norb}, but the integrals have {hamiltonian.orbitals} orbitals")
        guesses = ci_vectors.usable_guesses(ci0, norb, nelec, self._selects)
        is_linear = bool(irreps) and self._is_linear(orbsym, wfnsym)
        if irreps and guesses and wfnsym is None:
            wfnsym = self._wfnsym_of(guesses[0], hamiltonian, irreps, is_linear)
        elif irreps:
            wfnsym = int(self.guess_wfnsym(norb, nelec, None, irreps, wfnsym))
        request = Request(
            orbitals=norb,
            electrons=nelec,
            roots=self._option(options, "nroots"),
            multiplicity=self._multiplicity(nelec),
            orbsym=irreps,
            wfnsym=wfnsym,
            is_linear=is_linear,
            max_dets=self.max_dets,
            pt2_below=self.pt2_below,
        )
        settings = self._machines() | {
            "device": self.device,
            "tol": self.conv_tol_residual or math.sqrt(self._option(options, "tol", "conv_tol")),
            "max_iterations": max(1, self._option(options, "max_cycle")),
        }
        before = getattr(guesses[0], "solution", self._last) if guesses else None
        has_full_guess = guesses and not self._selects  # a selected one brings its solution
        problem = Problem(
            request,
            Integrals.copied(h1e, eri, core_energy),
            settings,
            guess=ci_vectors.wave_function_of(guesses, norb, nelec) if has_full_guess else None,
            previous=before.roots if before and before.request == request else None,
            is_response=is_response,
            log=self._progress(options.get("verbose")),
        )
        self._last = found = lowest_states(problem, hamiltonian)
        energies, vectors = np.array([state.energy for state in found.states]), vectors_of(found, guesses)
        return found, (energies, vectors) if request.roots > 1 else (energies[0], vectors[0])
