"""Tells Σ from Δ, and Π from Φ, which share an irrep of the abelian subgroup that the solver works in."""

from typing import Any

import numpy as np
from pyscf import lib, symm
from pyscf.scf import hf_symm

from sigmaq._native import Floats
from sigmaq.hamiltonian import Hamiltonian
from sigmaq.wave_function import Densities


def _pair_rotations(hamiltonian: Hamiltonian, orbsym: Any) -> Floats:
    """For each pair of x and y orbitals, the generator of its rotation about the axis, up to a sign."""
    n = hamiltonian.orbitals
    partners = getattr(orbsym, "degen_mapping", None)
    if partners is None:
        partners = hf_symm.map_degeneracy(hamiltonian.one_body().diagonal(), np.asarray(orbsym))
    if sorted(partners) != list(range(n)):
        raise lib.exceptions.PointGroupSymmetryError(
            "the active space splits a degenerate pair: use D2h or C2v"
        )
    momenta = [symm.basis.linearmole_irrep2momentum(irrep) for irrep in orbsym]
    xs = [p for p in range(n) if momenta[p] > 0]
    rotations = np.zeros((len(xs), n, n))
    for rotation, x in zip(rotations, xs, strict=True):
        rotation[x, partners[x]], rotation[partners[x], x] = momenta[x], -momenta[x]
    return rotations


def axial_rotation(hamiltonian: Hamiltonian, orbsym: Any) -> Floats:
    """i L_z. The orbitals' signs are arbitrary, so each pair's is the one that leaves the integrals alone."""
    rotations = _pair_rotations(hamiltonian, orbsym)
    if len(rotations) < 2:
        return np.asarray(rotations.sum(axis=0))
    two_body = hamiltonian.two_body()
    probe = np.cos(np.outer(*[np.arange(1, hamiltonian.orbitals + 1)] * 2))  # any matrix without structure
    field = np.tensordot(two_body, probe)
    changes = np.array(
        [(a @ field - field @ a - np.tensordot(two_body, a @ probe - probe @ a)).ravel() for a in rotations]
    )
    return np.tensordot(np.sign(np.linalg.eigh(changes @ changes.T)[1][:, 0]), rotations, 1)


def has_momentum(densities: Densities, rotation: Floats, wfnsym: int) -> bool:
    """Whether <L_z²> is nearer to that of the irrep than to that of any other with its parity."""
    square = -np.vdot(rotation, np.tensordot(densities.two_body, rotation))
    square -= np.vdot(rotation @ rotation, densities.one_body)
    wanted = abs(symm.basis.linearmole_irrep2momentum(wfnsym))
    return all(abs(square - wanted**2) <= abs(square - other**2) for other in (wanted - 2, wanted + 2))
