"""Run by PySCF's interpreter: writes the TREXIO files of test_trial_functions.py, and PySCF's answers."""

import itertools
import json
import runpy
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import scipy.linalg
from pyscf import gto, lib, mcscf, scf
from pyscf.pbc import gto as periodic_gto
from pyscf.pbc import scf as periodic_scf

FOLDER = Path(sys.argv[1])
CONVERTER = Path(__file__).resolve().parents[2] / "master" / "python" / "sigmaq" / "from_pyscf.py"
write_trexio = runpy.run_path(str(CONVERTER))["write_trexio"]
RANDOM = np.random.default_rng(1)
ANSWERS = {}
FROM_GAMESS = {"metadata__code": np.array(["gamess"], dtype=h5py.string_dtype("ascii"))}
LITHIUM_HYDRIDE = "Li 0.1 0.2 0.3; H 1.9 -1.2 2.3"


def molecule(atoms, basis, **options):
    return gto.M(atom=atoms, basis=basis, unit="bohr", verbose=0, **options)


def save(name, calculation, integrals=False, **answers):
    write_trexio(FOLDER / f"{name}.h5", calculation, integrals=integrals)
    ANSWERS[name] = answers or {"energy": calculation.e_tot}


def mixed(orbitals, strength):
    generator = strength * RANDOM.normal(size=(orbitals.shape[1],) * 2)
    return orbitals @ scipy.linalg.expm(generator - generator.T)


def save_orbitals(name, is_cartesian):
    """Occupied orbitals that hold every function from s to g, at random points."""
    shells = [[degree, [1.7, 0.4, -0.2], [0.5, 0.7, 0.9]] for degree in range(5)]
    system = molecule(LITHIUM_HYDRIDE + "; ghost-H -1 1 0", shells, cart=is_cartesian)
    calculation = scf.RHF(system)
    calculation.mo_coeff = mixed(scipy.linalg.inv(scipy.linalg.cholesky(calculation.get_ovlp())), 1)
    calculation.mo_occ = 2.0 * (np.arange(system.nao) < 2)
    calculation.mo_energy = np.zeros(system.nao)
    points = RANDOM.normal(size=(20, 3))
    values = system.eval_gto("GTOval_cart_deriv2" if is_cartesian else "GTOval_sph_deriv2", points)
    fields = np.stack([*values[:4], values[4] + values[7] + values[9]]) @ calculation.mo_coeff[:, :2]
    save(name, calculation, points=points.tolist(), fields=fields.transpose(1, 2, 0).reshape(-1, 5).tolist())


def save_random_states(name, mean_field, orbitals, electrons):
    """Every determinant counts, and so do its sign and the d and f functions of its orbitals."""
    cas = mcscf.CASCI(mean_field, orbitals, electrons)
    lowest = cas.kernel()[2]
    cas.mo_coeff = mixed(cas.mo_coeff, 0.02)
    cas.ci = [lowest, lowest + RANDOM.normal(size=lowest.shape) / np.sqrt(lowest.size)]
    one_body, core = cas.get_h1eff()
    energies = [
        core
        + cas.fcisolver.energy(one_body, cas.get_h2eff(), state / np.linalg.norm(state), orbitals, electrons)
        for state in cas.ci
    ]
    save(name, cas, energies=energies)


def save_mixed_spins():
    """A UHF determinant over restricted orbitals. With interleaved signs it would be a pure singlet."""
    cas = mcscf.CASCI(scf.RHF(molecule("H 0 0 0; H 0 0 4", "6-31g")).run(), 2, 2)
    cas.ci = np.outer([0.8, 0.6], [0.8, -0.6])
    one_body, core = cas.get_h1eff()
    save("mixed_spins", cas, energy=core + cas.fcisolver.energy(one_body, cas.get_h2eff(), cas.ci, 2, 2))


def variant(name, source, **changes):
    """A copy in which group__field gets a value or a function of the old one, or is deleted by None."""
    with h5py.File(shutil.copy(FOLDER / f"{source}.h5", FOLDER / f"{name}.h5"), "r+") as file:
        for key, change in changes.items():
            group, field = file[key.split("__")[0]], key.replace("__", "_")
            place = group.attrs if field in group.attrs else group
            value = change(place[field][()]) if callable(change) else change
            place.pop(field, None)
            if value is not None:
                place[field] = value


def interleaving_signs(name):
    """From all alpha operators before all beta ones to 1a 1b 2a 2b ..., by counting inversions."""
    with h5py.File(FOLDER / f"{name}.h5") as file:
        pairs = file["determinant/determinant_list"][()].reshape(-1, 2).tolist()
    places = [[2 * p + spin for spin in (0, 1) for p in range(64) if pair[spin] >> p & 1] for pair in pairs]
    return [(-1) ** sum(a > b for a, b in itertools.combinations(order, 2)) for order in places]


def write_variants(size, ao_norms):
    """Of the same wave functions in other writers' habits, and of files that must be refused."""
    variant("full_charges", "hcl_ccecp", nucleus__charge=[17.0, 1.0])
    variant("no_angular_factors", "lih", ao__normalization=None)
    variant("junk_shell_factors", "cartesian", basis__shell_factor=lambda old: old + np.arange(len(old)))
    variant(
        "moved_factors",
        "lih",
        basis__shell_factor=lambda old: 3 * old,
        basis__prim_factor=lambda old: old / 2,
        ao__normalization=lambda old: old * ao_norms / 1.5,
        mo__coefficient=lambda old: old / ao_norms,
    )
    reverse = {f"mo__{field}": lambda old: old[::-1] for field in ("coefficient", "occupation", "energy")}
    variant("reversed_orbitals", "lih", **reverse)
    variant("only_energies", "reversed_orbitals", mo__occupation=None)

    variant(
        "nearly_singlet",
        "singlet",
        determinant__coefficient=lambda old: old * (1 + 0.2 * np.cos(range(len(old)))),
    )
    for name in ("singlet", "nearly_singlet", "doublet"):
        signs = interleaving_signs(name)
        changes = {"determinant__coefficient": lambda old, signs=signs: old * signs, **FROM_GAMESS}
        variant(f"interleaved_{name}", name, **changes)
    labels = np.array(["E=-1"], dtype=h5py.string_dtype("ascii"))
    variant("own_mixed_spins", "mixed_spins", state__label=labels, **FROM_GAMESS)
    variant("uncounted_states", "casscf", state__num=None)

    variant("periodic", "lih", pbc__periodic=1)
    variant("complex", "lih", mo__coefficient_im=np.full((size, size), 0.01))
    variant("slater", "lih", basis__type=np.array("Slater", dtype="S7"))
    variant("numerical", "lih", basis__type=np.array("Numerical", dtype="S10"))
    variant("h_shell", "lih", basis__shell_ang_mom=lambda old: np.append(old[:-1], 5))
    variant("angstrom", "lih", nucleus__coord=lambda old: 0.529177 * old)
    variant("no_basis", "lih", basis__shell_num=None)
    variant("wrong_kind", "lih", ao__cartesian=1)
    variant("far_shell", "lih", basis__nucleus_index=lambda old: old + 1)
    variant("negative_exponent", "lih", basis__exponent=lambda old: -old)
    variant("open_singlet", "lih", mo__occupation=[2.0, 1, 1] + [0] * (size - 3))
    variant("unmarked_spins", "uhf", mo__spin=None)
    variant("shifted_powers", "hcl_ccecp", ecp__power=lambda old: old + 2)
    variant("shifted_lanl", "hcl_lanl", ecp__power=lambda old: old + 2)
    variant("shifted_stuttgart", "tungsten", ecp__power=lambda old: old + 2)
    variant("lost_ecp", "hcl_ccecp", ecp__num=None, ecp__z_core=None)


def write_checkpoints():
    for name, keeps_states in (("casscf", True), ("casscf_without_ci", False)):
        start = scf.RHF(molecule("H 0 0 0; H 0 0.5 2.5", "cc-pvdz")).run(chkfile=str(FOLDER / f"{name}.chk"))
        cas = mcscf.CASSCF(start, 2, 2).state_average_([0.5, 0.5]).run(chk_ci=keeps_states)
        save(name, cas)
    save("before_casscf", start)
    lib.chkfile.save_mol(helium_crystal(), str(FOLDER / "crystal.chk"))
    lib.chkfile.save(str(FOLDER / "crystal.chk"), "scf", lib.chkfile.load(start.chkfile, "scf"))


def helium_crystal():
    return periodic_gto.M(atom="He", basis="6-31g", a=4 * np.eye(3), verbose=0)


def refusal(calculation, **options):
    try:
        write_trexio(FOLDER / "refused.h5", calculation, **options)
    except ValueError as error:
        return str(error)
    return "accepted"


def main():
    save_orbitals("spherical", False)
    save_orbitals("cartesian", True)
    lih = scf.RHF(molecule(LITHIUM_HYDRIDE, "cc-pvtz")).run(chkfile=str(FOLDER / "lih.chk"))
    save("lih", lih, energy=lih.e_tot, dipole=lih.dip_moment(unit="au", verbose=0).tolist())
    save_random_states("lih_states", lih, 15, (1, 1))
    save("rohf", scf.ROHF(molecule("Li 0 0 0; ghost-Li 0 0 2", "6-31g*", spin=1, cart=True)).run())
    stretched = scf.UHF(molecule("H 0 0 0; H 0 0 3; H 0 3.5 6", "cc-pvdz", spin=1))
    save("uhf", stretched.run(stretched.get_init_guess() * np.array([1.0, 0.0])[:, None, None]))
    chloride = "Cl 0 0 0; H 0.8 1.6 1.6"
    hcl = scf.RHF(molecule(chloride, "ccecp-cc-pvtz", ecp="ccecp")).run()
    save("hcl_ccecp", hcl)
    save_random_states("hcl_states", hcl, 7, (3, 3))
    save("hcl_lanl", scf.RHF(molecule(chloride, "lanl2dz", ecp={"Cl": "lanl2dz"})).run())
    small = scf.RHF(molecule("Be 0 0 0; H 0 0 2.5; H 0 2.4 -0.8", "ccecp-cc-pvdz", ecp="ccecp")).run()
    save("beh2", small, integrals=True, energy=small.e_tot, frozen=mcscf.CASCI(small, 8, 2).run().e_tot)
    # Terms with r² and with no power of r, and projectors up to g.
    tungsten = molecule("W", "cc-pvdz-pp", ecp="cc-pvdz-pp", charge=6)
    save("tungsten", scf.RHF(tungsten).run(init_guess="1e"))
    save("argon", scf.RHF(molecule("Ar", "cc-pvdz")).run())
    save("singlet", mcscf.CASCI(small, 6, 4).run())
    save("doublet", mcscf.CASCI(stretched.to_rhf(), 5, (2, 1)).run())
    save_mixed_spins()
    write_checkpoints()
    write_variants(lih.mol.nao, RANDOM.uniform(1, 2, lih.mol.nao))

    atom = molecule("He", "6-31g")
    ANSWERS["refusals"] = {
        "periodic": refusal(periodic_scf.RHF(helium_crystal())),
        "spinors": refusal(scf.GHF(atom).run()),
        "X2C": refusal(scf.RHF(atom).x2c().run()),
        "not been run": refusal(scf.RHF(atom)),
        "restricted orbitals": refusal(stretched, integrals=True),
    }
    (FOLDER / "answers.json").write_text(json.dumps(ANSWERS))


main()
