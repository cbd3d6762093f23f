"""Loads the extension module, and puts arguments into the forms that it takes."""

import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# OpenMP reads this once, as it loads: see common/support/short_spins.cpp. Child processes do not inherit it.
_shortens_spins = not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys()
if _shortens_spins:
    os.environ["GOMP_SPINCOUNT"] = "4000"
try:
    import sigmaq._core as core
finally:
    if _shortens_spins:
        del os.environ["GOMP_SPINCOUNT"]

# A forked child, as of multiprocessing, would wait for ever for the OpenMP threads that it does not inherit.
os.register_at_fork(before=core.end_idle_threads)

__all__ = ["Floats", "InputError", "Log", "Path", "core", "encoded", "machines", "real_array"]

Floats = NDArray[np.float64]
Path = str | os.PathLike[str]
Log = Callable[[str], object]


class InputError(ValueError):
    """Bad input, or too little memory. The message names the cause."""


def real_array(given: ArrayLike, name: str) -> Floats:
    """Contiguous doubles, copied only if they have another type, order or stride."""
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if np.ma.is_masked(given):  # type: ignore[no-untyped-call]
        raise InputError(f"{name} has masked elements")
    if array.dtype.kind == "c":
        if array.imag.any():
            raise InputError(f"{name} is complex, and sigmaq takes only real numbers")
        array = array.real
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {array.dtype}, not numbers")
    return np.require(array, np.float64, ["C", "A"])


def encoded(path: Path | None) -> bytes | None:
    if path is None:
        return None
    name = os.fsencode(path)
    if not name or b"\0" in name:
        raise InputError(f"{path!r} names no file")
    return name


def machines(
    threads: int | None = None,
    memory: int | str | None = None,
    job_file: Path | None = None,
    local_work: bool = True,
    log: Log | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    return {
        "threads": threads,
        "memory": None if memory is None else core.parse_memory(str(memory)),
        "job_file": encoded(job_file),
        "local_work": local_work,
        "log": log,
        "device": device,
        "is_main_thread": threading.current_thread() is threading.main_thread(),
    }
