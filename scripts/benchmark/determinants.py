"""The little that the harness must know of determinants: one is a line of `2ab0`."""

import gzip
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import xor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def header_numbers(fcidump: Path, key: str) -> list[int]:
    with gzip.open(fcidump, "rt") as file:
        found = re.search(key + r"=([\d,\s]+)", file.read(4096))
    assert found, f"{fcidump} has no {key}"
    return [int(number) for number in re.findall(r"\d+", found[1])]


def truncated_space(fcidump: Path, rank: int) -> Iterator[str]:
    """The totally symmetric determinants within `rank` excitations of the first closed shell."""
    labels = [label - 1 for label in header_numbers(fcidump, "ORBSYM")]
    filled = header_numbers(fcidump, "NELEC")[0] // 2
    strings = defaultdict(list)  # by excitations and irrep
    for moved in range(rank + 1):
        for holes in itertools.combinations(range(filled), moved):
            for particles in itertools.combinations(range(filled, len(labels)), moved):
                irrep = reduce(xor, (labels[p] for p in holes + particles), 0)
                strings[moved, irrep].append(
                    [(p < filled) != (p in holes + particles) for p in range(len(labels))]
                )
    for (alpha_moved, alpha_irrep), (beta_moved, beta_irrep) in itertools.product(strings, repeat=2):
        if alpha_moved + beta_moved <= rank and alpha_irrep == beta_irrep:
            for alpha, beta in itertools.product(
                strings[alpha_moved, alpha_irrep], strings[beta_moved, beta_irrep]
            ):
                yield "".join(["0ab2"[a + 2 * b] for a, b in zip(alpha, beta, strict=True)])


def leading_strings(determinants: Path, count: int) -> list[str]:
    """The first `count` distinct alpha strings of a list, orbital 1 rightmost."""
    bits = str.maketrans("2ab0", "1100")
    strings: dict[str, None] = {}
    with determinants.open() as lines:
        for line in lines:
            strings[line.strip().translate(bits)[::-1]] = None
            if len(strings) == count:
                return list(strings)
    raise ValueError(f"{determinants} has fewer than {count} strings")


def occupations(determinants: Path) -> NDArray[np.bool_]:
    """A row a determinant; spin orbitals alternate alpha, beta."""
    text = determinants.read_bytes()
    letters = np.frombuffer(text, np.uint8).reshape(-1, text.index(b"\n") + 1)[:, :-1]
    spins = [(letters == ord("2")) | (letters == ord(spin)) for spin in "ab"]
    return np.asarray(np.stack(spins, axis=2)).reshape(len(letters), -1)


def couplings(determinants: Path, samples: int = 1000) -> float:
    """How many ordered pairs differ by at most two electrons, estimated from evenly spaced rows."""
    occupied = occupations(determinants)
    step = max(1, len(occupied) // samples)
    rows = occupied[step // 2 :: step].astype(np.float32)
    blocks = (
        occupied[first : first + 20_000].astype(np.float32) for first in range(0, len(occupied), 20_000)
    )
    near = sum(np.count_nonzero(block @ rows.T >= rows[0].sum() - 2) for block in blocks)
    return near * len(occupied) / len(rows)
