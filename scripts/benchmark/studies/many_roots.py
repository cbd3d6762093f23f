"""Hundreds of roots of a small space, beside LAPACK on dense matrices of the size of its sectors."""

import sys
from collections.abc import Iterator

from benchmark import processes
from benchmark.cases import Space
from benchmark.inputs import Inputs
from benchmark.settings import Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target

STRINGS = 126  # of four electrons in nine orbitals
SECTORS = [STRINGS * (STRINGS + flip) // 2 for flip in (1, -1)]


def _many_roots(inputs: Inputs, settings: Settings) -> Iterator[Target]:
    case = f"{STRINGS**2:,} determinants of h14_bent"
    words: processes.Command = [
        "solve",
        inputs.integrals(Space("h14_bent")),
        "--frozen",
        "3",
        "--active",
        "9",
        "--roots",
    ]
    (iterated, quick), (dense, slow) = (run_sigmaq(settings, *words, roots) for roots in (400, 1000))
    pairs = zip(iterated["states"], dense["states"], strict=False)
    error = max(abs(one["energy"] - other["energy"]) for one, other in pairs)
    yield Target("400 roots: largest distance from the dense ones", case, error, most=1e-8, is_check=True)
    yield Target("400 roots: seconds", case, quick.seconds)
    yield Target("1,000 roots: seconds", case, slow.seconds)
    script = f"import numpy as np\nfor n in {SECTORS}: np.linalg.eigh(np.random.rand(n, n))"
    lapack = processes.run(
        ["env", f"OPENBLAS_NUM_THREADS={settings.threads}", sys.executable, "-c", script], settings.threads
    )
    yield Target("1,000 roots: time over LAPACK's", case, slow.seconds / lapack.seconds, most=1)


STUDIES = [Study("many_roots", "many-roots", _many_roots, slow=True)]
