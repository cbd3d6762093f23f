"""Writes a PySCF calculation as a TREXIO file, for `sigmaq qmc`, `solve` and `select`.

    from sigmaq.from_pyscf import write_trexio
    write_trexio("water.h5", scf.RHF(molecule).run(), integrals=True)

This module needs only PySCF and what PySCF needs, so a copy of it works alone. As a program, it converts the
checkpoint file of an SCF or CASSCF calculation: python from_pyscf.py water.chk water.h5 [--integrals]
"""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyscf import ao2mo, gto, mcscf, scf
from pyscf.fci import cistring
from pyscf.lib import chkfile

Floats = NDArray[np.float64]

_VERSION = "2.2.3"  # of libtrexio, whose HDF5 layout this is
_GROUPS = (
    "metadata electron nucleus ecp basis ao ao_1e_int ao_2e_int mo mo_1e_int mo_2e_int determinant csf state"
)
_OTHER_GROUPS = "rdm cell pbc qmc grid amplitude jastrow"
_NEGLIGIBLE_INTEGRAL = 1e-13


def write_trexio(
    path: str | os.PathLike[str], calculation: Any, *, integrals: bool = False, threshold: float = 0.0
) -> None:
    """Replaces `path` by a finished RHF, ROHF, UHF, Kohn-Sham, CASCI or CASSCF calculation of a molecule.

    With `integrals`, the file also gets the integrals over all orbitals, which `sigmaq solve` and `select`
    need. A determinant is kept if its coefficient exceeds `threshold` in some state.
    The file holds every state. Those after the first also get files of their own, NAME.state2.h5 and so on.
    Raises ValueError for what the file or QMC cannot represent.
    """
    molecule = calculation.mol
    _check(calculation, integrals)
    target = Path(path)
    with _new_file(target) as file:
        _write_nuclei(file, molecule)
        _write_pseudopotentials(file, molecule)
        order = _write_basis(file, molecule)
        _write_orbitals(file, calculation, order)
        states = _write_determinants(file, calculation, threshold) if _is_cas(calculation) else 0
        others = [target.with_stem(f"{target.stem}.state{state + 1}") for state in range(1, states)]
        if states:
            names = [os.fsencode(path.name) for path in (target, *others)]
            _put(file, "state", num=states, id=0, file_name=names)
        if integrals:
            _write_integrals(file, molecule, calculation.mo_coeff)
    for state, other in enumerate(others, 1):
        with h5py.File(target) as first, _new_file(other) as file:
            _copy_state(first, file, state)


@contextmanager
def _new_file(target: Path) -> Iterator[Any]:
    """The old file stays until the new one is complete."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f"{target.name}.partial-") as folder:
        draft = Path(folder) / "draft"
        with h5py.File(draft, "w") as file:
            for group in f"{_GROUPS} {_OTHER_GROUPS}".split():
                file.create_group(group)
            _put(file, "metadata", package_version=_VERSION, code_num=1, code=["PySCF"])
            yield file
        draft.replace(target)


def _copy_state(first: Any, file: Any, state: int) -> None:
    """From release 2.3 on, libtrexio sees only the first state of a file."""
    for group in ("electron", "mo"):
        del file[group]
        first.copy(group, file)
    _put(file, "ao", num=first["ao"].attrs["ao_num"])
    _put(file, "state", num=first["state"].attrs["state_num"], id=state)
    stored = first["determinant"]
    _put(file, "determinant", num=stored.attrs["determinant_num"])
    _append(file, "determinant", "list", stored["determinant_list"][()])
    _append(file, "determinant", "coefficient", stored[f"determinant_coefficient_state_{state}"][()])


def _is_cas(calculation: Any) -> bool:
    return isinstance(calculation, mcscf.casci.CASBase)


def _check(calculation: Any, integrals: bool) -> None:
    molecule = calculation.mol
    if vars(molecule).get("a") is not None:  # a cell keeps its lattice when it is loaded as a molecule
        raise ValueError("the system is periodic, and sigmaq takes molecules only")
    if not _is_cas(calculation) and not isinstance(calculation, scf.hf.SCF):
        raise ValueError(f"{type(calculation).__name__} is neither an SCF nor a CASCI or CASSCF calculation")
    if calculation.mo_coeff is None or (_is_cas(calculation) and calculation.ci is None):
        raise ValueError("the calculation has not been run")
    orbitals = np.asarray(calculation.mo_coeff)
    if np.iscomplexobj(orbitals) or orbitals.shape[-2] != molecule.nao:
        raise ValueError("complex orbitals and spinors are not supported")
    if orbitals.ndim == 3 and (integrals or _is_cas(calculation)):
        raise ValueError("integrals and determinant expansions need restricted orbitals: use RHF or ROHF")
    if molecule._pseudo:
        raise ValueError("TREXIO holds only semilocal pseudopotentials: use `ecp`, not `pseudo`")
    mean_field = getattr(calculation, "_scf", calculation)
    if (
        not np.allclose(mean_field.get_hcore(), _core_hamiltonian(molecule), rtol=0, atol=1e-8)
        or molecule.nucmod
    ):
        raise ValueError(
            "the Hamiltonian has terms that TREXIO cannot hold, such as X2C, a field or finite nuclei"
        )


def _core_hamiltonian(molecule: Any) -> Floats:
    return np.asarray(scf.hf.get_hcore(molecule))


def _put(file: Any, group: str, **fields: Any) -> None:
    """Single values are attributes, and arrays are data sets."""
    for field, value in fields.items():
        name = f"{group}_{field}"
        if isinstance(value, str):
            file[group].attrs[name] = np.array(value, dtype=f"S{len(value) + 1}")
        elif np.ndim(value) == 0:
            file[group].attrs[name] = value
        elif isinstance(value[0], str | bytes):
            file[group].create_dataset(name, data=value, dtype=h5py.string_dtype("ascii"))
        else:
            file[group][name] = value


def _append(file: Any, group: str, field: str, values: ArrayLike) -> None:
    """To a list that libtrexio reads in pieces."""
    name, flat = f"{group}_{field}", np.ravel(values)
    if name not in file[group]:
        file[group].create_dataset(name, (0,), flat.dtype, maxshape=(None,), chunks=(1 << 12,))
    stored = file[group][name]
    start = len(stored)
    stored.resize((start + len(flat),))
    stored[start:] = flat


def _write_nuclei(file: Any, molecule: Any) -> None:
    _put(
        file,
        "nucleus",
        num=molecule.natm,
        charge=molecule.atom_charges().astype(float),
        coord=molecule.atom_coords(),
        label=[molecule.atom_pure_symbol(atom) for atom in range(molecule.natm)],
        repulsion=float(molecule.energy_nuc()),
    )
    _put(file, "pbc", periodic=0)


def _write_pseudopotentials(file: Any, molecule: Any) -> None:
    """Their scalar part. PySCF calls the local channel -1, and stores the n of r^(n-2)."""
    terms = [
        (atom, channel, power - 2, molecule._env[exponents + k], molecule._env[coefficients + k])
        for atom, channel, count, power, spin_orbit, exponents, coefficients, _ in molecule._ecpbas.tolist()
        if not spin_orbit
        for k in range(count)
    ]
    if not terms:
        return
    atoms, channels, powers, exponents, coefficients = (
        np.array(column) for column in zip(*terms, strict=True)
    )
    local = np.array([channels[atoms == atom].max(initial=-1) + 1 for atom in range(molecule.natm)])
    _put(
        file,
        "ecp",
        num=len(terms),
        max_ang_mom_plus_1=local,
        z_core=[molecule.atom_nelec_core(atom) for atom in range(molecule.natm)],
        nucleus_index=atoms,
        ang_mom=np.where(channels < 0, local[atoms], channels),
        power=powers,
        exponent=exponents,
        coefficient=coefficients,
    )


def _write_basis(file: Any, molecule: Any) -> list[int]:
    """Returns PySCF's functions in TREXIO's order. A general contraction becomes one shell a column."""
    shells = [
        (
            molecule.bas_atom(shell),
            int(molecule.bas_angular(shell)),
            molecule.bas_exp(shell)[c != 0],
            c[c != 0],
        )
        for shell in range(molecule.nbas)
        for c in molecule.bas_ctr_coeff(shell).T
    ]
    atoms, degrees, exponents, coefficients = zip(*shells, strict=True)
    _put(
        file,
        "basis",
        type="Gaussian",
        shell_num=len(shells),
        prim_num=sum(map(len, exponents)),
        nucleus_index=np.array(atoms, dtype=np.int64),
        shell_ang_mom=degrees,
        shell_factor=np.ones(len(shells)),
        shell_index=np.repeat(np.arange(len(shells)), list(map(len, exponents))),
        exponent=np.concatenate(exponents),
        coefficient=np.concatenate(coefficients),
        prim_factor=np.concatenate([gto.gto_norm(*shell) for shell in zip(degrees, exponents, strict=True)]),
    )
    order: list[int] = []
    owners: list[int] = []
    norms: list[float] = []
    for shell, degree in enumerate(degrees):
        places = _function_order(degree, molecule.cart)
        order += [len(owners) + place for place in places]
        owners += [shell] * len(places)
        # PySCF's angular factor, which it leaves out of Cartesian d functions and higher.
        norms += [1.0 if molecule.cart and degree > 1 else ((2 * degree + 1) / (4 * np.pi)) ** 0.5] * len(
            places
        )
    _put(file, "ao", cartesian=int(molecule.cart), num=len(order), shell=owners, normalization=norms)
    return order


def _function_order(degree: int, is_cartesian: bool) -> Sequence[int]:
    """TREXIO has m = 0, 1, -1, …; PySCF has m = -l, …, l, but x, y, z for p."""
    if is_cartesian:
        return range((degree + 1) * (degree + 2) // 2)
    if degree == 1:
        return [2, 0, 1]
    return [degree] + [degree + sign * m for m in range(1, degree + 1) for sign in (1, -1)]


def _write_orbitals(file: Any, calculation: Any, order: list[int]) -> None:
    orbitals = np.asarray(calculation.mo_coeff)
    is_unrestricted = orbitals.ndim == 3
    rows = np.swapaxes(orbitals[..., order, :], -1, -2).reshape(-1, len(order))
    _put(file, "mo", num=len(rows), coefficient=rows)
    if _is_cas(calculation):
        up, down = (calculation.ncore + count for count in _active_electrons(calculation))
        kinds = ["Inactive"] * calculation.ncore + ["Active"] * calculation.ncas
        _put(file, "mo", type="MCSCF", **{"class": kinds + ["Virtual"] * (len(rows) - len(kinds))})
    else:
        up, down = getattr(calculation, "nelec", calculation.mol.nelec)
        _put(
            file,
            "mo",
            type="UHF" if is_unrestricted else "RHF",
            occupation=np.ravel(calculation.mo_occ).astype(float),
            energy=np.ravel(calculation.mo_energy),
            spin=np.arange(len(rows)) // orbitals.shape[-1],
        )
    _put(file, "electron", num=int(up + down), up_num=int(up), dn_num=int(down))


def _active_electrons(calculation: Any) -> tuple[int, int]:
    """A spin that is set on the CI solver overrides the calculation's."""
    up, down = (int(count) for count in calculation.nelecas)
    spin = getattr(calculation.fcisolver, "spin", None)
    return (up, down) if spin is None else ((up + down + spin) // 2, (up + down - spin) // 2)


def _write_determinants(file: Any, calculation: Any, threshold: float) -> int:
    """Returns the number of states. PySCF's phases differ from TREXIO's by one sign for the whole state."""
    has_several = isinstance(calculation.ci, list | tuple) or np.ndim(calculation.ci) == 3
    states = calculation.ci if has_several else [calculation.ci]
    strings = getattr(states[0], "_strs", None) or [
        cistring.make_strings(range(calculation.ncas), count) for count in _active_electrons(calculation)
    ]
    shape = (len(strings[0]), len(strings[1]))
    if any(np.size(state) != shape[0] * shape[1] or np.iscomplexobj(state) for state in states):
        raise ValueError("the CI solver gives no real coefficients over one set of determinants")
    coefficients = np.array([np.reshape(state, shape) for state in states])
    alphas, betas = np.nonzero(np.abs(coefficients).max(axis=0) > threshold)
    if len(alphas) == 0:
        raise ValueError(f"no coefficient exceeds the threshold {threshold}")
    size = 8 * ((np.shape(calculation.mo_coeff)[1] + 63) // 64)
    core = int(calculation.ncore)

    def words(active: Sequence[int]) -> NDArray[np.int64]:
        filled = ((int(string) << core | (1 << core) - 1).to_bytes(size, "little") for string in active)
        return np.frombuffer(b"".join(filled), dtype="<i8").reshape(len(active), -1)

    _put(file, "determinant", num=len(alphas))
    _append(file, "determinant", "list", np.hstack([words(strings[0])[alphas], words(strings[1])[betas]]))
    for number, state in enumerate(coefficients):
        field = f"coefficient_state_{number}" if number else "coefficient"
        _append(file, "determinant", field, state[alphas, betas])
    return len(states)


def _write_integrals(file: Any, molecule: Any, orbitals: Floats) -> None:
    """One of each eight equal (pq|rs), as <pr|qs>."""
    count = orbitals.shape[1]
    _put(file, "mo_1e_int", core_hamiltonian=orbitals.T @ _core_hamiltonian(molecule) @ orbitals)
    by_pairs = ao2mo.full(molecule, orbitals)
    first, second = (index.astype(np.uint8 if count < 255 else np.uint16) for index in np.tril_indices(count))
    for start in range(0, len(by_pairs), 256):
        rows = np.tril(by_pairs[start : start + 256], start)
        pq, rs = np.nonzero(np.abs(rows) > _NEGLIGIBLE_INTEGRAL)
        indices = np.column_stack([first[start + pq], first[rs], second[start + pq], second[rs]])
        _append(file, "mo_2e_int", "eri_indices", indices)
        _append(file, "mo_2e_int", "eri_values", rows[pq, rs])


def _load_checkpoint(path: str, only_scf: bool) -> Any:
    """CASSCF adds its results to the checkpoint of the SCF calculation that it started from."""
    molecule = chkfile.load_mol(path)
    calculation = scf.hf.SCF(molecule)
    results = None if only_scf else chkfile.load(path, "mcscf")
    if results is None:
        results = chkfile.load(path, "scf")
    elif results.get("ci") is None:
        raise ValueError("its CASSCF has no CI vector: run it with `chk_ci = True`, or add --scf")
    else:
        calculation = mcscf.casci.CASCI(calculation, int(results["ncas"]), tuple(results["nelecas"]))
    if results is None:
        raise ValueError("it holds no SCF calculation")
    for name, value in results.items():
        setattr(calculation, name, value)
    return calculation


def main() -> None:
    parser = argparse.ArgumentParser(description="Converts a PySCF checkpoint of SCF or CASSCF to TREXIO.")
    parser.add_argument("checkpoint")
    parser.add_argument("output")
    parser.add_argument("--integrals", action="store_true", help="add what sigmaq solve and select need")
    parser.add_argument("--scf", action="store_true", help="take the SCF calculation, and not the CASSCF")
    arguments = parser.parse_args()
    try:
        if Path(arguments.output).resolve() == Path(arguments.checkpoint).resolve():
            raise ValueError("the output would replace it")
        calculation = _load_checkpoint(arguments.checkpoint, arguments.scf)
        write_trexio(arguments.output, calculation, integrals=arguments.integrals)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.exit(2, f"cannot convert {arguments.checkpoint}: {error}\n")


if __name__ == "__main__":
    main()
