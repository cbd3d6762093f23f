"""What FCISolver hands to PySCF for a state in a selected space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigmaq._native import Floats
from sigmaq.wave_function import Determinants


@dataclass(frozen=True, eq=False)
class Selection:
    """What a space was selected for."""

    request: tuple[object, ...]
    one_body: Floats

    def still_serves(self, other: "Selection") -> bool:
        """A space that followed every small turn of the orbitals would keep CASSCF from converging."""
        return self.request == other.request and bool(abs(self.one_body - other.one_body).max() < 0.01)


class SelectedVector(np.ndarray):  # type: ignore[type-arg]
    """Coefficients of `determinants`. It is an array because PySCF passes only those on as guesses."""

    determinants: Determinants
    selection: Selection

    def __new__(
        cls, coefficients: Floats, determinants: Determinants, selection: Selection
    ) -> "SelectedVector":
        vector = coefficients.view(cls)
        vector.determinants, vector.selection = determinants, selection
        return vector

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, SelectedVector):
            self.__dict__.update(source.__dict__)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = array.view(np.ndarray)
        return (
            SelectedVector(plain, self.determinants, self.selection)
            if plain.shape == self.shape
            else plain[()]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SelectedVector, (np.asarray(self), self.determinants, self.selection)
