"""Runs commands in a run's folder at a site, and moves files there and back."""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from .errors import BadInput, Failure, Unreachable
from .record import Place

# All that a login shell ever parses, and sh, csh and fish read it alike. The script is the first line of
# standard input and any data follows it, so neither shows in a process list.
READ_SCRIPT = 'IFS= read -r line && eval "$(printf %b "$line")"'
REMOTE_COMMAND = f"exec sh -c '{READ_SCRIPT}'"
# What comes before this line is the chatter of the user's login files.
MARKER = "sigmaq-output-follows"
SSH_FAILED = 255


def one_line(script: str) -> str:
    return script.replace("\\", "\\\\").replace("\n", "\\n")


def shell_path(path: str) -> str:
    """Quotes a path; a relative one starts at the home folder."""
    if path.startswith("/"):
        return shlex.quote(path)
    return '"$HOME"/' + shlex.quote("." if path == "~" else path.removeprefix("~/"))


def ssh_options(**settings: object) -> list[str]:
    return [f"-o{name}={value}" for name, value in settings.items()]


class Host:
    def __init__(self, name: str, place: Place, cleanup: contextlib.ExitStack) -> None:
        self.name = name
        self.place = place
        self.cleanup = cleanup
        self.ssh: list[str] = []

    def agent(self, *words: str) -> bytes:
        """Runs a function of agent.sh."""
        output = io.BytesIO()
        self.run(shlex.join(["sh", "./agent.sh", *words]), io.BytesIO(), output)
        return output.getvalue()

    def facts(self, *words: str) -> dict[str, str]:
        """For functions that answer in lines of NAME=VALUE."""
        lines = self.agent(*words).decode(errors="replace").splitlines()
        return {name: value for name, _, value in (line.partition("=") for line in lines)}

    def put(self, path: str, source: bytes | Path) -> None:
        """The file appears whole or not at all, and only its owner can read it."""
        size = len(source) if isinstance(source, bytes) else source.stat().st_size
        script = (
            f'file={shlex.quote("./" + path)}; part=$file.partial; umask 077; mkdir -p "${{file%/*}}" && '
            f'rm -f "$part" && cat >"$part" && [ "$(wc -c <"$part")" -eq {size} ] && mv -f "$part" "$file" '
            """|| { rm -f "$part"; printf 'cannot write %s\\n' "$file" >&2; exit 1; }"""
        )
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as data:
            self.run(script, data, io.BytesIO(), make_folder=True)

    def get(self, path: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.partial")
        try:
            with partial.open("wb") as output:
                self.run(f"cat {shlex.quote('./' + path)}", io.BytesIO(), output)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def run(self, script: str, data: IO[bytes], output: IO[bytes], make_folder: bool = False) -> None:
        folder = shell_path(self.place.folder)
        lines = [
            self.hop_to_own_node(),
            f"(umask 077; mkdir -p {folder}) || exit" if make_folder else "",
            f"cd {folder} || exit",
            f"printf '\\n%s\\n' {MARKER}",
            script,
        ]
        status, errors = self.exchange(one_line("\n".join(lines)), data, output)
        if status == SSH_FAILED and self.place.login:
            raise Unreachable(f"{self.name}: no ssh connection to {self.place.login}. {errors}".strip())
        if status != 0:
            kind = BadInput if status == BadInput.status else Failure
            raise kind(f"{self.name}: {errors or f'a command ended with status {status}'}")

    def hop_to_own_node(self) -> str:
        """One name may stand for several login nodes, and the run's processes are on one of them."""
        if not self.place.node:
            return ""
        onward = shlex.join(["ssh", "-T", "-oBatchMode=yes", "--", self.place.node, REMOTE_COMMAND])
        return (
            f'if [ "$(uname -n)" != {shlex.quote(self.place.node)} ] && [ -z "${{hopped-}}" ]; then '
            f"{{ printf 'hopped=1; %s\\n' \"$line\"; cat; }} | {onward}; exit; fi"
        )

    def exchange(self, line: str, data: IO[bytes], output: IO[bytes]) -> tuple[int, str]:
        command = [*self.connection(), REMOTE_COMMAND] if self.place.login else ["sh", "-c", READ_SCRIPT]
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
            assert process.stdin and process.stdout
            try:
                with contextlib.suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(os.fsencode(line) + b"\n")
                    shutil.copyfileobj(data, process.stdin)
                if f"{MARKER}\n".encode() in process.stdout:
                    shutil.copyfileobj(process.stdout, output)
                status = process.wait()
            finally:
                process.kill()
                process.wait()
                process.stdout.close()
            errors.seek(0)
            return status, errors.read().decode(errors="replace").strip()

    def connection(self) -> list[str]:
        """One connection serves the whole command, so a password or token is asked for once."""
        if not self.ssh:
            options = ssh_options(
                ClearAllForwardings="yes", RemoteCommand="none", ConnectTimeout=20, ServerAliveInterval=10
            )
            ssh, target = ["ssh", "-T", *self.place.ssh_options, *options], ["--", self.place.login]
            configured = subprocess.run([*ssh, "-G", *target], capture_output=True, check=False).stdout
            if b"\ncontrolpath " not in configured:
                # The path of a socket must be short.
                folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
                ssh += ssh_options(ControlMaster="auto", ControlPersist=60, ControlPath=f"{folder}/ssh")
                self.cleanup.callback(lambda: subprocess.run([*ssh, "-Oexit", *target], capture_output=True))
            self.ssh = [*ssh, *target]
        return self.ssh


class DryHost(Host):
    """Prints what a Host would do, and connects to nothing."""

    def agent(self, *words: str) -> bytes:
        print(f"{self.name}: {shlex.join(words)}")
        return b"home=HOME-FOLDER\nnode=LOGIN-NODE\naddress=INNER-ADDRESS\n"

    def put(self, path: str, source: bytes | Path) -> None:
        if path == "settings.sh" and isinstance(source, bytes):
            print(f"{self.name}: on {self.place.login or 'this machine'}, in {self.place.folder}, with")
            print("".join(f"    {line}\n" for line in source.decode().splitlines()), end="")
        else:
            print(f"{self.name}: write {path}" + (f" from {source}" if isinstance(source, Path) else ""))
