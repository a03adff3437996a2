"""Someone with a run open in the app."""

import json
from urllib.request import Request, urlopen

from playwright.sync_api import expect

from croptally import open_run

PATIENCE_MS = 60_000


class User:
    def __init__(self, page, server, folder):
        self.page, self.server, self.folder = page, server, folder
        self.toast, self.heading = page.locator("#toast"), page.locator(".inspector h2")

    @staticmethod
    def ask(server, method, path):
        with urlopen(Request(f"{server.url}api/{path}", method=method)) as answer:
            return json.load(answer)

    @property
    def run(self):
        return open_run(self.folder)

    def open(self, tab):
        runs = self.ask(self.server, "GET", "runs")["runs"]
        [id_] = [run["id"] for run in runs if self.server.folder / run["path"] == self.folder]
        self.page.goto(f"{self.server.url}#/runs/{id_}/{tab}")
        first = {
            "organs": ".tile",
            "ripeness": ".tile",
            "frames": ".canvas img[src]",
            "train": "form.stack select",
        }
        expect(self.page.locator(first[tab.split("/")[0]]).first).to_be_visible()
        return self

    def tile(self, organ):
        return self.page.get_by_role("option", name=f"#{organ},")

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, x, y):
        """A source pixel's place on the screen."""
        canvas = self.page.locator(".canvas").bounding_box()
        scale = canvas["width"] / self.run.result.footage.size[0]
        return canvas["x"] + x * scale, canvas["y"] + y * scale

    def drag(self, *line):
        self.page.mouse.move(*self.point(*line[:2]))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(*line[2:]), steps=2)
        self.page.mouse.up()

    def swipe(self, *line):
        """With a finger, through Chromium's own protocol, so that the browser may scroll."""
        self.swipe_screen(*self.point(*line[:2]), *self.point(*line[2:]))

    def swipe_screen(self, x, y, to_x, to_y):
        screen = self.page.context.new_cdp_session(self.page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            at = {"x": x + (to_x - x) * step / 4, "y": y + (to_y - y) * step / 4}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at]})
        self.page.wait_for_timeout(150)  # a finger that rests before it lifts flings nothing
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def sees(self, *counts):
        for index, count in enumerate(counts):
            expect(self.page.locator(f"#stage-{index}")).to_have_text(str(count))

    def is_told(self, words):
        expect(self.toast).to_contain_text(words)
