"""What FCISolver hands to PySCF for a state in a selected space."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sigmaq._native import Floats, InputError
from sigmaq.wave_function import Determinants

if TYPE_CHECKING:
    from sigmaq.active_problem import Solution

PRODUCTS = {np.dot, np.vdot, np.inner, np.tensordot, np.einsum}


def _require_one_space(operands: Any) -> None:
    """Selections with one max_dets have one length, so NumPy would pair the wrong coefficients."""
    spaces = [one.determinants for one in operands if isinstance(one, SelectedVector)]
    for space in spaces[1:]:
        if not (np.array_equal(space.alpha, spaces[0].alpha) and np.array_equal(space.beta, spaces[0].beta)):
            raise InputError(
                "these selected vectors have different determinants: "
                "their overlap is the trace of trans_rdm1 over the number of electrons"
            )


class SelectedVector(np.ndarray):  # type: ignore[type-arg]
    """Coefficients of `determinants`. It is an array because PySCF passes only those on as guesses."""

    determinants: Determinants
    solution: "Solution"  # of which it is state number `root`
    root: int

    def __new__(
        cls, coefficients: Floats, determinants: Determinants, solution: "Solution", root: int
    ) -> "SelectedVector":
        vector = coefficients.view(cls)
        vector.determinants, vector.solution, vector.root = determinants, solution, root
        return vector

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, SelectedVector):
            self.__dict__.update(source.__dict__)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        _require_one_space(context[1] if context else ())
        plain = array.view(np.ndarray)
        return (
            SelectedVector(plain, self.determinants, self.solution, self.root)
            if plain.shape == self.shape
            else plain[()]
        )

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in PRODUCTS:
            _require_one_space(arguments)
        return super().__array_function__(function, types, arguments, options)

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other, out)

    def __reduce__(self) -> tuple[Any, ...]:
        return SelectedVector, (np.asarray(self), self.determinants, self.solution, self.root)
