"""A DCA1000's stream as frames. The layouts are those of TI's SWRA581 and rawDataReader.m.

Each lane carries one 16-bit word at a time, and the file has a word from each lane in turn: the I
of as many samples as there are lanes, then their Q. On two lanes those are consecutive samples of
one receiver. On four they are the same sample of the four receivers.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cogradar_recordings.cubes.source import FrameSource, Shape
from cogradar_recordings.hints import Hints
from cogradar_recordings.samples import RecordingError
from cogradar_recordings.ti.chirps import Chirps, Words
from cogradar_recordings.ti.lanes import paired
from cogradar_recordings.ti.packets import Stream

_LANES = 4
_SHARPER = 1.5
"""How much more concentrated the other layout's range spectrum must be to overrule the config."""


def read_capture(
    paths: Sequence[Path], shape: Shape, chirps: Chirps | None, hints: Hints
) -> FrameSource:
    """Several files are one capture, end to end."""
    words, stream = _words(chirps, hints), Stream(paths)
    size = _frame_bytes(shape, words)
    first, last = -(-stream.start // size), stream.end // size
    notes = [f"{words.lanes} lanes, " + ("real" if words.real else _order(words))]
    if stream.lost_packets:
        notes.append(f"{stream.lost_packets} packet{'s' * (stream.lost_packets > 1)} lost")
    planned = chirps.frames if chirps else 0
    if last <= first or not (hints.whole_frames or _fits(stream, size, planned)):
        raise RecordingError(_misfit(stream, shape, words, planned))
    if rest := stream.end - last * size:
        notes.append(f"the last {rest:,} bytes are left over")

    def data(frame: int) -> np.ndarray | None:
        return stream.read((first + frame) * size, size)

    if (probe := next((d for d in map(data, range(last - first)) if d is not None), None)) is None:
        raise RecordingError("every frame has lost packets, or holds only zeros")
    if not hints.lanes:
        _check_lanes(probe, shape, words)
    used = _used_lanes(probe, shape, words)

    def read(frame: int) -> np.ndarray | None:
        return None if (held := data(frame)) is None else _cube(held, shape, words, used)

    return FrameSource(last - first, read, tuple(notes), words.q_first)


def _words(chirps: Chirps | None, hints: Hints) -> Words:
    if not (chirps or (hints.lanes and hints.iq_order)):
        raise RecordingError(
            "it does not say how its samples are stored. For a DCA1000 capture, pass its .cfg or "
            ".mmwave.json with --chirps, or pass --lanes and --iq-order; for a bare cube, pass "
            "--sample-type"
        )
    words = chirps.words if chirps else Words(2, False, False)
    if words.with_extras:
        raise RecordingError(
            "its config streams headers or chirp quality data between the samples; capture with "
            "ADC data alone, as by lvdsStreamCfg -1 0 1 0"
        )
    if hints.lanes not in (None, 2, _LANES):
        raise RecordingError("--lanes must be 2 or 4")
    if hints.lanes:
        words = _on_lanes(words, hints.lanes)
    return words._replace(q_first=hints.iq_order == "qi") if hints.iq_order else words


def _on_lanes(words: Words, lanes: int) -> Words:
    """TI's chips with four lanes interleave their receivers, and those with two do not."""
    return words._replace(lanes=lanes, interleaved=lanes == _LANES)


def _order(words: Words) -> str:
    return "Q before I" if words.q_first else "I before Q"


def _channels(shape: Shape, words: Words) -> int:
    """Four interleaved lanes are all recorded, with zeros on those that have no receiver."""
    return _LANES if words.lanes == _LANES and words.interleaved else shape[2]


def _frame_bytes(shape: Shape, words: Words) -> int:
    return shape[0] * shape[1] * _channels(shape, words) * shape[3] * (2 if words.real else 4)


def _fits(stream: Stream, size: int, planned: int) -> bool:
    """Packets state their own place, so they may end anywhere but past the config's last frame."""
    if stream.has_packets:
        return not planned or stream.end <= planned * size
    return stream.end == planned * size if planned else not stream.end % size


def _misfit(stream: Stream, shape: Shape, words: Words, planned: int) -> str:
    size, held = _frame_bytes(shape, words), stream.end - stream.start
    message = (
        f"its {held:,} bytes of samples are {held / size:.6g} frames"
        + f", and not the config's {planned}" * bool(planned)
        + ". A frame of {} chirps × {} TX × {} RX × {} samples".format(*shape)
        + f" takes {size:,} bytes. So the config is not this capture's"
    )
    if held < size:
        return f"{message}, or the file is cut"
    return (
        f"{message}, or packets were lost and not filled in, or the capture was stopped early. "
        "If it was stopped early, pass --whole-frames"
    )


def _all_channels(data: np.ndarray, shape: Shape, words: Words) -> np.ndarray:
    """(chirps, transmitters, channels, samples), with [I, Q] last unless it is real."""
    values, (chirps, transmitters, _, samples) = data.view("<i2"), shape
    if words.bits < 16:  # The sign is not extended.
        values = values << (16 - words.bits) >> (16 - words.bits)
    if not words.real:
        if len(values) % (2 * words.lanes):
            raise RecordingError(f"a frame's samples do not fill {words.lanes} lanes evenly")
        values = paired(values, words.lanes, words.q_first).view(np.int32)
    if words.interleaved:
        values = values.reshape(chirps, transmitters, samples, -1).swapaxes(2, 3).copy()
    cube = values.reshape(chirps, transmitters, -1, samples)
    return cube if words.real else cube[..., None].view(np.int16)


def _used_lanes(data: np.ndarray, shape: Shape, words: Words) -> list[int] | None:
    """Those that carry a receiver, if not all do."""
    if _channels(shape, words) == shape[2]:
        return None
    cube = _all_channels(data, shape, words)
    used = [lane for lane in range(_LANES) if cube[:, :, lane].any()]
    if len(used) != shape[2]:
        raise RecordingError(
            f"{len(used)} of its four lanes carry samples, and the config has {shape[2]} receivers"
        )
    return used


def _cube(data: np.ndarray, shape: Shape, words: Words, used: list[int] | None) -> np.ndarray:
    cube = _all_channels(data, shape, words)
    return cube if used is None else cube[:, :, used]


def _check_lanes(data: np.ndarray, shape: Shape, words: Words) -> None:
    """The wrong layout scatters each echo over several ranges, which flattens the spectrum."""
    other = _on_lanes(words, 6 - words.lanes)
    loops = min(len(data) // _frame_bytes((1, *shape[1:]), each) for each in (words, other))
    probed = (min(loops, 8), *shape[1:])
    if not loops or shape[3] % _LANES:
        return

    def sharpness(layout: Words) -> float:
        cube = _all_channels(data[: _frame_bytes(probed, layout)], probed, layout).astype(float)
        chirps = (cube if layout.real else cube @ [1, 1j]).reshape(-1, shape[3])
        chirps -= chirps.mean(axis=1, keepdims=True)
        power = (np.abs(np.fft.fft(chirps * np.hanning(shape[3]))) ** 2).sum(axis=0) + 1e-9
        return math.log(power.mean()) - float(np.log(power).mean())

    if sharpness(other) > sharpness(words) + math.log(_SHARPER):
        raise RecordingError(
            f"its config implies {words.lanes} lanes, and its samples are laid out as on "
            f"{other.lanes}; pass --lanes {other.lanes}"
        )
