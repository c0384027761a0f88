from playwright.sync_api import expect

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.evaluation.operating_points import ALL_SITES
from dbt_mass.models.model import load_model
from dbt_mass_webui.scores import shipped
from page_driver import canvas, upload


def test_the_shipped_curves_are_the_shipped_model_s():
    card = load_model().card
    stated = {(line.model, line.voting, line.default) for line in shipped().lines}
    assert stated == {(card.version, *pair) for pair in card.thresholds.items()}, "run scripts/page_curves.py"


def test_a_data_set_s_curve_sets_the_threshold_and_opens_a_miss(page, dataset, tmp_path):
    page.get_by_role("tab", name="Evaluate").click()
    curves = page.locator("#curves")
    expect(curves).to_contain_text("The shipped model's measured curves")
    page.locator("#compare").get_by_text("Voting scheme").click()
    expect(curves.locator(".legend tr[data-pick] th")).to_have_text(list(VOTING_SCHEMES))

    (tmp_path / "cases.csv").write_text(f"image,mask\n{dataset / 'image100.png'},{dataset / 'mask100.png'}\n")
    upload(page, "#evaluate-upload", tmp_path)
    expect(page.locator("#evaluate-notice")).to_contain_text("outside the uploaded folder")
    upload(page, "#evaluate-upload", dataset)
    expect(curves.locator(".legend tr[data-pick] th")).to_have_text([ALL_SITES, "a", "b"])
    curves.locator("[data-curve=froc] .chosen .point circle").first.click()
    expect(page.locator("#operating-point")).to_contain_text("1.000: 0% at 0.00")
    expect(curves).to_contain_text("4 masses missed")
    curves.get_by_role("button", name="image108.png").click()
    canvas(page, "#miss")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("tab", name="Segment").click()
    expect(page.locator("#threshold input[type=number]")).to_have_value("1")
