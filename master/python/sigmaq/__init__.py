"""The lowest states of configuration-interaction Hamiltonians, their density matrices, and QMC.

    result = sigmaq.solve("FCIDUMP", roots=3)
    result.energies, result.wave_function.densities(0).one_body

Energies are total energies in hartree, orbitals and states count from 0, and irreps from 1.
"""

from typing import TYPE_CHECKING

from sigmaq._native import InputError, core
from sigmaq.hamiltonian import Hamiltonian, read
from sigmaq.monte_carlo import QmcMeans, QmcResult, qmc, qmc_result
from sigmaq.solvers import Estimate, NotConvergedError, Result, State, Step, select, solve
from sigmaq.sqd import sci_solver
from sigmaq.wave_function import Densities, Determinants, WaveFunction

__version__: str = core.version()
__all__ = [
    "Densities",
    "Determinants",
    "Estimate",
    "Hamiltonian",
    "InputError",
    "NotConvergedError",
    "QmcMeans",
    "QmcResult",
    "Result",
    "State",
    "Step",
    "WaveFunction",
    "qmc",
    "qmc_result",
    "read",
    "sci_solver",
    "select",
    "solve",
]

if TYPE_CHECKING:
    from sigmaq.fci_solver import FCISolver as FCISolver
else:

    def __getattr__(name):
        """PySCF is needed only by those who ask for its solver."""
        if name != "FCISolver":
            raise AttributeError(f"module 'sigmaq' has no attribute {name!r}")
        from sigmaq.fci_solver import FCISolver

        return FCISolver
