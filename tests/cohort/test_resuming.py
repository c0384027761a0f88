import csv
import json
import os
import shutil
import subprocess
import sys
import threading

import pytest
from PIL import Image

import dbt_mass
from dbt_mass import parallel
from dbt_mass.cohort import progress
from dbt_mass.evaluation import bootstrap
from dbt_mass.evaluation.outcomes import Judge
from dbt_mass.formats.spreadsheet import write_csv
from simulated_files import write_dataset


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def scans(flat, tmp_path):
    (tmp_path / "in").mkdir()
    for name, pixels in (("a", flat.scan.slice()), ("b", flat.scan.slice()[:, ::-1])):
        Image.fromarray((pixels[::2, ::2] // 4).astype("u1")).save(tmp_path / f"in/{name}.bmp")
    return tmp_path / "in"


@pytest.fixture
def rewritten(cli, scans, tmp_path):
    """Runs `segment` again, and gives the names of the results that it wrote."""

    def times():
        return {(path.parent.name, path.stat().st_mtime_ns) for path in tmp_path.glob("out/*/overlay.png")}

    def run(*options):
        before = times()
        cli("segment", scans, "--out", tmp_path / "out", *options)
        return sorted(name for name, _ in times() - before)

    return run


def test_finished_scans_are_skipped_and_still_summarised(rewritten, tmp_path):
    assert rewritten("--spacing", 0.8) == ["a", "b"]
    summary = (tmp_path / "out/summary.csv").read_bytes()
    assert rewritten("--spacing", 0.8) == []
    assert (tmp_path / "out/summary.csv").read_bytes() == summary
    (tmp_path / "out/b/mass.png").unlink()
    assert rewritten("--spacing", 0.8) == ["b"]
    assert names(tmp_path / "out") == ["a", "b", "summary.csv"]


def test_another_process_skips_them_too_and_imports_little(rewritten, scans, tmp_path):
    rewritten()
    command = [sys.executable, "-X", "importtime", "-m", "dbt_mass", "segment", scans, "--out", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "2 were already finished" in run.stdout
    imported = {line.rpartition(" ")[2] for line in run.stderr.splitlines()}
    assert imported & {"numpy", "nibabel", "highdicom", "distributed"} == {"numpy"}


def test_other_settings_are_not_skipped(rewritten):
    options = ["--threshold=0.9", "--voting=majority", "--spacing=0.5", "--region-model=unet", "--redo"]
    for count in range(len(options) + 1):  # Each run differs from the last in one option.
        assert rewritten(*options[:count]) == ["a", "b"], options[:count]


def test_a_file_swapped_for_one_of_its_size_and_date_is_not_skipped(rewritten, scans):
    rewritten()
    old = (scans / "a.bmp").stat()
    shutil.copyfile(scans / "b.bmp", scans / "a.bmp")
    os.utime(scans / "a.bmp", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert rewritten() == ["a"]


def test_any_changed_slice_of_a_stack_is_noticed(rewritten, scans):
    assert rewritten("--stack") == ["in"]
    assert rewritten("--stack") == []
    shutil.copyfile(scans / "a.bmp", scans / "b.bmp")
    assert rewritten("--stack") == ["in"]


def test_a_changed_spacing_in_a_data_set_is_noticed(rewritten, scans):
    for spacing, expected in ((0.8, ["a", "b"]), (0.7, ["b"])):
        (scans / "cases.csv").write_text(f"image,spacing_mm\na.bmp,0.8\nb.bmp,{spacing}\n")
        assert rewritten() == expected


def test_a_failed_input_shows_no_result_and_gets_it_back_when_it_returns(cli, rewritten, scans, tmp_path):
    rewritten()
    (tmp_path / "out/a/notes.txt").write_text("a reader's")
    scans.rename(tmp_path / "unmounted")
    assert cli("segment", scans / "a.bmp", "--out", tmp_path / "out").exit_code == 1
    assert not (tmp_path / "out/a").exists()
    (tmp_path / "unmounted").rename(scans)
    assert "2 were already finished" in cli("segment", scans, "--out", tmp_path / "out").stdout
    assert rewritten("--redo") == ["a", "b"]
    assert (tmp_path / "out/a/notes.txt").read_text() == "a reader's"
    assert names(tmp_path / "out") == ["a", "b", "summary.csv"]


def test_a_write_that_fails_keeps_the_earlier_result_whole(rewritten, tmp_path, monkeypatch):
    def fail(_result):
        raise OSError(28, "No space left on device")

    rewritten()
    before = {path: path.read_bytes() for path in tmp_path.glob("out/*/*")}
    monkeypatch.setattr("dbt_mass.formats.results.overlay", fail)
    rewritten("--threshold=1")
    assert {path: path.read_bytes() for path in tmp_path.glob("out/*/*")} == before


def test_writing_into_a_folder_does_not_touch_its_parent(flat, tmp_path):
    (tmp_path / "mine").mkdir()
    os.utime(tmp_path, ns=(0, 0))
    dbt_mass.write(dbt_mass.segment(flat.scan), tmp_path / "mine")
    assert tmp_path.stat().st_mtime_ns == 0
    assert names(tmp_path / "mine") == ["findings.json", "mass.png", "overlay.png", "regions.png"]


def test_a_log_shows_progress(cli, scans, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "LINE_EVERY_SECONDS", 0)
    assert "Segmenting: 2 of 2 scans" in cli("segment", scans, "--out", tmp_path / "out").stdout


def test_evaluate_scores_only_what_has_changed(cli, tmp_path, monkeypatch):
    judged, judge = [], Judge.__call__
    monkeypatch.setattr(Judge, "__call__", lambda self, case: judged.append(case.image.name) or judge(self, case))
    monkeypatch.setattr(bootstrap, "SAMPLES", 10)
    data, out = write_dataset(tmp_path / "data", [{"seed": 1}, {"seed": 2}]), tmp_path / "out"

    def run(*options):
        judged.clear()
        assert cli("evaluate", data, "--out", out, *options).exit_code == 0
        return sorted(judged), json.loads((out / "metrics.json").read_text())

    (first, figures), kept = run(), len(names(out / ".scored"))
    assert first == ["image1.png", "image2.png"]
    assert run() == ([], figures)
    shutil.copyfile(data / "mask1.png", data / "mask2.png")
    again, changed = run()
    assert (again, changed["mass_dice"] < figures["mass_dice"]) == (["image2.png"], True)
    assert len(names(out / ".scored")) == kept


def test_a_slow_scan_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(parallel, "ALL_CORES", 2)
    last_done = threading.Event()

    def work(item):
        return last_done.wait(30) if item == 0 else item == 19 and last_done.set()

    assert dict(parallel.as_finished(work, range(20)))[0] is True


def test_work_inside_spread_work_starts_no_more_threads(monkeypatch):
    monkeypatch.setattr(parallel, "ALL_CORES", 2)

    def work(_item):
        return set(parallel.in_parallel(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}

    assert dict(parallel.as_finished(work, range(20)))[0] is True


@pytest.mark.parametrize("text", ["=1+1", " +1", "-1", "@a", "\t=1", "\n=1", "a;=1", 'a;"=1', "\uff1d1"])
def test_no_cell_runs_as_a_formula_whichever_separator_is_assumed(text, tmp_path):
    write_csv(tmp_path / "a.csv", [{"number": -1, "text": text}])
    for separator in ",;\t":
        with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row if cell[:2] != "-1"]
        assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for cell in cells)
    assert b"\n-1," in (tmp_path / "a.csv").read_bytes()
