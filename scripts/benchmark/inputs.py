"""Finds or makes each case's files. What is made stays in the cache."""

import gzip
import hashlib
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from benchmark import determinants, processes
from benchmark.cases import RANKS, Space
from benchmark.settings import SCRIPTS, Settings

OWN_MOLECULES = SCRIPTS / "molecules"
# The others are written by scripts/molecules/generate.py.
WORKLOADS = {"n2_ccpvdz", "n2_631g", "cr2_24e30o", "fe2s2_30e20o", "c2_72orb", "hubbard4x4_8e_u4"}
WORKLOADS |= {"h2o_631g", "h2o_dzp", "h12_sto3g", "h14_sto3g", "h14_bent", "h16_bent", "h2o_ccpvdz"}


class Unavailable(Exception):
    """An input that this machine neither has nor can make."""


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


class Inputs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def integrals(self, space: Space) -> Path:
        name = f"{space.integrals}.fcidump.gz"
        if space.integrals in WORKLOADS:
            return self.workload(name)
        if (OWN_MOLECULES / name).exists():
            return OWN_MOLECULES / name
        return self.cached(name, lambda path: self._generate(space.integrals, path))

    def plain_integrals(self, space: Space) -> Path:
        return self._unpacked(self.integrals(space))

    def determinants(self, space: Space) -> Path:
        """A list, or a truncated space written out as one."""
        if space.file:
            return self.workload(space.file)
        if space.kind in RANKS:
            lines = determinants.truncated_space(self.integrals(space), RANKS[space.kind])
            return self.cached(f"{space.integrals}_{space.kind}.dets", lambda path: _write_lines(path, lines))
        return self.cached(f"{space.integrals}_{space.size}.dets", lambda path: self._grow(space, path))

    def plain_determinants(self, space: Space) -> Path:
        return self._unpacked(self.determinants(space))

    def strings(self, space: Space) -> Path:
        if space.file:
            return self._unpacked(self.workload(space.file))

        def write(path: Path) -> None:
            source = self.determinants(replace(space, kind="list", size=200_000))
            _write_lines(path, determinants.leading_strings(source, space.size))

        return self.cached(f"{space.integrals}_{space.size}.strings", write)

    def solve_arguments(self, space: Space) -> list[str | Path]:
        if space.kind == "list":
            return [self.integrals(space), "--dets", self.determinants(space)]
        if space.kind == "strings":
            return [self.integrals(space), "--alpha-strings", self.strings(space)]
        return [self.integrals(space), "--space", space.kind]

    def one_irrep(self, space: Space) -> list[str | int]:
        """The option that keeps sigmaq to the irrep in which the peers solve a full or truncated space."""
        if space.kind in ("list", "strings"):
            return []
        return ["--irrep", determinants.header_numbers(self.integrals(space), "ISYM")[0]]

    def note(self, space: Space, subject: str) -> Path:
        """Where a fact about a space is kept. The name follows the files' content, so it cannot go stale."""
        digest = hashlib.sha256()
        for word in self.solve_arguments(space):
            digest.update(word.read_bytes() if isinstance(word, Path) else word.encode())
        self._settings.cache.mkdir(parents=True, exist_ok=True)
        return self._settings.cache / f"{space.integrals}_{digest.hexdigest()[:16]}.{subject}"

    def couplings(self, space: Space) -> float:
        def count(path: Path) -> None:
            path.write_text(str(determinants.couplings(self.plain_determinants(space))))

        return float(self.cached(self.note(space, "couplings").name, count).read_text())

    def python_package(self) -> Path:
        """The folder from which `import sigmaq` works."""
        folder = self._settings.programs.parent / "python"
        if not any(folder.glob("sigmaq/_core.*.so")):
            raise Unavailable("it needs scripts/build --python")
        return folder

    def workload(self, name: str) -> Path:
        path = self._settings.workloads / name
        if not path.exists():
            raise Unavailable(f"{path} is absent")
        return path

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self._settings.cache / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                write(Path(scratch, path.name))
                Path(scratch, path.name).rename(path)
        return path

    def _unpacked(self, path: Path) -> Path:
        if path.suffix != ".gz":
            return path
        packed = path.read_bytes()
        name = f"{hashlib.sha256(packed).hexdigest()[:16]}_{path.stem}"
        return self.cached(name, lambda plain: plain.write_bytes(gzip.decompress(packed)))

    def _generate(self, molecule: str, path: Path) -> None:
        if "pyscf" not in self._settings.peers:
            raise Unavailable(f"writing {molecule} needs --pyscf")
        processes.run([self._settings.peers["pyscf"], OWN_MOLECULES / "generate.py", molecule, path], 1)

    def _grow(self, space: Space, path: Path) -> None:
        """Selects and solves in turn up to 1.5 times the size, then keeps the largest coefficients."""
        programs, threads, integrals = self._settings.programs, self._settings.threads, self.integrals(space)
        wave_function = path.with_suffix(".wf")

        def select(size: int) -> None:
            start: processes.Command = ["--from", wave_function] if wave_function.exists() else []
            with path.open("w") as file:
                processes.run([programs / "grow-list", integrals, "--size", size, *start], threads, file)

        sizes = [space.size * 3 // 2]
        while sizes[0] > 1000:
            sizes.insert(0, sizes[0] // 4)
        for size in sizes:
            select(size)
            options: processes.Command = ["--tol", 2e-4, "--threads", threads, "--output", wave_function]
            processes.run([programs / "sigmaq", "solve", integrals, "--dets", path, *options], threads)
        select(space.size)
