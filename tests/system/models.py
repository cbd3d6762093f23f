"""Small Hamiltonians and determinant lists, and the files that hold them.

A list of determinants is a boolean array indexed by determinant, spin and orbital.
"""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Model:
    h: np.ndarray
    eri: np.ndarray  # (pq|rs)
    electrons: tuple[int, int]
    core: float = 0.0
    irreps: np.ndarray | None = None  # 0 to 7 for each orbital; products are XORs
    isym: int = 1

    @property
    def orbitals(self):
        return len(self.h)

    def reordered(self, order):
        irreps = None if self.irreps is None else self.irreps[order]
        return replace(
            self, h=self.h[np.ix_(order, order)], eri=self.eri[np.ix_(*[order] * 4)], irreps=irreps
        )

    def rotated(self, u):
        """The same Hamiltonian in the orbitals that are the columns of u, without labels."""
        eri = np.einsum("pqrs,pi,qj,rk,sl->ijkl", self.eri, u, u, u, u, optimize=True)
        return replace(self, h=u.T @ self.h @ u, eri=eri, irreps=None)


def random_model(seed, orbitals, electrons, irreps=None):
    """Like a molecule: rising orbital energies and a positive repulsion. It conserves `irreps`, if given."""
    rng = np.random.default_rng(seed)
    h = rng.normal(scale=0.05, size=(orbitals, orbitals))
    h = h + h.T + np.diag(np.linspace(-2, 1, orbitals))
    factors = rng.normal(scale=0.1 / np.sqrt(orbitals), size=(orbitals, orbitals, 2 * orbitals))
    factors = factors + factors.transpose(1, 0, 2)
    factors[:, :, 0] += 0.6 * np.eye(orbitals)
    eri = np.tensordot(factors, factors, (2, 2))
    if irreps is not None:
        irreps = np.asarray(irreps)
        pair = irreps[:, None] ^ irreps
        h, eri = h * (pair == 0), eri * (pair[:, :, None, None] == pair)
    return Model(h, eri, tuple(electrons), rng.normal(), irreps)


def hubbard(length, electrons, u, legs=1, periodic=True):
    """A chain, ring or ladder of length × legs sites, with hopping 1, in the site basis."""
    along = np.eye(length, k=1)
    if periodic and length > 2:
        along[-1, 0] = 1
    bonds = np.kron(along, np.eye(legs)) + np.kron(np.eye(length), np.eye(legs, k=1))
    sites = np.arange(length * legs)
    eri = np.zeros([len(sites)] * 4)
    eri[sites, sites, sites, sites] = u
    return Model(-(bonds + bonds.T), eri, tuple(electrons))


def write_fcidump(path, model):
    labels = np.zeros(model.orbitals, int) if model.irreps is None else model.irreps
    alpha, beta = model.electrons
    lines = [
        f" &FCI NORB={model.orbitals},NELEC={alpha + beta},MS2={alpha - beta},",
        f"  ORBSYM={','.join(str(label + 1) for label in labels)},",
        f"  ISYM={model.isym},",
        " &END",
    ]
    for p, q, r, s in np.argwhere(model.eri).tolist():
        if p >= q and r >= s and (p, q) >= (r, s):
            lines.append(f"{model.eri[p, q, r, s]:.17g} {p + 1} {q + 1} {r + 1} {s + 1}")
    lines += [f"{model.h[p, q]:.17g} {p + 1} {q + 1} 0 0" for p, q in np.argwhere(np.tril(model.h))]
    lines.append(f"{model.core:.17g} 0 0 0 0")
    return write_lines(path, lines)


def write_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return Path(path)


def write_determinants(path, determinants):
    letters = np.array(list("0ab2"))[determinants[:, 0] + 2 * determinants[:, 1]]
    return write_lines(path, map("".join, letters))


def write_strings(path, strings):
    return write_lines(path, map("".join, np.where(strings[:, ::-1], "1", "0")))


def parse_determinants(lines):
    return np.array([[[letter in spin for letter in line] for spin in ("2a", "2b")] for line in lines])


def all_strings(orbitals, electrons):
    choices = itertools.combinations(range(orbitals), electrons)
    return np.array([[p in chosen for p in range(orbitals)] for chosen in choices])


def product_space(alpha, beta):
    return np.stack([np.repeat(alpha, len(beta), axis=0), np.tile(beta, (len(alpha), 1))], axis=1)


def irreps_of(model, determinants):
    """Counted from 1, as sigmaq prints them."""
    return 1 + np.bitwise_xor.reduce((determinants[:, 0] ^ determinants[:, 1]) * model.irreps, axis=1)


def full_space(model, irrep=None):
    space = product_space(*(all_strings(model.orbitals, count) for count in model.electrons))
    return space if irrep is None else space[irreps_of(model, space) == irrep]


def random_list(seed, model, count):
    space = full_space(model)
    return space[np.random.default_rng(seed).permutation(len(space))[:count]]


def with_spin_partners(model, determinants):
    """Every determinant that has the orbital occupations of one in the list."""
    wanted = {row.tobytes() for row in determinants.sum(axis=1)}
    space = full_space(model)
    return space[[row.tobytes() in wanted for row in space.sum(axis=1)]]
