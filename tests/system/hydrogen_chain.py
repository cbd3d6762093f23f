"""A row of protons with one s function each, as a TREXIO file: a QMC input of any size, without PySCF."""

import libtrexio
import numpy as np

SPACING, EXPONENT = 1.8, 0.4


def nuclear_repulsion(atoms):
    return sum(1 / (SPACING * (a - b)) for a in range(atoms) for b in range(a))


def write_chain(path, atoms, electrons, determinants=0, stretch=1):
    """The orbitals are orthonormal unless `stretch` scales them. The determinants are the lowest and random
    others, with `electrons` of each spin."""
    places = SPACING * np.arange(atoms)
    overlaps = (np.pi / (2 * EXPONENT)) ** 1.5 * np.exp(-EXPONENT / 2 * (places - places[:, None]) ** 2)
    norms, orbitals = np.linalg.eigh(overlaps)
    fields = {
        "nucleus_num": atoms,
        "nucleus_charge": np.ones(atoms),
        "nucleus_coord": np.outer(places, [0, 0, 1]),
        "electron_up_num": electrons,
        "electron_dn_num": electrons,
        "basis_shell_num": atoms,
        "basis_prim_num": atoms,
        "basis_nucleus_index": np.arange(atoms),
        "basis_shell_ang_mom": np.zeros(atoms, int),
        "basis_shell_index": np.arange(atoms),
        "basis_exponent": np.full(atoms, EXPONENT),
        "basis_coefficient": np.ones(atoms),
        "ao_cartesian": 1,
        "ao_num": atoms,
        "ao_shell": np.arange(atoms),
        "mo_num": atoms,
        "mo_coefficient": stretch * (orbitals / np.sqrt(norms)).T[::-1],
        "mo_occupation": 2.0 * (np.arange(atoms) < electrons),
    }
    if determinants:
        rng = np.random.default_rng(0)
        occupied = rng.random((determinants, 2, atoms)).argsort()[..., :electrons]
        occupied[0] = np.arange(electrons)
        strings = np.unique((1 << occupied).sum(-1), axis=0)
        coefficients = rng.normal(size=len(strings)) / len(strings)
        coefficients[0] = 1
        fields |= {"determinant_list": strings, "determinant_coefficient": coefficients}
    return libtrexio.write(libtrexio.OLDEST, path, fields)
