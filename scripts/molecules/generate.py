"""Writes the integrals of the demo and the benchmark. Needs PySCF.

    python generate.py NAME FILE.gz

A rerun may mix degenerate orbitals: full CI keeps its energy, a list of determinants does not.
"""

import gzip
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import ao2mo, gto, mcscf, scf
from pyscf.tools import fcidump


@dataclass(frozen=True)
class Molecule:
    atoms: str  # in ångström
    basis: str
    group: str = "C1"  # D2h or a subgroup
    frozen: int = 0
    active: int | None = None
    unpaired: int = 0
    charge: int = 0


@dataclass(frozen=True)
class ActiveSpace:
    h: Any
    eri: Any  # (pq|rs), with four indices
    core: float
    electrons: tuple[int, int]
    irreps: Any  # Molpro's labels less one, so that products are XORs


MOLECULES = {
    "nh3_631g": Molecule(
        "N 0 0 0; H 0.9377 -0.3816 0; H -0.46885 -0.3816 0.81207; H -0.46885 -0.3816 -0.81207",
        "6-31g",
        "Cs",
        1,
    ),
    "ch2_ccpvdz": Molecule("C 0 0 0; H 0 0.989 0.421; H 0 -0.989 0.421", "cc-pvdz", "C2v", 1, unpaired=2),
    "nh2_631gs": Molecule("N 0 0 0; H 0 0.80 0.64; H 0 -0.84 0.61", "6-31g*", frozen=1, unpaired=1),
    "c2h2_631g": Molecule("C 0 0 0.602; C 0 0 -0.602; H 0 0 1.665; H 0 0 -1.665", "6-31g", "D2h", 2, 15),
    "o2_ccpvdz": Molecule("O 0 0 0; O 0 0 1.208", "cc-pvdz", "D2h", 2, unpaired=2),
    "cn_ccpvdz": Molecule("C 0 0 0; N 0 0 1.172", "cc-pvdz", "C2v", 2, unpaired=1),
    "h2co_631g": Molecule("C 0 0 0; O 0 0 1.21; H 0.15 0.94 -0.58; H 0.05 -0.98 -0.55", "6-31g", frozen=2),
    "h16_stretched": Molecule("; ".join(f"H 0 0 {1.8 * atom}" for atom in range(16)), "sto-3g"),
    "c2h4_ccpvdz": Molecule(
        "C 0 0 0.667; C 0 0 -0.667; H 0.1 0.92 1.23; H 0 -0.93 1.24; H 0 0.91 -1.25; H 0.05 -0.92 -1.23",
        "cc-pvdz",
        frozen=2,
    ),
}


def active_space(molecule: Molecule) -> ActiveSpace:
    """In restricted Hartree–Fock orbitals, the occupied ones first."""
    built = gto.M(
        atom=molecule.atoms,
        basis=molecule.basis,
        symmetry=molecule.group != "C1" and molecule.group,
        spin=molecule.unpaired,
        charge=molecule.charge,
        verbose=0,
    )
    field = scf.RHF(built).run(conv_tol=1e-11, max_cycle=200)
    count = min(molecule.active or built.nao, built.nao - molecule.frozen)
    electrons = (built.nelec[0] - molecule.frozen, built.nelec[1] - molecule.frozen)
    cas = mcscf.CASCI(field, count, electrons)
    h, core = cas.get_h1eff()
    eri = ao2mo.restore(1, ao2mo.restore(8, cas.get_h2eff(), count), count)
    irreps = np.zeros(count, int)
    if molecule.group != "C1":
        labels = np.array(fcidump.ORBSYM_MAP[built.groupname]) - 1
        irreps = labels[np.asarray(field.get_orbsym())[molecule.frozen :][:count]]
    pair = irreps[:, None] ^ irreps
    # The integrals that symmetry forbids hold rounding errors.
    return ActiveSpace(
        (h + h.T) / 2 * (pair == 0), eri * (pair[:, :, None, None] == pair), core, electrons, irreps
    )


def write(space: ActiveSpace, path: Path) -> None:
    alpha, beta = space.electrons
    isym = 1 + np.bitwise_xor.reduce(space.irreps[beta:alpha])
    with tempfile.NamedTemporaryFile() as plain:
        orbitals, labels = len(space.h), list(space.irreps + 1)
        eri = ao2mo.restore(8, space.eri, orbitals)
        fcidump.from_integrals(
            plain.name, space.h, eri, orbitals, alpha + beta, space.core, alpha - beta, labels, 1e-12
        )
        text = plain.read().replace(b"ISYM=1", b"ISYM=%d" % isym)
    path.write_bytes(gzip.compress(text, mtime=0))


if __name__ == "__main__":
    write(active_space(MOLECULES[sys.argv[1]]), Path(sys.argv[2]))
