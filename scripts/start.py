"""Sets up `.venv` if need be, then runs `dbt-mass ARGS`. With no arguments it opens the page."""

import os
import signal
import subprocess
import sys

from environment import PYTHON, prepare

if __name__ == "__main__":
    prepare()
    command = [str(PYTHON), "-m", "dbt_mass", *(sys.argv[1:] or ["serve"])]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no true exec. Ctrl-C reaches the child too, and it is the one to act on it.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))
