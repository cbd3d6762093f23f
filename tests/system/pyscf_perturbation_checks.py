"""sigmaq.FCISolver's PT2 and extrapolation: pyscf_perturbation_checks.py NAME runs check_NAME."""

import pickle
import sys

import numpy as np
import sigmaq
from numpy.testing import assert_raises_regex
from pyscf import fci, mcscf
from pyscf_checks import METHYLENE, close, mean_field, run_documented
from pyscf_exact import DenseSpace, full_vector


def full_ci_near(dense, vector):
    """The eigenvalue whose state the vector approximates, by Lanczos from it with PySCF's H."""
    basis, images = [full_vector(vector, *dense.shape).ravel()], []
    for _ in range(40):
        images.append(np.ravel(dense.times_h(basis[-1])))
        step = images[-1]
        for _ in range(2):
            step = step - np.dot(basis, step) @ basis
        basis.append(step / np.linalg.norm(step))
    energies, vectors = np.linalg.eigh(np.inner(basis[:-1], images))
    return energies[abs(vectors[0]).argmax()]


def assert_near_full_ci(state, exact):
    """The PT2 and the extrapolation each give what is missing, to a tenth."""
    missing = state.energy - exact
    assert missing > 1e-5
    close(state.energy + state.pt2.value, exact, 0.1 * missing)
    close(state.full_ci.value, exact, 3 * state.full_ci.error)
    close(state.full_ci.value, exact, 0.1 * missing)


def check_the_documented_recipe_gives_the_singlet_sigma_state_of_oxygen():
    mc = run_documented("perturbation(mc.ci)")
    (state,) = mc.fcisolver.perturbation(mc.ci)
    assert state.energy == mc.e_tot
    peer = mcscf.CASCI(mc._scf, mc.ncas, mc.nelecas).set(wfnsym="A1g")
    peer.fcisolver = fci.direct_spin0_symm.FCISolver().set(
        orbsym=mc.fcisolver.orbsym % 10, wfnsym=0, nroots=2
    )
    delta, sigma = peer.kernel(mc.mo_coeff)[0]
    assert sigma - delta > 0.01
    assert_near_full_ci(state, sigma)
    close(state.pt2.value, DenseSpace(mc).second_order(mc.ci), 0.02 * abs(state.pt2.value))
    (further,) = mc.fcisolver.perturbation(mc.ci, max_dets=20_000)
    close(further.pt2, state.pt2)
    assert further.full_ci.error < state.full_ci.error / 2
    close(further.full_ci.value, sigma, 3 * further.full_ci.error)


def check_the_pt2_is_that_of_each_vector_whatever_its_spin_and_irrep():
    """Methylene's triplet lies below its singlets."""
    field = mean_field(METHYLENE, symmetry=True)

    def solver(wfnsym="A1", **attributes):
        return sigmaq.FCISolver(field.mol, max_dets=600).set(wfnsym=wfnsym, **attributes)

    def casscf():
        return mcscf.CASSCF(field, 9, 6).set(fcisolver=solver())

    mix = [solver(multiplicity=1, nroots=2), solver("B1", spin=2)]
    for mc, electrons in [
        (casscf().set(wfnsym="B1").fix_spin_(ss=0), [(3, 3)]),
        (casscf().fix_spin_(ss=0).state_specific_(1), [(3, 3)]),
        (casscf().state_average([0.7, 0.3]), [(3, 3)] * 2),
        (casscf().state_average_mix(mix, [0.25, 0.25, 0.5]), [(3, 3), (3, 3), (4, 2)]),
    ]:
        vectors = pickle.loads(pickle.dumps(mc.run().ci))
        states = mc.fcisolver.perturbation(vectors, pt2_error=0)
        close([state.energy for state in states], getattr(mc, "e_states", [mc.e_tot]), 1e-12)
        for state, vector, nelec in zip(
            states, vectors if len(states) > 1 else [vectors], electrons, strict=True
        ):
            dense = DenseSpace(mc, nelec)
            close(state.pt2, (dense.second_order(vector), 0))
            assert_near_full_ci(state, full_ci_near(dense, vector))


def check_delta_and_phi_states_get_their_own_pt2():
    field = mean_field("C 0 0 0; C 0 0 1.3", symmetry=True)
    for wfnsym, roots in [("E2gy", 2), ("E3ux", 1)]:
        results = [mcscf.CASCI(field, 11, 8) for _ in range(2)]
        for mc, max_dets in zip(results, (1000, None), strict=True):
            mc.fcisolver = sigmaq.FCISolver(field.mol, max_dets=max_dets, multiplicity=1)
            mc.fcisolver.set(wfnsym=wfnsym, nroots=roots)
            mc.kernel()
        selected, full = results
        states = selected.fcisolver.perturbation(selected.ci)
        close([state.energy for state in states], np.ravel(selected.e_tot), 1e-12)
        for state, exact in zip(states, np.ravel(full.e_tot), strict=True):
            assert_near_full_ci(state, exact)
    assert_raises_regex(sigmaq.InputError, "selected CI", full.fcisolver.perturbation, full.ci)


def check_the_pt2_belongs_to_the_reported_energies_after_natorb():
    field = mean_field(METHYLENE)
    for prepare in (lambda mc: mc, lambda mc: mc.state_average([0.5, 0.5])):
        found = []
        for natorb in (False, True):
            mc = mcscf.CASCI(field, 9, 6).set(natorb=natorb)
            mc.fcisolver = sigmaq.FCISolver(field.mol, max_dets=500, multiplicity=1)
            mc = prepare(mc).run()
            states = mc.fcisolver.perturbation(mc.ci)
            close(np.mean([state.energy for state in states]), mc.e_tot, 1e-12)
            found.append([state.pt2 for state in states])
        close(*found)
        occupations = mc.fcisolver.make_rdm1(mc.ci, 9, 6)
        close(occupations, np.diag(mc.mo_occ[1:10]), 0.01)


if __name__ == "__main__":
    globals()[f"check_{sys.argv[1]}"]()
