"""sigmaq.FCISolver on linear molecules and atoms: pyscf_linear_checks.py NAME runs check_NAME."""

import itertools
import sys

import numpy as np
import sigmaq
from numpy.testing import assert_raises_regex
from pyscf import fci, gto, lib, lo, mcscf, scf, symm
from pyscf_checks import both, close, mean_field, run_documented
from pyscf_exact import DenseSpace, full_vector
from scipy.stats import ortho_group

CARBON = "C 0 0 0; C 0 0 1.3"
OXYGEN = "O 0 0 0; O 0 0 1.2"


def ours(field, wfnsym, *space, method=mcscf.CASSCF, **options):
    mc = method(field, *space)
    mc.fcisolver = sigmaq.FCISolver(field.mol, **options).set(wfnsym=wfnsym)
    return mc


def momentum_of(mol, wfnsym):
    return abs(symm.basis.linearmole_irrep2momentum(symm.irrep_name2id(mol.groupname, wfnsym)))


def disguised(mc, random, mixes):
    """Gives the active orbitals other signs and another order, and may mix those of each irrep."""
    active = np.arange(mc.ncore, mc.ncore + mc.ncas)
    orbitals, orbsym = np.array(mc.mo_coeff), scf.hf_symm.get_orbsym(mc.mol, mc.mo_coeff)
    for irrep in set(orbsym[active]) if mixes else []:
        alike = active[orbsym[active] == irrep]
        if len(alike) > 1:
            orbitals[:, alike] = orbitals[:, alike] @ ortho_group.rvs(len(alike), random_state=random)
    order = random.permutation(active)
    orbitals[:, active] = orbitals[:, order] * random.choice([-1, 1], mc.ncas)
    mc.mo_coeff = orbitals
    return orbsym[order]


def check_every_irrep_and_spin_matches_dense_diagonalisation_in_any_orbitals():
    apart = mean_field("C 0 0 0; O 0 0 1.2", "sto-3g", symmetry=True)
    apart.reset(apart.mol.set_geom_("C 0 0 0; O 0 0 7", inplace=False))
    apart.mo_coeff = lo.orth.vec_lowdin(apart.mo_coeff, apart.get_ovlp())
    spaces = [
        mcscf.CASCI(mean_field("N 0 0 0; N 0 0 2.2", symmetry=True), 6, 6),
        mcscf.CASCI(mean_field("N 0 0 0; O 0 0 1.15", spin=1, symmetry=True), 6, 7),
        mcscf.CASCI(mean_field("Sc 0 0 0; H 0 0 1.8", "def2-svp", symmetry=True), 10, (2, 1), ncore=9),
        mcscf.CASCI(apart, 6, 6),  # Σ and Δ are degenerate, and the atoms' orbitals do not overlap
    ]
    random = np.random.default_rng(0)
    for mc, mixes in zip(spaces * 2, [False] * 4 + [True] * 4, strict=True):
        orbsym = disguised(mc, random, mixes)
        dense, lowest = DenseSpace(mc), mc.nelecas[0] - mc.nelecas[1] + 1
        parities = "gu" if mc.mol.groupname == "Dooh" else [""]
        names = [f"A{k}{parity}" for k in "12" for parity in parities]
        names += ["E" + "".join(parts) for parts in itertools.product("12345", parities, "xy")]
        for wfnsym in names:
            multiplicity, roots = random.choice([None, lowest, lowest + 2]), int(random.choice([2, 3]))
            goal = random.choice([{}, {}, {"max_dets": 10_000}, {"pt2_below": 1e-10}])
            solver = sigmaq.FCISolver(mc.mol, multiplicity=multiplicity, **goal)
            solver.set(orbsym=orbsym, wfnsym=wfnsym, nroots=roots)
            problem, expected = (dense.h1, dense.eri, *dense.shape), dense.spectrum(wfnsym, multiplicity)
            if not len(expected):
                assert_raises_regex(sigmaq.InputError, "no (state|determinant)", solver.kernel, *problem)
                continue
            energies, vectors = solver.kernel(*problem, ecore=dense.core)
            close(energies, expected[:roots])
            for energy, vector in zip(energies, vectors, strict=True):
                full = full_vector(vector, *dense.shape)
                close(dense.times_h(full), energy * full, 1e-4)
                close(dense.squared_momentum(full), momentum_of(mc.mol, wfnsym) ** 2, 1e-3)
                irrep = symm.irrep_name2id(mc.mol.groupname, wfnsym) % 10
                assert (
                    fci.addons.guess_wfnsym(full, *dense.shape, orbsym) == irrep == solver.states[0].irrep - 1
                )


def check_a_delta_state_that_crosses_sigma_converges_in_each_kind_of_casscf():
    documented = run_documented('mc.wfnsym = "E2gx"')
    close(documented.e_tot, -75.532381, 1e-6)
    field = documented._scf
    expected = mcscf.CASSCF(field, 8, 8).run(wfnsym="E2gx", conv_tol=1e-9).e_tot
    for mc in (
        documented,
        ours(field, "E2gy", 8, 8).fix_spin_(ss=0).run(),
        ours(field, "E2gx", 8, 8, max_dets=1000).run(),
        ours(field, "E2gx", 8, 8).newton().run(),
    ):
        assert mc.converged
        close(mc.e_tot, expected)
    close(ours(field, "E2gx", 8, 8).mc2step()[0], expected)
    truncated = ours(field, "E2gx", 8, 8, max_dets=100).run()
    assert truncated.converged and 0 < truncated.e_tot - expected < 3e-3
    close(DenseSpace(truncated).squared_momentum(truncated.ci), 4)


def check_a_gamma_state_is_found_far_above_the_others_of_its_abelian_irrep():
    field = mean_field("Li 0 0 0; Li 0 0 2.913", "cc-pvdz", symmetry=True)
    for max_dets in (None, 20):
        mc = ours(field, "E4gx", 26, 2, method=mcscf.CASCI, max_dets=max_dets)
        close(mc.kernel()[0], -14.21982942, 1e-8)
    close(mcscf.CASCI(field, 26, 2).run(wfnsym="E4gx").e_tot, -14.21982942, 1e-8)


def check_a_sigma_state_stays_pure_where_delta_comes_close():
    """Noise that breaks the symmetry would grow from step to step, and mix the two."""
    field = mean_field("C 0 0 0; C 0 0 1.8", symmetry=True)
    for max_dets in (None, 300):
        scanner = ours(field, "A1g", 8, 8, multiplicity=1, max_dets=max_dets).as_scanner()
        for length in (1.8, 2.2, 3.0):
            scanner(f"C 0 0 0; C 0 0 {length}")
            assert scanner.converged
            close(DenseSpace(scanner).squared_momentum(scanner.ci), 0, 0.04 if max_dets else 1e-6)


def check_one_component_whose_orbitals_break_the_symmetry_gives_pyscfs_energy():
    for field, wfnsym, space in [
        (mean_field("N 0 0 0; O 0 0 1.15", spin=1, symmetry=True), "E1y", (6, 7)),
        (mean_field("Sc 0 0 0; H 0 0 1.8", "def2-svp", symmetry=True), "E2x", (10, 4)),
    ]:
        found, theirs = both(field, *space, prepare=lambda mc, w=wfnsym: mc.set(wfnsym=w))
        close(found.e_tot, theirs.e_tot)


def check_averages_over_roots_and_irreps_hold_the_right_states():
    field = mean_field(OXYGEN, spin=2, symmetry=True)
    mc = ours(field, "E2ux", 6, (4, 4)).state_average([0.5, 0.5]).run()
    assert mc.converged
    close(mc.e_states, DenseSpace(mc).spectrum("E2ux")[:2])

    # One Π component breaks the symmetry for them all.
    wanted = [("A1g", 2, 1), ("E2gx", 1, 1), ("E3ux", 1, 3), ("E1gx", 1, 3)]
    for count in (3, 4):
        solvers = [
            sigmaq.FCISolver(field.mol, multiplicity=multiplicity).set(wfnsym=wfnsym, nroots=roots)
            for wfnsym, roots, multiplicity in wanted[:count]
        ]
        weights = [1 / (count + 1)] * (count + 1)
        mc = mcscf.CASSCF(field, 6, (4, 4)).state_average_mix(solvers, weights).run()
        assert mc.converged
        dense = DenseSpace(mc)
        close(mc.e_states, np.concatenate([dense.spectrum(w, m)[:roots] for w, roots, m in wanted[:count]]))


def check_the_momentum_comes_from_a_guess_or_from_numbers_without_a_molecule():
    field = mean_field(OXYGEN, spin=2, symmetry=True)
    for wfnsym in (0, 10, 11):
        mc = mcscf.CASCI(field, 6, (4, 4)).set(fcisolver=sigmaq.FCISolver()).run(wfnsym=wfnsym)
        close(mc.e_tot, mcscf.CASCI(field, 6, (4, 4)).run(wfnsym=wfnsym).e_tot)
    orbsym = disguised(mc, np.random.default_rng(1), mixes=False)
    dense = DenseSpace(mc)
    solver, problem = sigmaq.FCISolver(field.mol).set(orbsym=orbsym), (dense.h1, dense.eri, *dense.shape)
    solved = [solver.kernel(*problem, wfnsym=wfnsym) for wfnsym in ("A1g", "E2gx", "E3uy", "A2u")]
    for energy, vector in solved:
        close(solver.kernel(*problem, ci0=2 * vector)[0], energy)
    split = ours(field, "A2g", 4, (4, 4), method=mcscf.CASCI).set(ncore=4)
    assert_raises_regex(lib.exceptions.PointGroupSymmetryError, "degenerate pair", split.kernel)


def check_a_capped_solve_in_one_momentum_returns_what_it_has():
    field = mean_field(CARBON, symmetry=True)
    for wfnsym in ("A2u", "E2gx"):
        mc = ours(field, wfnsym, 8, 8, method=mcscf.CASCI)
        mc.fcisolver.max_cycle = 2
        capped = mc.kernel()[0]
        assert not mc.converged
        mc.fcisolver.max_cycle = 1000
        assert 0 < capped - mc.kernel()[0] < 0.05


def check_an_atom_gives_pyscfs_energies():
    field = scf.RHF(gto.M(atom="C", basis="6-31g", spin=2, symmetry=True, verbose=0)).run()
    for nelec, wfnsym in [(4, None), (4, "p-1"), ((2, 2), "d+2")]:
        found, theirs = both(field, 4, nelec, prepare=lambda mc, w=wfnsym: mc.set(wfnsym=w))
        close(found.e_tot, theirs.e_tot)


if __name__ == "__main__":
    globals()[f"check_{sys.argv[1]}"]()
