"""The Python package's time against the command's, on the same files."""

import json
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmark import processes
from benchmark.cases import Space
from benchmark.inputs import Inputs
from benchmark.settings import Settings
from benchmark.solvers import run_sigmaq
from benchmark.studies import Study
from benchmark.targets import Target

# It reads the file and returns the wave function, and is not charged for starting Python.
_SCRIPT = """
import json, sys, time
sys.path.insert(0, sys.argv[1])
import sigmaq
start = time.perf_counter()
result = getattr(sigmaq, sys.argv[2])(sys.argv[3], **json.loads(sys.argv[4]))
print(time.perf_counter() - start, result.energies[0])
"""


@dataclass(frozen=True)
class _Comparison:
    case: str
    integrals: str
    verb: str = "solve"
    options: dict[str, str | int] = field(default_factory=dict)
    repeats: int = 3

    def __call__(self, inputs: Inputs, settings: Settings) -> Iterator[Target]:
        path = inputs.integrals(Space(self.integrals))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        keywords = json.dumps(self.options | {"threads": settings.threads})
        script: processes.Command = [sys.executable, "-c", _SCRIPT, inputs.python_package(), self.verb, path]
        times = []
        for _ in range(self.repeats):
            result, theirs = run_sigmaq(settings, self.verb, path, *flags)
            ours = processes.run([*script, keywords], settings.threads)
            seconds, energy = map(float, ours.output.split())
            times.append((seconds, theirs.seconds))
        python, shell = (statistics.median(pair[side] for pair in times) for side in (0, 1))
        error = abs(energy - result["states"][0]["energy"])
        yield Target(
            "Python: energy's distance from the command's", self.case, error, most=1e-8, is_check=True
        )
        yield Target("Python: seconds", self.case, python)
        yield Target("Python: time over the command's", self.case, python / shell)
        yield Target("Python: peak memory over the command's", self.case, ours.peak_bytes / theirs.peak_bytes)


STUDIES = [
    Study(f"python_{comparison.case}", "python", comparison)
    for comparison in [
        _Comparison("nh3_cisd", "nh3_631g", options={"space": "cisd"}, repeats=9),
        _Comparison("h2o_631g", "h2o_631g"),
        _Comparison("n2_631g", "n2_631g"),
        _Comparison("n2_select", "n2_ccpvdz", "select", {"max_dets": 100_000}),
    ]
]
