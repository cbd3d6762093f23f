"""Reads sigmaq's own wave-function format (docs/reference/byte-layouts.md), for up to 63 orbitals."""

from pathlib import Path
from typing import Any

import numpy as np


def read_states(path: str | Path) -> tuple[Any, Any]:
    """The strings by spin and determinant, and the coefficients by state and determinant."""
    words = np.fromfile(path, np.int64, offset=24)
    _, size, states = words[:3]
    checksum = 2
    rows = np.resize(words[3 + states + 2 * checksum :], (2 + states, size + checksum))[:, :size]
    return rows[:2], rows[2:].view(float)
