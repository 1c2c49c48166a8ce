import csv
import itertools
import json
import pickle
import subprocess

import h5py
import numpy as np
import pytest
import sigmf
from pytest import approx
from scipy.io import savemat

from cogradar import CogradarError
from cogradar_recordings.recording import Hints, Recording
from programs import cli, tool
from scenes import ULA, line, noise, ring, samples, wave

RNG = np.random.default_rng(5)
SCANS = np.array([samples(RNG, line(8), [(40 + 5 * n, 15)], 30) for n in range(20)]).astype("c8")
LONG = np.hstack(SCANS)


def read(path, **hints):
    return np.array(list(Recording(path, 8, Hints(**hints))))


def azimuths(decision):
    return [target["azimuth_deg"] for target in decision["targets"]]


def save_mat_73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["capture/iq"] = np.rec.fromarrays([values.T.real, values.T.imag], names="real,imag")
        file["rate"] = [[1e6]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


SAVERS = {
    "a.npy": np.save,
    "fortran.npy": lambda path, values: np.save(path, np.asfortranarray(values)),
    "pairs.npy": lambda path, values: np.save(path, np.stack([values.real, values.imag], -1)),
    "a.npz": lambda path, values: np.savez_compressed(path, positions=line(8), iq=values),
    "v5.MAT": lambda path, values: savemat(
        path, {"capture": {"iq": values, "rate": 1e6}}, appendmat=False
    ),
    "v73.mat": save_mat_73,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_scans_in_any_order_of_axes(tmp_path, name):
    for order in list(itertools.permutations(range(3)))[:: 5 if name == "v5.MAT" else 1]:
        SAVERS[name](path := tmp_path / name, SCANS.transpose(order))
        assert (read(path) == SCANS).all()
    for values in (LONG, LONG.T):
        SAVERS[name](path, values)
        assert (read(path, snapshots=30) == SCANS).all()


def test_axes_that_cannot_be_inferred_name_the_flag_that_settles_them(tmp_path):
    still = samples(RNG, line(8), [(70, 10)], 600).reshape(8, 20, 30)
    np.save(path := tmp_path / "a.npy", still)
    with pytest.raises(CogradarError, match="--snapshots or --axes"):
        read(path)
    assert (read(path, snapshots=30) == still.swapaxes(0, 1)).all()
    np.save(path, SCANS[0, :, :8])
    with pytest.raises(CogradarError, match="--axes elements,snapshots"):
        read(path)
    assert (read(path, axes="Snapshots, element")[0] == SCANS[0, :, :8].T).all()
    np.savez(path := tmp_path / "a.npz", one=LONG, two=LONG[::-1])
    with pytest.raises(CogradarError, match=r"one and two .* --variable"):
        read(path)
    assert (read(path, variable="two", snapshots=30) == SCANS[:, ::-1]).all()


def test_covariances_need_their_snapshots(tmp_path):
    np.save(path := tmp_path / "r.npy", (SCANS @ SCANS.conj().mT).transpose(1, 2, 0))
    with pytest.raises(CogradarError, match="covariances; pass --snapshots"):
        cli("analyze", path, "--array", "ula:8")
    decision = cli("analyze", path, "--array", "ula:8", "--snapshots", 30, "--scan", 4, "--json")
    assert azimuths(decision) == [approx(60, abs=0.3)]
    assert len(decision["next"]["elements"]) == 4


@pytest.mark.parametrize("form", ["struct", "cell", "cells of channels", "v7.3"])
def test_the_members_of_a_matlab_struct_or_cell_array_stack(tmp_path, form):
    members = LONG if form == "cells of channels" else SCANS
    cells = np.empty(len(members), object)
    cells[:] = list(members)
    structs = np.rec.fromarrays([cells, np.arange(len(cells))], names="iq,time")
    savemat(path := tmp_path / "a.mat", {"capture": structs if form == "struct" else cells})
    if form == "v7.3":
        save_mat_73(path, np.zeros((2, 2), complex))
        with h5py.File(path, "r+") as file:
            for n, scan in enumerate(SCANS):
                file[f"#refs#/{n}"] = np.rec.fromarrays(
                    [scan.T.real, scan.T.imag], names="real,imag"
                )
            references = [[file[f"#refs#/{n}"].ref] for n in range(len(SCANS))]
            file.create_dataset("frames/iq", data=references, dtype=h5py.ref_dtype)
    assert (read(path, snapshots=30) == SCANS).all()


def test_unlike_cells_are_named_one_by_one(tmp_path):
    cells = np.empty(2, object)
    cells[:] = [SCANS[0], LONG]
    savemat(path := tmp_path / "a.mat", {"c": cells})
    with pytest.raises(CogradarError, match=r"c\(1\) and c\(2\) could each"):
        read(path)
    assert (read(path, variable="c(2)", snapshots=30) == SCANS).all()


def test_octaves_own_formats_get_the_hint_and_its_v7_is_read(tmp_path):
    script = (
        "for n = 1:3, s(n).iq = exp(1i * pi * (0:7)' * cosd(60)) * exp(1i * (1:30) .^ 2); end; "
        "save text.mat s; save -binary binary.mat s; save -v7 v7.mat s"
    )
    subprocess.run([tool("octave-cli"), "-q", "--eval", script], cwd=tmp_path, check=True)
    for name in ("text.mat", "binary.mat"):
        with pytest.raises(CogradarError, match="save -v7"):
            read(tmp_path / name)
    decision = cli("analyze", tmp_path / "v7.mat", "--array", "ula:8", "--scan", 2, "--json")
    assert azimuths(decision) == [approx(60, abs=0.01)]


def panel(rows, columns):
    """[rows, columns, snapshots], of a source at 60°."""
    places = [(0.5 * x, 0.5 * y, 0) for y in range(rows) for x in range(columns)]
    return samples(RNG, np.array(places), [(60, 30, 15)], 128).reshape(rows, columns, -1)


@pytest.mark.parametrize(
    ("sides", "order", "axes"),
    [
        ((6, 4), (0, 1, 2), None),
        ((6, 4), (1, 0, 2), None),
        ((6, 4), (2, 1, 0), None),
        ((4, 4), (0, 1, 2), "rows,columns,snapshots"),
        ((4, 4), (1, 2, 0), "columns,snapshots,rows"),
    ],
)
def test_a_panel_keeps_its_two_axes(tmp_path, sides, order, axes):
    savemat(path := tmp_path / "a.mat", {"x": panel(*sides).transpose(order)})
    flags = ["--array", "ura:{}x{}".format(*sides), "--elevations", 0, 90, "--json"]
    decision = cli("analyze", path, *flags, *(["--axes", axes] if axes else []))
    assert azimuths(decision) == [approx(60, abs=0.5)]


def test_a_square_panel_must_say_which_axis_is_which(tmp_path):
    np.save(path := tmp_path / "a.npy", panel(4, 4))
    with pytest.raises(CogradarError, match="--axes rows,columns,snapshots"):
        cli("analyze", path, "--array", "ura:4x4")
    np.save(path, panel(6, 4))
    with pytest.raises(CogradarError, match="4 rows of 6, and the array has 6 of 4"):
        cli("analyze", path, "--array", "ura:6x4", "--axes", "columns,rows,snapshots")


def test_a_short_name_takes_its_spacing_as_a_length(tmp_path):
    np.save(path := tmp_path / "a.npy", samples(RNG, line(8, 0.4), [(60, 20)]))
    command = ["analyze", path, "--array", "ula:8:40", "--carrier-hz", 2.99792458e9, "--json"]
    assert azimuths(cli(*command, "--units", "mm")) == [approx(60, abs=0.2)]
    with pytest.raises(CogradarError, match="--units"):
        cli(*command)


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    trap = np.array([Trap()] * 8)
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "a.npz", x=trap)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "a.npz", "b.npy"):
        with pytest.raises(CogradarError):
            read(tmp_path / name, variable="x")
    assert not (tmp_path / "sprung").exists()


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_recorded_simulation_is_valid_sigmf_and_replays_to_the_same_decisions(tmp_path, url):
    outputs = ["--record", tmp_path / "run", "--csv", tmp_path / "live.csv"]
    cli("simulate", "imperfect", "--url", url, *outputs)
    recording = sigmf.fromfile(str(meta := tmp_path / "run.sigmf-meta"))
    recording.validate()
    assert recording.read_samples(0, 100).shape == (100, 12)
    live = rows(tmp_path / "live.csv")
    for where in ([], ["--url", url]):
        cli("replay", meta, "--csv", tmp_path / "again.csv", "--force", *where)
        again = rows(tmp_path / "again.csv")
        shared = set(live[0]) & set(again[0])
        assert [{k: row[k] for k in shared} for row in again] == [
            {k: row[k] for k in shared} for row in live
        ]
    assert len(live) == 500
    assert {"elements", "azimuth_deg", "sinr_db"} < shared


def test_replay_compares_with_the_full_array_and_skips_nan(tmp_path):
    data = samples(RNG, line(), [(70, 10)], 30_050)
    data[5, [1234, 20_000]] = np.nan
    np.save(path := tmp_path / "long.npy", data)
    (radar := tmp_path / "radar.json").write_text(json.dumps(ULA))
    result = cli("replay", path, "--radar", radar, "--csv", tmp_path / "out.csv", "--json")
    assert (result["scans"], result["skipped"], result["first_skipped"]) == (300, 2, [12, 200])
    on_k = [row for row in rows(tmp_path / "out.csv") if row["scan"] == "subarray"]
    differences = [abs(float(row["azimuth_deg"]) - float(row["full_azimuth_deg"])) for row in on_k]
    assert result["both_answered"] == len(on_k) == 268
    assert result["median_difference_deg"] == approx(np.median(differences), rel=0.03)
    assert result["mean_sinr_loss_db"] == approx(3, abs=0.1)
    assert "skipped for NaN or infinity: 2" in cli("replay", path, "--array", "ULA:12")


def capture(path, positions, azimuth, errors=1.0, change=np.asarray):
    np.save(
        path, change(np.reshape(errors, (-1, 1)) * samples(RNG, positions, [(azimuth, 20)], 2000))
    )
    return path


def test_a_calibration_at_one_direction_mends_another(tmp_path):
    errors, out = np.geomspace(0.5, 2, 12) * np.exp(1j * np.arange(12) ** 2), tmp_path / "cal.csv"
    found = cli(
        "calibrate",
        capture(tmp_path / "a.npy", line(), 60, errors),
        "--array",
        "ula:12",
        "--azimuth",
        60,
        "--out",
        out,
        "--json",
    )
    assert len(found["cannot_tell"]) == 4
    other = capture(tmp_path / "b.npy", line(), 125, errors)
    decision = cli(
        "analyze",
        other,
        "--array",
        "ula:12",
        "--calibration",
        out,
        "--plot",
        tmp_path / "b.png",
        "--json",
    )
    assert azimuths(decision) == [approx(125, abs=0.03)]
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(CogradarError, match="--force"):
        cli("calibrate", other, "--array", "ula:12", "--azimuth", 125, "--out", out)


@pytest.mark.parametrize(
    ("azimuth", "change", "looks", "flag"),
    [
        (40, np.conj, "conjugated", "--conjugate"),
        (40, np.flipud, "reversed", "--reverse"),
        (-40, np.asarray, "mirrored in y", None),
    ],
)
def test_calibrate_names_a_wrong_convention_and_writes_nothing(
    tmp_path, azimuth, change, looks, flag
):
    path = capture(tmp_path / "a.npy", ring(9), azimuth, np.exp(0.1 * noise(RNG, 9)), change)
    command = ["calibrate", path, "--array", "uca:9", "--azimuth", 40, "--out", tmp_path / "c.csv"]
    with pytest.raises(CogradarError, match=f"the data look[ a-z]* {looks}") as refusal:
        cli(*command)
    assert "cannot tell apart" not in str(refusal.value)
    assert not (tmp_path / "c.csv").exists()
    assert cli(*command, flag or "--anyway", "--json")["looks"] == (
        [] if flag else ["mirrored in y (azimuth runs clockwise)"]
    )


@pytest.mark.parametrize(
    ("elements", "pairs"), [(4, [[1, 2]]), (8, [[0, 5]]), (12, [[1, 2], [6, 7]]), (48, [[20, 21]])]
)
def test_calibrate_names_swapped_channels(tmp_path, elements, pairs):
    order, rng = np.arange(elements), np.random.default_rng(elements)
    for pair in pairs:
        order[pair] = pair[::-1]
    errors = np.exp(0.1 * noise(rng, elements))
    command = ["--array", f"ula:{elements}", "--azimuth", 60, "--out", tmp_path / "c.csv"]
    path = capture(tmp_path / "a.npy", line(elements), 60, errors, lambda data: data[order])
    with pytest.raises(CogradarError, match="swapped between channels") as refusal:
        cli("calibrate", path, *command)
    assert all("{} and {}".format(*pair) in str(refusal.value) for pair in pairs)
    assert not (tmp_path / "c.csv").exists()
    straight = capture(path, line(elements), 60, errors)
    assert cli("calibrate", straight, *command, "--json")["looks"] == []


def test_calibrate_needs_one_clear_source(tmp_path):
    np.save(path := tmp_path / "a.npy", samples(RNG, line(), [(60, 10), (120, 10)]))
    with pytest.raises(CogradarError, match="one clear source"):
        cli("calibrate", path, "--array", "ula:12", "--azimuth", 60, "--out", tmp_path / "c.csv")


def test_a_model_trained_from_a_recording_chooses_for_new_scans(tmp_path):
    scans = [samples(RNG, ring(6), [(azimuth, 15)], 20) for azimuth in RNG.uniform(0, 360, 400)]
    np.save(path := tmp_path / "field day.npy", scans)
    card = cli("train", "--from", path, "--array", "uca:6", "-k", 2, "--out", tmp_path, "--json")
    assert card["scores"][0]["scenes"] == 80
    assert card["scores"][0]["optimal_share"] > 0.85
    np.save(path, np.outer(wave(ring(6), 90), 5 * noise(RNG, 20)) + noise(RNG, 6, 20))
    command = cli("analyze", path, "--array", "uca:6", "-k", 2, "--models", tmp_path, "--json")[
        "next"
    ]
    assert (command["selector"], command["elements"]) == ("field-day-k2", [0, 3])
