"""Whose program is at the other end of a connection within this computer. Only Linux tells."""

import os
from contextlib import suppress
from pathlib import Path

SOCKET_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")
ESTABLISHED = "01"  # A closed socket is listed as root's.


def can_tell_accounts_apart() -> bool:
    return os.access(SOCKET_TABLES[0], os.R_OK)


def is_another_accounts(client_port: int, server_port: int) -> bool:
    """Root is let in, since it can read the workspace anyway, and forwards the ports of containers."""
    ends = f":{client_port:04X}", f":{server_port:04X}"
    for table in SOCKET_TABLES:
        with suppress(OSError), table.open() as lines:
            for _, local, remote, state, _, _, _, user, *_ in map(str.split, lines):
                if (local[-5:], remote[-5:]) == ends:
                    return state != ESTABLISHED or int(user) not in (0, os.getuid())
    return False
