"""A small scene, and what a user can do to the page and see in it."""

import re
from pathlib import Path

from playwright.sync_api import expect

# A grey card of 1 by 1 is 16 pixels a side, about the middle, under a red sun and a blue sky.
# The sky lights nothing, so there is no noise.
SHOT = """
settings = { resolution = [96, 64], spp = 16, filter.type = "box" }
camera = { position = [0, 0, 4], fov = 53.13 }
modifiers.quiet = { from = "sky", to = "*", scale = 0 }

[lights]
sun = { type = "distant", direction = [0, 0, -1], colour = [1, 0, 0], intensity = 3.14159 }
sky = { type = "dome", colour = [0, 0, 0.25] }

[materials.grey]
colour = 0.5

[objects]
card = { type = "rect", rotate = [90, 0, 0], material = "grey" }
"""
MIDDLE, CORNER = (48, 32), (4, 4)


def edit(old, new, name="shot.toml"):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def add_noise():
    edit("scale = 0", "scale = 1")


def numbers(text):
    return [float(word) for word in re.findall(r"-?\d[\d.]*(?:e-?\d+)?", text)]


class Viewer:
    def __init__(self, page, server):
        self.page, self.server, self.address = page, server, server.stdout.readline().strip()
        page.goto(self.address)

    def ask(self, route, body=None):
        address = self.address.replace("/?", f"/{route}?")
        answer = self.page.request.fetch(address, method="POST" if body else "GET", data=body)
        assert answer.ok, answer.text()
        return answer.json()

    def finish(self, after=0):
        """Waits for a finished picture that is later than a generation, and returns its own."""
        for _ in range(3000):
            status = self.ask("status")
            if status["generation"] > after and status["spp"][0] == status["spp"][1] > 0:
                shown = f'#picture[data-generation="{status["generation"]}"][data-step="1"]'
                if self.page.locator(shown).count():
                    return status["generation"]
            self.page.wait_for_timeout(20)
        raise AssertionError(f"it has not finished: {status}")

    def place(self, pixel):
        box = self.page.locator("#frame").bounding_box()
        scale = box["width"] / self.ask("status")["size"][0]
        return box["x"] + (pixel[0] + 0.5) * scale, box["y"] + (pixel[1] + 0.5) * scale

    def click(self, pixel):
        self.page.mouse.click(*self.place(pixel))

    def drag(self, start, end, key=None):
        keyboard, mouse = self.page.keyboard, self.page.mouse
        if key:
            keyboard.down(key)
        mouse.move(*self.place(start))
        mouse.down()
        mouse.move(*self.place(end))
        mouse.up()
        if key:
            keyboard.up(key)

    def value(self, pixel):
        """What the page says of the pixel under the pointer."""
        readout = self.page.locator("#readout")
        self.page.mouse.move(0, 0)
        expect(readout).to_be_empty()
        self.page.mouse.move(*self.place(pixel))
        expect(readout).to_contain_text(f"{pixel[0]}, {pixel[1]} ")
        return numbers(readout.text_content())[2:]

    def shows(self, pixel, colour, canvas="picture"):
        """Waits for a pixel of a canvas to have a colour, in which None stands for any byte."""
        read = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
        for _ in range(3000):
            found = self.page.locator(f"#{canvas}").evaluate(read, list(pixel))
            if all(own is None or abs(own - byte) <= 2 for own, byte in zip(colour, found)):
                return
            self.page.wait_for_timeout(20)
        raise AssertionError(f"{pixel} is {found}, and not {colour}")
