"""Uploads, jobs and training, as a user meets them. Jobs are slow, so these use one browser."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from croptally import correct, count, open_run
from croptally.media.photos import encode_jpeg
from tests.runs.disc_row import film
from tests.web.user import User

pytestmark = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
COUNTS_PAGE = "#/"
JOB_MS = 240_000


@pytest.fixture
def home(page, server):
    page.goto(server.url + COUNTS_PAGE)
    page.get_by_label("Model").select_option("models/discs.onnx")
    return page


def drop(page, path):
    """From the desktop, beside the box that invites it."""
    screen = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        screen.send("Input.dispatchDragEvent", {"type": kind, "x": 30, "y": 700, "data": data})


def test_a_dropped_folder_is_counted_through_a_restart(home, server, disc_video, tmp_path):
    video, truth = disc_video
    name = "House 2, " + "north side, " * 6 + "berries v1.2"
    (tmp_path / "week/frames v1.2").mkdir(parents=True)
    shutil.copy(video, tmp_path / "week" / f"{name}.mp4")
    (tmp_path / "week/notes.txt").touch()
    for number, rgb in enumerate(film()[0]):
        (tmp_path / f"week/frames v1.2/{number}.jpg").write_bytes(encode_jpeg(rgb, 95))
    home.get_by_label("Length of the row").fill("1,250")
    home.get_by_label("all rows").check()
    server.kill()
    drop(home, tmp_path / "week")
    expect(home.locator("#toast")).to_contain_text("Put the row's length right")
    home.get_by_label("Length of the row").fill("12,5")
    home.keyboard.press("Enter")
    expect(home.locator(".job")).to_contain_text(["Stopped"] * 2)
    server.start()

    expect(home.locator(".run h3")).to_have_count(2, timeout=JOB_MS)
    expect(home.locator("#trouble")).to_be_hidden()
    for run in map(open_run, (server.folder / name, server.folder / "frames v1.2")):
        assert (run.stages, run.result.row_metres) == (truth, 12.5)
    assert not any(job["request"]["nearest_row"] for job in User.ask(server, "GET", "jobs"))
    home.locator(".run", has_text=name).click()
    with home.expect_popup() as report:
        home.get_by_role("link", name="Report", exact=True).click()
    expect(report.value.locator("#total")).to_have_text(str(sum(truth.values())))
    home.go_back()
    expect(home.get_by_label("Length of the row")).to_have_value("12,5")


def test_the_training_form_keeps_what_was_typed_and_acts_once(page, server, video, disc_model):
    run = count(video, disc_model, out=server.folder / "row")
    correct(run.folder, {"action": "frame", "frame": run.views[0].frame})
    user = User(page, server, run.folder).open("train")
    expect(page.get_by_label("Start from")).to_have_value("models/discs.onnx")
    page.get_by_label("Name of the new model").fill("mine v1.2")
    user.button("more from the video").click()
    expect(page.get_by_role("link", name="Open the frames")).to_be_visible(timeout=JOB_MS)
    expect(page.get_by_label("Name of the new model")).to_have_value("mine v1.2")
    page.get_by_label("Start from").select_option("")
    user.button("Train").dblclick()
    user.button("Cancel").dblclick(delay=100)
    expect(page.locator(".job")).to_contain_text(["Open the frames", "Train mine v1.2Cancelled"])

    page.get_by_role("link", name="Open the frames").click()
    expect(page.locator(".proposed").first).to_be_visible()
    proposed = page.locator(".proposed").count()
    user.press("ArrowDown", "x", "a")
    expect(page.locator("#total")).to_have_text(str(proposed - 1))
    user.press("z")
    expect(page.locator(".proposed")).to_have_count(proposed - 1)


def test_a_new_crop_from_drawn_boxes_to_a_count(home, server, video):
    home.get_by_role("button", name="Teach it a new crop").click()
    home.get_by_label("Video", exact=True).set_input_files(video)
    home.get_by_label("Stages").fill("bud, 成熟")
    home.get_by_label("Frames to choose").fill("2")
    home.get_by_role("button", name="Take frames").click()
    home.locator(".run").click(timeout=JOB_MS)
    user = User(home, server, server.folder / "labels/row")

    def briefly(route):
        route.continue_(post_data=route.request.post_data_json | {"minutes": 0.01})

    home.route("**/jobs", lambda route: (briefly if route.request.post_data else pass_on)(route))
    for frame in 1, 2:
        expect(home.get_by_role("heading", name=f"Frame {frame} of 2")).to_be_visible()
        user.button("Add").click()
        user.drag(100, 40, 150, 90)
        user.press(str(frame), "r")
        if frame == 1:
            expect(home.get_by_text("the one that will teach most")).to_be_visible(timeout=JOB_MS)
    expect(home.locator(".film .done")).to_have_count(2)
    user.sees(1, 1)

    home.get_by_role("link", name="Train").click()
    with home.expect_download() as download:
        user.button("Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert sum(name.endswith(".xml") for name in archive.namelist()) == 2
    expect(home.get_by_label("Start from")).to_have_value("")  # and no other crop's model
    home.get_by_label("Name of the new model").fill("buds v1.2")
    user.button("Train").click()
    opened = home.get_by_role("link", name="Open the new count")
    expect(opened.or_(home.locator(".job .error"))).to_have_text(
        "Open the new count", timeout=JOB_MS
    )
    expect(home.locator(".job").first).to_contain_text("Score (mAP50)")
    opened.click()
    expect(home.locator(".title")).to_have_text("row (buds v1.2)")
    assert open_run(server.folder / "row (buds v1.2)").result.stages == ("bud", "成熟")


def pass_on(route):
    route.continue_()
