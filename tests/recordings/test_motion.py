"""A moving radar's recordings, and its objects in what the commands show."""

import csv
import json

import numpy as np
import pytest
from pytest import approx

from captures import CUBES, RADAR
from cogradar import CogradarError, Radar
from cogradar.messages.decision import Object
from cogradar_recordings import read_cubes
from cogradar_recordings.motion import motion_csv
from programs import cli
from scenes import line, samples

SENT = [
    {"heading_deg": 0.1 + 0.2, "velocity_m_s": [1e-7, 12.345678901234567]},
    {},
    {"velocity_m_s": [-1.0, 2.0, 0.0]},
]


@pytest.fixture
def run(tmp_path):
    np.save(tmp_path / "run.npy", CUBES)
    (tmp_path / "run.json").write_text(json.dumps(RADAR))
    return [tmp_path / "run.npy", "--radar", tmp_path / "run.json"]


@pytest.fixture
def received(monkeypatch):
    """The motion in each scan that any radar gets."""
    got = []
    for name in ("step", "analyze"):

        def noting(radar, scan, *more, method=getattr(Radar, name), **keys):  # noqa: B008
            got.append(scan.model_dump(include=set(SENT[0]), exclude_none=True))
            return method(radar, scan, *more, **keys)

        monkeypatch.setattr(Radar, name, noting)
    return got


def test_every_radar_gets_the_motion_that_was_recorded(tmp_path, run, received):
    scans = [(sent.get("heading_deg"), sent.get("velocity_m_s")) for sent in SENT]
    (tmp_path / "run.motion.csv").write_text(motion_csv(scans))
    cli("replay", *run)
    assert received[::2] == received[1::2] == SENT
    cli("analyze", *run, "--scan", 2)
    assert received[-1] == SENT[2]
    with pytest.raises(CogradarError, match="input"):
        cli("replay", *run, "--csv", tmp_path / "run.motion.csv", "--force")


def test_snapshots_take_a_heading_from_a_users_own_table(tmp_path, rng, received):
    np.save(path := tmp_path / "a.npy", samples(rng, line(8), [(60, 20)], 200))
    (table := tmp_path / "odometry.csv").write_text("Frame;Heading (°)\n1;320,5\n0;0,0\n")
    cli("replay", path, "--array", "ula:8", "--motion", table)
    assert received[::2] == [{"heading_deg": 0}, {"heading_deg": 320.5}]
    table.write_text("scan,vx,vy\n0,0,1\n1,0,1\n")
    with pytest.raises(CogradarError, match="a velocity is for cubes"):
        cli("replay", path, "--array", "ula:8", "--motion", table)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# cogradar motion version 2\nscan,heading_deg\n0,0\n1,0\n2,0", "a later cogradar"),
        ("scan,heading_deg\n0,0\n1,0", "0 to 2, and has 2 from 0 to 1"),
        ("scan,heading\n0,0\n1,0.1\n2,0.2", "degrees or radians"),
        ("scan,vx,vy\n0,0,1\n1,,1\n2,0,1", "line 3: a velocity needs both"),
        ("scan,vx (km/h),vy (km/h)\n0,0,1\n1,0,1\n2,0,1", "m/s"),
        ("scan,speed\n0,1\n1,1\n2,1", "needs a heading or a velocity"),
    ],
)
def test_a_table_of_motion_that_cannot_be_read_names_the_cause(tmp_path, run, text, cause):
    (tmp_path / "run.motion.csv").write_text(text)
    with pytest.raises(CogradarError, match=f"run.motion.csv: .*{cause}"):
        read_cubes(run[0], RADAR)


def test_objects_are_shown_and_written_and_many_echoes_are_cut_short(tmp_path, run, monkeypatch):
    car = {"id": 7, "state": "tracking", "x_m": -3.5, "y_m": 41.25, "vx_m_s": 0, "vy_m_s": 27.5}
    car |= {"length_m": 4.4, "width_m": 1.8, "heading_deg": 90, "moving": True, "confidence": 1}
    bodies = [Object(**car, covariance=np.eye(4).tolist())]
    for name in ("step", "analyze"):

        def on_a_road(radar, *more, method=getattr(Radar, name), **keys):  # noqa: B008
            decision = method(radar, *more, **keys)
            echo = decision.targets[0].model_copy(update={"object_id": 7})
            fields = {"objects": bodies, "own_velocity_m_s": [0, 25], "candidates": [echo] * 255}
            return type(decision).model_validate(decision.model_dump() | fields)

        monkeypatch.setattr(Radar, name, on_a_road)
    rows, objects = tmp_path / "rows.csv", tmp_path / "objects.csv"
    for printed in (
        cli("analyze", *run, "--plot", tmp_path / "a.svg"),
        cli("replay", *run, "--csv", rows, "--objects", objects),
    ):
        lines = [" ".join(each.split()) for each in printed.splitlines()]
        assert "7 moving -3.50 41.25 0.00 27.50 4.4×1.8 90 1.00" in lines
        assert "The radar's own velocity: vx 0.00, vy 25.00 m/s" in lines
        assert "239 more candidates" in printed
        assert len(lines) < 50
    assert "Own velocity (0.0, 25.0) m/s" in (tmp_path / "a.svg").read_text()
    written = list(csv.DictReader(objects.read_text().splitlines()))
    assert [(each["seq"], each["id"], each["y_m"]) for each in written] == [
        (seq, "7", "41.25") for seq in "012"
    ]
    assert np.genfromtxt(rows, delimiter=",", names=True)["own_vy_m_s"] == approx([25] * 3)
