import json
import re
import signal

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

from cogradar_simulator import RadarClient
from programs import COGRADAR, TOKEN, free_port, serving, started, tool
from scenes import UCA, ring, samples

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    page, errors, requests = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1", "data:")) for url in requests)


def in_state(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", state)


def test_the_demo_obeys_the_page_and_ctrl_c_leaves_nothing_behind(page):
    with started(*COGRADAR, "demo", "snr-steps", "--live") as demo:
        page.goto(demo.stdout.readline().split()[-1])
        expect(page.locator("#story")).to_contain_text("6 of 20 antennas to locate 1 target")
        expect(page.locator("#array circle.on")).to_have_count(6)

        page.fill("#snr", "25")
        expect(page.locator("#sinr")).to_contain_text(re.compile(r"from 2[45]\."))
        page.click("#pause")
        expect(page.locator("#connection")).to_have_text("Paused")
        box = page.locator("#space").bounding_box()
        page.drag_and_drop(
            "#space .truth",
            "#space",
            target_position={"x": 36 + (box["width"] - 50) * 205 / 360, "y": 25},
        )
        page.click("#pause")
        expect(page.locator("#direction")).to_contain_text(re.compile(r"^20[45]\."))

        page.select_option("#scenario", "imperfect")
        expect(page.locator("#array circle.dead")).to_have_count(1)
        expect(page.locator("#space line.interferer")).to_have_count(1)
        page.select_option("#scenario", "overhead")
        expect(page.locator("#space canvas")).to_be_visible()
        page.set_viewport_size({"width": 380, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 380")

        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate(timeout=30)[0]
        in_state(page, "disconnected")


def test_locked_empty_live_and_reconnecting(page, rng):
    port = free_port()
    with (
        serving(port=port, COGRADAR_TOKEN=TOKEN) as service,
        RadarClient("a", service.url, token=TOKEN) as client,
    ):
        page.goto(service.url)
        in_state(page, "locked")
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        in_state(page, "empty")
        client.configure(UCA)
        in_state(page, "waiting")
        client.step(samples(rng, ring(), [(108.5, 20)]))
        expect(page.locator("#direction")).to_contain_text("108.")
        service.kill()
        in_state(page, "reconnecting")
        with serving(port=port, COGRADAR_TOKEN=TOKEN):
            client.step(samples(rng, ring(), [(33.5, 20)]))
            expect(page.locator("#direction")).to_contain_text("33.")


def test_names_are_text_never_markup(page, url):
    name = "<img src=x><b>bold</b>"
    truth = {
        "type": "truth",
        "controllable": True,
        "scenario": name,
        "scenarios": [name],
        "sources": [],
    }
    with (
        RadarClient("marked", url) as client,
        connect(client.address.socket_url("scene"), proxy=None) as scene,
    ):
        client.configure(UCA)
        page.goto(f"{url}/?radar=marked")
        for _ in range(600):
            scene.send(json.dumps(truth))
            page.wait_for_timeout(100)
            if page.locator("#scenario option").count():
                break
        assert page.locator("#scenario option").text_content() == name
        assert page.locator("b").count() == 0
        client.delete()


def test_the_api_page_loads_from_the_service_alone(page, url):
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/v1/analyze").first).to_be_visible()
