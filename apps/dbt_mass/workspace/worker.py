"""The training process that a server starts, in the workspace's folder. Its request is in the status file."""

import os
import signal
import sys
import threading

from dbt_mass.errors import InputError
from dbt_mass.workspace.retraining import retrain
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.training_status import read_status


def main(device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    workspace = Workspace(".", device=device)
    status = read_status(workspace)
    assert status is not None
    try:
        retrain(workspace, status.request, lambda _line: None)
    except InputError, OSError:
        sys.exit(1)  # The status has the cause.


def _end_with_the_server() -> None:
    """The server holds the other end of this pipe, which closes however it dies."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
