"""What one run of the harness uses."""

from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-5  # every solver's residual 2-norm; the yardstick has it built in


@dataclass(frozen=True)
class Settings:
    programs: Path
    workloads: Path
    cache: Path
    threads: int
    peers: dict[str, Path]  # by their options, as far as there are any
