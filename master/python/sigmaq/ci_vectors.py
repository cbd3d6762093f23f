"""Between PySCF's CI vectors and wave functions."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf.fci import cistring

from sigmaq._native import Floats, InputError, real_array
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.selected_vector import SelectedVector
from sigmaq.wave_function import Densities, Determinants, Strings, WaveFunction

Electrons = tuple[int, int]
Occupations = NDArray[np.bool_]  # [string, orbital]


def full_shape(norb: int, nelec: Electrons) -> tuple[int, int]:
    return math.comb(norb, nelec[0]), math.comb(norb, nelec[1])


@functools.lru_cache(maxsize=8)
def full_space(norb: int, nelec: Electrons) -> Determinants:
    """All strings, in PySCF's order."""
    if max(shape := full_shape(norb, nelec)) > 1 << 27 or math.prod(shape) > 1e11:
        raise InputError(
            f"full CI of {nelec} electrons in {norb} orbitals is too large: set max_dets to select"
        )

    def strings(count: int) -> Any:
        if norb < 64:
            return cistring.make_strings(range(norb), count)
        return [sum(1 << int(p) for p in row) for row in cistring.gen_occslst(range(norb), count)]

    return Determinants(strings(nelec[0]), strings(nelec[1]), norb, product=True)


def numbers_of(strings: Any) -> list[int]:
    return [int.from_bytes(string.tobytes(), "little") for string in strings]


def occupations_of(strings: Strings, norb: int) -> Occupations:
    octets = strings.reshape(len(strings), -1).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=norb, bitorder="little").view(bool)


def strings_of(occupied: Occupations) -> Strings:
    padded = np.pad(occupied, [(0, 0), (0, -occupied.shape[1] % 64)])
    words = np.packbits(padded, axis=1, bitorder="little").view(np.uint64)
    return words[:, 0] if words.shape[1] == 1 else words


def distinct_strings(strings: Strings) -> tuple[Strings, NDArray[np.intp]]:
    """Each string once, and the place among those of each that was given."""
    distinct, places = np.unique(strings, axis=None if strings.ndim == 1 else 0, return_inverse=True)
    return distinct, places.ravel()


def in_pyscf_order(found: WaveFunction, nelec: Electrons) -> WaveFunction:
    """PySCF's own routines refuse a vector by its size alone, so one that lacks nothing must be theirs."""
    space = found.determinants
    if len(space) != math.prod(full_shape(space.orbitals, nelec)):
        return found
    order = np.lexsort(np.column_stack([space.beta, space.alpha]).T)
    ordered = Determinants(space.alpha[order], space.beta[order], space.orbitals)
    return WaveFunction(ordered, found.coefficients[:, order], found.energies, found.orbital_labels)


def on_one_list(parts: Sequence[tuple[Determinants, Floats]]) -> tuple[Determinants, Floats]:
    """The union of some lists, and over it the state that comes with each."""
    lists, states = zip(*parts, strict=True)
    if any(state.shape != space.shape for space, state in parts):
        raise InputError("a vector of a selected space no longer has one coefficient a determinant")
    if all(one is lists[0] for one in lists):
        return lists[0], states[0][None] if len(states) == 1 else np.array(states)
    rows = np.concatenate([np.column_stack([one.alpha, one.beta]) for one in lists])
    union, places = np.unique(rows, axis=0, return_inverse=True)
    coefficients = np.zeros((len(states), len(union)))
    owners = np.repeat(range(len(states)), [len(one) for one in lists])
    coefficients[owners, places.ravel()] = np.concatenate(states)
    alpha, beta = np.hsplit(union, 2)
    return Determinants(alpha, beta, lists[0].orbitals), coefficients


def over_full_space(found: WaveFunction, nelec: Electrons) -> WaveFunction:
    """From a list to PySCF's matrices."""
    space, whole = found.determinants, full_space(found.determinants.orbitals, nelec)

    def addresses(strings: Strings, among: Strings) -> NDArray[np.intp]:
        distinct, places = distinct_strings(strings)
        address = {number: k for k, number in enumerate(numbers_of(among))}
        return np.array([address[number] for number in numbers_of(distinct)])[places]

    coefficients = np.zeros((len(found.coefficients), *whole.shape))
    coefficients[:, addresses(space.alpha, whole.alpha), addresses(space.beta, whole.beta)] = (
        found.coefficients
    )
    return WaveFunction(whole, coefficients)


def energy_of(densities: Densities, hamiltonian: Hamiltonian) -> float:
    one_body = np.vdot(hamiltonian.one_body(), densities.one_body)
    return float(hamiltonian.core_energy + one_body + np.vdot(hamiltonian.two_body(), densities.two_body) / 2)


def wave_function_of(
    vectors: Sequence[Any], norb: int, nelec: Electrons, labels: Sequence[int] = ()
) -> WaveFunction:
    labels = labels if len(labels) == norb else ()
    if all(isinstance(vector, SelectedVector) for vector in vectors):
        return WaveFunction(*on_one_list([(one.determinants, one) for one in vectors]), orbital_labels=labels)
    shape = full_shape(norb, nelec)
    states = [real_array(vector, "the CI vector") for vector in vectors]
    if any(isinstance(vector, SelectedVector) or np.size(vector) != math.prod(shape) for vector in vectors):
        raise InputError(
            f"a full CI vector of {nelec} electrons in {norb} orbitals must have the shape {shape}"
        )
    states = [state.reshape(shape) for state in states]
    return WaveFunction(
        full_space(norb, nelec), states[0] if len(states) == 1 else states, orbital_labels=labels
    )


def usable_guesses(ci0: Any, norb: int, nelec: Electrons, is_selected: bool) -> list[Any]:
    """PySCF may pass None, bools, lists of them, or the vectors of another active space."""
    if isinstance(ci0, list | tuple):
        return [vector for item in ci0 for vector in usable_guesses(item, norb, nelec, is_selected)]
    if not isinstance(ci0, np.ndarray) or isinstance(ci0, SelectedVector) != is_selected or not ci0.any():
        return []
    if isinstance(ci0, SelectedVector):
        space = ci0.determinants
        counts = tuple(numbers_of(strings[:1])[0].bit_count() for strings in (space.alpha, space.beta))
        return [ci0] if (space.orbitals, counts, space.shape) == (norb, nelec, ci0.shape) else []
    shape = full_shape(norb, nelec)
    if ci0.size == math.prod(shape):
        return [ci0.reshape(shape)]
    return list(ci0.reshape(-1, *shape)) if ci0.shape[1:] in (shape, (math.prod(shape),)) else []
