"""The lowest states in a given space, or in one that is selected for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from sigmaq._native import Floats, InputError, Log, Path, core, encoded, machines
from sigmaq.hamiltonian import Hamiltonian, read
from sigmaq.wave_function import Determinants, WaveFunction


class Estimate(NamedTuple):
    value: float
    error: float  # one standard error


@dataclass(frozen=True)
class State:
    energy: float
    spin_squared: float | None  # unknown for unrestricted orbitals
    irrep: int
    residual: float
    pt2: Estimate | None = None  # from select: the Epstein–Nesbet correction
    full_ci: Estimate | None = None  # from select: the extrapolated energy, where it can be trusted
    why_no_full_ci: str = ""
    # From select: above the lowest state, with uncertainties that cover the distance to full CI.
    excitation_with_pt2: Estimate | None = None
    excitation_in_full_ci: Estimate | None = None


@dataclass(frozen=True)
class Step:
    """One space of a selection, with its states lowest first."""

    determinants: int
    energies: list[float]
    pt2: list[Estimate]


@dataclass(frozen=True, eq=False)
class Result:
    states: list[State]  # lowest first; fewer than `roots` if the space has no more
    wave_function: WaveFunction
    converged: bool
    iterations: int
    products: int
    steps: list[Step]  # from select
    orbitals: str = ""  # such as "as given" or "natural, then optimised"

    @property
    def natural_orbitals(self) -> Floats | None:
        """As columns, if the wave function is over natural or optimised orbitals."""
        return self.wave_function.determinants.rotation

    @property
    def energies(self) -> Floats:
        return np.array([state.energy for state in self.states])


class NotConvergedError(RuntimeError):
    """`result` holds what was reached: a Result, a QmcResult or None."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def _result(fields: dict[str, Any]) -> Result:
    states = [State(*state) for state in fields["states"]]
    steps = [Step(*step) for step in fields["steps"]]
    wave_function = WaveFunction._from_fields(fields["wave_function"])
    costs = fields["iterations"], fields["products"]
    result = Result(states, wave_function, fields["converged"], *costs, steps, fields["orbitals"])
    if not result.converged:
        raise NotConvergedError(fields["why_not"], result)
    return result


def _native(hamiltonian: Hamiltonian | Path, memory: int | str | None) -> core.Hamiltonian:
    return (hamiltonian if isinstance(hamiltonian, Hamiltonian) else read(hamiltonian, memory=memory))._native


def _options(
    space: str | Determinants | None,
    roots: int,
    multiplicity: int | None,
    irrep: int | Literal["all"] | None,
    tol: float,
    max_iterations: int,
    guess: WaveFunction | None,
    follows_guess: bool,
    checkpoint: Path | None,
    scratch: Path | None,
) -> dict[str, Any]:
    if irrep not in (None, "all", *range(1, 9)):
        raise InputError(f"irrep is {irrep!r}, but must be a number from 1 to 8, or all")
    return {
        "space": None if isinstance(space, Determinants) else space,
        "determinants": space._fields() if isinstance(space, Determinants) else None,
        "roots": roots,
        "multiplicity": multiplicity,
        "irrep": 0 if irrep == "all" else irrep,
        "tol": tol,
        "max_iterations": max_iterations,
        "guess": None if guess is None else guess._fields(),
        "follows_guess": follows_guess,
        "checkpoint": encoded(checkpoint),
        "scratch": encoded(scratch),
    }


def _one_or_several(given: Any) -> tuple[Any, list[int]]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return given, []
    return None, list(given)


def solve(
    hamiltonian: Hamiltonian | Path,
    space: str | Determinants | None = None,
    *,
    roots: int = 1,
    multiplicity: int | None = None,
    irrep: int | Literal["all"] | None = None,
    tol: float = 1e-5,
    max_iterations: int = 1000,
    guess: WaveFunction | None = None,
    follows_guess: bool = False,
    checkpoint: Path | None = None,
    scratch: Path | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    job_file: Path | None = None,
    local_work: bool = True,
    device: str | None = None,
    log: Log | None = None,
) -> Result:
    """The lowest states of any spin, as `sigmaq solve` finds them; the options are the command's.

    `space` is "full", "cis", "cisd", "cisdt", "cisdtq" or Determinants. A list comes back in another order.
    A product comes back as it is, unless it lacked spin partners. `log`, such as print, gets the progress.
    `follows_guess` skips the search for states below the guess's. Raises InputError or NotConvergedError.
    """
    options = _options(
        space, roots, multiplicity, irrep, tol, max_iterations, guess, follows_guess, checkpoint, scratch
    )
    options |= machines(threads, memory, job_file, local_work, log, device)
    return _result(core.calculate(_native(hamiltonian, memory), options))


def select(
    hamiltonian: Hamiltonian | Path,
    max_dets: int | None = None,
    *,
    space: str | Determinants | None = None,
    pt2_below: float | None = None,
    pt2_error: float | None = None,
    seed: int = 1,
    keep_orbitals: bool = False,
    natural_orbitals: bool = False,
    optimise_orbitals: bool = False,
    needs_pt2: bool = True,
    roots: int = 1,
    multiplicity: int | Iterable[int] | None = None,
    irrep: int | Iterable[int] | Literal["all"] | None = None,
    tol: float = 1e-5,
    max_iterations: int = 1000,
    guess: WaveFunction | None = None,
    follows_guess: bool = False,
    checkpoint: Path | None = None,
    scratch: Path | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    job_file: Path | None = None,
    local_work: bool = True,
    device: str | None = None,
    log: Log | None = None,
) -> Result:
    """Grows a space by CIPSI until `max_dets` or `pt2_below`, as `sigmaq select` does.

    It starts from `space` and the determinants of `guess`, if any. Each state gets its PT2 and its
    extrapolation to full CI, unless `needs_pt2` is false. With several multiplicities or irreps, each
    combination gets `roots` states. Raises InputError or NotConvergedError.
    """
    one_spin, multiplicities = _one_or_several(multiplicity)
    one_irrep, irreps = _one_or_several(irrep)
    options = _options(
        space, roots, one_spin, one_irrep, tol, max_iterations, guess, follows_guess, checkpoint, scratch
    )
    options |= {"multiplicities": multiplicities, "irreps": irreps}
    options |= {"keep_orbitals": keep_orbitals, "optimise_orbitals": optimise_orbitals}
    options |= machines(threads, memory, job_file, local_work, log, device)
    options |= {"max_dets": max_dets, "pt2_below": pt2_below, "pt2_error": pt2_error}
    options |= {"seed": seed, "natural_orbitals": natural_orbitals, "needs_pt2": needs_pt2}
    return _result(core.calculate(_native(hamiltonian, memory), options))
