"""Seeded cases of 30,000 to 500,000 determinants whose lowest states need not lie on the low diagonal."""

from dataclasses import replace
from math import comb

import lanczos
import models
import numpy as np
from models import Model

FEWEST, MOST = 30_000, 500_000
MOST_STRINGS = 13_000  # of one spin, which are all listed before some are drawn


def _filling(rng, orbitals):
    """Electrons that give a space large enough."""
    while True:
        beta = int(rng.integers(2, orbitals // 2 + 1))
        electrons = beta + int(rng.random() < 0.25), beta
        alphas, betas = (comb(orbitals, count) for count in electrons)
        if alphas * betas > FEWEST and alphas <= MOST_STRINGS:
            return electrons


def _with_sites(h, u, electrons):
    eri = np.zeros([len(h)] * 4)
    sites = np.arange(len(h))
    eri[sites, sites, sites, sites] = u
    return Model(h, eri, electrons)


def lattice(rng):
    """A Hubbard model in the site basis, perhaps disordered or with a repulsion between neighbours."""
    length, legs = [(10, 1), (12, 1), (14, 1), (5, 2), (6, 2), (4, 3), (4, 4), (4, 4), (5, 3)][
        rng.integers(9)
    ]
    u = rng.choice([-4, 1, 2, 4, 4, 8, 12])
    model = models.hubbard(length, _filling(rng, length * legs), u, legs, periodic=rng.random() < 0.7)
    i, j = np.nonzero(model.h)
    model.eri[i, i, j, j] = rng.choice([0, 0, 0.2 * u])
    h = model.h + np.diag(rng.normal(size=model.orbitals) * rng.choice([0, 0, 0.3, 2]))
    unit = rng.choice([1, 1, 0.05])
    return replace(model, h=unit * h, eri=unit * model.eri)


def impurity(rng):
    """One or two interacting orbitals, with Hund's exchange, on a bath that is a star or a chain."""
    orbitals, centres = int(rng.integers(10, 15)), int(rng.integers(1, 3))
    u, exchange = rng.uniform(1, 8), rng.uniform(0, 0.2)
    bath = np.arange(centres, orbitals)
    h = np.zeros((orbitals, orbitals))
    if rng.random() < 0.5:
        h[bath, bath % centres] = rng.uniform(0.1, 0.8, len(bath))
        levels = np.linspace(-2, 2, len(bath))
    else:
        h[bath, bath - centres] = rng.uniform(0.4, 1.2, len(bath))
        levels = rng.normal(scale=0.2, size=len(bath))
    h = h + h.T + np.diag([-u * (centres - 0.5)] * centres + list(levels))
    model = _with_sites(h, [u] * centres + [0] * len(bath), _filling(rng, orbitals))
    if centres == 2:
        model.eri[0, 0, 1, 1] = model.eri[1, 1, 0, 0] = u * (1 - 2 * exchange)
        for indices in (0, 1, 0, 1), (0, 1, 1, 0), (1, 0, 0, 1), (1, 0, 1, 0):
            model.eri[indices] = u * exchange
    return model


def far_bond(rng):
    """A chain whose sites rise in energy towards one bond, which is strong enough to compete."""
    sites = int(rng.integers(20, 30))
    hopping = np.full(sites - 1, rng.uniform(0.02, 0.15))
    top = rng.uniform(0.2, 1)
    hopping[-1] = top + rng.uniform(0, 0.6)
    h = (
        np.diag(np.minimum(top, np.linspace(0, 1.5 * top, sites)))
        - np.diag(hopping, 1)
        - np.diag(hopping, -1)
    )
    return _with_sites(h, rng.uniform(0.2, 1), (2 + int(sites < 23), 2))


def distant_clusters(rng):
    """Two clusters that exchange no electrons, or hardly any. The one with the higher sites hops more."""
    sites = int(rng.integers(10, 15))
    cut = int(rng.integers(3, sites - 3))
    h = np.zeros((sites, sites))
    for part, hopping in (slice(cut), rng.uniform(0.05, 0.5)), (slice(cut, None), rng.uniform(0.5, 1.5)):
        h[part, part] = hopping * models.hubbard(len(h[part]), (0, 0), 0).h
    h[cut, cut - 1] = h[cut - 1, cut] = rng.choice([0, 0, 1e-8, 1e-4])
    h += np.diag((np.arange(sites) >= cut) * rng.uniform(0, 2))
    return _with_sites(h, rng.uniform(1, 6), _filling(rng, sites))


def _molecule(rng, atoms, basis, orbitals, electrons, group="C1"):
    from molecules.generate import Molecule, active_space
    from pyscf.data import elements

    total = sum(elements.charge(atom.split()[0]) for atom in atoms.split(";"))
    frozen = max(0, (total - electrons + 1) // 2)
    unpaired = total % 2 + 2 * int(rng.random() < 0.2)
    space = active_space(Molecule(atoms, basis, group, frozen, orbitals, unpaired, 0))
    count = sum(space.electrons)
    return Model(space.h, space.eri, (count - count // 2, count // 2), space.core, space.irreps)


def _localised(model, sets):
    """Jacobi sweeps that raise Σ (pp|pp) within each set of orbitals."""
    for _ in range(4):
        for p, q in ((p, q) for chosen in sets for p in chosen for q in chosen if q < p):
            v = model.eri
            a = v[p, q, p, q] - (v[p, p, p, p] + v[q, q, q, q] - 2 * v[p, p, q, q]) / 4
            angle = np.arctan2(v[p, p, p, q] - v[q, q, p, q], -a) / 4
            u = np.eye(model.orbitals)
            u[np.ix_([p, q], [p, q])] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            model = model.rotated(u)
    return model


def molecule(rng):
    """In canonical orbitals, from equilibrium to a broken bond."""
    if rng.random() < 0.25:
        spots = rng.uniform(0.8, 2) * np.arange(10)[:, None] * [0, 0, 1] + rng.normal(scale=0.1, size=(10, 3))
        return _molecule(rng, ";".join(f"H {x} {y} {z}" for x, y, z in spots), "sto-3g", 10, 10)
    bonds = {"C C": 1.24, "N N": 1.1, "O O": 1.21, "C O": 1.13, "B N": 1.28, "Be O": 1.33, "C N": 1.17}
    pair = rng.choice(list(bonds))
    first, second = pair.split()
    atoms = f"{first} 0 0 0; {second} 0 0 {bonds[pair] * rng.choice([1, 1, 1.2, 1.5, 2])}"
    return _molecule(rng, atoms, "6-31g", int(rng.integers(10, 12)), 10, "D2h" if first == second else "C2v")


def localised_molecule(rng):
    """With all orbitals localised together, or the occupied and the empty ones apart."""
    model = molecule(rng)
    orbitals, filled = range(model.orbitals), model.electrons[0]
    return _localised(model, [orbitals] if rng.random() < 0.5 else [orbitals[:filled], orbitals[filled:]])


def distant_molecules(rng):
    parts = [
        ("Li", "H", 1.6),
        ("B", "H", 1.2),
        ("H", "F", 0.9),
        ("O", "H", 1),
        ("Be", "H", 1.3),
        ("N", "H", 1),
    ]
    atoms = []
    for x in 0, rng.choice([6, 12, 100]):
        first, second, length = parts[rng.integers(len(parts))]
        atoms += [f"{first} {x} 0 0", f"{second} {x} 0 {length * rng.choice([1, 1, 1.5, 2.2])}"]
    return _molecule(rng, ";".join(atoms), "6-31g", 11, 8)


MODELS = [lattice, impurity, lattice, far_bond, distant_clusters, lattice, impurity]
MOLECULES = [localised_molecule, molecule, distant_molecules]  # these need PySCF


def _some_strings(rng, model, size):
    """A random product of about that size, or the whole space if that is no larger."""
    alpha, beta = (models.all_strings(model.orbitals, count) for count in model.electrons)
    share = min(1, np.sqrt(size / len(alpha) / len(beta)))
    drawn = [rng.permutation(each)[: int(np.ceil(share * len(each)))] for each in (alpha, beta)]
    is_mirrored = model.electrons[0] == model.electrons[1] and rng.random() < 0.7
    return drawn[0], drawn[0] if is_mirrored else drawn[1]


def _in_pieces(rng, model, alpha, beta):
    """A few determinants of low orbital energy, and all that lie over two excitations from each of them."""
    energies = np.add.outer(alpha @ model.h.diagonal(), beta @ model.h.diagonal())
    rows, columns = np.unravel_index(np.argsort(energies, axis=None)[: rng.integers(1, 4)], energies.shape)
    marked = np.ones(energies.shape, bool)
    for row, column in zip(rows, columns, strict=True):
        marked &= np.add.outer((alpha & ~alpha[row]).sum(axis=1), (beta & ~beta[column]).sum(axis=1)) > 2
    marked[rows, columns] = True
    return marked


def _choose_space(rng, model, most):
    """Its name, its strings and, for a list, which of their products it holds."""
    whole = np.prod([comb(model.orbitals, count) for count in model.electrons])
    while True:
        kind = rng.choice(
            ["full", "random strings", "random list", "list in pieces"], p=[0.3, 0.35, 0.25, 0.1]
        )
        size = FEWEST * (most / FEWEST) ** (rng.random() ** 2)
        share = rng.uniform(0.3, 0.9) if kind == "random list" else 1
        alpha, beta = _some_strings(rng, model, whole if kind == "full" else size / share)
        count, marked = len(alpha) * len(beta), None
        if count > 2 * most:
            continue
        if "list" in kind:
            is_random = kind == "random list"
            marked = (
                rng.random((len(alpha), len(beta))) < share
                if is_random
                else _in_pieces(rng, model, alpha, beta)
            )
            count = marked.sum()
        if FEWEST <= count <= most:
            return f"{'full' if count == whole else kind}, {count} determinants", alpha, beta, marked


def make(seed, family, folder, most=MOST):
    """Writes a case's files, and returns its description, as hard_cases.make does."""
    rng = np.random.default_rng(seed)
    model = family(rng)
    while np.prod([comb(model.orbitals, count) for count in model.electrons]) < FEWEST:
        model = family(rng)
    name, alpha, beta, marked = _choose_space(rng, model, most)
    options = []
    if marked is not None:
        listed = models.product_space(alpha, beta)[marked.ravel()]
        options = ["--dets", models.write_determinants(folder / "dets", listed).name]
    elif not name.startswith("full"):
        options = ["--alpha-strings", models.write_strings(folder / "alpha", alpha).name]
        options += ["--beta-strings", models.write_strings(folder / "beta", beta).name]
    roots = int(rng.choice([1, 1, 1, 2, 3, 4]))
    models.write_fcidump(folder / "fcidump", model)
    return {
        "traits": [family.__name__, name],
        "arguments": ["fcidump", *options, "--roots", str(roots), "--threads", str(1 + seed % 2)],
        "energies": list(lanczos.lowest(model, alpha, beta, marked, roots)),
        "tolerance": 1e-5,
        "multiplicity": None,
        "irrep": None,
    }
