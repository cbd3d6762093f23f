"""Electrons in orbitals, from a file or from arrays."""

import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sigmaq._native import Floats, InputError, Path, core, encoded, machines, real_array


def _flat_block(given: ArrayLike, orbitals: int) -> Floats:
    block = real_array(given, "two_body")
    is_square = block.ndim == 2 and block.shape[0] == block.shape[1]
    if not (block.ndim == 1 or is_square or block.shape == (orbitals,) * 4):
        raise InputError(f"two_body has the shape {block.shape}, which does not fit {orbitals} orbitals")
    return block.ravel()


def _by_spin(electrons: int | Sequence[int]) -> list[int]:
    if np.ndim(electrons) == 0:
        total = operator.index(cast(int, electrons))
        return [total - total // 2, total // 2]
    if np.shape(electrons) != (2,):
        raise InputError(f"electrons is {electrons}, but must be a number, or alpha's and beta's")
    return list(map(operator.index, cast(Sequence[int], electrons)))


class Hamiltonian:
    """H = core_energy + Σ h[p, q] E_pq + ½ Σ (pq|rs) p† r† s q. The arrays are copied.

    `two_body` is in chemists' order: with four indices, or packed 4-fold or 8-fold as PySCF packs it.
    For unrestricted orbitals, give (alpha, beta) and (alpha-alpha, alpha-beta, beta-beta).
    `electrons` is (alpha, beta), or their sum. `orbital_irreps` run from 1 to 8, as in an FCIDUMP.
    `four_fold` allows (pq|rs) to differ from (qp|rs), as it does for plane waves.
    """

    def __init__(
        self,
        one_body: ArrayLike,
        two_body: ArrayLike | Sequence[ArrayLike],
        electrons: int | Sequence[int],
        *,
        core_energy: float = 0.0,
        orbital_irreps: ArrayLike | None = None,
        four_fold: bool = False,
    ) -> None:
        h = real_array(one_body, "one_body")
        n = h.shape[-1] if h.ndim else 0
        if h.shape not in ((n, n), (2, n, n)):
            raise InputError(f"one_body has the shape {h.shape}, but must be a square matrix, or two")
        blocks: Any = two_body if h.ndim == 3 else [two_body]
        if h.ndim == 3 and len(blocks) != 3:
            raise InputError("with one_body for each spin, two_body must be three blocks")
        self._native = core.Hamiltonian(
            {
                "orbitals": n,
                "electrons": _by_spin(electrons),
                "one_body": list(h.reshape(h.ndim - 1, n * n)),
                "two_body": [_flat_block(block, n) for block in blocks],
                "core_energy": core_energy,
                "orbital_irreps": None if orbital_irreps is None else np.asarray(orbital_irreps).tolist(),
                "four_fold": four_fold,
            }
        )

    @classmethod
    def _around(cls, native: core.Hamiltonian) -> "Hamiltonian":
        hamiltonian = cls.__new__(cls)
        hamiltonian._native = native
        return hamiltonian

    def active_space(self, frozen: int = 0, active: int | None = None) -> "Hamiltonian":
        """Folds in the original's `frozen` lowest orbitals, and keeps the next `active` or all the rest."""
        return self._around(self._native.active_space(frozen, active))

    def with_spin_penalty(self, strength: float) -> "Hamiltonian":
        """H + strength × (S² − S(S + 1)) for S = |M_s|: it raises higher spins, and adds no determinants."""
        return self._around(self._native.with_spin_penalty(strength))

    def rotated(self, orbitals: ArrayLike) -> "Hamiltonian":
        """Over the columns of an orthogonal matrix that keeps the irreps apart, such as natural orbitals."""
        return self._around(self._native.rotated(real_array(orbitals, "orbitals").ravel().tolist()))

    @property
    def orbitals(self) -> int:
        return self._native.orbitals()

    @property
    def electrons(self) -> tuple[int, int]:
        alpha, beta = self._native.electrons()
        return alpha, beta

    @property
    def core_energy(self) -> float:
        return self._native.core_energy()

    @property
    def is_restricted(self) -> bool:
        return self._native.is_restricted()

    @property
    def orbital_irreps(self) -> list[int]:
        return self._native.orbital_irreps()

    @property
    def notes(self) -> list[str]:
        """What was assumed or ignored in reading the file."""
        return self._native.notes()

    def one_body(self) -> Floats:
        """A new (n, n) array, or (2, n, n) for unrestricted orbitals."""
        n = self.orbitals
        matrices = [np.asarray(self._native.one_body(spin)).reshape(n, n) for spin in range(2)]
        return matrices[0] if self.is_restricted else np.array(matrices)

    def two_body(self) -> Floats:
        """A new (n, n, n, n) array, or (3, n, n, n, n) for unrestricted orbitals."""

        def block(betas: int) -> Floats:
            return np.asarray(self._native.two_body(betas)).reshape((self.orbitals,) * 4)

        return block(0) if self.is_restricted else np.array([block(betas) for betas in range(3)])

    def __repr__(self) -> str:
        return f"<sigmaq.Hamiltonian: {self.electrons} electrons in {self.orbitals} orbitals>"


def read(
    path: Path, *, frozen: int = 0, active: int | None = None, memory: int | str | None = None
) -> Hamiltonian:
    """Reads an FCIDUMP, plain or gzip, or a TREXIO file. `frozen` and `active` are the command's."""
    whole = Hamiltonian._around(core.read(encoded(path), machines(memory=memory)))
    return whole if (frozen, active) == (0, None) else whole.active_space(frozen, active)
