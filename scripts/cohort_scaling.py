"""Shows how `segment` and `evaluate` grow with a cohort of small simulated images. Needs Linux or macOS.

It prints CPU time as well, which stays meaningful on a busy machine.
"""

import argparse
import resource
import shutil
import tempfile
from pathlib import Path

from benchmark import OURS, in_own_process, process

PHANTOMS = 20
SHAPE = (1, 160, 120)
SPACING_MM = 0.5


def make_dataset(folder: Path, count: int) -> None:
    from PIL import Image

    from dbt_mass.cohort.phantom import Phantom
    from dbt_mass.formats.spreadsheet import write_csv

    folder.mkdir()
    for number in range(count):
        if number < PHANTOMS:
            phantom = Phantom(number, SHAPE)
            Image.fromarray(phantom.scan.slice()).save(folder / f"{number}.png")
            Image.fromarray(phantom.mass_mask.slice()).save(folder / f"mask{number}.png")
        else:
            shutil.copyfile(folder / f"{number % PHANTOMS}.png", folder / f"{number}.png")
    rows = [
        {"image": f"{n}.png", "mask": f"mask{n % PHANTOMS}.png", "patient": n // 2, "spacing_mm": SPACING_MM}
        for n in range(count)
    ]
    write_csv(folder / "cases.csv", rows)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[200, 2000])
    with tempfile.TemporaryDirectory() as work:
        for count in parser.parse_args().counts:
            data = Path(work, str(count))
            in_own_process(make_dataset, data, count)
            for command, label in (("segment", "segment"), ("segment", "segment again"), ("evaluate", "evaluate")):
                before = children_cpu()
                seconds, memory = process(*OURS, command, data, "--out", f"{data}-{command}")
                print(f"{label}, {count}: {seconds:.1f} s, {children_cpu() - before:.1f} s of CPU, {memory:.0f} MB")


if __name__ == "__main__":
    main()
