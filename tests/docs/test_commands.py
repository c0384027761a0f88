"""Runs what the README and the docs show, on simulated files with the names that they use."""

import re
import shlex
from pathlib import Path

import click
import pytest

from dbt_mass.cli.main import main
from simulated_files import write_dataset, write_dicom

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Servers, clusters and repeated trainings have tests of their own; here their arguments are only parsed.
ONLY_PARSED = {"serve", "demo", "crossval", "simulate", "--scheduler"}
BRIEF = ["--epochs=1", "--set=schedule.steps_per_epoch=1", "--set=sampling.batch=2", "--set=network.pretrained=false"]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def commands():
    lines = [line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines()]
    found = [re.fullmatch(r"(?:dbt-mass|python scripts/start\.py)(.*)", line) for line in lines]
    return [shlex.split(match[1], comments=True) or ["serve"] for match in found if match]


def test_every_command_and_example_runs(cli, flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dicom(tmp_path / "scan.dcm", flat.scan.slice())
    for start, name in enumerate(("dataset", "hospital-a", "hospital-b", "cbis-ddsm", "folder")):
        write_dataset(tmp_path / name, [{"seed": 900 + 3 * start + n, "split": "test" * (n == 2)} for n in range(3)])
    write_dataset(tmp_path / "scans", [{"seed": 950 + n} for n in range(6)])
    shown = commands()
    assert len(shown) > 20
    # A workspace comes before its use, and each page trains before it uses a model.
    for arguments in sorted(
        shown, key=lambda arguments: arguments[0] not in ("import", "train") or "--workspace" in arguments[:2]
    ):
        if ONLY_PARSED.intersection(arguments):
            main.commands[arguments[0]].make_context(arguments[0], arguments[1:])
            continue
        if arguments[0] == "train" and "--out" in arguments and Path(arguments[arguments.index("--out") + 1]).exists():
            arguments += ["--out", "again"]
        result = cli(*arguments, *BRIEF * (arguments[0] == "train"))
        assert result.exit_code == 0, (arguments, result.output)
    for example in blocks("python"):
        if "gradio_client" not in example:
            exec(example, {})


def test_every_option_that_the_docs_name_exists():
    def options(command):
        inner = command.commands.values() if isinstance(command, click.Group) else ()
        return {name for option in command.params for name in option.opts}.union(*map(options, inner))

    named = {name for page in PAGES for name in re.findall(r"`(--[a-z-]+)", page.read_text())}
    in_scripts = {
        name for file in ROOT.glob("scripts/**/*.py") for name in re.findall(r'"(--[a-z-]+)', file.read_text())
    }
    assert named - options(main) - in_scripts <= {"--help", "--nthreads"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
