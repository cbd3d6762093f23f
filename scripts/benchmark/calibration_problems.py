"""Writes seeded problems that are small enough for full CI. Run it with a Python that has PySCF.

Usage: calibration_problems.py FOLDER SEED...

Each gives SEED.fcidump, and SEED.json with the states that are asked for and the share of the space that a
selection may use. Even seeds are weakly correlated, and odd ones strongly.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import ao2mo, gto, lo, mcscf, scf, symm
from pyscf.tools import fcidump

Random = np.random.Generator
SMALLEST_SPACE, LARGEST_SPACE = 40_000, 260_000  # determinants in one irrep
SMALLEST_SHARE, LARGEST_SHARE = 0.01, 0.2

# Near equilibrium, in ångström, with the number of unpaired electrons.
MOLECULES = {
    "H2O": ("O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587", 0),
    "NH3": ("N 0 0 0; H 0 0.938 0.381; H 0.812 -0.469 0.381; H -0.812 -0.469 0.381", 0),
    "CH4": ("C 0 0 0; H .63 .63 .63; H -.63 -.63 .63; H -.63 .63 -.63; H .63 -.63 -.63", 0),
    "N2": ("N 0 0 0; N 0 0 1.098", 0),
    "CO": ("C 0 0 0; O 0 0 1.128", 0),
    "HCN": ("H 0 0 -1.065; C 0 0 0; N 0 0 1.153", 0),
    "H2CO": ("C 0 0 0; O 0 0 1.205; H 0 0.943 -0.587; H 0 -0.943 -0.587", 0),
    "C2H4": ("C 0 0 .667; C 0 0 -.667; H 0 .92 1.23; H 0 -.92 1.23; H 0 .92 -1.23; H 0 -.92 -1.23", 0),
    "NH2": ("N 0 0 0; H 0 0.803 0.635; H 0 -0.803 0.635", 1),
    "CH2": ("C 0 0 0; H 0 0.989 0.425; H 0 -0.989 0.425", 2),
    "O2": ("O 0 0 0; O 0 0 1.208", 2),
}
WITH_BREAKABLE_BONDS = ["H2O", "NH3", "CH4", "N2", "CO", "HCN"]
VALENCE_ELECTRONS = {"Ti": 4, "V": 5, "Cr": 6, "Mn": 7}


@dataclass(frozen=True)
class Problem:
    name: str
    one_body: Any
    two_body: Any
    core: float
    electrons: tuple[int, int]
    irreps: list[int] | None = None

    def size(self) -> float:
        orbitals = len(self.one_body)
        in_all_irreps = comb(orbitals, self.electrons[0]) * comb(orbitals, self.electrons[1])
        return in_all_irreps / (1 << (len(set(self.irreps or [1])) - 1).bit_length())


def _halves(electrons: int) -> tuple[int, int]:
    return (electrons + 1) // 2, electrons // 2


def _in_orbitals(
    name: str, field: Any, orbitals: Any, active: int, electrons: int, labelled: bool
) -> Problem:
    space = mcscf.CASCI(field, active, _halves(electrons))
    one_body, core = space.get_h1eff(orbitals)
    two_body = ao2mo.restore(1, space.get_h2eff(orbitals), active)
    problem = Problem(name, one_body, two_body, core, _halves(electrons))
    if not labelled:
        return problem
    molecule, window = field.mol, orbitals[:, space.ncore : space.ncore + active]
    labels = symm.label_orb_symm(molecule, molecule.irrep_id, molecule.symm_orb, window)
    return replace(problem, irreps=[int(label) % 10 + 1 for label in labels])


def _localised(molecule: Any, orbitals: Any, blocks: list[range]) -> Any:
    orbitals = np.array(orbitals)
    for block in blocks:
        orbitals[:, block] = lo.cholesky_mos(orbitals[:, block])
        orbitals[:, block] = lo.Boys(molecule, orbitals[:, block]).set(init_guess=None).kernel()
    return orbitals


def _molecule(random: Random, names: list[str], stretch: tuple[float, float]) -> Problem:
    name, scale, is_local = random.choice(names), random.uniform(*stretch), random.random() < 0.5
    atoms, spin = MOLECULES[name]
    placed = [(symbol, scale * np.array(place)) for symbol, place in gto.format_atom(atoms)]
    basis = random.choice(["6-31g", "cc-pvdz"])
    molecule = gto.M(atom=placed, unit="bohr", basis=basis, spin=spin, symmetry=not is_local, verbose=0)
    field = scf.RHF(molecule).run(level_shift=0.2)
    valence = molecule.nelectron - 2 * int(sum(molecule.atom_charges() > 2))
    electrons = valence - 2 * int(random.integers(2))
    frozen, occupied = (molecule.nelectron - electrons) // 2, molecule.nelec[0]
    active = min(int(random.integers(10, 16)), molecule.nao - frozen)
    blocks = [range(frozen, occupied), range(occupied, frozen + active)]
    if scale > 1.5 and random.random() < 0.5:
        blocks = [range(frozen, frozen + active)]
    orbitals = _localised(molecule, field.mo_coeff, blocks) if is_local else field.mo_coeff
    name = f"{name} at {scale:.2f} of its size, {basis}, {'localised' if is_local else 'canonical'}"
    return _in_orbitals(name, field, orbitals, active, electrons, not is_local)


def _hydrogens(random: Random, spacings: tuple[float, float]) -> Problem:
    atoms, spacing = int(random.choice([10, 10, 11])), random.uniform(*spacings)
    is_ring, is_local = random.random() < 0.4, random.random() < 0.5
    along = np.arange(atoms) + random.choice([0, 0.05]) * random.normal(size=atoms)
    if is_ring:
        angles, radius = 2 * np.pi * along / atoms, spacing / 2 / np.sin(np.pi / atoms)
        places = [(radius * np.cos(angle), radius * np.sin(angle), 0) for angle in angles]
    else:
        places = [(0, 0, spacing * position) for position in along]
    molecule = gto.M(atom=[("H", place) for place in places], basis="sto-3g", spin=atoms % 2, verbose=0)
    field = scf.RHF(molecule).run(level_shift=0.2)
    orbitals = lo.orth_ao(molecule, "lowdin") if is_local else field.mo_coeff
    shape = "ring" if is_ring else "chain"
    name = f"H{atoms} {shape}, {spacing:.2f} Å, {'localised' if is_local else 'canonical'}"
    return _in_orbitals(name, field, orbitals, atoms, atoms, labelled=False)


def _hubbard(random: Random, repulsions: tuple[float, float]) -> Problem:
    sites, repulsion = int(random.choice([10, 10, 11])), random.uniform(*repulsions)
    shape = random.choice(["chain", "ring", "ladder"])
    bonds = [(i, i + 1) for i in range(sites - 1)] + ([(sites - 1, 0)] if shape == "ring" else [])
    if shape == "ladder":
        bonds = [(i, i + 2) for i in range(sites - 2)] + [(i, i + 1) for i in range(0, sites - 1, 2)]
    hopping = np.zeros((sites, sites))
    for i, j in bonds:
        hopping[i, j] = hopping[j, i] = -1
    is_local = random.random() < 0.5
    orbitals = np.eye(sites) if is_local else np.linalg.eigh(hopping)[1]
    two_body = repulsion * np.einsum("ip,iq,ir,is->pqrs", *[orbitals] * 4)
    electrons = sites - int(random.choice([0, 0, 1, 2]))
    name = f"Hubbard {shape}, {electrons} on {sites}, U = {repulsion:.1f}, {'sites' if is_local else 'bands'}"
    # An FCIDUMP leaves out zeros, and a band at zero would look like a missing integral.
    return Problem(
        name, orbitals.T @ hopping @ orbitals + 0.1 * np.eye(sites), two_body, 0, _halves(electrons)
    )


def _metal_dimer(random: Random) -> Problem:
    """The 3d orbitals, or those and the 4s, from the state of highest spin."""
    metal, distance = random.choice(list(VALENCE_ELECTRONS)), random.uniform(1.8, 3.0)
    is_local = random.random() < 0.5
    shells = ["3d"] if is_local and metal in ("Cr", "Mn") else ["3d", "4s"]
    atoms, spin = f"{metal} 0 0 0; {metal} 0 0 {distance}", 2 * min(VALENCE_ELECTRONS[metal], 6)
    molecule = gto.M(atom=atoms, basis="3-21g", spin=spin, symmetry="D2h", verbose=0)
    field = scf.RHF(molecule).run(level_shift=0.3)
    active = 2 * sum(1 if shell == "4s" else 5 for shell in shells)
    electrons = 10 if active == 10 else 2 * VALENCE_ELECTRONS[metal]
    frozen = (molecule.nelectron - electrons) // 2
    # Of the orbitals above the argon cores, those that lie most on the atoms' valence shells.
    minimal = molecule.copy().build(basis="minao")
    wanted = minimal.search_ao_label([f"{metal} {shell}" for shell in shells])
    cross = gto.intor_cross("int1e_ovlp", minimal, molecule)[wanted] @ field.mo_coeff
    weights = np.einsum("ap,ap->p", cross, cross)
    chosen = sorted(18 + np.argsort(-weights[18:])[:active])
    others = [p for p in range(molecule.nao) if p not in chosen]
    orbitals = field.mo_coeff[:, others[:frozen] + chosen + others[frozen:]]
    if is_local:
        orbitals = _localised(molecule, orbitals, [range(frozen, frozen + active)])
    name = f"{metal}2, {distance:.2f} Å, {active} orbitals, {'localised' if is_local else 'canonical'}"
    return _in_orbitals(name, field, orbitals, active, electrons, not is_local)


WEAK: list[Callable[[Random], Problem]] = [
    *[lambda random: _molecule(random, list(MOLECULES), (0.95, 1.2))] * 3,
    lambda random: _hydrogens(random, (0.8, 1.2)),
    lambda random: _hubbard(random, (0.5, 2.5)),
]
STRONG: list[Callable[[Random], Problem]] = [
    lambda random: _molecule(random, WITH_BREAKABLE_BONDS, (1.7, 2.5)),
    lambda random: _hydrogens(random, (1.6, 3.2)),
    lambda random: _hubbard(random, (6, 16)),
    _metal_dimer,
]


def write(folder: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    families = STRONG if seed % 2 else WEAK
    problem = families[seed // 2 % len(families)](random)
    while not SMALLEST_SPACE <= problem.size() <= LARGEST_SPACE:
        problem = families[seed // 2 % len(families)](random)
    alpha, beta = problem.electrons
    path, orbitals = folder / f"{seed}.fcidump", len(problem.one_body)
    shape = {"nuc": problem.core, "ms": alpha - beta, "orbsym": problem.irreps, "tol": 1e-12}
    fcidump.from_integrals(str(path), problem.one_body, problem.two_body, orbitals, alpha + beta, **shape)
    description = {
        "name": problem.name,
        "size": problem.size(),
        "share": float(np.exp(random.uniform(np.log(SMALLEST_SHARE), np.log(LARGEST_SHARE)))),
        "roots": int(random.choice([1, 1, 1, 1, 2, 3])),
        "multiplicity": alpha - beta + int(random.choice([1, 1, 3])) if random.random() < 0.25 else None,
    }
    path.with_suffix(".json").write_text(json.dumps(description))


if __name__ == "__main__":
    for word in sys.argv[2:]:
        write(Path(sys.argv[1]), int(word))
