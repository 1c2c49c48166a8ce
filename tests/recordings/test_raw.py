import struct

import numpy as np
import pytest
from pytest import approx

from cogradar import CogradarError
from cogradar_recordings.recording import Hints, Recording
from programs import cli
from scenes import line, noise, samples, wave

DATA = samples(np.random.default_rng(1), line(12), [(60, 10)], 600)
TONE = np.outer(wave(line(12), 60), np.exp(0.3j * np.arange(600))) + DATA / 300


def stored(values, part, zero=0.0):
    parts = np.stack([values.real, values.imag], -1) + zero
    return (parts if "f" in part else parts.round()).astype(part).tobytes()


def found(*words, elements=12):
    decision = cli("analyze", *words, "--array", f"ula:{elements}", "--json")
    return decision["status"], [target["azimuth_deg"] for target in decision["targets"]]


AT_60 = ("ok", [approx(60, abs=0.3)])


@pytest.mark.parametrize("layout", ["interleaved", "planar"])
@pytest.mark.parametrize(
    ("name", "values", "part", "zero"),
    [
        ("cu8", 8 * DATA, "u1", 127.5),
        ("cu8", 0.7 * DATA, "u1", 128),
        ("cs8", 8 * DATA, "i1", 0),
        ("cs16", 20_000 * TONE, "<i2", 0),
        ("ci16_be", 99 * DATA, ">i2", 0),
        ("cfile", TONE, "<f4", 0),
        ("complex64", DATA, "<f4", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_type_comes_from_the_flag_or_the_name(tmp_path, layout, name, values, part, zero):
    content = stored(values if layout == "planar" else values.T, part, zero)
    for file, flags in [(f"a.{name.upper()}", []), ("a.cf64", ["--sample-type", name])]:
        (tmp_path / file).write_bytes(content)
        assert found(tmp_path / file, "--layout", layout, *flags) == AT_60


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("a.bin", ["--channels", 12], "pass --sample-type .* and --layout"),
        ("a.bin", ["--layout", "planar"], r"pass --sample-type \([^(]*$"),
        ("a.cf32", [], "pass --layout"),
        ("a.bin", ["--sample-type", "rf32"], "rf32 is not one of"),
        ("a.cf32", ["--layout", "planar", "--channels", 7], "not whole samples of 7 channels"),
    ],
)
def test_nothing_is_guessed(tmp_path, name, flags, cause):
    (tmp_path / name).write_bytes(stored(DATA, "<f4"))
    with pytest.raises(CogradarError, match=cause):
        found(tmp_path / name, *flags)


def test_one_file_for_each_channel(tmp_path):
    files = [tmp_path / f"ch{n}.cf32" for n in range(12)]
    for n, file in enumerate(files):
        file.write_bytes(stored(DATA[n, : 600 - n], "<f4"))
    assert found(*files) == found(*sorted(files)) == AT_60
    assert found(*files[::-1]) == ("ok", [approx(120, abs=0.3)])
    assert "11 samples more" in str(Recording(files, 12, Hints()))
    for wrong, cause in [(files[:5], "5 files"), ([*files[1:], files[1]], "named twice")]:
        with pytest.raises(CogradarError, match=cause):
            found(*wrong)


def frame(values, kind=0, frequency=433_920_000, synchronised=1, bits=32):
    """Packed with C's alignment, as Heimdall's own struct is."""
    about = (0x2BF7B95A, kind, b"kraken5", 0, len(values), 0, frequency, 2_400_000, 2_400_000)
    counts = (values.shape[1], 1_700_000_000_000, 7, 7, 0, 3, bits, 0)
    flags = (synchronised, synchronised, 6, kind == 3)
    header = struct.pack(
        "@II16sIIIQQQIQIIQIII229I", *about, *counts, *[157] * 32, *flags, *[0] * 192, 7
    )
    assert len(header) == 1024
    return header + (stored(values, "<f4") if bits == 32 else stored(8 * values, "u1", 127.5))


@pytest.mark.parametrize("bits", [8, 32])
def test_kraken_frames_are_read_by_their_headers(tmp_path, rng, bits):
    data, common = DATA[:5], 4 * np.ones((5, 1)) * noise(rng, 200)
    frames = [
        frame(common, kind=3, bits=bits),
        frame(common, synchronised=0, bits=bits),
        frame(data[:, :250], bits=bits),
        frame(data[:, :0], kind=1, bits=bits),
        frame(data[:, 250:], bits=bits),
        frame(common, bits=bits)[:-8],
    ]
    (path := tmp_path / "capture.bin").write_bytes(b"".join(frames))
    assert found(path, elements=5) == AT_60
    recording = Recording(path, 5, Hints())
    assert "4 of 6 left out" in str(recording)
    assert np.hstack(list(recording)) / (8 if bits == 8 else 1) == approx(data, abs=0.15)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (frame(DATA[:5]) + frame(DATA[:5], frequency=868_000_000), "differ in their frequency"),
        (frame(DATA[:5], kind=3), "none of its 1 KrakenSDR frames"),
        (frame(DATA[:5]) + bytes(2000), "no KrakenSDR frame starts at byte 25,024"),
    ],
    ids=range(3),
)
def test_kraken_frames_that_are_not_one_capture(tmp_path, content, cause):
    (path := tmp_path / "capture.iqf").write_bytes(content)
    with pytest.raises(CogradarError, match=cause):
        found(path, elements=5)
