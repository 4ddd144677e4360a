"""Statistics, live and from files; finished images; and who the server answers."""

import http.client
import json
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect
from pytest import approx
from viewer import CORNER, MIDDLE, add_noise, edit

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def names(page):
    return page.locator("#table-rows .row > :first-child")


def test_statistics_are_live(view, page):
    add_noise()
    viewer = view("shot.toml --spp 64")
    last = viewer.finish()
    page.get_by_role("tab", name="Statistics").click()
    expect(page.locator("#figures")).to_contain_text("64 of 64")
    expect(names(page)).to_have_text(["card"])
    expect(page.locator("#time-chart")).to_contain_text("shading")
    expect(page.locator("#memory-chart")).to_contain_text("program")
    heights = page.locator(".plot circle").evaluate_all(
        "all => all.map(dot => dot.cy.baseVal.value)"
    )
    assert len(heights) > 3 and heights[0] < heights[-1], "the error falls"
    edit("card =", "panel =")
    expect(names(page)).to_have_text(["panel"])
    assert viewer.ask("status")["generation"] > last


def test_an_exr_has_its_layers_its_mixer_and_its_statistics(view, page, sheaf):
    edit("[lights]", '[categories]\nday = "sun"\n[lights]')
    sheaf("render shot.toml -o shot.exr --outputs categories,depth")
    viewer = view("shot.exr")
    viewer.shows(CORNER, (0, 0, 137))
    expect(page.get_by_text("Reset camera")).to_be_hidden()
    page.get_by_label("Gain of day").fill("0.5")
    viewer.shows(MIDDLE, (137, 0, None))
    page.locator("#layer").select_option("depth")
    assert viewer.value(MIDDLE) == approx([4, 4, 4], rel=1e-3)

    width = page.locator("#frame").bounding_box()["width"]
    page.mouse.wheel(0, -462)
    frame = "width => Math.abs(frame.getBoundingClientRect().width / width - 2) < 0.01"
    page.wait_for_function(frame, arg=width)
    page.get_by_role("tab", name="Statistics").click()
    page.get_by_role("button", name="Lights").click()
    page.get_by_role("columnheader", name="name").click()
    expect(names(page)).to_have_text(["sky", "sun"])


def test_one_file_of_100000_objects_sorts_searches_and_scrolls(page, sheaf):
    sheaf("render shot.toml -o shot.exr --stats shot.json")
    report = json.loads(Path("shot.json").read_text())
    row = report["objects"][0]
    report["objects"] = [{**row, "name": f"rock{at}", "bytes": at} for at in range(99_999)]
    report["objects"].append({**row, "name": MARKUP, "bytes": 1 << 30})
    Path("many.json").write_text("\ufeff" + json.dumps(report))
    sheaf("view many.json --html many.html")
    asked = []
    page.on("request", lambda request: asked.append(urlsplit(request.url).scheme))
    page.goto(Path("many.html").absolute().as_uri())

    expect(page.locator("#row-count")).to_have_text("100,000 of 100,000")
    page.get_by_role("columnheader", name="bytes").click()
    expect(names(page).first).to_have_text(MARKUP)
    expect(page.locator("#table-rows .row").first).to_contain_text("1 GiB")
    assert names(page).count() < 40 and page.locator("img").count() == 0
    page.locator("#table-body").evaluate("body => body.scrollTop = body.scrollHeight")
    expect(names(page).last).to_have_text("rock0")
    page.get_by_label("Search").fill("ROCK9999 grey")
    expect(names(page)).to_have_text([f"rock{at}" for at in [*range(99_998, 99_989, -1), 9999]])
    assert [scheme for scheme in asked if scheme != "data"] == ["file"]


def test_a_json_file_opens_at_its_statistics(view, page, sheaf):
    sheaf("render shot.toml -o shot.exr --stats shot.json")
    view("shot.json")
    expect(names(page)).to_have_text(["card"])
    expect(page.get_by_role("tab", name="Picture")).to_be_hidden()


def test_the_server_answers_only_its_own_page(view):
    address = urlsplit(view().address)
    assert address.hostname == "127.0.0.1"

    def status(path, query=address.query, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET", f"{path}?{query}", headers=headers)
        return connection.getresponse().status

    assert status("/") == status("/status", Origin=f"http://{address.netloc}") == 200
    assert status("/", query="") == status("/status", query=address.query[:-1]) == 403
    assert status("/", Host=f"rebound.example:{address.port}") == 403
    assert status("/", Origin="http://other.example") == status("/", Origin="null") == 403
    assert status("/shot.toml") == status("/../shot.toml") == 404
    assert urlsplit(view().address).query != address.query
