"""The shipped models, on simulated scans with known answers and, where it is at hand, on real data."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import dbt_mass
from dbt_mass.choices import REGION_MODELS, VOTING_SCHEMES
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.evaluation.overlap import Confusion
from dbt_mass.imaging.box import Box


def test_each_mass_of_a_volume_is_one_finding_of_the_right_size_and_depth(phantom, volume_result):
    assert len(volume_result.accepted) == len(phantom.masses)
    for mass in phantom.masses:
        (finding,) = (f for f in volume_result.accepted if phantom.box(mass).holds(*f.box.centre))
        assert abs(finding.best_slice - mass.z) <= 2
        assert finding.box.depth > 4
        reach = 2.5 if mass.spiculated else 1.4  # Spicules extend that far.
        assert 0.8 < finding.size.diameter_mm / mass.diameter_mm < reach
    assert Confusion.of(volume_result.mass.array() > 0, phantom.mass_mask.array() > 0).dice > 0.5


def test_a_breast_without_masses_has_no_accepted_finding():
    assert dbt_mass.segment(Phantom(seed=5, shape=(8, 600, 450), masses=0).scan).accepted == ()


def assert_copies_agree(image):
    height, width = image.shape
    original = dbt_mass.segment(image, threshold=0.2)
    assert original.accepted
    copies = [
        (image[:, ::-1], lambda box: box.moved(width - box.width - 2 * box.x, 0), 1e-6),
        (image.T, lambda box: Box(box.y, box.x, box.height, box.width), 1e-6),
        (np.pad(image, ((37, 200), (111, 6))), lambda box: box.moved(-111, -37), 0),
        (np.pad(image, 50, constant_values=255), lambda box: box.moved(-50, -50), 0),
        (image.astype(np.uint16) * 16, lambda box: box, 1e-4),
        (np.rint(image * (4095 / 255)).astype(np.uint16), lambda box: box, 1e-2),
    ]
    for copy, back, tolerance in copies:
        findings = dbt_mass.segment(copy, threshold=0.2).accepted
        assert [f.score for f in findings] == pytest.approx([f.score for f in original.accepted], abs=tolerance)
        for finding, expected in zip(findings, original.accepted, strict=True):
            assert back(finding.box).centre == pytest.approx(expected.box.centre, abs=tolerance * height)


def test_mirrored_padded_and_12_bit_copies_give_the_same_findings(flat):
    assert_copies_agree((flat.scan.slice() // 2).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("name", ["mini-mias/images/mdb001.png", "cbis-ddsm/images/00016_LEFT_CC.jpg"])
def test_copies_of_real_images_give_the_same_findings(name, shared):
    assert_copies_agree(dbt_mass.read(shared / "data" / name).slice())


def test_another_scheme_or_threshold_needs_no_network(phantom, volume_result):
    for scheme in VOTING_SCHEMES:
        decided = volume_result.decided(scheme)
        assert decided.threshold == dbt_mass.load_model().card.thresholds[scheme]
        assert [f.score for f in decided.findings] == pytest.approx(
            [f.votes[scheme] for f in decided.findings], abs=1e-3
        )
    assert not volume_result.decided(threshold=1).mass.array().any()
    assert (
        volume_result.decided("majority", 0).findings
        == dbt_mass.segment(phantom.scan, voting="majority", threshold=0).findings
    )


@pytest.mark.parametrize("name", REGION_MODELS)
@pytest.mark.parametrize("turn", [np.asarray, np.fliplr, np.flip, np.transpose, np.rot90])
def test_regions_on_either_side_and_any_way_up(name, turn, flat):
    regions = dbt_mass.segment(turn(flat.scan.slice()), region_model=name).regions
    labels = regions.labels.slice()
    assert Confusion.of(labels == 1, turn(flat.regions) == 1).dice > 0.97
    assert Confusion.of(labels == 2, turn(flat.regions) == 2).dice > 0.93
    assert regions.breast_voxels == pytest.approx((labels == 1).sum(), rel=0.005)
    assert regions.pectoral_voxels == pytest.approx((labels == 2).sum(), rel=0.01)


@pytest.mark.parametrize("name", REGION_MODELS)
def test_a_view_without_muscle_gets_none(name):
    assert dbt_mass.segment(Phantom(6, (1, 600, 450), mlo=False).scan, region_model=name).regions.pectoral_voxels == 0


@pytest.mark.parametrize("name", REGION_MODELS)
def test_noisy_padding_behind_the_chest_wall_is_background(name, flat):
    padding = np.random.default_rng(0).integers(0, 4, (600, 60))
    labels = dbt_mass.segment(np.hstack([padding, flat.scan.slice()]), region_model=name).regions.labels.slice()
    assert not labels[:, :54].any()
    assert labels[300, 66] == 1


def test_regions_change_smoothly_with_depth(volume_result):
    muscle = volume_result.regions.labels.array() == 2
    assert min(Confusion.of(muscle[z], muscle[z + 1]).dice for z in range(len(muscle) - 1)) > 0.99


def test_a_mass_over_the_muscle_is_kept_and_a_marker_beside_the_breast_is_not(flat):
    image, mass = flat.scan.slice().astype(np.float32), flat.masses[0]
    blob = np.zeros_like(image)
    cv2.circle(blob, (40, 70), 17, 150, -1)
    image += cv2.GaussianBlur(blob, (0, 0), 1.5)
    marker = Box(250, 20, 61, 61)
    assert flat.regions[70, 40] == 2
    assert not flat.regions[marker.plane].any()
    image[marker.plane] = image[Box(mass.x - 30, mass.y - 30, 61, 61).plane]
    result = dbt_mass.segment(image)
    assert any(finding.box.holds(40, 70) for finding in result.findings)
    assert not any(marker.holds(*finding.box.centre) for finding in result.findings)
    assert not result.regions.labels.slice()[marker.plane].any()


@pytest.mark.parametrize("pixels", [np.zeros((64, 64)), np.full((3, 64, 64), 7), np.eye(5)])
def test_an_image_with_nothing_in_it_is_refused(pixels):
    with pytest.raises(dbt_mass.InputError, match=r"blank|no breast"):
        dbt_mass.segment(pixels)


def test_segmenting_on_a_cpu_imports_nothing_heavy(volume_file, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "dbt_mass", "segment", volume_file, "--out", tmp_path]
    log = subprocess.run([*command, "--device", "cpu"], capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "monai", "itk", "gradio"}


@pytest.mark.parametrize("scheme", VOTING_SCHEMES)
def test_no_scheme_accepts_a_faint_candidate_without_a_vote(scheme):
    card, result = dbt_mass.load_model().card, dbt_mass.segment(Phantom(1, (1, 400, 300)).scan)
    faint = replace(result.findings[0], peak=0.2, votes=card.calibrated(dict.fromkeys(VOTING_SCHEMES, 0.0)))
    assert not replace(result, findings=(faint,)).decided(scheme).accepted
