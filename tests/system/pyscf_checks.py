"""sigmaq.FCISolver and sigmaq.sci_solver beside PySCF's own solvers: pyscf_checks.py NAME runs check_NAME."""

import collections
import functools
import io
import pickle
import re
import sys
import types
from pathlib import Path

import numpy as np
import sigmaq
from numpy.testing import assert_allclose, assert_raises_regex
from pyscf import fci, gto, mcscf, mrpt, scf
from pyscf_exact import full_vector

WATER = "O 0 0 0.1; H 0 0.8 -0.5; H 0 -0.8 -0.5"
METHYLENE = "C 0 0 0.1; H 0 0.99 -0.33; H 0 -0.99 -0.33"
NITROGEN = "N 0 0 0; N 0 0 1.2"


def close(ours, theirs, tolerance=1e-7):
    assert np.shape(ours) == np.shape(theirs), (np.shape(ours), np.shape(theirs))
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def mean_field(atoms, basis="6-31g", **options):
    return scf.RHF(gto.M(atom=atoms, basis=basis, verbose=0, **options)).run(conv_tol=1e-11)


def both(field, *space, method=mcscf.CASSCF, prepare=lambda mc: mc, **options):
    """Our calculation and PySCF's, both converged."""
    pair = [method(field, *space), method(field, *space)]
    pair[0].fcisolver = sigmaq.FCISolver(field.mol, **options)
    pair[1].fcisolver.conv_tol = 1e-12
    pair = [prepare(mc) or mc for mc in pair]
    for mc in pair:
        mc.conv_tol = 1e-9
        mc.kernel()
        assert getattr(mc, "converged", True)
    return pair


def active_integrals(field, *space):
    mc = mcscf.CASCI(field, *space)
    return mc.get_h1eff()[0], mc.get_h2eff(), mc.ncas, mc.nelecas


def run_documented(phrase):
    """Runs the example of docs/python.md that has the phrase, and returns its `mc`."""
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    (code,) = [block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if phrase in block]
    names = {"gto": gto, "mcscf": mcscf, "scf": scf, "sigmaq": sigmaq}
    exec(code, names)
    return names["mc"]


def check_casscf_of_a_singlet_gives_pyscfs_energy_gradient_natural_orbitals_and_nevpt2():
    ours, theirs = both(mean_field(NITROGEN), 6, 6, prepare=lambda mc: mc.set(natorb=True))
    close(ours.e_tot, theirs.e_tot)
    close(ours.mo_occ, theirs.mo_occ, 1e-4)
    close(ours.mo_energy, theirs.mo_energy, 1e-4)
    close(ours.Gradients().kernel(), theirs.Gradients().kernel(), 1e-5)
    close(mrpt.NEVPT(ours).kernel(), mrpt.NEVPT(theirs).kernel(), 1e-5)
    ours.stdout = io.StringIO()
    close(ours.analyze(verbose=4), theirs.analyze(), 1e-4)
    assert "[0 1 2]" in ours.stdout.getvalue()


def check_casscf_of_a_triplet_gives_pyscfs_energy_with_and_without_symmetry():
    for symmetry in (False, True):
        ours, theirs = both(mean_field(METHYLENE, spin=2, symmetry=symmetry), 6, 6)
        close(ours.e_tot, theirs.e_tot)
        close(ours.make_rdm1s(), theirs.make_rdm1s(), 1e-4)
        close(ours.fcisolver.spin_square(ours.ci, 6, ours.nelecas), (2, 3))


def check_a_three_state_average_gives_pyscfs_energies_and_the_gradient_of_a_state():
    ours, theirs = both(mean_field(METHYLENE), 6, 6, prepare=lambda mc: mc.state_average([1 / 3] * 3))
    close(ours.e_tot, theirs.e_tot)
    close(ours.e_states, theirs.e_states, 1e-5)
    close(ours.Gradients().kernel(state=1), theirs.Gradients().kernel(state=1), 1e-4)


def check_fix_spin_and_state_specific_choose_pyscfs_states():
    field = mean_field(METHYLENE)
    for prepare, square in [
        (lambda mc: mc.fix_spin_(shift=0.5, ss=0), 0),
        (lambda mc: mc.fix_spin_(shift=0.5, ss=2), 2),
        (lambda mc: mc.state_specific_(1), 0),
        (lambda mc: mc.fix_spin_(shift=0.5).state_average([0.5, 0.5]), 0),
    ]:
        ours, theirs = both(field, 4, 4, prepare=prepare)
        close(ours.e_tot, theirs.e_tot)
        close(ours.fcisolver.spin_square(ours.ci, 4, 4)[0], square, 1e-6)


def check_a_mix_of_spins_and_irreps_gives_pyscfs_energies():
    field = mean_field(METHYLENE, symmetry=True)
    found = []
    selecting = functools.partial(sigmaq.FCISolver, max_dets=1000)
    for kind in (fci.direct_spin1_symm.FCISolver, sigmaq.FCISolver, selecting):
        singlets = fci.addons.fix_spin_(kind(field.mol).set(wfnsym="A1", nroots=2), shift=0.5, ss=0)
        triplet = kind(field.mol).set(wfnsym="B1", spin=2)
        mc = mcscf.CASSCF(field, 6, 6).state_average_mix([singlets, triplet], [0.25, 0.25, 0.5])
        found.append(mc.run(conv_tol=1e-9, natorb=True))
        assert mc.converged
        close(mc.e_tot, found[0].e_tot)
        close(mc.e_states, found[0].e_states, 1e-5)
        close(mc.make_rdm1(), found[0].make_rdm1(), 1e-4)
    assert [vector.shape for vector in found[1].ci] == [(20, 20), (20, 20), (15, 15)]


def check_a_triplet_below_the_singlet_is_found_and_mentioned():
    field = mean_field(METHYLENE)
    problem = active_integrals(field, 8, 6)
    solver = sigmaq.FCISolver(field.mol).set(verbose=2, stdout=io.StringIO())
    energy, vector = solver.kernel(*problem)
    close(energy, fci.direct_spin1.FCI().kernel(*problem[:3], (4, 2))[0])
    assert "fix_spin_" in solver.stdout.getvalue()
    singlet = sigmaq.FCISolver(multiplicity=1).kernel(*problem, ci0=vector)[0]
    close(singlet, fci.direct_spin0.FCI().kernel(*problem)[0])


def check_sigma_and_delta_states_are_told_apart_whatever_the_signs_of_the_orbitals():
    """The lowest singlets of stretched C2 in D2h's Ag are Σ, Δ and Σ."""
    field = scf.RHF(gto.M(atom="C 0 0 0; C 0 0 1.7", basis="6-31g", symmetry=True, verbose=0))
    field.run(irrep_nelec={"E1ux": 2, "E1uy": 2}, conv_tol=1e-11)
    mc = mcscf.CASCI(field, 8, 8)
    h1, core = mc.get_h1eff()
    peer = fci.direct_spin0_symm.FCISolver().set(orbsym=field.get_orbsym()[2:10] % 10, wfnsym=0)
    energies = peer.kernel(h1, mc.get_h2eff(), 8, 8, ecore=core, nroots=4, tol=1e-12)[0]
    for seed in range(3):
        orbitals = field.mo_coeff * np.random.default_rng(seed).choice([-1, 1], field.mol.nao)
        for wfnsym, nroots, expected in [("A1g", 2, energies[[0, 2]]), ("E2gx", 1, energies[1])]:
            mc = mcscf.CASCI(field, 8, 8)
            mc.fcisolver = sigmaq.FCISolver(field.mol, multiplicity=1).set(wfnsym=wfnsym, nroots=nroots)
            close(mc.kernel(orbitals)[0], expected)


def check_vectors_and_every_kind_of_density_matrix_are_pyscfs():
    h1, eri, norb, _ = active_integrals(mean_field(WATER), 6, 6)
    ours, theirs = sigmaq.FCISolver(), fci.direct_spin1.FCI()
    for nelec in [(3, 3), (4, 2), (2, 3), (2, 0)]:
        energies, vectors = ours.kernel(h1, eri, norb, nelec, nroots=2, ecore=1.5)
        expected, their_vectors = theirs.kernel(h1, eri, norb, nelec, nroots=2, ecore=1.5)
        close(energies, expected)
        close(abs(np.vdot(vectors[1], their_vectors[1])), 1)
        close(ours.energy(h1, eri, vectors[0], norb, nelec) + 1.5, expected[0])
        bra, ket = np.random.default_rng(0).normal(size=(2, *vectors[0].shape))
        for name in ("rdm1", "rdm1s", "rdm12", "rdm12s"):
            for method, states in (
                ("make_" + name, [np.asfortranarray(ket)]),
                ("trans_" + name, [bra, ket.ravel()]),
            ):
                for options in [{}, {"reorder": False}] if "12" in name else [{}]:
                    found, wanted = (
                        getattr(one, method)(*states, norb, nelec, **options) for one in (ours, theirs)
                    )
                    for left, right in zip(found, wanted, strict=True):
                        close(left, right, 1e-9)


def check_guesses_of_every_kind_and_a_cap_are_taken_as_pyscf_gives_them():
    problem = active_integrals(mean_field(WATER), 8, 8)
    solver = sigmaq.FCISolver()
    energy, vector = solver.kernel(*problem)
    for ci0 in (
        True,
        [False, True],
        vector.ravel(),
        [vector, None],
        0 * vector,
        np.ones((3, 3)),
        vector[None],
    ):
        close(solver.kernel(*problem, ci0=ci0)[0], energy)
    close(solver.kernel(*problem, ci0=-vector)[1], -vector, 1e-4)
    solver.set(verbose=2, stdout=io.StringIO())
    capped, rough = solver.kernel(*problem, max_cycle=2, nroots=3)
    assert "has not converged" in solver.stdout.getvalue()
    assert not solver.converged and capped[0] > energy + 1e-6 and len(rough) == 3
    close(solver.energy(*problem[:2], rough[0], *problem[2:]), capped[0])
    assert_raises_regex(sigmaq.InputError, "no orbsym", solver.kernel, *problem, wfnsym="B1")
    assert_raises_regex(sigmaq.InputError, "shape", solver.make_rdm1, vector[1:], *problem[2:])
    assert_raises_regex(
        sigmaq.InputError, "max_dets", solver.kernel, np.eye(30), np.zeros((465, 465)), 30, 24
    )


def check_two_step_second_order_and_unrestricted_methods_give_pyscfs_energies():
    # Not water's (4, 4): its symmetric solution is a saddle, which only rounding errors lead away from.
    field = mean_field(NITROGEN)
    expected = mcscf.CASSCF(field, 6, 6).run(conv_tol=1e-10)
    for solve in (lambda mc: mc.mc2step()[0], lambda mc: mc.newton().kernel()[0]):
        mc = mcscf.CASSCF(field, 6, 6).set(conv_tol=1e-10, fcisolver=sigmaq.FCISolver(field.mol))
        close(solve(mc), expected.e_tot, 1e-6)
    unrestricted = scf.UHF(gto.M(atom=METHYLENE, basis="6-31g", spin=2, verbose=0)).run()
    ours, theirs = both(unrestricted, 6, (4, 2), method=mcscf.UCASCI)
    close(ours.e_tot, theirs.e_tot)
    ours, theirs = both(unrestricted, 6, (4, 2), method=mcscf.UCASSCF)
    close(ours.e_tot, theirs.e_tot)


def check_a_scanner_gives_pyscfs_energies_and_gradients_with_full_or_selected_ci():
    field = mean_field(WATER, symmetry=True)
    scans = []
    for solver in (None, sigmaq.FCISolver(field.mol), sigmaq.FCISolver(field.mol, max_dets=100)):
        mc = mcscf.CASSCF(field, 4, 4).set(conv_tol=1e-10)
        scanner = mc.set(fcisolver=solver or mc.fcisolver).nuc_grad_method().as_scanner()
        scans.append([scanner(WATER.replace("0.8", width)) for width in ("0.8", "0.85")])
    for scan in scans[1:]:
        for (energy, gradient), expected in zip(scan, scans[0], strict=True):
            close(energy, expected[0])
            close(gradient, expected[1], 1e-5)


def check_open_shells_of_a_linear_molecule_give_pyscfs_energies():
    oxygen = mean_field("O 0 0 0; O 0 0 1.2", spin=2, symmetry=True)
    for nelec, wfnsym in [(8, None), ((4, 4), "E2gx"), ((4, 4), "A1g")]:
        ours, theirs = both(oxygen, 6, nelec, prepare=lambda mc, w=wfnsym: mc.set(wfnsym=w, natorb=True))
        close(ours.e_tot, theirs.e_tot)


def check_pyscfs_own_routines_never_misread_a_selected_vector():
    field = mean_field(WATER)
    ours, theirs = both(field, 4, 4, method=mcscf.CASCI, max_dets=100)
    close(mcscf.spin_square(ours), (0, 1))
    close(abs(np.vdot(ours.ci, theirs.ci)), 1)
    assert_raises_regex(sigmaq.InputError, "needs full CI", mrpt.NEVPT(ours).kernel)
    second_order = mcscf.CASSCF(field, 4, 4).set(fcisolver=ours.fcisolver).newton()
    assert_raises_regex(sigmaq.InputError, "needs full CI", second_order.kernel)


def check_selected_casscf_converges_just_above_the_full_one():
    field = mean_field(NITROGEN, symmetry=True)
    ours, theirs = both(field, 8, 10, max_dets=250)
    assert len(ours.ci) <= 250 and 0 < ours.e_tot - theirs.e_tot < 1e-3
    close(ours.Gradients().kernel(), theirs.Gradients().kernel(), 2e-3)
    close(ours.fcisolver.spin_square(pickle.loads(pickle.dumps(ours.ci)), 8, 10), (0, 1), 1e-6)
    leading = [max(mc.fcisolver.large_ci(mc.ci, 8, 10), key=lambda row: abs(row[0])) for mc in (ours, theirs)]
    assert leading[0][1:] == leading[1][1:]
    ours.stdout = io.StringIO()
    ours.analyze(verbose=4)
    assert "[0 1 2 3 4]" in ours.stdout.getvalue()
    close(ours.cas_natorb()[2], theirs.cas_natorb()[2], 2e-3)


def check_a_selected_average_equals_the_full_one_once_nothing_is_left_out():
    field = mean_field(METHYLENE)
    ours, theirs = both(field, 6, 6, prepare=lambda mc: mc.state_average([0.5, 0.5]), max_dets=1000)
    close(ours.e_tot, theirs.e_tot)


def check_transition_densities_join_different_selected_spaces():
    h1, eri, norb, nelec = problem = active_integrals(mean_field(WATER), 7, 6)
    solver = sigmaq.FCISolver()
    selected = [sigmaq.FCISolver(max_dets=size).kernel(*problem)[1] for size in (40, 150)]
    full = [full_vector(vector, norb, nelec) for vector in selected]
    close(
        solver.trans_rdm12(*selected, norb, nelec)[1],
        fci.direct_spin1.trans_rdm12(*full, norb, nelec)[1],
        1e-10,
    )


def check_a_spin_that_cannot_be_had_is_refused_and_not_replaced():
    h1, eri, norb, _ = active_integrals(mean_field(METHYLENE), 8, 6)
    for max_dets in (None, 200):
        singlet = sigmaq.FCISolver(max_dets=max_dets, multiplicity=1)
        assert_raises_regex(sigmaq.InputError, "impossible", singlet.kernel, h1, eri, norb, (4, 2))
        fci.addons.fix_spin_(singlet, ss=2)
        assert_raises_regex(sigmaq.InputError, "only one", singlet.kernel, h1, eri, norb, (3, 3))


def check_a_selected_space_is_not_kept_when_only_the_repulsion_changes():
    energies, orbitals = np.linalg.eigh(-np.eye(8, k=1) - np.eye(8, k=-1))
    on_site = np.einsum("ip,iq,ir,is->pqrs", *[orbitals] * 4)
    solver = sigmaq.FCISolver(max_dets=500)
    attractive = solver.kernel(np.diag(energies), -4 * on_site, 8, 8)[1]
    repulsive = np.diag(energies), 4 * on_site, 8, 8
    close(solver.kernel(*repulsive, ci0=attractive)[0], solver.kernel(*repulsive)[0])


def check_numpy_does_not_pair_the_coefficients_of_different_determinants():
    problem = active_integrals(mean_field(METHYLENE), 8, 6)
    singlet, triplet = (sigmaq.FCISolver(max_dets=200, multiplicity=m).kernel(*problem)[1] for m in (1, 3))
    size = min(len(singlet), len(triplet))
    for pair in (np.dot, np.vdot, np.add, np.matmul, lambda left, right: left.dot(right)):
        assert_raises_regex(sigmaq.InputError, "different determinants", pair, singlet[:size], triplet[:size])
        close(pair(singlet, pickle.loads(pickle.dumps(singlet))), pair(*[np.asarray(singlet)] * 2))
    close(sigmaq.FCISolver().trans_rdm1(singlet, triplet, *problem[2:]).trace(), 0)


def check_the_sqd_solver_gives_what_pyscfs_selected_ci_gives():
    # The add-on needs Qiskit and JAX. These have the fields of its two result classes.
    fermion = sys.modules["qiskit_addon_sqd.fermion"] = types.ModuleType("fermion")
    fermion.SCIState = collections.namedtuple("SCIState", "amplitudes ci_strs_a ci_strs_b norb nelec")
    fermion.SCIResult = collections.namedtuple("SCIResult", "energy sci_state orbital_occupancies rdm1 rdm2")
    h1, eri, norb, nelec = active_integrals(mean_field(METHYLENE), 8, 6)
    strings = fci.cistring.make_strings(range(norb), 3)
    batches = [(strings[:20], strings[:20]), (strings[:30], strings[np.r_[0:12, 20:40]])]
    for spin_sq in (None, 0):
        results = sigmaq.sci_solver(batches, h1, eri, norb, nelec, spin_sq=spin_sq, tol=1e-8)
        for batch, result in zip(batches, results, strict=True):
            peer = fci.selected_ci.SCI().set(conv_tol=1e-14, nroots=3)
            peer = peer if spin_sq is None else fci.addons.fix_spin_(peer, ss=spin_sq)
            vector = fci.selected_ci.kernel_fixed_space(peer, h1, eri, norb, nelec, batch)[1][0]
            close(abs(np.vdot(result.sci_state.amplitudes, vector)), 1)
            close(result.rdm2, peer.make_rdm2(vector, norb, nelec), 1e-5)
            close(
                result.orbital_occupancies, [np.diag(dm) for dm in peer.make_rdm1s(vector, norb, nelec)], 1e-5
            )
            two_body = sigmaq.Hamiltonian(h1, eri, nelec).two_body()
            close(result.energy, np.vdot(h1, result.rdm1) + np.vdot(two_body, result.rdm2) / 2, 1e-9)
    assert_raises_regex(
        sigmaq.InputError, "nelec is", sigmaq.sci_solver, batches, h1, eri, norb, (4, 2), spin_sq=2
    )


if __name__ == "__main__":
    globals()[f"check_{sys.argv[1]}"]()
