"""Times the page in Chromium, on simulated scans. Run it with .venv's Python on an idle machine.

Each time runs inside the browser, from the event to the frame that shows its result.
"""

import argparse
import compileall
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import BrowserContext, Page

from benchmark import SCRIPTS, VOLUMES, make_volume
from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.phantom import Phantom
from page_driver import PATIENCE_MS, Server, canvas, chromium, serving, upload, visit

VOLUME = "hologic.dcm"
VISITORS = 8
# `from` is the event that starts the clock, and `state` what must have changed when it stops.
STOPWATCH = """([from, state, patience]) => {
  const viewer = document.querySelector("#segment-viewer scan-viewer");
  const read = {
    scan: () => viewer.shown && viewer.scene.address,
    slice: () => viewer.shown.z,
    findings: () => document.querySelector("#status").textContent,
  }[state];
  const before = read();
  window.timed = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`The ${state} never changed.`)), patience);
    const start = (event) => {
      const check = () =>
        read() && read() !== before ? resolve(performance.now() - event.timeStamp) : requestAnimationFrame(check);
      requestAnimationFrame(check);
    };
    document.addEventListener(from, start, { once: true, capture: true });
  });
}"""


def timed(page: Page, event: str, state: str, action: Callable[..., object], *arguments: object) -> float:
    page.wait_for_timeout(500)  # for the last slice to sharpen
    page.evaluate(STOPWATCH, [event, state, PATIENCE_MS])
    action(*arguments)
    return float(page.evaluate("window.timed")) / 1000


def show(label: str, seconds: list[float], target: float) -> None:
    print(
        f"{label}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s (target {target} s)",
        flush=True,
    )


def one_visitor(page: Page, flat: Path, volume: Path, repeats: int) -> None:
    for label, file, target in (("a slice", flat, 1), ("the volume", volume, 4)):
        times = [timed(page, "pick", "scan", upload, page, "#segment-upload", file) for _ in range(repeats)]
        show(f"Upload finished to overlay shown, {label}", times, target)
    screen = canvas(page, "#segment-viewer")
    is_near_the_front = int(screen.get_attribute("data-shown") or 0) < VOLUMES[VOLUME][0] / 2
    onward = "ArrowDown" if is_near_the_front else "ArrowUp"
    show("Next slice", [timed(page, "keydown", "slice", screen.press, onward) for _ in range(10)], 0.2)
    schemes = [page.locator("#voting").get_by_text(scheme) for scheme in VOTING_SCHEMES[::-1] * 2]
    show("Another scheme", [timed(page, "click", "findings", scheme.click) for scheme in schemes], 0.2)
    number = page.locator("#threshold input[type=number]")
    show("Another threshold", [timed(page, "input", "findings", number.fill, f"0.{n}") for n in range(1, 9)], 0.2)


def many_visitors(browser: BrowserContext, server: Server, volume: Path, rounds: int) -> None:
    # Each has a browser of their own: one browser holds only six connections to a server, and waiting work keeps one.
    assert browser.browser is not None
    pages = [visit(browser.browser.new_page(), server.url) for _ in range(VISITORS)]
    process = psutil.Process(server.process.pid)
    for turn in range(rounds):
        names = [f"visitor-{index}-round-{turn}" for index in range(VISITORS)]
        for page, name in zip(pages, names, strict=True):
            (own := server.temporary / f"{name}.dcm").symlink_to(volume.resolve())
            upload(page, "#segment-upload", own)
        peak = 0
        while [page.locator("#findings h2").text_content() for page in pages] != names:
            if errors := [text for page in pages for text in page.locator("[role=alert]:visible").all_inner_texts()]:
                raise RuntimeError(errors[0])
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.2)
        print(
            f"{VISITORS} visitors, each shown their own volume, round {turn + 1}: the server peaked at "
            f"{peak / 1e6:.0f} MB, and keeps {len(server.uploads())} uploads",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, default=Path("runs/benchmark"), help="where the inputs are kept")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=2, help=f"of {VISITORS} visitors at once")
    options = parser.parse_args()
    volume, flat = options.inputs / VOLUME, options.inputs / "slice.png"
    make_volume(volume)
    Image.fromarray(Phantom(7, (1, *VOLUMES[VOLUME][1:])).scan.slice()).save(flat)
    for folder in ("apps", "webui"):
        compileall.compile_dir(SCRIPTS.parent / folder, quiet=1)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as temporary, serving(Path(temporary), "demo") as server:
        print(f"dbt-mass demo starts in {time.perf_counter() - started:.1f} s (target 8 s)", flush=True)
        with chromium() as browser:
            with visit(browser.new_page(), server.url) as page:
                one_visitor(page, flat, volume, options.repeats)
            many_visitors(browser, server, volume, options.rounds)


if __name__ == "__main__":
    main()
