"""Seeded hard cases, each with the exact answer. As a program, it checks sigmaq on many of them.

Making a molecule's case needs PySCF; cases stay in the cache, and any Python with scipy can rerun them.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field, replace
from functools import partial
from math import comb
from pathlib import Path

import exact
import hard_models
import large_cases
import models
import numpy as np
import programs

VERSION = 1  # of the cache: raise it when a seed comes to mean another case
FEWEST_DETERMINANTS = 300  # smaller spaces are diagonalised outright, and test nothing
MOST_IN_A_LIST = 3000  # a list need not split by spin, which makes its dense spectrum dear


@dataclass
class Draft:
    model: models.Model
    traits: list[str]
    options: list = field(default_factory=list)
    space: np.ndarray | None = None
    irrep: int | None = None
    spin_complete: bool = True


def _disguise(rng, draft):
    """Hides the symmetry, breaks it slightly, or shuffles the orbitals."""
    model, draw = draft.model, rng.random()
    if draw < 0.2:
        size = rng.choice([1e-10, 1e-8, 1e-6, 1e-4, 1e-3])
        noise = rng.normal(scale=size, size=model.h.shape)
        model = replace(model, h=model.h + noise + noise.T, irreps=None)
        draft.traits.append(f"symmetry broken by {size:g}")
    elif draw < 0.55 and model.irreps is not None:
        model = replace(model, irreps=None)
        draft.traits.append("labels removed")
    if rng.random() < 0.5:
        model = model.reordered(rng.permutation(model.orbitals))
        draft.traits.append("shuffled")
    draft.model = model


def _choose_irrep(rng, draft):
    """In each of the ways that a user can ask."""
    draft.space = models.full_space(draft.model)
    if draft.model.irreps is None or not draft.model.irreps.any():
        return
    irreps = models.irreps_of(draft.model, draft.space)
    irrep, way = int(rng.choice(irreps)), rng.integers(4)
    if way == 0:
        draft.options += ["--irrep", "all"]
    elif way == 1 or (irreps == irrep).sum() < FEWEST_DETERMINANTS:
        draft.model = replace(draft.model, isym=0)
    else:
        draft.space, draft.irrep = draft.space[irreps == irrep], irrep
        if way == 2 and irrep > 1:
            draft.model = replace(draft.model, isym=irrep)
        else:
            draft.options += ["--irrep", irrep]


def _choose_list(rng, draft, folder):
    model, space = draft.model, models.full_space(draft.model)
    share = min(rng.uniform(0.3, 0.9), MOST_IN_A_LIST / len(space))
    share = max(share, min(1, FEWEST_DETERMINANTS / len(space)))
    kind = rng.choice(["random list", "list of low determinants", "string product"])
    if kind == "string product":
        strings = [models.all_strings(model.orbitals, count) for count in model.electrons]
        alpha, beta = (rng.permutation(each)[: int(np.ceil(len(each) * np.sqrt(share)))] for each in strings)
        draft.space = models.product_space(alpha, beta)
        draft.options += ["--alpha-strings", models.write_strings(folder / "alpha", alpha).name]
        draft.options += ["--beta-strings", models.write_strings(folder / "beta", beta).name]
    else:
        rank = rng.random(len(space)) if kind == "random list" else exact.hamiltonian(model, space).diagonal()
        draft.space = rng.permutation(space[np.argsort(rank)[: int(np.ceil(share * len(space)))]])
        draft.options += ["--dets", models.write_determinants(folder / "dets", draft.space).name]
    draft.traits.append(kind)
    draft.spin_complete = False


def _answer(rng, draft, roots):
    """The energies, and the multiplicity if one is asked for."""
    if "string product" not in draft.traits and rng.random() < 0.45:
        spectra = exact.spin_spectra(draft.model, models.with_spin_partners(draft.model, draft.space), roots)
        multiplicity = int(rng.choice([*spectra, *list(spectra)[:2] * 2]))
        draft.options += ["--multiplicity", multiplicity]
        return spectra[multiplicity], multiplicity
    if draft.spin_complete:
        spectra = exact.spin_spectra(draft.model, draft.space, roots)
        return np.sort(np.concatenate(list(spectra.values())))[:roots], None
    return exact.exact_energies(draft.model, draft.space, roots), None


def make(seed, family, folder, sizes=(FEWEST_DETERMINANTS, 8000), allows_lists=True):
    """Writes a case's files, and returns its description. `sizes` bounds the full space."""
    rng = np.random.default_rng(seed)
    model = family(rng)
    while not sizes[0] <= np.prod([comb(model.orbitals, count) for count in model.electrons]) <= sizes[1]:
        model = family(rng)
    draft = Draft(model, [family.__name__])
    _disguise(rng, draft)
    if rng.random() < 0.4 and allows_lists:
        _choose_list(rng, draft, folder)
    else:
        _choose_irrep(rng, draft)
    roots = int(rng.choice([1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 12]))
    tolerance = float(rng.choice([1e-5, 1e-5, 1e-5, 1e-7, 1e-10]))
    energies, multiplicity = _answer(rng, draft, roots)
    models.write_fcidump(folder / "fcidump", draft.model)
    options = [*draft.options, "--roots", roots, *(["--tol", tolerance] if tolerance != 1e-5 else [])]
    return {
        "traits": [*map(str, draft.traits), f"{len(draft.space)} determinants"],
        "arguments": ["fcidump", *map(str, options), "--threads", str(1 + seed % 2)],
        "energies": list(energies),
        "tolerance": tolerance,
        "multiplicity": multiplicity,
        "irrep": draft.irrep,
    }


def check(case, folder, selects=False):
    """Solves a case, and raises AssertionError unless every root is right."""
    run = partial(programs.select, "--pt2-below", 1e-10) if selects else programs.solve
    result = run(*case["arguments"], cwd=folder)
    found, expected = np.array(programs.energies(result)), np.array(case["energies"])
    assert len(found) == len(expected), f"{len(found)} roots instead of {len(expected)}"
    errors = found - expected
    assert abs(errors).max() < 1e-7, f"errors {np.array2string(errors, precision=1, max_line_width=200)}"
    for state in result["states"]:
        assert state["residual"] <= case["tolerance"], f"residual {state['residual']}"
        assert case["irrep"] in (None, state["irrep"]), f"irrep {state['irrep']}"
        if case["multiplicity"]:
            assert abs(state["s2"] - (case["multiplicity"] ** 2 - 1) / 4) < 1e-4, f"S² {state['s2']}"
    return result


def _cached(seed, folder, is_large):
    description = folder / "case.json"
    if not description.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source, maker = (large_cases, large_cases.make) if is_large else (hard_models, make)
        families = source.MOLECULES + source.MODELS
        description.write_text(json.dumps(maker(seed, families[seed % len(families)], folder), indent=1))
    return json.loads(description.read_text())


def main():
    cache = Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sigmaq", f"hard-cases-{VERSION}"
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="default: 0 to COUNT - 1")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--cache", type=Path, default=cache, help="default: %(default)s")
    parser.add_argument("--large", action="store_true", help="those of 30,000 to 500,000 determinants")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    parser.add_argument(
        "--select", action="store_true", help="run selections to the end, where no list is given"
    )
    given = parser.parse_args()
    sys.path.append(str(programs.ROOT / "scripts"))
    seeds, failed, products = given.seeds or range(given.count), [], 0
    folders = {seed: given.cache / (f"large-{seed}" if given.large else str(seed)) for seed in seeds}
    cases = {seed: _cached(seed, folder, given.large) for seed, folder in folders.items()}
    if given.select:
        seeds = [seed for seed in seeds if not {"--dets", "--alpha-strings"} & set(cases[seed]["arguments"])]
    for seed in seeds:
        folder, case = folders[seed], cases[seed]
        try:
            products += 0 if given.prepare else check(case, folder, given.select)["sigma_products"]
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            failed.append(seed)
            lines = str(fault).strip().splitlines()
            print(f"seed {seed} ({', '.join(case['traits'])}): {lines[-1]}")
            command = "select --pt2-below 1e-10" if given.select else "solve"
            print(
                f"  cd {shlex.quote(str(folder))} && sigmaq {command} {shlex.join(case['arguments'])}",
                flush=True,
            )
    if not given.prepare:
        print(
            f"{len(seeds) - len(failed)} of {len(seeds)} right, in {products} products. Failed:",
            *failed or ["none"],
        )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
