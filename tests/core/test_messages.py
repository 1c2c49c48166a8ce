import io

import numpy as np
import pytest

import cogradar
from cogradar import ConfigError, Radar, RadarConfig, Scan, ScanError
from cogradar.messages import wire
from scenes import BEAM, UCA, ULA, custom, ring, samples

GOOD = samples(np.random.default_rng(0), ring(), [(108, 10)], 10)


def spoiled(value):
    data = GOOD.copy()
    data[3, 7] = value
    return data


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        (spoiled(np.nan), "row 3, column 7 is NaN or infinite"),
        (spoiled(complex(0, np.inf)), "row 3, column 7"),
        ({"iq": spoiled(np.nan).astype("<c8").tobytes(), "elements": list(range(20))}, "row 3"),
        (GOOD.T, r"shape is \(10, 20\)"),
        (GOOD[None], "shape"),
        (GOOD[:, :0], "no samples"),
        (GOOD.real, "real only"),
        (GOOD.real + 0j, "real only"),
        ({"iq": GOOD[:6].astype("<c8").tobytes()[:-3]}, "bytes are cut"),
        ({"iq": [[[1, 2]], [[1, 2], [3, 4]]]}, "equal length"),
        ({"iq": GOOD[:3], "elements": [4, 5, 4]}, "4 is repeated"),
        ({"iq": GOOD[:3], "elements": [4, 5, 20]}, "20 is unknown"),
        ({"iq": GOOD[:3], "elements": [4, 5, -1]}, "-1 is unknown"),
        ({"iq": GOOD, "element": [1]}, "did you mean elements"),
        ({"iq": GOOD, "time_s": float("nan")}, "time_s"),
        ({"covariance": np.eye(20, dtype=complex)}, "snapshots: is required"),
        ({"covariance": np.triu(np.ones((20, 20), complex)), "snapshots": 9}, "not Hermitian"),
        ({"covariance": -np.eye(20, dtype=complex), "snapshots": 9}, "negative eigenvalue"),
        ({"covariance": np.full((20, 20), np.nan + 0j), "snapshots": 9}, "NaN"),
        ({}, "give either iq"),
    ],
)
def test_a_bad_scan_names_its_cause_and_changes_nothing(scan, cause):
    radar, twin = Radar(UCA), Radar(UCA)
    rows = radar.step(GOOD).next.elements
    twin.step(GOOD)
    with pytest.raises(ScanError, match=cause):
        radar.step(scan)
    after, expected = (
        each.step(GOOD[rows]).model_dump(exclude="timing_us") for each in (radar, twin)
    )
    assert after == expected


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (UCA | {"subarray_size": 21}, "more than the array's 20"),
        (UCA | {"subarray_size": 1}, "subarray_size"),
        (UCA | {"selectr": "auto"}, r"selectr: unknown key \(did you mean selector"),
        (UCA | {"array": {"kind": "ring"}}, "kind must be one of"),
        (UCA | {"array": {"kind": "ura", "elements": 20}}, "rows and columns"),
        (UCA | {"task": {"kind": "beamform"}}, "task.look: is required"),
        (UCA | {"field_of_view": {"azimuth_deg": [300, 60]}}, r"\[-60, 60\]"),
        (UCA | {"refresh": {"every": 0}}, "refresh.every"),
        (ULA | {"field_of_view": {"elevation_deg": [0, 40]}}, "line of elements cannot"),
        (UCA | {"subarray_size": 2, "field_of_view": {"elevation_deg": [0, 40]}}, "at least 3"),
        (custom(np.ones((8, 3))), "one point"),
        (custom(ring() * 1e5), "check the units"),
        (BEAM | {"field_of_view": {"azimuth_deg": [0, 45]}}, "outside the field of view"),
        (UCA | {"switch": {"always_on": [1], "never_on": [1]}}, "1 is named twice"),
        (UCA | {"switch": {"always_on": list(range(7))}}, "runs 7 to 20 elements, not 6"),
        (UCA | {"noise_power": [1.0]}, "1 values for 20 elements"),
        (UCA | {"version": 2}, "version"),
    ],
)
def test_a_config_that_cannot_work_is_refused_with_the_reason(config, cause):
    with pytest.raises(ConfigError, match=cause):
        Radar(config)


def test_defaults_are_filled_in_and_survive_a_round_trip():
    config = RadarConfig.parse(
        {"Array": {"Kind": "ULA", "elements": 12}, "SUBARRAY_SIZE": 6, "task": {"kind": "DoA"}}
    )
    assert config == RadarConfig.parse(ULA) == RadarConfig.from_json(config.model_dump_json())
    assert config.field_of_view.azimuth_deg == (0, 180)
    assert config.refresh.model_dump() == {"kind": "periodic", "every": 10}


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_every_encoding_carries_the_same_samples():
    bodies = [
        wire.decode_msgpack(wire.encode_msgpack(Scan.of(GOOD))),
        wire.decode_npy(npy(np.asfortranarray(GOOD.astype(">c16")))),
        {"iq": np.stack([GOOD.real, GOOD.imag], axis=-1).tolist()},
    ]
    for body in bodies:
        np.testing.assert_allclose(Scan.parse(body).matrix(20), GOOD, rtol=1e-6)


@pytest.mark.parametrize(
    "body",
    [
        npy(GOOD)[:-1],
        npy(GOOD).replace(b"(20, 10), }" + b" " * 10, b"(20, 100000000000), }"),
        npy(np.array([{}])),
        b"PK",
    ],
)
def test_a_damaged_npy_body_is_refused_without_trusting_its_header(body):
    with pytest.raises(ScanError, match="npy"):
        wire.decode_npy(body)


def test_the_public_names_exist():
    assert {"Radar", "analyze", "Decision"} < set(cogradar.__all__) <= set(vars(cogradar))
