"""Sets up `.venv` with the test tools, then runs lint, types and tests. Further arguments go to pytest."""

import subprocess
import sys

from environment import PROGRAMS, ROOT, prepare, say

CHECKS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("lint-imports",),
    ("pytest", *sys.argv[1:]),
)

if __name__ == "__main__":
    prepare("requirements-dev.txt")
    failed = []
    for program, *arguments in CHECKS:
        say(title := " ".join([program, *arguments]))
        if subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT) != 0:
            failed.append(title)
    say(f"Failed: {'; '.join(failed)}" if failed else "All checks passed")
    sys.exit(bool(failed))
