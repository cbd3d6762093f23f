"""An active space by dense diagonalisation, from PySCF's H and S² and from the orbitals' own L_z."""

import functools

import numpy as np
from pyscf import fci, symm


def full_vector(vector, norb, nelec):
    """A selected vector as PySCF's matrix."""
    if not hasattr(vector, "determinants"):
        return np.asarray(vector)
    matrix = np.zeros([fci.cistring.num_strings(norb, count) for count in nelec])
    strings = vector.determinants.alpha, vector.determinants.beta
    places = [
        fci.cistring.strs2addr(norb, n, spin.astype(np.int64)) for n, spin in zip(nelec, strings, strict=True)
    ]
    matrix[tuple(places)] = vector
    return matrix


class DenseSpace:
    """At the present orbitals of `mc`, whose molecule lies along z."""

    def __init__(self, mc, nelec=None):
        self.mol, self.shape = mc.mol, (mc.ncas, tuple(nelec or mc.nelecas))
        self.h1, self.core = mc.get_h1eff()
        self.eri = mc.get_h2eff()
        self.orbitals = mc.mo_coeff[:, mc.ncore : mc.ncore + mc.ncas]

    def times_h(self, vector):
        absorbed = fci.direct_spin1.absorb_h1e(self.h1, self.eri, *self.shape, 0.5)
        return fci.direct_spin1.contract_2e(absorbed, vector, *self.shape) + self.core * vector

    def times_rotation(self, vector):
        """i L_z."""
        return fci.direct_nosym.contract_1e(self._generator, vector, *self.shape)

    @functools.cached_property
    def _generator(self):
        with self.mol.with_common_orig((0, 0, 0)):
            return self.orbitals.T @ self.mol.intor("int1e_cg_irxp")[2] @ self.orbitals

    def squared_momentum(self, vector):
        return np.sum(self.times_rotation(full_vector(vector, *self.shape)) ** 2)

    def second_order(self, vector):
        """The Epstein–Nesbet PT2 of a selected vector."""
        full, outside = full_vector(vector, *self.shape), full_vector(0 * vector + 1, *self.shape) == 0
        image = self.times_h(full)
        diagonal = fci.direct_spin1.make_hdiag(self.h1, self.eri, *self.shape).reshape(full.shape) + self.core
        return np.sum(image[outside] ** 2 / (np.vdot(full, image) - diagonal[outside]))

    def spectrum(self, wfnsym, multiplicity=None):
        """All energies of an irrep. Where the orbitals break L_z, of the states that are nearest to it."""
        number = symm.irrep_name2id(self.mol.groupname, wfnsym)
        energies, multiplicities, squares = self._states(number % 10)
        fits = np.full(len(energies), True) if multiplicity is None else multiplicities == multiplicity
        if self.mol.groupname in ("Dooh", "Coov"):
            fits &= abs(np.sqrt(squares) - abs(symm.basis.linearmole_irrep2momentum(number))) < 1
        return energies[fits]

    @functools.cache  # noqa: B019
    def _states(self, irrep):
        norb, nelec = self.shape
        orbsym = symm.label_orb_symm(self.mol, self.mol.irrep_id, self.mol.symm_orb, self.orbitals) % 10
        alpha, beta = (
            np.bitwise_xor.reduce(orbsym[fci.cistring.gen_occslst(range(norb), n)], 1) for n in nelec
        )
        inside = alpha[:, None] ^ beta == irrep
        basis = np.zeros((inside.sum(), *inside.shape))
        basis[:, inside] = np.eye(len(basis))
        if not len(basis):
            return np.zeros((3, 0))
        h = np.array([self.times_h(one)[inside] for one in basis])
        spin = np.array([fci.spin_op.contract_ss(one, norb, nelec)[inside] for one in basis])
        turned = np.array([self.times_rotation(one).ravel() for one in basis])
        momentum = turned @ turned.T
        # The small terms part degenerate states, and leave the vectors of the others alone.
        vectors = np.linalg.eigh(h + 1e-6 * spin + 1e-8 * momentum)[1]
        energies, spins, squares = (np.sum(vectors * (one @ vectors), axis=0) for one in (h, spin, momentum))
        order = np.argsort(energies)
        return energies[order], np.sqrt(1 + 4 * spins[order]).round(), abs(squares[order])
