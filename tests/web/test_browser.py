"""The app and the report as a user meets them: a real server, in real Chromium."""

import json
import shutil
import zipfile

from playwright.sync_api import expect

from croptally import open_run
from croptally.runs import layout
from tests.report.rows import SIZE, make_run


def tile(page, organ):
    return page.get_by_role("option", name=f"Organ {organ},")


def point(page, x, y, size=SIZE):
    """A source pixel's place on the screen."""
    canvas = page.locator(".canvas").bounding_box()
    return canvas["x"] + x / size[0] * canvas["width"], canvas["y"] + y / size[1] * canvas["height"]


def drag(page, box, size=SIZE):
    page.mouse.move(*point(page, *box[:2], size))
    page.mouse.down()
    page.mouse.move(*point(page, *box[2:], size), steps=2)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_stages(page, *counts):
    for index, count in enumerate(counts):
        expect(page.locator(f"#stage-{index}")).to_have_text(str(count))


def test_upload_correct_and_find_the_new_totals_after_a_kill(
    page, serve, disc_video, disc_model, tmp_path
):
    video, truth = disc_video
    (tmp_path / "runs/models").mkdir(parents=True)
    shutil.copy(disc_model, tmp_path / "runs/models")
    page.goto(serve())
    page.get_by_label("Model").select_option("models/discs.onnx")
    page.locator("#videos").set_input_files(video)
    page.locator(".run").click()
    expect_stages(page, *truth.values())
    total, counted = page.locator("#total"), sum(truth.values())

    expect(page.locator(".closeup")).to_be_visible()
    press(page, "x", "x", "x", "z")
    expect(page.locator("#toast")).to_have_text("Undone")
    expect(total).to_have_text(str(counted - 2))

    address = serve()
    press(page, "x")
    expect(page.locator("#toast")).to_contain_text("croptally does not answer")
    page.goto(address)
    expect(page.locator(".run")).to_contain_text(f"{counted - 2} organs")
    page.locator(".run").click()
    expect(page.locator(".tile.rejected")).to_have_count(2)
    with page.expect_popup() as report:
        page.get_by_role("link", name="Report", exact=True).click()
    expect(report.value.locator("#total")).to_have_text(str(counted - 2))
    counts = json.loads((tmp_path / "runs/row" / layout.COUNTS).read_bytes())
    assert counts["total"] == counted - 2


def test_every_correction_by_mouse_and_by_keyboard(page, serve, tmp_path):
    folder = make_run(tmp_path / "runs/row", undetected={(1, 4)}).folder
    page.goto(serve())
    page.locator(".run").click()

    tile(page, 2).click()
    page.locator(".stages").get_by_role("button", name="red").click()
    expect_stages(page, 4, 6)
    tile(page, 5).click()
    page.get_by_role("button", name="Same as").click()
    tile(page, 7).click()
    expect_stages(page, 4, 5)
    page.get_by_role("button", name="Undo").click()
    expect_stages(page, 4, 6)
    tile(page, 8).click()
    press(page, "Space", "ArrowRight", "m")
    expect_stages(page, 3, 6)
    tile(page, 9).click()
    press(page, "1")
    expect_stages(page, 4, 5)

    page.get_by_role("link", name="Frames").click()
    expect(page.locator(".canvas .expected")).to_have_count(1)
    drag(page, (227, 77, 253, 103))  # around organ 4, which another frame counted
    expect(page.locator("#toast")).to_contain_text("That is organ 4")
    expect(page.locator(".canvas .expected")).to_have_count(0)
    drag(page, (10, 130, 40, 160))
    expect_stages(page, 5, 5)
    press(page, "2", "n", "ArrowUp", "Shift+ArrowRight", "Enter")
    expect_stages(page, 5, 6)
    page.mouse.click(*point(page, 60, 90))
    press(page, "x")
    expect_stages(page, 5, 5)
    press(page, "r")
    expect(page.locator(".film .done")).to_have_count(1)

    page.locator("button.ready").click()
    page.get_by_label("share of all organs").fill("80")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("button.ready")).to_contain_text("target 80%50%Not yet")
    run = open_run(folder)
    assert [organ.id for organ in run.organs] == [2, 3, 4, 5, 6, 7, 8, 9, 11, 12]
    assert run.organs[6].tracks == (8, 10)


def test_a_new_crop_from_drawn_boxes_to_a_count(page, serve, video, tmp_path):
    page.goto(serve())
    page.get_by_role("button", name="Teach it a new crop").click()
    page.get_by_label("Video", exact=True).set_input_files(video)
    page.get_by_label("Stages").fill("bud, 成熟")
    page.get_by_label("Frames", exact=True).fill("2")
    page.get_by_role("button", name="Take frames").click()
    page.locator(".run").click()
    for frame in 1, 2:
        expect(page.get_by_role("heading", name=f"Frame {frame} of 2")).to_be_visible()
        press(page, str(frame))
        drag(page, (100, 40, 150, 90))
        expect(page.locator("#total")).to_have_text(str(frame))
        press(page, "r")
    expect(page.locator(".film .done")).to_have_count(2)

    page.get_by_role("link", name="Train").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert sum(name.endswith(".xml") for name in archive.namelist()) == 2
    page.get_by_label("Name of the new model").fill("buds")
    page.get_by_label("Minutes of training").fill("0.01")
    page.get_by_role("button", name="Train").click()
    opened = page.get_by_role("link", name="Open the new count")
    expect(opened.or_(page.locator(".error"))).to_have_text("Open the new count", timeout=900_000)
    opened.click()
    expect(page.locator(".title")).to_have_text("row (buds)")
    assert open_run(tmp_path / "runs/row (buds)").result.stages == ("bud", "成熟")


def test_names_stay_text_and_pages_fit_a_phone(page, serve, tmp_path):
    name = "</script><b id=markup>" + "long" * 12
    run = make_run(tmp_path / "runs", stages=(name, '"=1+1'), name=name)

    def check(selector):
        expect(page.locator(selector).first).to_contain_text(name)
        expect(page.locator("#markup")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(serve())
    check(".run")
    page.locator(".run").click()
    check(".group")
    page.get_by_role("link", name="Frames").click()
    check(".plain .stages")

    page.goto((run.folder / layout.REPORT).as_uri())
    check("table")
    page.get_by_label(name).check()
    expect(page.locator("#ready-share")).to_have_text("100%")
    page.locator('#strip a[href="#o2"] circle').click()
    expect(page.locator("#o2:target")).to_be_in_viewport()
