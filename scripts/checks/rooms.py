"""Holds the C++ files to the rooms that CMake declares: rooms.py CMAKE_OPTION ...

It runs in the project's root, and standard input names the files, NUL-separated. A room is a folder that
declares targets. A file may include its own room, those that its target links, and those that they link
publicly. Only a program's own files may include the command-line room, or name a flag in a string.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

COMMAND_LINE_ROOM = Path("common/cli")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
# Comments and characters are matched too, so that a quotation mark in them starts no string.
TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|'\\?.'|(?P<string>R"\(.*?\)"|"(?:\\.|[^"\\])*")""", re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z{][\w{}-]*")


@dataclass
class Target:
    room: Path
    is_program: bool  # an executable, or objects for one
    sources: set[Path]
    links: list[str] = field(default_factory=list)
    public_links: list[str] = field(default_factory=list)


def declared_targets(cmake_options: list[str]) -> dict[str, Target]:
    """From CMake's trace of its own commands, with their variables expanded."""
    with tempfile.NamedTemporaryFile("r") as trace:
        tracing = ["--trace-expand", "--trace-format=json-v1", "--trace-source=CMakeLists.txt"]
        command = ["cmake", *cmake_options, *tracing, f"--trace-redirect={trace.name}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        calls = [call for call in map(json.loads, trace) if "cmd" in call]
    targets: dict[str, Target] = {}
    for call in calls:
        if call["frame"] == 1:  # deeper frames are the bodies of functions that this folder called
            folder = Path(call["file"]).parent
        words = [word for argument in call["args"] for word in argument.split(";") if word]
        if not folder.is_relative_to(Path.cwd()) or "IMPORTED" in words:
            continue
        if "ALIAS" in words:
            targets[words[0]] = targets[words[2]]
        elif call["cmd"] in ("add_library", "add_executable"):
            is_program = call["cmd"] == "add_executable" or "OBJECT" in words
            sources = {folder / word for word in words[1:]}
            targets[words[0]] = Target(folder.relative_to(Path.cwd()), is_program, sources)
        elif call["cmd"] == "target_link_libraries":
            targets[words[0]].links += words[1:]
            targets[words[0]].public_links += words[
                1 : words.index("PRIVATE") if "PRIVATE" in words else None
            ]
    return targets


def linked_rooms(names: list[str], targets: dict[str, Target]) -> Iterator[Path]:
    for target in (targets[name] for name in names if name in targets):
        yield target.room
        yield from linked_rooms(target.public_links, targets)


def target_of(file: Path, targets: dict[str, Target]) -> Target | None:
    """A header goes with its .cpp file, or else with the largest target of the nearest room above it."""
    own = [target for target in targets.values() if file.resolve().with_suffix(".cpp") in target.sources]
    above = [target for target in targets.values() if target.room in file.parents]
    above.sort(key=lambda target: (len(target.room.parts), len(target.sources)), reverse=True)
    return next(iter(own + above), None)


def findings(file: Path, targets: dict[str, Target]) -> Iterator[str]:
    target = target_of(file, targets)
    if target is None:
        yield f"{file}: it is in no room"
        return
    allowed = {target.room, *linked_rooms(target.links, targets)}
    if not target.is_program and target.room != COMMAND_LINE_ROOM:
        allowed.discard(COMMAND_LINE_ROOM)
    text = file.read_text()

    def place(match: re.Match[str]) -> str:
        return f"{file}:{len(text[: match.end()].splitlines())}"

    for include in INCLUDE.finditer(text):
        for header in filter(Path.is_file, {file.parent / include[1], Path(include[1])}):
            other = target_of(header.resolve().relative_to(Path.cwd()), targets)
            are_tests = file.parts[0] == header.parts[0] == "tests"  # they share their helpers
            if other and other.room not in allowed and not are_tests:
                yield f"{place(include)}: {target.room} may not use {other.room}"
    if COMMAND_LINE_ROOM not in allowed and file.parts[0] != "tests":
        for token in TOKEN.finditer(text):
            for flag in FLAG.findall(token["string"] or ""):
                yield f"{place(token)}: {flag} is named below the command line: use a Setting"


def main() -> int:
    targets = declared_targets(sys.argv[1:])
    files = [Path(name) for name in sys.stdin.read().split("\0") if name]
    found = [finding for file in files for finding in findings(file, targets)]
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
