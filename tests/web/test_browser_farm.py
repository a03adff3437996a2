"""A grower's week in the browser, with no terminal and no hand-written file."""

import datetime
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect

from croptally import open_farm
from tests.farm.seasons import MONDAY, filmed, make_farm, measured
from tests.runs.disc_row import write_video

pytestmark = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
JOB_MS = 240_000


def drop(page, path):
    screen = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        screen.send("Input.dispatchDragEvent", {"type": kind, "x": 30, "y": 700, "data": data})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).filter(visible=True).last.press("Enter")


def submit(page, name):
    """The page behind a dialog takes no key until the server has answered."""
    press(page, name)
    expect(page.locator("dialog[open]")).to_have_count(0)


def fill(scope, **fields):
    for label, value in fields.items():
        scope.get_by_label(label.replace("_", " ")).filter(visible=True).first.fill(str(value))


def test_a_week_from_the_drop_to_the_workbook(page, serve, disc_model, tmp_path):
    (tmp_path / "runs/models").mkdir(parents=True)
    shutil.copy(disc_model, tmp_path / "runs/models")
    names = "North row 1 left", "VID_2", "VID_3", "VID_4"
    truths = [write_video(tmp_path / f"week/{name}.mp4", 12, n) for n, name in enumerate(names)]
    shutil.copy(tmp_path / "week/VID_2.mp4", tmp_path / "week/VID_9 copy.mp4")
    page.goto(serve())
    press(page, "Rows")
    fill(page.locator("dialog[open]"), House="North", To_row=4, Variety="<b>Roma", Stems=2)
    submit(page, "Save rows")
    expect(page.get_by_label("Rows", exact=True)).to_contain_text("<b>Roma")

    drop(page, tmp_path / "week")
    expect(page.locator("#toast")).to_contain_text("has VID_9 copy.mp4 already")
    lines = page.locator(".question")
    expect(lines).to_have_count(4)
    expect(lines.first.get_by_label("Side")).to_have_value("left")
    fill(lines.nth(1), Row=1, Side="right")
    page.reload()  # loses neither the videos nor what was typed
    press(page, "Fill in the rest")
    expect(lines.last.get_by_label("Row")).to_have_value("2")
    expect(lines.last.get_by_label("Side")).to_have_value("right")
    page.get_by_label("Model").select_option("models/discs.onnx")
    press(page, "Confirm and count 4 videos")

    totals = page.get_by_label("Totals")
    total = sum(sum(truth.values()) for truth in truths)  # half for the sides, twice for the rows
    expect(page.locator(".links a")).to_have_count(4, timeout=JOB_MS)
    expect(totals).to_contain_text("2 of 4 rows filmed")
    expect(totals.locator(".big").last).to_have_text(str(total))
    assert len(list(tmp_path.glob("runs/videos/*"))) == 4

    page.locator(".links a").first.click()
    page.locator(".tile").first.click()
    with page.expect_response(lambda answer: "/corrections" in answer.url):
        page.keyboard.press("x")
    page.locator(".brand").click()
    expect(totals.locator(".big").last).to_have_text(str(total - 1))

    picks = page.get_by_label("Picks")
    fill(picks, Roma="12,5")
    picks.get_by_role("button", name="Save").click()
    expect(picks.locator("tbody")).to_contain_text("12.5")
    expect(page.get_by_label("Forecast", exact=True)).to_contain_text("enter the kg of 2 more")
    with page.expect_download() as download:
        press(page, "Excel")
    download.value.save_as(tmp_path / "farm.xlsx")
    assert openpyxl.load_workbook(tmp_path / "farm.xlsx")["Picks"]["D2"].value == 12.5
    assert open_farm(tmp_path / "runs").summary.farm.total.value == total - 1


def test_a_season_on_a_phone(new_page, serve, tmp_path):
    weeks = [filmed(row, 20, row + week, 7 * week) for row in (1, 2, 12) for week in range(5)]
    make_farm(tmp_path / "runs", weeks)
    lines = (f"{MONDAY + datetime.timedelta(weeks=week)};{10 + week},5" for week in range(5))
    (tmp_path / "picks.csv").write_text("\n".join(["Date;kg", *lines]))
    (tmp_path / "bad.csv").write_text("date,kg\n2026-06-01,lots")
    page = new_page(320, 700)
    page.goto(serve())
    page.locator("[name=picks]").set_input_files(tmp_path / "bad.csv")
    expect(page.locator("#toast")).to_have_text(
        "bad.csv, line 2: 'lots' is not a number of 0 or more"
    )
    page.locator("[name=picks]").set_input_files(tmp_path / "picks.csv")
    expect(page.locator(".weeks b")).to_have_count(4)
    expect(page.get_by_label("Forecast", exact=True)).to_contain_text("Repeating the last pick")
    expect(page.get_by_label("Trend").locator("circle")).to_have_count(15)

    press(page, "Harvest rule")
    fill(page.locator("dialog[open]"), share=40, weighs=100)
    submit(page, "Save")
    totals = page.get_by_label("Totals")
    expect(totals).to_contain_text("2.7 kg ready")
    expect(totals).to_contain_text("1 row at the target of 40%")
    press(page, "Calibrate")
    for line, kg in enumerate(("1", "1,2", "3.2")):
        fill(page.locator(".hand").nth(line), kg_ripe=kg)
    submit(page, "Calibrate")
    expect(totals).to_contain_text("5.4 kg ready")

    page.get_by_label("Search the rows").fill("north 1")
    expect(page.locator(".ranking tbody tr")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    press(page, "Row 1")
    page.get_by_role("button", name="Change").first.click()
    press(page, "Take it out of the farm")
    expect(page.locator(".ranking tbody")).to_contain_text("22 Jun")
    press(page, "Undo")
    expect(page.locator(".ranking tbody")).to_contain_text("29 Jun")


def test_a_farm_takes_its_classes_its_rule_and_its_plots(page, serve, tmp_path):
    ripeness = [0.1, 0.3, 0.5, 0.6, 0.9]
    organs = measured(stage=["green"] * 4 + ["red"], ripeness=ripeness, along=ripeness)
    rows = [{"name": name, "metres": 10} for name in "12"]
    make_farm(tmp_path / "runs", [filmed(row, 0, 0, format=2, **organs) for row in (1, 2)], rows)
    (tmp_path / "plots.csv").write_text("row,plot,from,to\n2,A,0,4\n2,B,4,10")
    page.goto(serve())
    press(page, "Rows")
    page.locator("[name=plots]").set_input_files(tmp_path / "plots.csv")
    plots = page.get_by_label("Plots", exact=True).locator("td:nth-child(2)")
    expect(plots).to_have_text(["2", "3"], timeout=JOB_MS)

    page.locator(".links a").first.click()
    page.get_by_role("link", name="Ripeness").click()
    page.get_by_role("option", name="#4,").click()
    press(page, "red 3")
    expect(page.locator("#toast")).to_have_text("Put #4 in red")
    press(page, "Use for the whole farm")
    expect(page.locator("#toast")).to_contain_text("The farm now has these classes")
    page.locator("button.ready").click()
    page.get_by_label("Pick").select_option(label="By colour: red, from 0.56")
    submit(page, "Save")
    expect(page.locator("button.ready")).to_contain_text("40%")
    page.locator(".brand").click()
    totals = page.get_by_label("Totals")
    expect(totals).to_contain_text("By colourgreen 2turning 4red 4")
    expect(totals).to_contain_text("40% ready")
    press(page, "Row 2")
    press(page, "Remove its 2 plots")
    expect(plots).to_have_count(0, timeout=JOB_MS)
