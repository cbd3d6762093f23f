"""Three states of an FCIDUMP, their density matrices, and a selected CI: solve.py FILE"""

import sys

import numpy as np
import sigmaq

hamiltonian = sigmaq.read(sys.argv[1], active=9)
result = sigmaq.solve(hamiltonian, roots=3)
for state in result.states:
    print(f"energy {state.energy:.8f}  <S²> {state.spin_squared:.2f}  irrep {state.irrep}")

densities = result.wave_function.densities(0)
print("natural occupations", np.linalg.eigvalsh(densities.one_body)[::-1].round(4))

selected = sigmaq.select(hamiltonian, max_dets=1000).states[0]
print(f"selected CI {selected.energy:.8f}  PT2 {selected.pt2}")
