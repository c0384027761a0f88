import numpy as np
from PIL import Image
from playwright.sync_api import expect

import dbt_mass
from page_driver import canvas, upload


def test_the_scan_from_segment_is_compared_with_a_mask(page, flat, tmp_path):
    for name, pixels in (("scan", flat.scan.slice()), ("mask", flat.regions), ("small", flat.regions[::2])):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    upload(page, "#segment-upload", tmp_path / "scan.png")
    canvas(page, "#segment-viewer")
    page.get_by_role("tab", name="Regions").click()
    canvas(page, "#regions-viewer")

    upload(page, "#regions-mask", tmp_path / "small.png")
    expect(page.locator("#regions-notice")).to_contain_text("small.png is 450 x 300")
    upload(page, "#regions-mask", tmp_path / "mask.png")
    labels = [
        dbt_mass.segment(tmp_path / "scan.png", region_model=name).regions.labels.slice()
        for name in ("unet", "deeplab")
    ]
    truth = flat.regions == 2
    dice = [2 * ((found == 2) & truth).sum() / ((found == 2).sum() + truth.sum()) for found in labels]
    expect(page.get_by_role("row", name="Muscle Dice").locator("td")).to_have_text([f"{one:.3f}" for one in dice])
    differing = (labels[0] != labels[1]).sum() / np.count_nonzero(labels[0] | labels[1])
    expect(page.locator("#regions-figures")).to_contain_text(f"differ on {differing:.1%}")
