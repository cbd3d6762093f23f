"""PySCF's CASSCF of nitrogen, with full CI and then with selected CI in a larger active space."""

import sigmaq
from pyscf import gto, mcscf, scf

mol = gto.M(atom="N 0 0 0; N 0 0 1.098", basis="cc-pvdz", symmetry=True, verbose=0)
field = scf.RHF(mol).run()

small = mcscf.CASSCF(field, 6, 6)
small.fcisolver = sigmaq.FCISolver(mol)
print(f"energy {small.kernel()[0]:.8f}")

large = mcscf.CASSCF(field, 12, 10)
large.fcisolver = sigmaq.FCISolver(mol, max_dets=3000)
print(f"selected CI {large.kernel()[0]:.8f}")

(state,) = large.fcisolver.perturbation(large.ci)
if state.pt2 and state.full_ci:
    print(f"with PT2 {state.energy + state.pt2.value:.6f}")
    print(f"extrapolated {state.full_ci.value:.6f} +- {state.full_ci.error:.6f}")
