"""Families of Hamiltonians on which an iterative solver tends to miss a root."""

from dataclasses import replace

import numpy as np
from models import Model, hubbard, random_model


def _electrons(rng, orbitals):
    count = int(rng.integers(orbitals - 3, orbitals + 3))
    beta = count // 2 - int(rng.random() < 0.15)
    return count - beta, beta


def _lattice(rng, length, legs):
    u = rng.choice([-4, 0.5, 2, 4, 8, 16])
    model = hubbard(length, _electrons(rng, length * legs), u, legs, periodic=legs == 1 or rng.random() < 0.5)
    return model.rotated(np.linalg.eigh(model.h)[1]) if rng.random() < 0.4 else model


def hubbard_ring(rng):
    return _lattice(rng, int(rng.integers(6, 10)), 1)


def hubbard_ladder(rng):
    return _lattice(rng, *[(3, 2), (4, 2), (4, 2), (3, 3)][rng.integers(4)])


def polyene(rng):
    """A Pariser–Parr–Pople ring in its Hückel orbitals: degenerate pairs, and low triplets."""
    sites = int(rng.integers(6, 10))
    ring = hubbard(sites, _electrons(rng, sites), 0)
    i, j = np.indices((sites, sites))
    distance = 2.6 * np.sin(np.pi * abs(i - j) / sites) / np.sin(np.pi / sites)
    repulsion = 1 / np.hypot(distance, 1 / 0.41)
    ring.eri[i, i, j, j] = repulsion
    h = rng.uniform(0.02, 0.1) * ring.h - np.diag(repulsion.sum(axis=1) - 0.2)
    return replace(ring, h=h).rotated(np.linalg.eigh(ring.h)[1])


def hund_shells(rng):
    """Two degenerate shells with Hund's exchange: high spin competes with the closed shell."""
    lower, upper = int(rng.integers(2, 5)), int(rng.integers(3, 6))
    one = np.eye(lower + upper)
    exchange = rng.uniform(0.02, 0.08)
    eri = 0.5 * np.einsum("pq,rs->pqrs", one, one)
    eri += exchange * (np.einsum("pr,qs->pqrs", one, one) + np.einsum("ps,qr->pqrs", one, one))
    h = np.diag([0] * lower + [rng.uniform(0, 0.3)] * upper)
    return Model(h, eri, _electrons(rng, lower + upper))


def symmetric(rng):
    """Random integrals with a point group, and orbital energies so close that the irreps interleave."""
    orbitals = int(rng.integers(7, 10))
    irreps = rng.integers(rng.choice([2, 4, 8]), size=orbitals)
    model = random_model(rng.integers(2**32), orbitals, _electrons(rng, orbitals), irreps)
    return replace(model, h=model.h * rng.choice([0.05, 0.3, 1]))


def fragments(rng):
    """Two like molecules far apart: each keeps its own charge and spin, which no orbital label shows."""
    half = 4
    part = random_model(rng.integers(2**32), half, (0, 0))
    eri = np.zeros([2 * half] * 4)
    for block in (slice(half), slice(half, None)):
        eri[block, block, block, block] = part.eri
    return Model(np.kron(np.eye(2), part.h * rng.choice([0.1, 1])), eri, _electrons(rng, 2 * half))


def _from_pyscf(rng, atoms, group, basis="6-31g"):
    from molecules.generate import Molecule, active_space
    from pyscf.data import elements

    charge = int(rng.choice([0, 0, 0, 1, -1]))
    electrons = sum(elements.charge(atom.split()[0]) for atom in atoms.split(";")) - charge
    orbitals = int(rng.integers(7, 10))
    frozen = max(0, (electrons - int(rng.integers(6, 11)) + 1) // 2)
    unpaired = electrons % 2 + 2 * int(rng.random() < 0.3)
    space = active_space(Molecule(atoms, basis, group, frozen, orbitals, unpaired, charge))
    # The orbitals may be those of a high-spin state; the space is the one with the least Ms.
    count = sum(space.electrons)
    return Model(space.h, space.eri, (count - count // 2, count // 2), space.core, space.irreps)


def atom(rng):
    return _from_pyscf(rng, f"{rng.choice(['B', 'C', 'N', 'O', 'F', 'Si', 'P', 'S'])} 0 0 0", "D2h")


def diatomic(rng):
    """From equilibrium to three times as long; radicals among them."""
    bonds = {"C C": 1.24, "N N": 1.1, "O O": 1.21, "B B": 1.59, "F F": 1.41, "C O": 1.13, "B N": 1.28}
    bonds |= {"Be O": 1.33, "Li F": 1.56, "C N": 1.17, "N O": 1.15, "O H": 0.97, "C H": 1.12, "N H": 1.04}
    pair = rng.choice(list(bonds))
    first, second = pair.split()
    length = bonds[pair] * rng.choice([1, 1.3, 1.7, 2.2, 3])
    return _from_pyscf(rng, f"{first} 0 0 0; {second} 0 0 {length}", "D2h" if first == second else "C2v")


def dihydride(rng):
    length, half_angle = rng.uniform(1, 2.8), rng.uniform(0.6, 1.5)
    y, z = length * np.sin(half_angle), length * np.cos(half_angle)
    return _from_pyscf(
        rng, f"{rng.choice(['Be', 'B', 'C', 'N', 'O'])} 0 0 0; H 0 {y} {z}; H 0 {-y} {z}", "C2v"
    )


def hydrogen_ring(rng):
    count = int(rng.integers(6, 9))
    radius = rng.uniform(0.8, 2.8) / (2 * np.sin(np.pi / count))
    angles = 2 * np.pi * np.arange(count) / count
    return _from_pyscf(rng, ";".join(f"H {radius * np.cos(a)} {radius * np.sin(a)} 0" for a in angles), "C1")


MODELS = [hubbard_ring, hubbard_ladder, polyene, hund_shells, symmetric, fragments, symmetric]
MOLECULES = [diatomic, atom, diatomic, dihydride, diatomic, atom, hydrogen_ring, diatomic]  # these need PySCF
