"""The matrix of cases."""

from dataclasses import dataclass, replace
from typing import Literal

RANKS = {"cisd": 2, "cisdt": 3, "cisdtq": 4}


@dataclass(frozen=True)
class Space:
    integrals: str  # a workload of ../shared, or a molecule of scripts/molecules
    kind: str = "full"  # or "list", "strings", or one of RANKS
    size: int = 0  # determinants of a grown list; strings of a product
    file: str | None = None  # a list or strings that ../shared holds
    energy: float | None = None  # the lowest, where it is known beforehand
    tolerance: float = 1e-7  # hartree; a residual of 1e-5 leaves about 1e-9


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    space: Space
    peers: tuple[str, ...] = ()
    slow_peers: tuple[str, ...] = ()
    slow: bool = False
    held_out: bool = False  # never to be used for tuning
    base: str | None = None  # the case that this one is a variant of, and is compared with
    roots: int = 1
    singlet: bool = False
    mode: Literal["local", "one-thread", "no-index", "slaves", "all-irreps"] = "local"

    def variant(self, suffix: str, group: str) -> "Case":
        return Case(f"{self.name}_{suffix}", group, self.space, slow=self.slow, base=self.name)


N2_100K = Space("n2_ccpvdz", "list", file="n2_ccpvdz_100k.dets.gz", energy=-109.2736545131, tolerance=1e-8)


def _lists() -> list[Case]:
    both, one = ("yardstick", "dice"), ("yardstick",)
    return [
        Case("n2_100k", "lists", N2_100K, both),
        Case("n2_1m", "lists", Space("n2_ccpvdz", "list", 10**6), both),
        Case("cr2_1m", "lists", Space("cr2_24e30o", "list", 10**6), one, ("dice",)),
        Case("c2_300k", "lists", Space("c2_72orb", "list", 300_000), both),
        Case("o2_300k", "lists", Space("o2_ccpvdz", "list", 300_000), both),
        Case("cn_200k", "lists", Space("cn_ccpvdz", "list", 200_000), both, held_out=True),
        Case("h2co_200k", "lists", Space("h2co_631g", "list", 200_000), both, held_out=True),
        Case("fe2s2_500k", "hard", Space("fe2s2_30e20o", "list", 500_000), one, held_out=True),
        Case("h16_stretched_300k", "hard", Space("h16_stretched", "list", 300_000), one, held_out=True),
        Case("n2_10m", "lists", Space("n2_ccpvdz", "list", 10**7), one, slow=True),
        Case("n2_cisdt", "truncated", Space("n2_ccpvdz", "cisdt"), one),
        Case("n2_cisdtq", "truncated", Space("n2_ccpvdz", "cisdtq"), one),
        Case("c2h4_cisd", "truncated", Space("c2h4_ccpvdz", "cisd"), one, held_out=True),
        Case("n2_1k", "small", Space("n2_ccpvdz", "list", 1000), one),
        Case("n2_5k", "small", Space("n2_ccpvdz", "list", 5000), one),
        Case("nh3_5k", "small", Space("nh3_631g", "list", 5000), one),
    ]


def _water_strings(digits: int, energy: float) -> Space:
    return Space("h2o_ccpvdz", "strings", file=f"h2o_ccpvdz_1em{digits}.strings.gz", energy=energy)


def _dense() -> list[Case]:
    pyscf = ("pyscf",)
    closed_shells = [
        Case("h2o_631g", "full", Space("h2o_631g"), pyscf),
        Case("n2_631g", "full", Space("n2_631g", energy=-109.1029854710, tolerance=1e-8), pyscf),
        Case("h12_sto3g", "full", Space("h12_sto3g"), pyscf),
        Case("nh3_631g", "full", Space("nh3_631g", energy=-56.2915173363), pyscf),
        Case("c2h2_631g", "full", Space("c2h2_631g"), pyscf, held_out=True),
    ]
    h14 = Case("h14_sto3g", "full", Space("h14_sto3g"), (), pyscf)
    bent = Case("h14_bent", "full", Space("h14_bent", energy=-7.62159122), (), pyscf, slow=True)
    return [
        *closed_shells,
        *(replace(case, name=f"{case.name}_singlet", singlet=True) for case in [*closed_shells, h14, bent]),
        replace(h14, slow=True),
        bent,
        Case("h16_bent_singlet", "full", Space("h16_bent", energy=-8.73740289), slow=True, singlet=True),
        Case("ch2_ccpvdz", "full", Space("ch2_ccpvdz"), pyscf),
        Case("nh2_631gs", "full", Space("nh2_631gs"), pyscf, held_out=True),
        Case(
            "hubbard4x4",
            "full",
            Space("hubbard4x4_8e_u4", energy=-17.53490, tolerance=5e-6),
            pyscf,
            slow=True,
        ),
        # PySCF's energy for these integrals; the published one is -76.256624.
        Case("h2o_dzp", "full", Space("h2o_dzp", energy=-76.2566263261), pyscf, slow=True),
        Case("n2_631g_strings_1m", "strings", Space("n2_631g", "strings", 1000), pyscf),
        Case("n2_strings_1m", "strings", Space("n2_ccpvdz", "strings", 1000), (), pyscf),
        Case("h2co_strings_1m", "strings", Space("h2co_631g", "strings", 1000), pyscf, held_out=True),
        Case("n2_strings_10m", "strings", Space("n2_ccpvdz", "strings", 3162), pyscf, slow=True),
        Case("h2o_strings_76k", "strings", _water_strings(3, -76.23594663), ("sbd",)),
        Case("h2o_strings_2m", "strings", _water_strings(4, -76.24295848), (), ("sbd",)),
    ]


def _variants(named: dict[str, Case]) -> list[Case]:
    def of(names: str, suffix: str, group: str) -> list[Case]:
        return [named[name].variant(suffix, group) for name in names.split()]

    return [
        *(replace(case, mode="no-index") for case in of("n2_1m cr2_1m", "no_index", "no-index")),
        *(replace(case, roots=8) for case in of("n2_100k o2_300k h2o_631g", "8_roots", "roots")),
        *(replace(case, mode="all-irreps") for case in of("n2_631g n2_cisdtq", "all_irreps", "irreps")),
        *(replace(case, mode="one-thread") for case in of("n2_1m n2_631g", "1_thread", "threads")),
        *(replace(case, mode="slaves") for case in of("n2_1m", "slaves", "slaves")),
    ]


def all_cases() -> list[Case]:
    plain = _lists() + _dense()
    variants = _variants({case.name: case for case in plain})
    # A variant runs right after its base, so that both find the machine in the same state.
    return [case for base in plain for case in (base, *(v for v in variants if v.base == base.name))]


def select(words: list[str], slow: bool) -> list[Case]:
    """The cases that a word names by name or group, and their bases. A slow case runs if it is named."""
    cases = all_cases()

    def tags(case: Case) -> set[str]:
        return {case.name, case.group, "held-out" if case.held_out else "tuning"}

    if unknown := set(words).difference(*map(tags, cases)):
        raise ValueError(f"no case or group is called {', '.join(sorted(unknown))}: see --list")
    matching = [case for case in cases if not words or tags(case) & set(words)]
    chosen = [case for case in matching if slow or not case.slow or case.name in words]
    names = {name for case in chosen for name in (case.name, case.base)}
    return [case for case in cases if case.name in names]
