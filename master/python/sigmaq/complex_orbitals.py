"""Orbitals x ± iy of a linear molecule. Each determinant of them has one L_z, and the integrals stay real."""

import math
from typing import Any

import numpy as np
from scipy import optimize, sparse

from sigmaq.ci_vectors import distinct_strings, full_space, occupations_of, strings_of
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.linear_molecules import Axis, Integers, momentum_of, without_reflection
from sigmaq.wave_function import Determinants, Strings, WaveFunction

HALF_ROOT = math.sqrt(0.5)
# It keeps a selection in its L_z: the nearest other in the irrep rises by 40 hartree, past valence states.
PENALTY = 10.0


class ComplexOrbitals:
    """x + iy takes the place of x, and x − iy that of y. They are x and iy, turned by 45 degrees.

    They serve the states of one `wfnsym`, other than Σ: only a reflection tells Σ⁺ from Σ⁻.
    """

    def __init__(self, axis: Axis, wfnsym: int) -> None:
        self._axis, self._momentum = axis, abs(momentum_of(wfnsym))
        self._irrep = without_reflection(wfnsym)
        self._is_y = self._irrep != wfnsym % 10
        self._irreps = np.array([without_reflection(irrep - 1) for irrep in axis.hamiltonian.orbital_irreps])
        xs, ys = np.flatnonzero(axis.momenta > 0), np.flatnonzero(axis.momenta < 0)
        ys = ys[optimize.linear_sum_assignment(-abs(axis.partners[np.ix_(xs, ys)]))[1]]
        signs = np.copysign(1, axis.partners[xs, ys])
        self._pairs = list(zip(xs, ys, signs, strict=True))
        self.partners = np.zeros(axis.partners.shape)  # the axis's, as near as whole orbitals come
        self.partners[xs, ys] = signs

    def hamiltonian(self) -> Hamiltonian:
        """The integrals that keep L_z, with a penalty (L_z − m)², which only raises the other L_z."""
        axis, momenta = self._axis, self._axis.momenta
        turn = np.where(momenta == 0, 1, HALF_ROOT) * (np.eye(len(momenta)) + self.partners.T - self.partners)
        orbitals = np.where(momenta < 0, 1j, 1)[:, None] * turn
        change = np.subtract.outer(momenta, momenta)
        one_body = (orbitals.conj().T @ axis.one_body @ orbitals).real * (change == 0)

        # Row (p, q) is the product of p* and q, as a sum of the packed products of real orbitals.
        packing = sparse.csr_matrix((np.ones(change.size), (range(change.size), axis.pairs.ravel())))
        products = sparse.kron(sparse.csr_matrix(orbitals.conj().T), sparse.csr_matrix(orbitals.T)) @ packing
        products = products.tocsr()
        two_body = np.zeros((change.size, change.size))
        for step in np.unique(change):
            left, right = np.flatnonzero(change == step), np.flatnonzero(change == -step)
            real, imaginary = (
                part(products[right]) @ (part(products[left]) @ axis.two_body).T
                for part in (np.real, np.imag)
            )
            two_body[np.ix_(right, left)] = real - imaginary

        one_body += np.diag(PENALTY * (momenta - 2 * self._momentum) * momenta)
        diagonal = np.flatnonzero(np.eye(len(momenta)))
        two_body[np.ix_(diagonal, diagonal)] += 2 * PENALTY * np.outer(momenta, momenta)
        return Hamiltonian(
            one_body,
            two_body,
            axis.hamiltonian.electrons,
            core_energy=axis.hamiltonian.core_energy + PENALTY * self._momentum**2,
            orbital_irreps=self._irreps + 1,
            four_fold=True,
        )

    def space(self) -> Determinants:
        """All determinants of the wanted L_z and irrep."""
        whole = full_space(len(self._irreps), self._axis.hamiltonian.electrons)
        alpha_momenta, alpha_irreps = self._labels(whole.alpha)
        beta_momenta, beta_irreps = self._labels(whole.beta)
        alpha, beta = np.nonzero(
            np.equal.outer(self._momentum - alpha_momenta, beta_momenta)
            & np.equal.outer(self._irrep ^ alpha_irreps, beta_irreps)
        )
        return Determinants(whole.alpha[alpha], whole.beta[beta], whole.orbitals)

    def own_part(self, states: WaveFunction) -> WaveFunction:
        """The determinants of a list that have the wanted L_z, and the states that lie in them."""
        space = states.determinants
        own = self._labels(space.alpha)[0] + self._labels(space.beta)[0] == self._momentum
        coefficients = states.coefficients[:, own]
        space = Determinants(space.alpha[own], space.beta[own], space.orbitals)
        return WaveFunction(space, coefficients[(coefficients**2).sum(axis=1) > 0.5])

    def in_real_orbitals(self, states: WaveFunction) -> WaveFunction:
        """The x or y components of states of the wanted L_z, as a list."""
        space = states.determinants
        (alpha, rows), (beta, columns) = map(distinct_strings, (space.alpha, space.beta))
        (alpha, alpha_ys, left), (beta, beta_ys, right) = map(self._expand, (alpha, beta))
        matrices = [
            left @ sparse.csr_matrix((state, (rows, columns))) @ right.T for state in states.coefficients
        ]
        used: Any = sum(abs(matrix) for matrix in matrices)
        rows, columns = used.nonzero()
        # Each iy brings a factor i, so the real part has the even numbers of y orbitals.
        ys = alpha_ys[rows] + beta_ys[columns]
        rows, columns, ys = (array[ys % 2 == self._is_y] for array in (rows, columns, ys))
        coefficients = np.array([np.ravel(matrix.sorted_indices()[rows, columns]) for matrix in matrices])
        coefficients *= (1 - (ys & 2)) / HALF_ROOT
        return WaveFunction(Determinants(alpha[rows], beta[columns], space.orbitals), coefficients)

    def _labels(self, strings: Strings) -> tuple[Integers, Integers]:
        """Each string's L_z, and its irrep."""
        distinct, places = distinct_strings(strings)
        occupied = occupations_of(distinct, len(self._irreps))
        irreps = np.bitwise_xor.reduce(occupied * self._irreps, axis=1)
        return (occupied @ self._axis.momenta)[places], irreps[places]

    def _expand(self, strings: Strings) -> tuple[Strings, Integers, Any]:
        """The strings of x and iy that these hold, their numbers of iy, and the matrix [those, these]."""
        occupied = occupations_of(strings, len(self._irreps))
        sources, values = np.arange(len(strings)), np.ones(len(strings))
        for x, y, sign in self._pairs:
            single = np.flatnonzero(occupied[:, x] != occupied[:, y])
            values[single] *= HALF_ROOT
            moved = occupied[single]
            moved[:, [x, y]] = moved[:, [y, x]]
            swaps = moved[:, min(x, y) + 1 : max(x, y)].sum(axis=1) + moved[:, x]
            occupied = np.concatenate([occupied, moved])
            sources = np.concatenate([sources, sources[single]])
            values = np.concatenate([values, values[single] * sign * (-1) ** swaps])
        real, targets = distinct_strings(strings_of(occupied))
        ys = occupations_of(real, len(self._irreps))[:, self._axis.momenta < 0].sum(axis=1)
        return real, ys, sparse.csr_matrix((values, (targets, sources)))
