"""A Python process to which a test sends Ctrl-C."""

import select
import signal
import subprocess
import sys
from contextlib import contextmanager

from programs import python_environment


@contextmanager
def running_script(script, *arguments, cwd=None):
    """Yields the process once it has printed "running", and kills it afterwards."""
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        cwd=cwd,
        env=python_environment(sys.executable),
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert select.select([process.stdout], [], [], 30)[0] and process.stdout.readline() == "running\n"
            yield process
        finally:
            process.kill()
