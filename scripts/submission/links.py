"""The ssh forward between a site's login node and the master's."""

import shlex

from .hosts import REMOTE_COMMAND, one_line, ssh_options
from .site_file import Site

PINGS = 3


def far_end(node: str, patience: int) -> str:
    """Runs under the sshd at the other end.

    After a silent cut that sshd would keep the forwarded port for hours, and no new forward could have it. So
    the caller sends a line every second, and this ends its own sshd when the lines stop.
    """
    return f"""[ "$(uname -n)" = {shlex.quote(node)} ] || {{ echo reached another login node >&2; exit 1; }}
while :; do timeout {patience} sh -c 'read -r beat' || {{ [ $? != 124 ] || kill "$PPID"; exit; }}; done"""


def forward_service(site: Site, entrance: str, server: str, called_node: str) -> list[str]:
    """`entrance` is on the site's loopback and leads to the server, whichever end opens the connection."""
    settings = ssh_options(
        BatchMode="yes",
        ControlPath="none",
        RemoteCommand="none",
        ExitOnForwardFailure="yes",
        ConnectTimeout=site.patience,
        ServerAliveInterval=max(1, site.patience // PINGS),
        ServerAliveCountMax=PINGS,
    )
    forward = ["-R" if site.link == "ssh" else "-L", f"{entrance}:{server}"]
    ssh = ["ssh", "-T", *settings, *site.link_options, *forward, "--", site.link_login, REMOTE_COMMAND]
    return ["keep", "forward", one_line(far_end(called_node, site.patience)), *ssh]
