"""L_z in the real orbitals of a linear molecule. The abelian subgroup joins Σ with Δ, and Π with Φ."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pyscf import lib, symm

from sigmaq._native import Floats
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.wave_function import Densities

Integers = NDArray[np.int64]


def momentum_of(irrep: int) -> int:
    """|L_z|, with a minus sign for a y component."""
    return int(symm.basis.linearmole_irrep2momentum(irrep))


def without_reflection(irrep: int) -> int:
    """The abelian irrep of the x component, which differs from y's in the last bit of PySCF's number."""
    return irrep % 10 ^ (irrep % 10 in (1, 3, 4, 6))


def _partners(two_body: Floats, pairs: Integers, orbsym: Integers) -> Floats:
    """[x, y]: the orbital that x turns into about the axis, whatever the orbitals' order, signs and mixing.

    The map X[p, p'] → Σ ((p q|p' q') + (p p'|q q')) X[q, q'], of x orbitals p and q and y orbitals p' and q',
    keeps X positive definite if primes mark true partners. By Perron and Frobenius its leading eigenvector is
    then positive definite too, so in any other y orbitals its orthogonal factor is the pairing.
    """
    blocks = []
    for irrep in np.unique(orbsym):
        xs, ys = np.flatnonzero(orbsym == irrep), np.flatnonzero(orbsym == irrep ^ 1)
        if len(xs) != len(ys) and momentum_of(irrep) != 0:
            raise lib.exceptions.PointGroupSymmetryError(
                "the active space splits a degenerate pair: use D2h or C2v"
            )
        if momentum_of(irrep) > 0:
            blocks.append(np.ix_(xs, ys))
    partners = np.zeros(pairs.shape)
    if not blocks:
        return partners
    for block in blocks:
        partners[block] = 1
    x, y = np.nonzero(partners)
    coupling = two_body[pairs[np.ix_(x, x)], pairs[np.ix_(y, y)]] + two_body[np.ix_(pairs[x, y], pairs[x, y])]
    leading = np.linalg.eigh(coupling)[1][:, -1]
    for _ in range(2):  # The eigenvector is tiny on diffuse or distant orbitals; its image is not.
        partners[x, y] = leading
        for block in blocks:
            left, _, right = np.linalg.svd(partners[block])
            partners[block] = left @ right
        leading = coupling @ partners[x, y]
    return partners


class Axis:
    """The rotation about the axis, as the integrals show it: PySCF gives a solver no orbitals."""

    def __init__(self, hamiltonian: Hamiltonian, two_body: Floats, orbsym: Sequence[int]) -> None:
        """`two_body` is the Hamiltonian's, packed 4-fold."""
        self.hamiltonian, self.one_body, self.two_body = hamiltonian, hamiltonian.one_body(), two_body
        self.pairs: Integers = lib.square_mat_in_trilu_indices(hamiltonian.orbitals)  # places in `two_body`
        self.momenta = np.array([momentum_of(irrep) for irrep in orbsym])
        self.partners = _partners(two_body, self.pairs, np.array(orbsym))
        self._generator = self._generator_of(self.partners)

    def _generator_of(self, partners: Floats) -> Floats:
        """i L_z."""
        return abs(self.momenta)[:, None] * (partners - partners.T)

    def breach(self, partners: Floats) -> float:
        """How fast the rotation changes the integrals, in hartree, if the orbitals are paired like that."""

        def turned(matrix: Floats) -> Floats:
            change = matrix @ self._generator_of(partners)
            return change + change.T

        def field(density: Floats) -> Floats:
            packed = np.bincount(self.pairs.ravel(), density.ravel())
            return np.asarray(np.einsum("pq,q", self.two_body, packed)[self.pairs])

        numbers = np.arange(1, len(partners) + 1)
        probe = np.cos(np.outer(numbers, numbers)) / len(
            numbers
        )  # any matrix without structure, of norm near 1
        changes = turned(self.one_body), turned(field(probe)) - field(turned(probe))
        return float(np.abs(changes).max())

    def squared_momentum(self, densities: Densities) -> float:
        two_body = np.vdot(self._generator, np.tensordot(densities.two_body, self._generator))
        return float(-two_body - np.vdot(self._generator @ self._generator, densities.one_body))

    def nearest_irrep(self, densities: Densities, abelian_irrep: int) -> int:
        """PySCF's number for a state's irrep: each step of 2 in L_z adds 10."""
        steps = (math.sqrt(abs(self.squared_momentum(densities))) - abs(momentum_of(abelian_irrep))) / 2
        return abelian_irrep + 10 * round(steps)

    def with_penalty(self, strength: float, momentum: int) -> Hamiltonian:
        """H + strength × (L_z² − momentum²). Only Σ and Π have no lower L_z in their abelian irrep."""
        if strength == 0:
            return self.hamiltonian
        return Hamiltonian(
            self.one_body - strength * self._generator @ self._generator,
            self.hamiltonian.two_body() - 2 * strength * np.multiply.outer(self._generator, self._generator),
            self.hamiltonian.electrons,
            core_energy=self.hamiltonian.core_energy - strength * momentum**2,
            orbital_irreps=self.hamiltonian.orbital_irreps,
            four_fold=True,
        )
