"""The dashboard in a real browser: first on a live demo, then on radars that the tests step."""

import json
import queue
import re
import signal
import threading
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from websockets.sync.client import connect

from antennas import patch_ring
from browsing import browser, fits_a_phone, numbers, page  # noqa: F401
from cogradar_simulator import RadarClient, Scenario
from cogradar_simulator import play as simulated
from cogradar_simulator.scenario import BUILT_IN
from programs import COGRADAR, TOKEN, eventually, free_port, serving, started
from scenes import BEAM, UCA, ULA, line, one_source_bound_deg, ring, samples

# ruff: noqa: F811
NUMBER = r"([-+]?\d+(?:\.\d+)?)"
LEAST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
  const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const behind = (node) => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((each) => each.nodeValue?.trim());
  const ratios = [...document.querySelectorAll("header *, main *")]
    .filter((node) => hasText(node) && !node.matches("title, option, #array text"))
    .map((node) => {
      const ink = getComputedStyle(node)[node instanceof SVGElement ? "fill" : "color"];
      const [a, b] = [channels(ink), behind(node)].map((each) => luminance(each) + 0.05);
      return Math.max(a / b, b / a);
    });
  return Math.min(...ratios);
}"""
SHADE_AT = """([x, y]) => {
  const canvas = document.querySelector("#doppler canvas");
  const { left, top } = canvas.getBoundingClientRect();
  const { data } = canvas.getContext("2d").getImageData(x - left - 1, y - top - 1, 3, 3);
  return Math.max(...data.filter((_, at) => at % 4 === 3));
}"""


def in_state(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", state)


def strip(page, label):
    """The two ends of a strip's axis, and how many scans it shows."""
    plot = page.locator(f'#timeline [aria-label^="{label}"]')
    pattern = f"from {NUMBER} to {NUMBER}, over {NUMBER} scans"
    return [float(each) for each in re.search(pattern, plot.get_attribute("aria-label")).groups()]


@pytest.fixture(scope="module")
def demo_url():
    with started(*COGRADAR, "demo", "two-crossing", "--live") as demo:
        yield demo.stdout.readline().split()[-1]
        assert demo.poll() is None, demo.stdout.read()


@pytest.fixture
def play(page, demo_url):
    def start(scenario, slowdown="1"):
        page.select_option("#slowdown", slowdown)
        page.select_option("#scenario", scenario)
        page.reload()  # The list now shows what the simulator says, not what was picked.
        expect(page.locator("#scenario")).to_have_value(scenario)
        expect(page.locator("#story b")).to_be_visible()

    page.goto(demo_url)
    return start


def pause(page):
    """Until the last scan has come."""
    page.click("#pause")
    expect(page.locator("#connection")).to_have_text("Paused")
    in_state(page, "waiting")


def step(page):
    before = page.locator("#tracks").text_content()
    page.click("#step")
    expect(page.locator("#tracks")).not_to_have_text(before)
    in_state(page, "waiting")


def boxes(page, selector):
    """All at one moment, since a redraw replaces the shapes."""
    box = "(node) => node.getBoundingClientRect().toJSON()"
    return page.evaluate(f"(css) => [...document.querySelectorAll(css)].map({box})", selector)


def centres(page, selector):
    """[N, 2] in pixels, from left to right."""
    return np.array(
        sorted((b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for b in boxes(page, selector))
    )


def test_the_demo_obeys_the_page(page, play):
    play("snr-steps")
    page.fill("#snr", "25")
    expect(page.locator("#sinr")).to_contain_text(re.compile(r"from 2[45]\."))
    box = page.locator("#space").bounding_box()
    page.click("#pause")
    expect(page.locator("#connection")).to_have_text("Paused")
    goal = {"x": 36 + (box["width"] - 50) * 205 / 360, "y": 25}
    page.drag_and_drop("#space .truth", "#space", target_position=goal)
    page.click("#pause")
    expect(page.locator("#direction dd")).to_contain_text(re.compile(r"^20[45]\."))

    page.select_option("#slowdown", "50")
    page.wait_for_function("() => / [12] scans.s/.test(latency.innerText.replaceAll('\\n', ' '))")


def test_the_error_and_its_rmse_stand_beside_the_bound_and_outlast_a_reload(page, play):
    play("multipath")
    page.wait_for_function("() => /of [1-5]\\d\\d within/.test(accuracy.textContent)")
    pause(page)
    found, band, true, error = numbers(
        page, "#direction dd", f"{NUMBER}° ±{NUMBER}true {NUMBER}°error {NUMBER}°"
    )
    expect(page.locator("#direction dt")).to_contain_text("Azimuth ±2σ")
    assert found - true == approx(error, abs=0.016)
    rmse, bound = numbers(page, "#accuracy", f"{NUMBER}°Cramér-Rao bound {NUMBER}°")
    widest = line(16)[[0, 1, 2, 3, 12, 13, 14, 15]]
    assert 0.8 * one_source_bound_deg(widest, 70, 10) < bound < 0.1
    assert rmse == approx(bound, rel=0.4)
    assert bound < strip(page, "Error")[1] < 10 * bound
    assert band < 10 * bound

    shown = ["#accuracy", "#listen", "#follow", "#events"]
    before, scans = [page.text_content(each) for each in shown], strip(page, "Error")[2]
    page.reload()
    for selector, text in zip(shown, before, strict=True):
        expect(page.locator(selector)).to_have_text(text)
    assert strip(page, "Error")[2] == scans >= 100
    assert numbers(page, "#listen", f"{NUMBER}% of scans")[0] == approx(10, abs=3)
    step(page)
    assert strip(page, "Error")[2] == min(scans + 1, 500)


def test_crossing_targets_show_their_ids_and_the_history_runs_on_into_the_next_pass(page, play):
    play("two-crossing")
    expect(page.locator("#tracks button")).to_have_text(["#1", "#2"])
    page.wait_for_function(
        """() => [...document.querySelectorAll("#events li")].slice(0, -2)
          .some((item) => item.textContent.includes("started afresh"))"""
    )
    assert strip(page, "Azimuth")[2] > 240
    assert numbers(page, "#accuracy", f"bound {NUMBER}°")[0] < 0.5


def test_elevation_has_its_plot_its_scales_and_its_keys(page, play):
    play("overhead")
    expect(page.locator("#elevation")).to_contain_text(re.compile(r"±2σ.*° ±\d\.\d\dtrue"))
    expect(page.locator("#accuracy")).to_contain_text("Great-circle RMSE")
    expect(page.locator("#space text.elevation")).to_have_text(["0°", "30°", "60°"] * 2)
    expect(page.locator("#space text.scale.start")).to_have_text([re.compile(r"\d dB")] * 2)
    page.click("#pause")
    expect(page.locator("#connection")).to_have_text("Paused")
    low, high, _ = strip(page, "Elevation")
    assert 0 <= low < 10.5 < high < 100
    assert strip(page, "Arc error")[0] == 0
    page.focus("#space .truth")
    for key in ["ArrowUp"] * 45 + ["ArrowDown"] * 10:
        page.keyboard.press(key)
    page.click("#pause")
    expect(page.locator("#elevation")).to_contain_text("true 70.00°")
    fits_a_phone(page)


def test_the_road_shows_its_map_its_plan_and_its_transmitters(page, play):
    play("road", slowdown="50")
    expect(page.locator("#range")).to_contain_text("RMSE")
    pause(page)
    while page.get_attribute("#story", "data-scan") == "full":
        step(page)
    expect(page.locator("#story")).to_contain_text("2 of 4 transmitters and 4 of 8 receivers")
    for kind, count in [("Transmitter", 2), ("Receiver", 4), ("Virtual element", 8)]:
        expect(page.locator(f'#array [data-of="{kind}"] circle.on')).to_have_count(count)
    assert strip(page, "TX")[2] == strip(page, "Range")[2] == strip(page, "Rate")[2]
    for tile in ("#range", "#speed"):
        found, band, true = numbers(page, f"{tile} dd", rf"{NUMBER} \S+ ±{NUMBER}true {NUMBER}")
        assert found == approx(true, abs=3 * band + 0.002)

    # The first car is faster than the map can show unfolded. It must lie on a peak all the same.
    circles, truths = centres(page, "#doppler circle.target"), centres(page, "#doppler .truth")
    assert len(circles) == len(truths) >= 3
    assert circles == approx(truths + np.array([15, 0]), abs=1.5)
    assert min(page.evaluate(SHADE_AT, each.tolist()) for each in circles) > 30
    assert page.evaluate(SHADE_AT, (circles[0] + [0, 40]).tolist()) < 30
    assert centres(page, "#plan .dot") == approx(centres(page, "#plan .truth"), abs=2)
    fits_a_phone(page)


def test_a_pulsed_radars_jammer_is_a_bearing_in_the_plan(page, url):
    scenario = Scenario.load("surveillance")
    jammer = scenario.interferers[0].changed(on_s=0)
    with RadarClient("pulsed", url) as client:
        *_, last = simulated(scenario.changed(scans=2, interferers=[jammer]), client)
        page.goto(f"{url}/?radar=pulsed")
        expect(page.locator("#plan .dot")).to_have_count(3)
        expect(page.locator("#doppler")).to_contain_text("Range (km)")
        ray = [page.get_attribute("#plan .interferer", end) for end in ("x1", "y1", "x2", "y2")]
        dots = centres(page, "#plan .dot") - [boxes(page, "#plan")[0][axis] for axis in "xy"]
        client.delete()
    origin, tip = np.array(ray, float).reshape(2, 2) @ [1, -1j]
    assert np.angle(tip - origin, deg=True) == approx(45, abs=0.5)
    true = np.sort_complex(last.truth.ranges_m[:3] * np.exp(1j * last.truth.directions[:3, 0]))
    drawn = dots @ [1, -1j] - origin
    assert drawn * abs(true[0] / drawn[0]) == approx(true, rel=0.02)


def test_the_api_page_offers_another_name_and_the_demo_survives_its_own(page, play, demo_url):
    play("close-pair")
    for config in (ULA, UCA | {"subarray_size": 9}):  # One refuses the demo's scans; one does not.
        radar = f"{demo_url}/v1/radars/demo"
        assert httpx.put(radar, json=config, trust_env=False).is_success
        state = eventually(
            lambda radar=radar: (
                (now := httpx.get(radar, trust_env=False).json())["config"]["subarray_size"] == 6
                and now["config"]["array"]["kind"] == "uca"
                and now["last"]
            )
        )
        assert state["seq"] > 0
    expect(page.locator("#story")).to_contain_text("6 of 20 antennas to locate 2 targets")

    page.goto(f"{demo_url}/docs")
    page.click("#operations-default-put_radar .opblock-summary-control")
    page.get_by_role("button", name="Try it out").click()
    expect(page.get_by_placeholder("name")).to_have_value("my-radar")


def test_the_demo_takes_a_port_writes_a_report_and_ends_on_ctrl_c(page, tmp_path):
    text = (BUILT_IN / "jammer.toml").read_text().replace("scans = 300", "scans = 30")
    (scenario := tmp_path / "short.toml").write_text(text)
    port, report = free_port(), tmp_path / "run.html"
    with started(*COGRADAR, "demo", scenario, "--live", "--port", port, "--report", report) as demo:
        assert demo.stdout.readline().split()[-1] == f"http://127.0.0.1:{port}"
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#controls")).to_be_visible()
        assert "Azimuth error" in report.read_text()
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate(timeout=30)[0]
        in_state(page, "disconnected")


class Watched:
    """A radar on the page, which the test steps."""

    def __init__(self, page, url, rng):
        self.client, self._page, self._rng = RadarClient("watched", url), page, rng

    def open(self, config, positions):
        self._positions, self._rows = positions, self.client.configure(config).next.elements
        self._page.goto(f"{self.client.address.url}/?radar=watched")
        in_state(self._page, "waiting")

    def step(self, *sources, scans=1, **keys):
        for _ in range(scans):
            iq = samples(self._rng, self._positions, sources, **keys)[self._rows]
            decision = self.client.step({"elements": self._rows, "iq": iq})
            self._rows = decision.next.elements
        return decision


@pytest.fixture
def radar(page, url, rng):
    watched = Watched(page, url, rng)
    with watched.client:
        yield watched
        watched.client.delete()


def test_it_says_which_scan_this_is_what_chose_and_why(page, radar):
    radar.open(UCA, ring())
    first = radar.step((100, 20))
    expect(page.locator("#story")).to_have_text(re.compile("^full scanRunning all 20 antennas"))
    expect(page.locator("#array circle.extra")).to_have_count(14)
    expect(page.locator("#listen h2")).to_have_text("1. Listen with all 20")
    expect(page.locator("#choose")).to_contain_text(
        f"“{first.next.selector}” is a neural network trained for this array"
    )
    radar.step((100, 20))
    expect(page.locator("#story")).to_have_text(re.compile("^subarray scanRunning 6 of 20"))
    expect(page.locator("#array circle:not(.off)")).to_have_count(6)

    radar.step((100, 20), scans=9)
    expect(page.locator("#story")).to_contain_text("all 20 antennas, because the last full scan")
    switch = eventually(lambda: (d := radar.step((150, 20))).next.reason == "reselect" and d)
    assert re.search(r"\d\.\d dB", switch.next.cause)
    expect(page.locator("#events .switch span")).to_have_text(
        [f"Switch: {switch.next.cause}.", f"First choice: {first.next.cause}."]
    )


def test_a_close_pair_keeps_its_labels_apart_and_its_tracks_in_place(page, radar):
    def labels_overlap():
        left, right = boxes(page, "#space text.label")
        return left["right"] > right["left"]

    def colours():
        return page.locator("#tracks button").evaluate_all(
            "(ids) => ids.map((each) => getComputedStyle(each).color)"
        )

    radar.open(UCA, ring())
    radar.step((100, 14), (113, 10))
    expect(page.locator("#tracks button")).to_have_text(["#1", "#2"])
    before = colours()
    assert len(set(before)) == 2
    last = radar.step((100, 10), (113, 14), scans=3)
    assert last.targets[0].azimuth_deg == approx(113, abs=1)
    expect(page.locator("#direction dd")).to_contain_text(f"{last.targets[1].azimuth_deg:.2f}°")
    assert (colours(), labels_overlap()) == (before, False)
    page.click("#tracks button >> text=#2")
    expect(page.locator("#direction dd")).to_contain_text(f"{last.targets[0].azimuth_deg:.2f}°")
    fits_a_phone(page)
    assert not labels_overlap()


def test_twin_lobes_are_listed_as_candidates_with_their_confidence(page, radar):
    sparse = {"array": {"kind": "ula", "elements": 8, "spacing_wavelengths": 1}}
    radar.open(ULA | sparse | {"field_of_view": {"azimuth_deg": [0, 180]}}, line(8, 1))
    decision = radar.step((60, 20))
    expect(page.locator("#direction")).to_contain_text("Ambiguous2 candidates")
    rows = page.locator("#tracks tbody tr", has_text="candidate")
    expect(rows).to_have_count(2)
    for lobe in decision.targets:
        row = rows.filter(has_text=f"{lobe.azimuth_deg:.2f}")
        expect(row.locator("td").last).to_have_text(f"{lobe.confidence:.0%}")
    expect(page.locator("#space line.doubtful")).to_have_count(2)


@pytest.mark.parametrize("width", [1200, 360])
def test_a_warning_moves_no_plot_and_all_text_can_be_read(page, radar, width):
    def tops():
        return [page.locator(each).bounding_box()["y"] for each in ("#array", "#timeline")]

    page.set_viewport_size({"width": width, "height": 800})
    radar.open(BEAM | {"refresh": {"every": 2}}, line())
    radar.step((90, 10), (40, 20), scans=2)
    expect(page.locator("#story")).to_contain_text("6 of 12 antennas to hear 90° past 1 interferer")
    expect(page.locator("#warnings")).to_be_hidden()
    before = tops()
    radar.step((90, 10), (40, 20), gains=np.arange(12) != 11)
    expect(page.locator("#warnings summary")).to_contain_text("dead elements are left out: 11")
    expect(page.locator("#array circle.dead")).to_have_count(1)
    expect(page.locator("#space line.interferer")).to_have_count(1)
    assert tops() == before
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_patches_show_their_facing_and_the_curves_follow_their_patterns(page, radar):
    config, response = patch_ring()
    radar.open(config, ring(16))
    arrows = centres(page, "#array path.facing") - centres(page, "#array circle").mean(axis=0)
    elements = centres(page, "#array circle") - centres(page, "#array circle").mean(axis=0)
    assert len(arrows) == 16
    assert np.hypot(*arrows.T).min() > np.hypot(*elements.T).max() + 8

    with connect(radar.client.address.socket_url("watch"), proxy=None) as watch:
        azimuths = json.loads(watch.recv())["azimuths_deg"]
        decision = radar.step((100, 20), gains=np.abs(response(100)))
        frame = json.loads(watch.recv())
    gains = [abs(decision.complex_weights.conj() @ response(each)) for each in azimuths]
    assert frame["pattern_db"] == approx(20 * np.log10(gains), abs=0.1)
    assert azimuths[np.argmax(frame["spectrum_db"])] == approx(100, abs=1)
    expect(page.locator("#space text.label")).to_have_text(re.compile(r"#1 (99\.9|100\.[01])°"))


def test_the_time_axis_moves_on_once_the_history_is_full(page, radar):
    radar.open(UCA, ring())
    marks = page.locator('#timeline [aria-label^="Element"]')
    for last in (1, 2, 3, 4, 5, 6):
        radar.step((100, 20), scans=100 + (last == 1), snapshots=8)
        expect(marks).to_have_attribute("aria-description", re.compile(rf"\b{last} s$"))
    assert strip(page, "Element")[2] == 500


def test_a_level_just_under_zero_has_no_sign(page, radar):
    radar.open(UCA, ring())
    eventually(lambda: -0.05 < radar.step((100, 0)).targets[0].snr_db < 0)
    expect(page.locator("#sinr")).to_contain_text("from 0.0 dB")
    expect(page.locator("#tracks")).not_to_contain_text("-0.0")


@contextmanager
def pretended_simulator(client, **truth):
    """It repeats a truth that the test may change, obeys nothing, and keeps what the page sends."""
    truth = {"type": "truth", "controllable": True, "scenario": "a", "scenarios": ["a"]} | truth
    controls, done = queue.Queue(), threading.Event()

    def talk():
        while not done.is_set():
            scene.send(json.dumps({"slowdown": 1} | truth))
            with suppress(TimeoutError):
                if (message := json.loads(scene.recv(0.02))).pop("type") == "control":
                    controls.put(message)

    with connect(client.address.socket_url("scene"), proxy=None) as scene:
        (thread := threading.Thread(target=talk)).start()
        try:
            yield truth, lambda: controls.get(timeout=60)
        finally:
            done.set()
            thread.join()


def true_target(index, azimuth):
    place = {"azimuth_deg": azimuth, "elevation_deg": 0}
    return {"index": index, "role": "target", "snr_db": 0} | place


def test_a_drag_stays_with_a_target_that_goes_silent(page, radar):
    radar.open(UCA, ring())
    first, second = true_target(0, 40), true_target(1, 250)
    with pretended_simulator(radar.client, sources=[first, second]) as (truth, heard):
        page.hover('#space [aria-label="target at 40°"]')
        page.mouse.down()
        truth["sources"] = [second]
        expect(page.locator("#space .silent")).to_have_count(1)
        page.mouse.move(700, 500)
        assert heard()["move"]["index"] == 0
        page.mouse.up()
        expect(page.locator("#space .truth")).to_have_count(1)


def test_quick_presses_all_count_though_the_echo_is_late(page, radar):
    radar.open(UCA, ring())
    with pretended_simulator(radar.client, sources=[true_target(0, 40)]) as (_, heard):
        expect(page.locator("#snr-value")).to_have_text("0 dB")
        for selector in ("#snr", "#space .truth"):
            page.focus(selector)
            for _ in range(10):
                page.keyboard.press("ArrowRight", delay=30)
        assert [heard()["snr_db"] for _ in range(10)] == list(range(1, 11))
        assert [heard()["move"]["azimuth_deg"] for _ in range(10)] == list(range(42, 62, 2))


def test_names_are_text_never_markup(page, radar, url):
    name = "<img src=x><u>under</u>"
    radar.open(UCA, ring())
    with pretended_simulator(radar.client, scenario=name, scenarios=[name], sources=[]):
        expect(page.locator("#scenario option")).to_have_text(name)
        assert page.locator("u").count() == 0
    page.goto(f"{url}/?radar={name}")
    expect(page.locator("#missing h2")).to_have_text(f"There is no radar named “{name}”")
    assert page.locator("u").count() == 0


def test_a_mistyped_radar_is_not_listed(page, radar, url):
    radar.open(UCA, ring())
    page.goto(f"{url}/?radar=typo")
    in_state(page, "missing")
    listed = page.locator("#radars option").all_text_contents()
    assert ("watched" in listed, "typo" in listed) == (True, False)
    page.select_option("#radars", "watched")
    in_state(page, "waiting")


def test_a_simulators_radar_has_its_scenarios_name_and_goes_with_it(page, url):
    with started(*COGRADAR, "simulate", "close-pair", "--live", "--url", url) as simulator:
        page.goto(url)
        option = page.locator("#radars option", has_text=re.compile("^close-pair-[0-9a-f]+$"))
        page.select_option("#radars", option.text_content())
        in_state(page, "live")
        simulator.terminate()
        in_state(page, "missing")
        expect(option).to_have_count(0)


def test_the_token_and_the_picked_radar_outlast_a_reload_and_a_restart(page, rng):
    port = free_port()
    with (
        serving(port=port, COGRADAR_TOKEN=TOKEN) as service,
        RadarClient("a", service.url, token=TOKEN) as first,
        RadarClient("b", service.url, token=TOKEN) as second,
    ):
        page.goto(service.url)
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.type(f"{TOKEN}\n")
        in_state(page, "empty")
        first.configure(ULA)
        in_state(page, "waiting")
        second.configure(UCA)
        second.step(samples(rng, ring(), [(108.5, 20)]))
        page.select_option("#radars", "b")
        for leave in (page.reload, lambda: (page.goto(f"{service.url}/healthz"), page.go_back())):
            leave()
            expect(page.locator("#direction")).to_contain_text("108.")
            expect(page.locator("#radars")).to_have_value("b")
        service.kill()
        in_state(page, "reconnecting")
        with serving(port=port, COGRADAR_TOKEN=TOKEN):
            first.configure(ULA)
            expect(page.locator("#radars option")).to_have_text(["a"])
            in_state(page, "missing")
            second.step(samples(rng, ring(), [(33.5, 20)]))
            expect(page.locator("#direction")).to_contain_text("33.")
