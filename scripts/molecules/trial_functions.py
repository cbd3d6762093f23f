"""Writes the TREXIO files of the QMC checks and timings, and prints PySCF's answers as JSON.

usage: PYTHON_WITH_PYSCF trial_functions.py NAME OUTPUT
"""

import json
import runpy
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import gto, mcscf, scf

# By its path, as the package around it may not be built.
CONVERTER = Path(__file__).resolve().parents[2] / "master" / "python" / "sigmaq" / "from_pyscf.py"


@dataclass(frozen=True)
class Calculation:
    atoms: str  # in bohr
    basis: str
    active: tuple[int, int] | None = None  # orbitals and electrons of a CASSCF
    relaxes_orbitals: bool = True  # or else of a CASCI
    integrals: bool = False
    options: dict[str, Any] = field(default_factory=dict)


def water_cluster(count: int) -> str:
    """Molecules on a zigzag, 5.5 bohr apart."""
    places = [(4.5 * k, 3.2 * (k % 2), 0.4 * (k % 3)) for k in range(count)]
    return ";".join(
        f"O {x} {y} {z}; H {x + 1.43} {y} {z + 1.11}; H {x - 1.43} {y} {z + 1.11}" for x, y, z in places
    )


LITHIUM_HYDRIDE = "Li 0 0 0; H 0 0 3.015"
CALCULATIONS = {
    "he": Calculation("He", "cc-pvqz"),
    "h2": Calculation("H 0 0 0; H 0 0 1.4", "cc-pvtz"),
    "lih": Calculation(LITHIUM_HYDRIDE, "cc-pvtz"),
    "be": Calculation("Be", "cc-pvtz", (4, 2)),
    "be_ecp": Calculation("Be", "ccecp-cc-pvtz", (4, 2), options={"ecp": "ccecp"}),
    "lih_ci": Calculation(LITHIUM_HYDRIDE, "cc-pvtz", (8, 4)),
    "h2o_ecp": Calculation(water_cluster(1), "ccecp-cc-pvtz", options={"ecp": "ccecp"}),
    "h2o_ecp_ci": Calculation(water_cluster(1), "ccecp-cc-pvtz", (6, 6), options={"ecp": "ccecp"}),
    "h2o_ecp_dz": Calculation(water_cluster(1), "ccecp-cc-pvdz", integrals=True, options={"ecp": "ccecp"}),
    "spherical": Calculation(water_cluster(1), "cc-pvqz"),
    "cartesian": Calculation(water_cluster(1), "cc-pvqz", options={"cart": True}),
    "n2": Calculation("N 0 0 0; N 0 0 2.075", "cc-pvdz", integrals=True, options={"symmetry": "D2h"}),
    **{f"water_{count}": Calculation(water_cluster(count), "cc-pvdz") for count in (1, 2, 5)},
    "water_10": Calculation(water_cluster(10), "cc-pvdz", (12, 8), relaxes_orbitals=False),
}


def run(wanted: Calculation) -> Any:
    molecule = gto.M(atom=wanted.atoms, basis=wanted.basis, unit="bohr", verbose=0, **wanted.options)
    mean_field = scf.RHF(molecule)
    if molecule.natm > 10:  # these serve only for timings
        mean_field = mean_field.density_fit().set(conv_tol=1e-4)
    mean_field.run()
    if wanted.active is None:
        return mean_field
    return (mcscf.CASSCF if wanted.relaxes_orbitals else mcscf.CASCI)(mean_field, *wanted.active).run()


def orbital_fields(result: Any, points: Any) -> Any:
    """Value, gradient and Laplacian, for each point and each orbital that the electrons fill first."""
    values = result.mol.eval_gto("GTOval_cart_deriv2" if result.mol.cart else "GTOval_sph_deriv2", points)
    fields = np.stack([*values[:4], values[4] + values[7] + values[9]]) @ result.mo_coeff
    return fields[:, :, : result.mol.nelec[0]].transpose(1, 2, 0)


def main() -> None:
    name, output = sys.argv[1:]
    result = run(CALCULATIONS[name])
    runpy.run_path(str(CONVERTER))["write_trexio"](output, result, integrals=CALCULATIONS[name].integrals)
    points = np.random.default_rng(1).normal(size=(50, 3))
    fields = orbital_fields(result, points)
    print(json.dumps({"energy": float(result.e_tot), "points": points.tolist(), "fields": fields.tolist()}))


if __name__ == "__main__":
    main()
