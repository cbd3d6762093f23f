"""A Hamiltonian from arrays: a half-filled Hubbard ring of six sites, with U = 4t."""

import numpy as np
import sigmaq

hopping = -np.roll(np.eye(6), 1, axis=0)
repulsion = np.zeros((6, 6, 6, 6))
np.fill_diagonal(repulsion, 4.0)

hamiltonian = sigmaq.Hamiltonian(hopping + hopping.T, repulsion, electrons=(3, 3))
print(f"energy {sigmaq.solve(hamiltonian).energies[0]:.8f}")
