"""Any input gives a decision or a clear refusal."""

import io
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat

from cogradar import CogradarError, Radar, Scan
from cogradar.messages import wire
from cogradar_recordings.outputs import Outputs
from cogradar_recordings.recording import Hints, Recording, facts_of
from cogradar_recordings.sigmf import sigmf_paths
from cogradar_recordings.tables import read_calibration, read_positions
from cogradar_simulator import Scenario
from cogradar_simulator.recorder import write_sigmf
from programs import serving
from scenes import BEAM, ULA, line, samples

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)
DATA = samples(np.random.default_rng(0), line(), [(70, 10)], 3)
RADARS = [Radar(ULA), Radar(BEAM), Radar(BEAM | {"acquisition": "sweep", "estimator": "music"})]
edits = st.lists(
    st.tuples(st.integers(0, 10**4), st.integers(0, 3), st.binary(max_size=3)), max_size=3
)
values = st.recursive(
    st.none() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=3) | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


def edited(data, changes):
    for place, cut, insert in changes:
        place %= len(data)
        data = data[:place] + insert + data[place + cut :]
    return data


def saved(save, content):
    save(stream := io.BytesIO(), content)
    return stream.getvalue()


def step(scan):
    for radar in RADARS:
        with suppress(CogradarError):
            decision = radar.step(scan)
            assert np.isfinite(decision.weights or 0).all()
            assert np.isfinite([each.azimuth_std_deg for each in decision.targets]).all()


@pytest.mark.parametrize(
    ("decode", "body"),
    [
        (wire.decode_msgpack, wire.encode_msgpack(Scan.of(DATA))),
        (wire.decode_npy, saved(np.save, DATA)),
    ],
    ids=["msgpack", "npy"],
)
@seeded
@given(changes=edits)
def test_damaged_frames(decode, body, changes):
    with suppress(CogradarError):
        step(decode(edited(body, changes)))


@seeded
@given(st.dictionaries(st.sampled_from(list(Scan.model_fields)), values, max_size=2))
def test_fields_of_any_type(fields):
    step(wire.decode_msgpack(msgpack.packb({"iq": DATA.astype("<c8").tobytes()} | fields)))


@seeded
@given(arrays(np.complex128, st.tuples(st.sampled_from([2, 6, 12]), st.integers(1, 12))))
def test_samples_of_any_value(data):
    step({"iq": data, "elements": list(range(len(data)))})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    with Outputs(*sigmf_paths(folder / "a")) as outputs:
        write_sigmf(Scenario.load("sweep").changed(scans=1), outputs, folder / "a")
    return folder, {
        "a.npy": saved(np.save, DATA),
        "a.npz": saved(np.savez, DATA),
        "a.mat": saved(savemat, {"x": DATA}),
        "a.raw": DATA.astype("<c8").tobytes(),
        "a.sigmf-meta": (folder / "a.sigmf-meta").read_bytes(),
        "a.csv": b"element;x (mm);y (mm);re;im\n0;0;0;1;0\n1;62,5;0;0;1\n",
    }


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.raw", "a.sigmf-meta", "a.csv"])
@seeded
@given(changes=edits)
def test_damaged_files(files, name, changes):
    (path := files[0] / name).write_bytes(edited(files[1][name], changes))
    if name == "a.csv":
        with suppress(CogradarError):
            assert read_positions(path, 2.4e9, None)["kind"] == "custom"
        with suppress(CogradarError):
            assert np.isfinite(read_calibration(path)).all()
        return
    with suppress(CogradarError):
        facts_of(path, Hints())
        assert all(
            len(scan) == 12
            for scan in Recording(path, 12, Hints(sample_type="cf32", layout="planar"))
        )


@settings(seeded, max_examples=8)
@given(place=st.integers(124, 190), value=st.integers(0, 255))
@example(place=176, value=0)  # The type of the real part. SciPy's reader crashes on it.
def test_damaged_matlab_files(files, place, value):
    (path := files[0] / "a.mat").write_bytes(
        edited(files[1]["a.mat"], [(place, 1, bytes([value]))])
    )
    with suppress(CogradarError):
        assert all(len(scan) == 12 for scan in Recording(path, 12, Hints()))


def test_schemathesis_finds_no_server_error_and_no_break_of_the_schema(tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with serving() as service:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{service.url}/openapi.json",
        ]
        options = [
            "--checks",
            checks,
            "--seed",
            "1",
            "--max-examples",
            "40",
            "--request-timeout",
            "60",
        ]
        options += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
        run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:]
