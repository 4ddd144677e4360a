"""Steering a render, and the ways of looking at it."""

import struct
import zlib
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pytest import approx
from viewer import CORNER, MIDDLE, add_noise, edit

# In sRGB, 0.5 is 188 and 0.25 is 137.
CARD, SKY = (188, 0, None), (0, 0, 137)


def test_it_refines_from_one_pixel_in_256(view, page):
    page.add_init_script("""
        window.steps = [];
        new MutationObserver((all) => steps.push(...all.map((one) => one.target.dataset.step)))
            .observe(document, { subtree: true, attributeFilter: ["data-step"] });""")
    viewer = view("shot.toml --res 1536x1024 --spp 1")
    viewer.finish()
    steps = [int(step) for step in page.evaluate("steps")]
    assert steps == sorted(steps, reverse=True) and 16 >= steps[0] > 1 == steps[-1]
    viewer.shows((768, 512), CARD)


def test_values_exposure_views_and_layers(view, page):
    viewer = view()
    viewer.finish()
    assert viewer.value(MIDDLE)[:2] == approx([0.5, 0], abs=1e-3)
    assert viewer.value(CORNER) == approx([0, 0, 0.25], abs=1e-3)
    page.get_by_label("Exposure").fill("1")
    viewer.shows(CORNER, (0, 0, 188))
    page.get_by_label("Exposure").fill("4")
    viewer.shows(MIDDLE, (255, 0, 0))
    page.locator("#view").select_option("agx")
    # AgX takes what is very bright towards white.
    green = "() => picture.getContext('2d').getImageData(48, 32, 1, 1).data[1] > 100"
    page.wait_for_function(green)
    page.locator("#layer").select_option("depth")
    assert viewer.value(MIDDLE) == approx([4, 4, 4], rel=0.01)
    page.locator("#layer").select_option("sky")
    assert viewer.value(MIDDLE)[0] == 0
    assert viewer.ask("status")["generation"] == 1, "nothing has been rendered again"


def test_pan_zoom_orbit_and_home(view, page):
    viewer = view()
    last = viewer.finish()
    viewer.drag(MIDDLE, (78, 42), "Shift")
    last = viewer.finish(last)
    for pixel, colour in [(MIDDLE, SKY), ((71, 35), CARD), ((84, 48), CARD), ((87, 42), SKY)]:
        viewer.shows(pixel, colour)
    page.get_by_text("Reset camera").click()
    last = viewer.finish(last)
    viewer.shows((62, 32), SKY)

    # Twice as close, and then a sixth of a turn, which halves its width again.
    page.mouse.move(*viewer.place(MIDDLE))
    page.mouse.wheel(0, -462)
    last = viewer.finish(last)
    viewer.shows((62, 32), CARD)
    viewer.drag(MIDDLE, (70, 32))
    viewer.finish(last)
    for pixel, colour in [((62, 32), SKY), ((34, 32), SKY), ((48, 46), CARD)]:
        viewer.shows(pixel, colour)


def test_a_region_alone_is_refined(view, page):
    viewer = view()
    last = viewer.finish()
    page.get_by_role("button", name="Region", exact=True).click()
    viewer.drag((60, 40), (30, 20))
    last = viewer.finish(last)
    assert viewer.ask("status")["region"] == approx([30.5, 20.5, 60.5, 40.5], abs=0.5)
    expect(page.locator("#overlay .region")).to_be_visible()
    ask = {"command": "inspect"}
    samples = [viewer.ask("command", {**ask, "pixel": at})["samples"] for at in [MIDDLE, CORNER]]
    assert samples == [16, 1]
    viewer.shows(CORNER, SKY)
    page.get_by_text("Clear region").click()
    viewer.finish(last)
    expect(page.locator("#overlay .region")).to_have_count(0)


def test_frames_scrub(view, page):
    Path("slide.usda").write_text("""#usda 1.0
        (startTimeCode = 1
        endTimeCode = 5
        metersPerUnit = 1)
        def Sphere "ball" {
            double radius = 0.4
            double3 xformOp:translate.timeSamples = { 1: (-2, 0, 0), 5: (2, 0, 0) }
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }""")
    viewer = view("slide.usda shot.toml")
    last = viewer.finish()
    assert viewer.value((16, 32))[0] > 0 == viewer.value((80, 32))[0]
    page.get_by_label("Frame").fill("5")
    viewer.finish(last)
    expect(page.locator("#moment")).to_have_text("5")
    assert viewer.value((80, 32))[0] > 0 == viewer.value((16, 32))[0]


def test_denoising_smooths_and_can_be_undone(view, page):
    add_noise()
    edit("[objects]", '[objects]\nroof = { type = "rect", translate = [0, 1.5, 0], size = 9 }')
    viewer = view()
    viewer.finish()

    def spread():
        blues = [viewer.value((x, 32))[2] for x in range(43, 53)]
        return max(blues) - min(blues)

    noisy = spread()
    page.get_by_role("button", name="Denoise").click()
    expect(page.locator("#samples")).to_contain_text("denoised at 16")
    assert spread() < noisy / 2
    page.keyboard.press("d")
    assert spread() == noisy


def test_a_saved_shot_restarts_and_wipes_against_a_snapshot(view, page):
    viewer = view()
    last = viewer.finish()
    page.get_by_role("button", name="Snapshot").click()
    viewer.shows(MIDDLE, CARD, "kept")
    edit("colour = 0.5", "colour = 0.25")
    viewer.finish(last)
    viewer.shows(MIDDLE, (137, 0, None))
    assert [viewer.value((x, 32))[0] for x in [43, 52]] == approx([0.5, 0.25], abs=1e-3)
    viewer.drag((47.5, 10), (70, 10))
    assert viewer.value((52, 32))[0] == approx(0.5, abs=1e-3)
    page.get_by_role("button", name="Wipe").click()
    expect(page.locator("#kept")).to_be_hidden()


def test_a_saved_texture_restarts(view):
    def paint(red):
        def chunk(body):
            return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

        head = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
        chunks = [head, b"IDAT" + zlib.compress(bytes([0, red, 0, 0])), b"IEND"]
        Path("paint.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))

    paint(200)
    edit("colour = 0.5", 'colour = { file = "paint.png" }')
    viewer = view()
    viewer.shows(MIDDLE, (200, 0, 0))
    paint(90)
    viewer.shows(MIDDLE, (90, 0, 0))


def test_a_mistake_shows_with_its_line_and_the_picture_stays(view, page):
    viewer = view()
    last = viewer.finish()
    edit("colour = 0.5", "colur = 0.25")
    expect(page.get_by_role("alert")).to_contain_text("shot.toml:11")
    viewer.shows(MIDDLE, CARD)
    edit("colur", "colour")
    viewer.finish(last)
    expect(page.get_by_role("alert")).to_be_hidden()
    viewer.shows(MIDDLE, (137, 0, None))
    viewer.server.kill()
    expect(page.get_by_role("alert")).to_contain_text("has ended")


def test_a_mistake_from_the_start_can_be_mended(view, page):
    edit("colour = 0.5", 'colour = { file = "absent.png" }')
    viewer = view()
    expect(page.get_by_role("alert")).to_contain_text("absent.png")
    edit('{ file = "absent.png" }', "0.5")
    viewer.shows(MIDDLE, CARD)


def test_an_included_file_is_watched_while_it_is_absent_or_wrong(view, page):
    Path("top.toml").write_text('include = ["inner.toml"]')
    viewer = view("top.toml")
    expect(page.locator("#error")).to_contain_text("missing")
    Path("inner.toml").write_text("[objetcs]")
    expect(page.locator("#error")).to_contain_text("objetcs")
    Path("shot.toml").replace("inner.toml")
    viewer.shows(MIDDLE, (188, 0, None))


@pytest.mark.parametrize("name", ["part.exr", "part.deep.exr"])
def test_a_cropped_or_deep_file_has_its_pixels_in_their_places(view, sheaf, name):
    sheaf("render shot.toml -o part.exr --no-denoise --crop 44,20,90,60 --outputs deep")
    viewer = view(name)
    viewer.shows(MIDDLE, (188, 0, None))
    viewer.shows((80, 50), (0, 0, 137))
    viewer.shows(CORNER, (0, 0, 0))
