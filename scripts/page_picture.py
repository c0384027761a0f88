"""Takes the picture of the page that the README shows. Run it with .venv's Python; it needs Chromium."""

import argparse
import tempfile
from pathlib import Path

from page_driver import canvas, chromium, serving, visit

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "page.png"
IS_SHARP = "(viewer) => viewer.shown.plane.side >= viewer.neededSide()"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, nargs="?", default=PICTURE)
    out = parser.parse_args().out
    with tempfile.TemporaryDirectory() as temporary, serving(Path(temporary), "demo") as server, chromium() as browser:
        page = browser.new_page()
        page.set_viewport_size({"width": 1280, "height": 680})
        page.emulate_media(color_scheme="dark")
        visit(page, server.url).get_by_label("Simulated volume").first.click()
        canvas(page, "#segment-viewer")
        page.wait_for_function(IS_SHARP, arg=page.query_selector("#segment-viewer scan-viewer"))
        page.screenshot(path=out, animations="disabled")
    print(f"Wrote {out}")


if __name__ == "__main__":
    main()
