"""Reviewing, as a user meets it: a real server, in real browsers.

In the run, even ids are green and odd ones red, and 3 is the most doubtful. On the first frame,
organ 1 is at (60, 90), 2 at (120, 130), 3 at (180, 50) and 4 at (240, 90).
"""

import base64
import re

import pytest
from playwright.sync_api import expect

from croptally import correct
from croptally.runs import layout
from tests.report.rows import make_run
from tests.web.user import User

PHONE = {"width": 390, "height": 480, "has_touch": True, "is_mobile": True}
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def selected(user, *organs):
    tiles = user.page.locator(".tile[aria-selected=true]:visible small")
    expect(tiles).to_have_text(list(map(str, organs)))


def test_verdicts_fall_on_what_the_user_chose(review):
    user = review()
    selected(user, 3)  # the most doubtful of all stages, which the page chose
    for organ in 5, 7, 9, 9:
        user.tile(organ).click(modifiers=["Control"])
    selected(user, 5, 7)
    user.press("m")
    user.is_told("Merged #5 and #7")
    user.tile(2).click()
    user.tile(6).click(modifiers=["Shift"])
    selected(user, 2, 4, 5, 6)
    user.press("Escape", "Space", "ArrowRight", "Space", "2")
    user.is_told("Set #6 and #8 to red")
    user.tile(1).click()
    user.button("Same as").click()
    user.tile(2).click()
    user.sees(2, 6)
    assert [organ.tracks for organ in user.run.organs if organ.id in (1, 5)] == [(1, 2), (5, 7)]


def test_undo_selects_what_it_undid_and_redo_brings_it_back(review):
    user = review()
    user.press("x", "z", "1")  # with no wait for the server
    user.is_told("Set #3 to green")
    user.press("x", "Control+z", "Control+z")
    user.is_told("Undone: Set #3 to green")
    selected(user, 3)
    user.press("Control+Shift+Z", "y")
    user.is_told("Redone: Rejected #1")
    selected(user, 1)
    user.sees(6, 3)


@only_chromium  # in Firefox, Playwright sends two single clicks
def test_a_double_click_acts_once(review):
    user = review()
    user.button("Reject").dblclick()
    user.is_told("Rejected #3")
    user.page.get_by_role("link", name="Frames").click()
    user.button("Mark as reviewed").dblclick(delay=60)
    expect(user.page.get_by_role("heading", name="Frame 2 of")).to_be_visible()
    user.is_told("Marked")
    assert len((user.folder / layout.CORRECTIONS).read_text().splitlines()) == 2


def test_farther_rows_are_restored_singly_or_all_at_once(review):
    user = review(behind={1, 4, 6, 10})
    user.tile(9).click()
    user.press("Enter")  # the last counted one: the page must not move on to those left out
    selected(user, 9)
    user.page.get_by_role("link", name="4 left out").click()
    selected(user, 1)
    user.press("Enter")
    user.sees(2, 5)
    user.button("Restore all 3").click()
    user.sees(5, 5)
    user.press("z")
    user.sees(2, 5)
    user.open("frames/1").drag(226, 76, 254, 104)
    user.is_told("That is #4, which was left out")
    assert [organ.id for organ in user.run.behind] == [6, 10]


def test_boxes_are_moved_recognised_and_drawn(review):
    user = review("frames", undetected={(1, 4)})
    user.drag(60, 90, 70, 100)  # on a box that is not selected
    user.is_told("Fitted the box of #1")
    assert user.run.views[0].boxes[1] == pytest.approx((58, 88, 82, 112), abs=1)
    user.drag(104, 114, 134, 144)
    user.is_told("That is #2")
    user.drag(212, 74, 238, 100)  # well off the dashed box
    user.is_told("That is #4")
    user.sees(5, 5)
    user.button("No, it is another").click()
    user.is_told("Added #11")
    assert 4 not in user.run.views[0].boxes
    user.drag(10, 130, 40, 160)
    user.press("2")  # before the server has given it an id
    user.is_told("Set #12 to red")
    user.press("n", "ArrowUp", "Shift+ArrowRight", "Enter")
    user.sees(6, 7)
    user.press("ArrowRight")
    expect(user.page.get_by_role("heading", name="Frame 2 of")).to_be_visible()
    user.press("z")
    expect(user.page.get_by_role("heading", name="Frame 1 of")).to_be_visible()
    user.sees(6, 6)


def test_the_page_keeps_the_users_place(review):
    unseen = {(frame, 57) for frame in range(1, 400, 10)}
    user = review(organs=60, undetected=unseen, screen={"width": 900, "height": 500})
    page = user.page
    user.tile(57).click()
    place = user.tile(57).bounding_box()
    user.press("f")
    expect(page.locator(".canvas .expected.chosen")).to_be_in_viewport()
    expect(user.heading).to_contain_text("#57")
    user.press("+", "+")
    expect(user.button("Zoom 4")).to_be_visible()
    expect(page.locator(".canvas .chosen")).to_be_in_viewport(ratio=0.99)
    for return_ in lambda: page.evaluate("history.back()"), page.reload:
        return_()
        selected(user, 57)
        assert user.tile(57).bounding_box() == pytest.approx(place, abs=1)


def test_a_second_window_stays_current_and_asks_before_it_undoes_the_others_work(review, new_page):
    user = review()
    other = User(new_page(), user.server, user.folder).open("organs")
    user.press("x")
    other.sees(5, 4)
    other.page.get_by_text("More", exact=True).click()
    correct(user.folder, {"action": "reject", "organs": [2]})
    other.sees(4, 4)
    expect(other.button("Rename")).to_be_visible()  # the menu is undisturbed
    user.sees(4, 4)
    user.press("z")
    user.is_told("That was done in another window: Rejected #2")
    assert user.run.total == 8
    user.button("Undo it").click()
    other.sees(5, 4)


def test_verdicts_outlast_the_server_and_the_page(review, server):
    user = review()
    user.press("x")
    user.is_told("Rejected #3")
    server.kill()
    trouble = user.page.locator("#trouble")
    expect(trouble).to_contain_text("does not answer")
    user.press("x", "x", "z", "2")
    expect(trouble).to_contain_text("4 unsaved changes")
    context = user.page.context
    user.page.close()
    later = context.new_page()
    later.goto(server.start())
    User(later, server, user.folder).open("organs").sees(4, 4)
    assert [organ.id for organ in user.run.organs if organ.review] == [2]


@only_chromium
def test_a_correction_whose_answer_is_lost_is_stored_once(review):
    user = review("frames")
    user.page.route("**/corrections", lambda route: (route.fetch(), route.abort()), times=1)
    user.drag(10, 130, 40, 160)
    user.press("2")
    user.is_told("Set #11 to red")
    user.sees(5, 6)


@only_chromium
def test_a_finger_scrolls_unless_it_is_told_to_draw_or_holds_the_chosen_box(review):
    user = review("frames", screen=PHONE)
    page = user.page
    for x in 20, 180:  # on the bare picture, and on a box
        page.evaluate("scrollTo(0, 120)")
        user.swipe(x, 50, x, 110)
        page.wait_for_function("() => scrollY < 100")
    assert not (user.folder / layout.CORRECTIONS).exists()

    page.locator(".frame").evaluate("card => card.scrollIntoView()")
    page.touchscreen.tap(*user.point(60, 90))
    expect(user.heading).to_contain_text("#1")
    box, handle = (page.locator(part).bounding_box() for part in (".chosen", ".chosen .se"))
    assert handle["x"] > box["x"] + box["width"] - 3
    user.swipe(60, 90, 60, 50)
    user.is_told("Fitted the box of #1")
    assert user.run.views[0].boxes[1] == pytest.approx((48, 38, 72, 62), abs=1)
    user.button("Add").tap()
    user.swipe(10, 100, 40, 130)
    user.is_told("Added #11")
    reject = user.button("Reject").bounding_box()
    for _ in "12":
        page.touchscreen.tap(reject["x"] + 9, reject["y"] + 9)
    user.is_told("Rejected #11")


@pytest.mark.parametrize("width", [320, 390])
def test_names_stay_text_and_every_button_fits_a_phone(review, width):
    name = "</script><b id=markup>" + "long" * 12
    user = review(
        stages=(name, '"=1+1'), name=name, ripe=True, screen={"width": width, "height": 640}
    )
    page = user.page

    def check(selector, *buttons):
        expect(page.locator(selector).first).to_contain_text(name)
        expect(page.locator("#markup")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for button in buttons:
            expect(user.button(button)).to_be_in_viewport(ratio=0.99)

    expect(page.get_by_role("link", name="Tune")).to_be_in_viewport(ratio=0.99)
    user.tile(10).click()
    check(".stages", "Confirm", "Frame", "Redo")
    user.button("Same as").click()
    assert page.locator(".inspector").bounding_box()["height"] < 110
    user.press("Escape", "f")
    check(".plain .stages", "Reject", "Mark as reviewed", "Next frame", "Undo")
    expect(page.locator(".canvas")).to_be_in_viewport(ratio=0.99)
    page.goto((user.folder / layout.REPORT).as_uri())
    check("table")
    page.get_by_label(name).check()
    expect(page.locator("#ready-share")).to_have_text("100%")
    page.locator('#strip a[href="#o2"] circle').click()
    expect(page.locator("#o2:target")).to_be_in_viewport()


def test_the_rule_and_the_name_are_set_in_dialogs(review):
    user = review()
    user.page.locator("button.ready").click()
    user.page.get_by_label("share of the count").fill("50,5")
    user.press("Enter")
    expect(user.page.locator("button.ready")).to_contain_text("target 50.5%50%Not yet")
    user.page.get_by_text("More", exact=True).click()
    user.button("Rename").click()
    user.page.get_by_label("Name").fill("Row 4, v1.2")
    user.press("Enter")
    expect(user.page.locator(".title")).to_have_text("Row 4, v1.2")


def classes(user, *counts):
    expect(user.page.locator(".split p.row b")).to_have_text(list(map(str, counts)))


def knob(user, ripeness):
    """Where that ripeness is on the screen, along the sliders' track."""
    bars = user.page.locator(".histogram").bounding_box()
    return bars["x"] + bars["width"] * ripeness, bars["y"] + bars["height"]


def test_ripeness_is_cut_by_a_slider_or_by_examples_and_the_rule_picks_from_a_class(review):
    user = review("ripeness", ripe=True)
    classes(user, 3, 4, 3)
    user.page.mouse.move(*knob(user, 0.7))
    user.page.mouse.down()
    user.page.mouse.move(*knob(user, 0.85), steps=3)
    user.page.mouse.up()
    user.is_told("Cut ripeness into green, turning and red at 0.25, 0.85")
    classes(user, 3, 6, 1)
    user.tile(7).click()
    user.press("3")
    classes(user, 3, 3, 4)  # the cut has followed the example
    assert user.run.classes == {"green": 3, "turning": 3, "red": 4}

    user.page.locator("button.ready").click()
    user.page.get_by_label("Pick").select_option(index=1)
    user.button("Save").click()
    expect(user.page.locator("button.ready")).to_contain_text("70%Ready")
    user.press("z")
    classes(user, 3, 6, 1)
    user.button("Classes").click()
    user.page.get_by_label("Their names").fill("<b>pale, ripe")
    user.press("Enter")
    classes(user, 5, 5)
    expect(user.page.locator(".group h3")).to_have_text(["<b>pale", "ripe"])


@only_chromium
def test_a_finger_moves_a_cut_only_along_its_track(review):
    user = review("ripeness", ripe=True, screen=PHONE)
    for ripeness in 0.5, 0.7:  # on the bare track, and on a knob
        user.page.locator(".cuts").evaluate("track => track.scrollIntoView({block: 'center'})")
        x, y = knob(user, ripeness)
        user.swipe_screen(x + 8, y, x + 10, y - 90)
    user.page.locator(".cuts").evaluate("track => track.scrollIntoView({block: 'center'})")
    user.swipe_screen(*knob(user, 0.25), *knob(user, 0.45))
    classes(user, 5, 2, 3)
    user.is_told("at 0.45, 0.7")
    assert len((user.folder / layout.CORRECTIONS).read_text().splitlines()) == 1
    assert user.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@only_chromium
def test_a_report_that_is_printed_at_once_has_every_picture(page, tmp_path):
    run = make_run(tmp_path, organs=150, behind={150})
    for id_ in range(1, 151):  # each unlike the others, since a PDF keeps equal pictures once
        path = layout.picture_path(tmp_path, id_)
        path.write_bytes(path.read_bytes() + base64.b64encode(bytes([id_])))
    correct(run.folder)
    page.goto((tmp_path / layout.REPORT).as_uri())
    assert len(re.findall(rb"/Subtype /Image\s+/Width 96\b", page.pdf())) == 150
