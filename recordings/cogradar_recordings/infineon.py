"""The recordings of Infineon's Radar Fusion GUI and ifxdaq: radar.npy, beside config.json.

The timing is that of Infineon's radar SDK, for its BGT60 chips. Their samples are real.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from cogradar import ConfigError
from cogradar_recordings.cubes.boards import BOARDS, Board
from cogradar_recordings.cubes.chirps import Chirps, set_bits
from cogradar_recordings.cubes.multiplexing import Multiplexing

SAMPLES, CONFIG = "radar.npy", "config.json"
Json = dict[str, Any]
_ADC_DELAY_S = 3.1125e-6
"""From the config's start frequency to the first sample. The samples end at its end frequency."""
_BETWEEN_CHIRPS_S = 7.7e-6
"""From one transmitter's last sample to the next one's first."""
_AXES = ("frames,tx*rx,chirps,samples", "frames,tx,rx,chirps,samples", "tx*rx,chirps,samples")


class _Frame(NamedTuple):
    chirp: Json
    samples: int
    receivers: list[int]
    transmitters: list[int]
    loops: int
    loop_s: float
    period_s: float


def read_infineon(document: Json, folder: Path) -> Chirps:
    frame = _sequence(document) if "sequence" in document else _single_shape(document)
    chirp = {key.lower(): value for key, value in frame.chirp.items()}
    # Older SDKs write lower and upper.
    start_hz = float(chirp.get("lower_frequency_hz") or chirp["start_frequency_hz"])
    end_hz = float(chirp.get("upper_frequency_hz") or chirp["end_frequency_hz"])
    rate_hz, slots = float(chirp["sample_rate_hz"]), len(frame.transmitters)
    if end_hz <= start_hz or min(rate_hz, frame.loop_s) <= 0:
        raise ConfigError("its chirps must rise in frequency, and its rate and times be above 0")
    if min(frame.receivers, default=-1) < 0 or min(frame.transmitters, default=-1) < 0:
        raise ConfigError("it needs a transmitter and a receiver, counted from 1")
    sampled_s = frame.samples / rate_hz
    slope = (end_hz - start_hz) / (_ADC_DELAY_S + sampled_s)
    waveform = {
        "kind": "fmcw",
        "carrier_hz": start_hz + slope * (_ADC_DELAY_S + (frame.samples - 1) / 2 / rate_hz),
        "slope_hz_per_s": slope,
        "sample_rate_hz": rate_hz,
        "samples": frame.samples,
        "chirps": frame.loops,
        "chirp_period_s": frame.loop_s / slots,
    }
    turns = tuple(tuple(int(m == n) for n in range(slots)) for m in range(slots))
    back_to_back = Multiplexing(turns, sampled_s + _BETWEEN_CHIRPS_S, frame.loop_s)
    return Chirps(
        waveform,
        frame.receivers,
        frame.transmitters,
        frame.period_s,
        multiplexing=back_to_back if slots > 1 else None,
        board=_board(frame, folder / "meta.json"),
        axes=_AXES,
    )


def _single_shape(document: Json) -> _Frame:
    if (shape := document["device_config"].get("fmcw_single_shape")) is None:
        raise ConfigError(
            f"it is Infineon's config of the kind {', '.join(document['device_config']):.80}; "
            "only fmcw_single_shape, which a recording of chirps holds, can be read"
        )
    receivers, transmitters = (
        sorted({int(n) - 1 for n in shape[key]}) for key in ("rx_antennas", "tx_antennas")
    )
    takes_turns = str(shape.get("mimo_mode")).lower() == "tdm"
    return _Frame(
        shape,
        int(shape["num_samples_per_chirp"]),
        receivers,
        [0, 1] if takes_turns else transmitters[:1],
        int(shape["num_chirps_per_frame"]),
        float(shape["chirp_repetition_time_s"]),
        float(shape["frame_repetition_time_s"]),
    )


def _sequence(document: Json) -> _Frame:
    """Newer SDKs write a loop of frames, around a loop of chirps."""
    try:
        (frames,) = document["sequence"]
        (loops,) = frames["sequence"]
        chirps = loops["sequence"]
        masks = [int(each["tx_mask"]) for each in chirps]
    except (KeyError, ValueError):
        raise ConfigError("its sequence is not one loop of frames around one of chirps") from None
    if any(each | {"tx_mask": masks[0]} != chirps[0] for each in chirps):
        raise ConfigError("its chirps differ in more than their transmitter")
    if masks not in ([1], [2], [1, 2], [2, 1]):
        raise ConfigError("its transmitters do not take equal turns, one chirp each")
    return _Frame(
        chirps[0],
        int(chirps[0]["num_samples"]),
        set_bits(int(chirps[0]["rx_mask"])),
        [mask - 1 for mask in masks],
        int(loops["num_repetitions"]),
        float(loops["repetition_time_s"]),
        float(frames["repetition_time_s"]),
    )


def _board(frame: _Frame, meta: Path) -> Board | None:
    """meta.json names the chip. Without it, three receivers are taken for a BGT60TR13C's."""
    if meta.is_file():
        chip = json.loads(meta.read_text(encoding="utf-8-sig")).get("description")
        if chip:
            return BOARDS["bgt60tr13c"] if "bgt60tr13c" in chip.lower() else None
    fits = frame.transmitters == [0] and frame.receivers[-1] == 2
    return BOARDS["bgt60tr13c"] if fits else None


def recording_in(folder: Path) -> Path:
    """The folder of one sensor's files. A recording holds one such folder for each sensor."""
    found = [each.parent for each in (*folder.glob(SAMPLES), *sorted(folder.glob(f"*/{SAMPLES}")))]
    if not found:
        raise ConfigError(f"{folder}: it is a folder, and holds no {SAMPLES} of Infineon's")
    if len(found) > 1 and found[0] != folder:
        names = ", ".join(each.name for each in found)
        raise ConfigError(f"{folder}: it holds the recordings {names:.300}; name one of them")
    return found[0]
