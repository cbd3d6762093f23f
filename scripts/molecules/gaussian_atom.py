"""Helium with both electrons in one s orbital, as a TREXIO file, and its energies in closed form."""

import ctypes
import ctypes.util
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path

EXACT_ENERGY = -2.903724377
PLAIN = ("--jastrow", "none", "--no-cusp")  # the options with which VMC gives Helium.energy


@dataclass(frozen=True)
class Helium:
    """The orbital is exp(-zeta r), as its integral over Gaussians gives it on a grid of exponents."""

    zeta: float = 27 / 16

    def primitives(self) -> list[tuple[float, float]]:
        exponents = [0.1 * 3.0**k for k in range(8)]
        raw = [(a, math.exp(-(self.zeta**2) / (4 * a)) / math.sqrt(a)) for a in exponents]
        norm = sum(c * d * (math.pi / (a + b)) ** 1.5 for (a, c), (b, d) in product(raw, raw))
        return [(a, c / math.sqrt(norm)) for a, c in raw]

    @property
    def kinetic(self) -> float:
        pairs = product(self.primitives(), repeat=2)
        return float(
            sum(6 * c * d * a * b / (a + b) * (math.pi / (a + b)) ** 1.5 for (a, c), (b, d) in pairs)
        )

    @property
    def potential(self) -> float:
        density = [(a + b, c * d) for (a, c), (b, d) in product(self.primitives(), repeat=2)]
        repulsion = sum(c * d / (p * q * math.sqrt(p + q)) for (p, c), (q, d) in product(density, density))
        return float(2 * math.pi**2.5 * repulsion - 8 * math.pi * sum(c / p for p, c in density))

    @property
    def energy(self) -> float:
        return self.kinetic + self.potential

    def write(self, path: Path) -> Path:
        exponents = [exponent for exponent, _ in self.primitives()]
        coefficients = [coefficient for _, coefficient in self.primitives()]
        numbers = {"nucleus_num": 1, "electron_up_num": 1, "electron_dn_num": 1, "basis_shell_num": 1}
        numbers |= {"basis_prim_num": len(exponents), "ao_cartesian": 1, "ao_num": 1, "mo_num": 1}
        indices = {"basis_nucleus_index": [0], "basis_shell_ang_mom": [0], "ao_shell": [0]}
        indices["basis_shell_index"] = [0] * len(exponents)
        reals = {"nucleus_charge": [2.0], "nucleus_coord": [0.0] * 3, "basis_exponent": exponents}
        reals |= {"basis_coefficient": coefficients, "mo_coefficient": [1.0], "mo_occupation": [2.0]}
        fields: dict[str, object] = {
            **numbers,
            **{name: (ctypes.c_int32 * len(values))(*values) for name, values in indices.items()},
            **{name: (ctypes.c_double * len(values))(*values) for name, values in reals.items()},
        }
        library = ctypes.CDLL(ctypes.util.find_library("trexio"))
        library.trexio_open.restype = ctypes.c_void_p
        hdf5, status = 0, ctypes.c_int32()
        file = ctypes.c_void_p(library.trexio_open(bytes(path), ord("w"), hdf5, ctypes.byref(status)))
        codes = [getattr(library, f"trexio_write_{name}")(file, value) for name, value in fields.items()]
        if any([*codes, library.trexio_close(file)]):
            raise OSError(f"libtrexio cannot write {path}")
        return path
