"""The entry file of a Hugging Face Space, which installs requirements.txt and then runs this. See docs/page.md."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "apps"))
    from dbt_mass.server.demo import demo

    # Only a Space sets SPACE_ID, so anywhere else this stays on loopback.
    demo(int(os.environ.get("GRADIO_SERVER_PORT", 7860)), in_space="SPACE_ID" in os.environ)
