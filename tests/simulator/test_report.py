"""The HTML report in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx

from browsing import browser, fits_a_phone, numbers, page  # noqa: F401
from cogradar import Radar
from cogradar_simulator import InProcess, Scenario, play, score
from cogradar_simulator.report import Report, scored_report
from scenes import UCA, ring, run

# ruff: noqa: F811
FIGURES = r"RMSE is ([\d.]+)\D+largest error is ([\d.]+)"


@pytest.fixture
def show(page, tmp_path):
    def opened(report):
        (path := tmp_path / "report.html").write_bytes(report)
        page.goto(path.as_uri())

    return opened


def test_through_the_zenith_the_error_is_a_great_circles_and_a_comparison_fits_a_phone(page, show):
    target = {"azimuth_deg": 30, "elevation_deg": 90, "snr_db": 10}
    scenario = Scenario.load("overhead").changed(scans=40, targets=[target])
    records = list(play(scenario, InProcess()))
    names = ["auto", "exhaustive", "greedy", "random", "fixed", "full array"]
    show(scored_report("Zenith", scenario, records, dict.fromkeys(names, score(scenario, records))))
    found = [record.decision.targets[0] for record in records]
    assert max(abs(each.azimuth_deg - 30) for each in found) > 90
    _, largest = numbers(page, "body", FIGURES)
    assert largest == approx(max(90 - each.elevation_deg for each in found), rel=0.01)
    expect(page.locator("h2")).to_contain_text(["Azimuth", "Elevation", "Great-circle error"])
    fits_a_phone(page)


def test_a_cubes_report_covers_range_speed_and_the_transmitters(page, show):
    scenario = Scenario.load("road").changed(scans=4)
    records = list(play(scenario, InProcess()))
    show(scored_report("Road", scenario, records, {"auto": score(scenario, records)}))
    headings = ["Range", "Range rate", "Range error", "Range rate error", "Transmitters in use"]
    assert set(headings) <= set(page.locator("h2").all_text_contents())
    errors = [
        np.abs(record.truth.ranges_m - target.range_m).min()
        for record in records
        for target in record.decision.targets
    ]
    rmse, largest = numbers(page, "body", f"Range error.*?{FIGURES}")
    assert [rmse, largest] == approx([np.sqrt(np.mean(np.square(errors))), max(errors)], rel=0.01)

    (one := Report("One frame", scenario.radar)).add(first := records[0].decision)
    show(one.html())
    [found] = numbers(page, "tbody", r"°([\d.]+) ± [\d.]+ m")
    assert found == approx(first.targets[0].range_m, abs=first.targets[0].range_std_m / 5)
    expect(page.locator("body")).to_contain_text(f"transmitters {first.next.transmitters[0]}, ")


def test_decisions_with_no_truth_give_plots_and_one_alone_gives_a_table(page, show, rng):
    radar = Radar(UCA)
    decisions = run(radar, rng, ring(), [[(100, 20)]] * 12)
    several, one = Report("<b>several</b>", radar.config), Report("one", radar.config)
    for decision in decisions:
        warned = decision.model_copy(update={"warnings": [f"it is {decision.seq}.5° off"]})
        several.add(warned, 0.01 * decision.seq)
    show(several.html(["<i>a note</i>"]))
    headings = ["Azimuth", "Signal levels", "Elements in use", "Why it switched", "Warnings"]
    expect(page.locator("h2")).to_have_text(headings)
    expect(page.locator("li")).to_have_text(
        [f"0.00 s: {decisions[0].next.cause}", "In 12 of 12 scans, first as: it is 0.5° off"]
    )
    assert page.locator("b, i").count() == 0

    one.add(decisions[0])
    show(one.html())
    [target] = decisions[0].targets
    assert numbers(page, "tbody", r"target 0([\d.]+) ± ([\d.]+)°") == approx(
        [target.azimuth_deg, 2 * target.azimuth_std_deg], abs=0.006
    )
    fits_a_phone(page)
