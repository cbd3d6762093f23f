"""Determinants, states over them, and their density matrices."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmaq._native import Floats, InputError, Path, core, encoded, machines, real_array
from sigmaq.hamiltonian import Hamiltonian

Strings = NDArray[np.uint64]


def _strings(given: ArrayLike, orbitals: int, name: str) -> Strings:
    words = max(1, (orbitals + 63) // 64)
    # NumPy would turn a list with numbers on both sides of 2^63 into floats.
    array = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    if array.ndim != 1 and array.shape[1:] != (words,):
        raise InputError(f"{name} has the shape {array.shape}, but must be (strings,) or (strings, {words})")
    is_whole = all(hasattr(item, "__index__") for item in array.flat) if array.dtype == object else False
    if not (is_whole or array.dtype.kind in "iu") or (array < 0).any():
        raise InputError(f"{name} must hold whole numbers that are not negative, with bit p for orbital p")
    if is_whole or (array.ndim == 1 and words > 1):
        size = 8 * (words if array.ndim == 1 else 1)
        try:
            packed = b"".join(operator.index(item).to_bytes(size, "little") for item in array.flat)
        except OverflowError:
            raise InputError(f"a string of {name} reaches beyond the {orbitals} orbitals") from None
        array = np.frombuffer(packed, "<u8")
    return np.require(array, np.uint64, ["C", "A"]).reshape((-1,) if words == 1 else (-1, words))


class Determinants:
    """A list, in which determinant i is (alpha[i], beta[i]), or the `product` of all alpha with all beta.

    A string is a number with bit p set if orbital p is occupied. Beyond 64 orbitals it is kept as a row of
    64-bit words, lowest first. Phases are PySCF's: rising orbitals, and all alpha before all beta.

    Those that sigmaq returns know their orbitals: the Hamiltonian's, or the columns of `rotation` in terms of
    those. `solve`, `select` and `write` apply that rotation, and refuse orbitals that do not fit.
    """

    def __init__(self, alpha: ArrayLike, beta: ArrayLike, orbitals: int, *, product: bool = False) -> None:
        self.orbitals = operator.index(orbitals)
        self.alpha = _strings(alpha, self.orbitals, "alpha")
        self.beta = _strings(beta, self.orbitals, "beta")
        self.product = product
        self.rotation: Floats | None = None
        self._fingerprint = b""

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one state's coefficients."""
        return (len(self.alpha), len(self.beta)) if self.product else (len(self.alpha),)

    def __len__(self) -> int:
        return len(self.alpha) * (len(self.beta) if self.product else 1)

    def __repr__(self) -> str:
        return f"<sigmaq.Determinants: {' × '.join(map(str, self.shape))} over {self.orbitals} orbitals>"

    def _fields(self) -> dict[str, Any]:
        strings = {
            name: _strings(getattr(self, name), self.orbitals, name).ravel() for name in ("alpha", "beta")
        }
        rotation = real_array([] if self.rotation is None else self.rotation, "rotation").ravel()
        origin = {"fingerprint": self._fingerprint, "rotation": rotation}
        return {"orbitals": self.orbitals, "is_product": self.product, **strings, **origin}


@dataclass(frozen=True, eq=False)
class Densities:
    """Reduced density matrices in PySCF's conventions."""

    one_body_by_spin: tuple[Floats, ...]  # alpha, beta: [p, q] = <bra| q† p |ket>
    # alpha-alpha, alpha-beta, beta-beta: [p, q, r, s] = <bra| p† r† s q |ket>. Empty at order 1.
    two_body_by_spin: tuple[Floats, ...]

    @property
    def one_body(self) -> Floats:
        return self.one_body_by_spin[0] + self.one_body_by_spin[1]

    @property
    def two_body(self) -> Floats:
        alpha, mixed, beta = self._blocks()
        return alpha + beta + mixed + mixed.transpose(2, 3, 0, 1)

    @property
    def spin_squared(self) -> float:
        """<S²> of a normalised state in restricted orbitals."""
        alpha, beta = (matrix.trace() for matrix in self.one_body_by_spin)
        return float((alpha - beta) ** 2 / 4 + (alpha + beta) / 2 - np.einsum("pqqp", self._blocks()[1]))

    def _blocks(self) -> tuple[Floats, ...]:
        if not self.two_body_by_spin:
            raise InputError("two-particle matrices need order=2")
        return self.two_body_by_spin


class WaveFunction:
    """States over one set of determinants: `coefficients[k]` is state k, with the determinants' shape."""

    def __init__(
        self,
        determinants: Determinants,
        coefficients: ArrayLike,
        energies: ArrayLike = (),
        orbital_labels: Sequence[int] = (),
    ) -> None:
        states = real_array(coefficients, "coefficients")
        if determinants.shape not in (states.shape, states.shape[1:]):
            raise InputError(
                f"the coefficients have the shape {states.shape}, but a state's must be {determinants.shape}"
            )
        self.determinants = determinants
        self.coefficients = states[None] if states.shape == determinants.shape else states
        self.energies = real_array(energies, "energies")
        self.orbital_labels = list(orbital_labels)  # symmetries that the solver found; they only save time

    @classmethod
    def read(cls, path: Path, hamiltonian: Hamiltonian) -> "WaveFunction":
        """Any file that the command's --dets or --guess takes. A bare list gives no states."""
        return cls._from_fields(core.read_wave_function(encoded(path), hamiltonian._native))

    def write(self, path: Path, hamiltonian: Hamiltonian) -> None:
        """As the command's --output does: TREXIO if the name ends in .h5 or .trexio."""
        core.write_wave_function(encoded(path), self._fields(), hamiltonian._native)

    def densities(
        self,
        bra: int = 0,
        ket: int | None = None,
        *,
        order: int = 2,
        threads: int | None = None,
        memory: int | str | None = None,
        job_file: Path | None = None,
        local_work: bool = True,
    ) -> Densities:
        """The matrices of a state, or between two. Order 1 leaves out the costly two-particle ones."""
        count = len(self.coefficients)
        states = list(dict.fromkeys([bra, bra if ket is None else ket]))
        if not all(-count <= state < count for state in states):
            raise InputError(f"there is no state {max(states, key=abs)}: the wave function has {count}")
        fields = self._fields(states) | {"energies": None}
        one, two = core.densities(
            fields, 0, len(states) - 1, order, machines(threads, memory, job_file, local_work)
        )
        n = self.determinants.orbitals
        return Densities(
            tuple(np.asarray(matrix).reshape(n, n) for matrix in one),
            tuple(np.asarray(block).reshape(n, n, n, n) for block in two if order == 2),
        )

    def __repr__(self) -> str:
        return f"<sigmaq.WaveFunction: coefficients of the shape {self.coefficients.shape}>"

    def _fields(self, states: Sequence[int] | None = None) -> dict[str, Any]:
        chosen = [self.coefficients[state] for state in states or range(len(self.coefficients))]
        return self.determinants._fields() | {
            "coefficients": [real_array(state, "coefficients").ravel() for state in chosen],
            "energies": np.ravel(self.energies).tolist(),
            "orbital_labels": self.orbital_labels,
        }

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> "WaveFunction":
        words = (fields["orbitals"] + 63) // 64
        alpha, beta = (np.asarray(fields[spin]).reshape(-1, words) for spin in ("alpha", "beta"))
        determinants = Determinants(alpha, beta, fields["orbitals"], product=fields["is_product"])
        determinants._fingerprint = fields["fingerprint"]
        if fields["rotation"]:
            determinants.rotation = np.reshape(fields["rotation"], (determinants.orbitals, -1))
        states = [np.asarray(state) for state in fields["coefficients"]]
        stacked = states[0] if len(states) == 1 else np.array(states)
        coefficients = stacked.reshape(len(states), *determinants.shape)
        return cls(determinants, coefficients, fields["energies"], fields["orbital_labels"])
