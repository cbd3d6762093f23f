"""Variational and diffusion Monte Carlo."""

import pathlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sigmaq._native import Log, Path, core, encoded, machines, real_array
from sigmaq.solvers import Estimate, NotConvergedError
from sigmaq.wave_function import WaveFunction

Fit = Literal["linear", "quadratic"]


@dataclass(frozen=True)
class QmcMeans:
    """In atomic units; NaN while there are too few blocks. In DMC all but the energy are mixed estimates."""

    time_step: float  # 0 for VMC, and for the limit of several
    energy: Estimate
    variance: Estimate
    kinetic: Estimate
    potential: Estimate
    acceptance: Estimate
    dipole: list[Estimate]
    error_is_reliable: bool  # the energy's
    blocks: int
    samples: int
    workers: int


@dataclass(frozen=True)
class QmcResult(QmcMeans):
    converged: bool
    series: list[QmcMeans]  # by time step; none if sampling has not begun
    fit: list[Estimate]  # the energy's polynomial in the time step, from the constant up
    stopped_by: str  # "error", "time", "blocks" or "request"; this and the rest only from qmc
    seed: int
    run_dir: pathlib.Path


def _result(fields: dict[str, Any]) -> QmcResult:
    why_not = fields.pop("why_not")
    fields["series"] = [QmcMeans(**means) for means in fields["series"]]
    result = QmcResult(**fields)
    if not result.converged:
        raise NotConvergedError(why_not, result)
    return result


def qmc(
    file: Path,
    method: Literal["vmc", "dmc"],
    *,
    error: float | None = None,
    time: float | str | None = None,
    blocks: int | None = None,
    walkers: int | None = None,
    seed: int | None = None,
    run_dir: Path | None = None,
    time_step: float | Sequence[float] = (),
    extrapolate: bool = False,
    warm_up: float | None = None,
    weight_memory: float | None = None,
    fit: Fit | None = None,
    wave_function: WaveFunction | Path | None = None,
    state: int = 0,
    max_determinants: int | None = None,
    jastrow: Literal["none", "two-body", "three-body"] = "three-body",
    jastrow_from: Path | None = None,
    no_optimise: bool = False,
    no_cusp: bool = False,
    nonorthogonal: bool = False,
    threads: int | None = None,
    memory: int | str | None = None,
    job_file: Path | None = None,
    local_work: bool = True,
    log: Log | None = None,
) -> QmcResult:
    """Samples a TREXIO file, with the options of `sigmaq qmc`. Raises InputError or NotConvergedError."""
    options = locals() | machines(threads, memory, job_file, local_work, log)
    options |= {"run_dir": encoded(run_dir), "jastrow_from": encoded(jastrow_from)}
    options["time"] = None if time is None else str(time)
    options["time_step"] = real_array(time_step, "time_step").ravel().tolist()
    options["wave_function"] = (
        wave_function._fields() if isinstance(wave_function, WaveFunction) else encoded(wave_function)
    )
    return _result(core.qmc(encoded(file), options))


def qmc_result(
    *run_dirs: Path, fit: Fit | None = None, skip: int | None = None, log: Log | None = None
) -> QmcResult:
    """Of one run or of several together, also while they go on, as `sigmaq qmc-result` gives it."""
    options = {"fit": fit, "skip": skip} | machines(log=log)
    return _result(core.qmc_result(list(map(encoded, run_dirs)), options))
