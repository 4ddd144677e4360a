"""The light mixer, moving lights, and the path inspector."""

import json
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pytest import approx
from viewer import CORNER, MIDDLE, add_noise, edit, numbers

SPOT = 'spot = { type = "spot", position = [-2, 1, 1], direction = [0, 1, 0], colour = [0, 9, 0] }'
MARKUP = "<img src=x onerror=alert(1)>"


def test_the_mixer_rebalances_without_rendering_and_its_file_renders_alike(view, page, sheaf):
    viewer = view()
    viewer.finish()
    page.get_by_label("Stops of sun").fill("-1")
    page.get_by_label("Gain of sky").fill("2")
    viewer.shows(MIDDLE, (137, 0, None))
    viewer.shows(CORNER, (0, 0, 188))
    page.get_by_label("Solo sun").click()
    viewer.shows(CORNER, (0, 0, 0))
    assert viewer.ask("status")["generation"] == 1

    page.get_by_role("button", name="Save").click()
    expect(page.locator("#notice")).to_contain_text("shot.mix.toml")
    sheaf("render shot.toml shot.mix.toml -o mixed.exr --no-denoise")
    finished = view("mixed.exr")
    finished.shows(MIDDLE, (137, 0, None))
    finished.shows(CORNER, (0, 0, 188))
    view("shot.toml shot.mix.toml").shows(CORNER, (0, 0, 188))
    expect(page.get_by_label("Gain of sun")).to_have_value("0.5")


def save(page, expected):
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#notice")).to_contain_text(expected)


def test_saving_replaces_only_its_own_file_and_keeps_what_that_says(view, page):
    for line, light, saved in [
        ("shot.toml", "sun", "shot.mix.toml"),
        ("shot.toml", "sky", "shot.mix-2.toml"),
        ("shot.toml shot.mix.toml", "sky", "shot.mix.toml"),
    ]:
        view(line).finish()
        page.get_by_label(f"Gain of {light}").fill("3")
        page.reload()
        expect(page.get_by_label(f"Gain of {light}")).to_have_value("3")
        save(page, f"Saved {saved}")
    assert tomllib.loads(Path("shot.mix.toml").read_text()) == {"mix": {"sun": 3, "sky": 3}}
    assert tomllib.loads(Path("shot.mix-2.toml").read_text()) == {"mix": {"sky": 3}}


def test_a_move_follows_the_shots_own_and_outlasts_a_mistake_and_can_be_undone(view, page):
    moves = 'moves.spot.translate = [0.5, 0, 0]\nmoves."sp*".rotate = [0, 0, 90]'
    edit("[lights]", f"{moves}\n[lights]\n{SPOT}")
    viewer = view()
    last = viewer.finish()
    page.get_by_label("Light", exact=True).select_option("spot")

    def place():
        (spot,) = (lamp for lamp in viewer.ask("status")["lamps"] if lamp["name"] == "spot")
        return spot["position"]

    def move():
        page.get_by_label("position x").fill("2")
        page.get_by_label("position x").blur()

    move()
    last = viewer.finish(last)
    assert place() == approx([2, -1.5, 1], abs=1e-5)
    page.get_by_text("Undo its moves").click()
    last = viewer.finish(last)
    assert place() == approx([-1, -1.5, 1], abs=1e-5)

    edit("[objects]", "[objetcs]")
    expect(page.locator("#error")).to_contain_text("objetcs")
    move()
    save(page, "nothing is saved")
    edit("[objetcs]", "[objects]")
    last = viewer.finish(last)
    save(page, "Saved")
    last = viewer.finish(last)
    assert place() == approx([2, -1.5, 1], abs=1e-5)
    Path("shot.mix.toml").unlink()
    viewer.finish(last)
    assert place() == approx([-1, -1.5, 1], abs=1e-5)


def test_a_light_is_dragged_typed_and_aimed_and_saved(view, page, sheaf):
    edit("[lights]", f"[lights]\n{SPOT}")
    edit("intensity = 3.14159", "intensity = 0")
    viewer = view()
    last = viewer.finish()
    assert viewer.value(MIDDLE)[1] == 0

    # At its depth of 3, a pixel is 3/64 long.
    viewer.drag((4.83, 10.17), (36.83, 10.17))
    last = viewer.finish(last)
    expect(page.get_by_label("Light", exact=True)).to_have_value("spot")
    assert float(page.get_by_label("position x").input_value()) == approx(-0.5, abs=0.01)
    page.get_by_label("position x").fill("0")
    page.keyboard.press("Enter")
    last = viewer.finish(last)
    page.get_by_text("Aim with a click").click()
    viewer.click(MIDDLE)
    viewer.finish(last)
    # An intensity of 9 from the square root of 2 away, at 45 degrees, on an albedo of 0.5.
    green = 9 / 2 * 0.5**0.5 * 0.5 / 3.14159
    assert viewer.value(MIDDLE)[1] == approx(green, rel=0.06)

    seen = viewer.value(MIDDLE)[1]
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#notice")).to_contain_text("Saved")
    sheaf("render shot.toml shot.mix.toml -o moved.exr --no-denoise")
    finished = view("moved.exr")
    expect(page.locator("#waiting")).to_be_hidden()
    assert finished.value(MIDDLE)[1] == approx(seen, rel=0.01)


def test_a_click_explains_a_pixel_and_names_stay_text(view, page):
    add_noise()
    edit("card =", f"{json.dumps(MARKUP)} =")
    edit("[objects]", '[objects]\nfloor = { type = "rect", translate = [0, -0.6, 0], size = 3 }')
    viewer = view()
    viewer.finish()
    page.get_by_label("Gain of sun").fill("0.25")
    viewer.click(MIDDLE)
    facts = page.locator("#inspector dd")
    expect(facts.nth(1)).to_have_text(MARKUP)
    expect(facts.nth(2)).to_have_text("grey")
    assert page.locator("img").count() == 0

    samples = [numbers(text)[:3] for text in page.locator(".sample > button").all_inner_texts()]
    assert len(samples) == 16 and sum(samples[0]) == max(map(sum, samples)) > sum(samples[-1])
    assert [sum(own) for own in zip(*samples)] == approx(viewer.value(MIDDLE), rel=1e-3)
    expect(page.locator("#overlay .path")).to_have_count(16)
    page.locator(".sample > button").nth(3).click()
    first = page.locator(".sample").nth(3).locator("li").first
    for text in [f"diffuse at {MARKUP}", "direct diffuse", "throughput 1 1 1"]:
        expect(first).to_contain_text(text)
    dot = page.locator("#overlay .vertex").first.bounding_box()
    middle = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
    assert middle == approx(viewer.place(MIDDLE), abs=6)
    expect(page.locator("#stale")).to_be_hidden()
    page.locator("#reload").click()
    expect(page.locator("#stale")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#overlay .path")).to_have_count(0)


EXAMPLES = Path(__file__).parents[4] / "examples"


@pytest.mark.parametrize(
    "example", ["notes/cucoloris", "translucency/juice", "translucency/skin", "volumes/street"]
)
def test_paths_sum_to_their_pixel(view, example):
    Path("example.toml").write_text(f"include = [{json.dumps(f'{EXAMPLES / example}.toml')}]")
    viewer = view("example.toml --res 32x18 --spp 80 --set filter.type=mitchell")
    viewer.finish()
    look = {"layer": "rgba"}
    for pixel in [(x, y) for x in range(2, 32, 7) for y in range(1, 18, 5)]:
        found = viewer.ask("command", {"command": "inspect", "pixel": pixel})
        shares = [found["others"], *(path["value"] for path in found["paths"])]
        assert found["samples"] == 80 and found["photons"] is None
        total = [sum(own) for own in zip(*shares)]
        assert total == approx(viewer.ask("value", [look, pixel]), rel=1e-5, abs=1e-9)
